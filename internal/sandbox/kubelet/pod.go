package kubelet

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"
)

const (
	// A new pod looks for its node every nodeRetry, and gives up after nodeGrace.
	nodeRetry = time.Second
	nodeGrace = 10 * time.Second

	exitCodeSIGTERM = 143
)

// syncPod takes a bound pod one step through its life.
func (k *kubelets) syncPod(ctx context.Context, name cache.ObjectName) error {
	pod, err := k.pods.Pods(name.Namespace).Get(name.Name)
	if err != nil || pod.Spec.NodeName == "" {
		return err
	}
	if _, err := k.nodes.Get(pod.Spec.NodeName); err != nil {
		k.podQueue.AddAfter(name, nodeRetry)
		return k.collectOrphan(ctx, pod)
	}
	deleted, finished := pod.DeletionTimestamp != nil, podutil.IsPodTerminal(pod)
	switch {
	case deleted && finished:
		return k.remove(ctx, pod)
	case finished:
		return nil
	case deleted:
		return k.setPhase(ctx, pod, v1.PodFailed)
	case pod.Status.Phase != v1.PodRunning || pod.Status.StartTime == nil:
		return k.setPhase(ctx, pod, v1.PodRunning)
	case !ownedByJob(pod) || !k.restored.IsZero() && !pod.CreationTimestamp.After(k.restored):
		return nil
	}
	if left := k.jobRunTime - k.clock.Since(pod.Status.StartTime.Time); left > 0 {
		k.podQueue.AddAfter(name, left)
		return nil
	}
	return k.setPhase(ctx, pod, v1.PodSucceeded)
}

// collectOrphan removes a pod whose node is gone. Upstream's pod garbage
// collector does this, but it would bring most of the real kubelet with it.
func (k *kubelets) collectOrphan(ctx context.Context, pod *v1.Pod) error {
	if pod.Status.StartTime == nil && k.clock.Since(pod.CreationTimestamp.Time) < nodeGrace {
		return nil
	}
	if _, err := k.client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return err // The cache may only be behind.
	}
	if !podutil.IsPodTerminal(pod) {
		return k.setPhase(ctx, pod, v1.PodFailed)
	}
	return k.remove(ctx, pod)
}

func ownedByJob(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.Kind == "Job"
}

func (k *kubelets) remove(ctx context.Context, pod *v1.Pod) error {
	if pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
		return nil // Only finalizers hold it now.
	}
	return k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: ptr.To[int64](0),
		Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func (k *kubelets) setPhase(ctx context.Context, pod *v1.Pod, phase v1.PodPhase) error {
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, inPhase(pod, phase, k.now()), metav1.UpdateOptions{})
	return err
}

// inPhase returns a copy of pod whose status is that of the given phase.
func inPhase(pod *v1.Pod, phase v1.PodPhase, now metav1.Time) *v1.Pod {
	pod = pod.DeepCopy()
	status := &pod.Status
	status.Phase = phase
	if status.StartTime == nil {
		status.StartTime = &now
	}
	ready := conditionStatus(phase == v1.PodRunning)
	for _, condition := range []v1.PodCondition{
		{Type: v1.PodInitialized, Status: v1.ConditionTrue},
		{Type: v1.ContainersReady, Status: ready},
		{Type: v1.PodReady, Status: ready},
	} {
		podutil.UpdatePodCondition(status, &condition)
	}

	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, container := range pod.Spec.InitContainers {
		containerPhase := v1.PodSucceeded
		if podutil.IsRestartableInitContainer(&container) {
			containerPhase = phase
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, containerStatus(&container, containerPhase, *status.StartTime, now))
	}
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, containerStatus(&container, phase, *status.StartTime, now))
	}
	return pod
}

func containerStatus(container *v1.Container, phase v1.PodPhase, started, now metav1.Time) v1.ContainerStatus {
	running := phase == v1.PodRunning
	status := v1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: running, Started: &running}
	switch phase {
	case v1.PodRunning:
		status.State.Running = &v1.ContainerStateRunning{StartedAt: started}
	case v1.PodSucceeded:
		status.State.Terminated = &v1.ContainerStateTerminated{Reason: "Completed", StartedAt: started, FinishedAt: now}
	default:
		status.State.Terminated = &v1.ContainerStateTerminated{Reason: "Error", ExitCode: exitCodeSIGTERM, StartedAt: started, FinishedAt: now}
	}
	return status
}
