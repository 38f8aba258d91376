package sandbox

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	jobutil "k8s.io/kubernetes/pkg/controller/job/util"
	"k8s.io/utils/ptr"
)

// cluster is what the sandbox knows of the cluster at one moment.
type cluster struct {
	nodes        []*v1.Node
	pods         []*v1.Pod
	deployments  []*appsv1.Deployment
	replicaSets  []*appsv1.ReplicaSet
	statefulSets []*appsv1.StatefulSet
	jobs         []*batchv1.Job
	events       []*v1.Event
}

// settled reports whether every pod and workload has its outcome, good or bad.
func (c cluster) settled() bool {
	return !slices.ContainsFunc(c.pods, func(pod *v1.Pod) bool { return stateOf(pod) == podUnsettled }) &&
		!slices.ContainsFunc(c.shortWorkloads(), func(w shortWorkload) bool { return w.refusal == "" })
}

type podState int

const (
	podUnsettled podState = iota
	podRunning
	podFinished
	podWaiting
)

func stateOf(pod *v1.Pod) podState {
	switch {
	case podutil.IsPodTerminal(pod):
		return podFinished
	case pod.DeletionTimestamp != nil:
		return podUnsettled
	case pod.Status.Phase == v1.PodRunning:
		return podRunning
	case pod.Spec.NodeName == "" && refusal(pod) != nil: // The API server sets this for gated pods.
		return podWaiting
	default:
		return podUnsettled
	}
}

// refusal returns the pod's PodScheduled condition if it is false.
func refusal(pod *v1.Pod) *v1.PodCondition {
	if _, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); condition != nil && condition.Status == v1.ConditionFalse {
		return condition
	}
	return nil
}

// whyNotRunning explains a pod that is waiting or unsettled.
func whyNotRunning(pod *v1.Pod) string {
	switch condition := refusal(pod); {
	case pod.DeletionTimestamp != nil:
		return "being deleted"
	case pod.Spec.NodeName != "":
		return fmt.Sprintf("bound to node %q, but not started", pod.Spec.NodeName)
	case condition != nil:
		return cmp.Or(condition.Message, condition.Reason)
	default:
		return fmt.Sprintf("no answer from a scheduler named %q", pod.Spec.SchedulerName)
	}
}

// shortWorkload is a workload that has fewer pods than it wants.
type shortWorkload struct {
	name string
	// refusal is why the API server would not create a pod, if it has said.
	refusal string
}

func (c cluster) shortWorkloads() []shortWorkload {
	var short []shortWorkload
	add := func(kind string, workload metav1.Object) {
		short = append(short, shortWorkload{name: kind + " " + displayName(workload), refusal: c.createFailure(workload)})
	}
	for _, d := range c.deployments {
		// Once it has a ReplicaSet, that speaks for it.
		owned := func(rs *appsv1.ReplicaSet) bool { return metav1.IsControlledBy(rs, d) }
		if !d.Spec.Paused && !slices.ContainsFunc(c.replicaSets, owned) {
			add("Deployment", d)
		}
	}
	for _, rs := range c.replicaSets {
		if rs.Status.Replicas < ptr.Deref(rs.Spec.Replicas, 1) {
			add("ReplicaSet", rs)
		}
	}
	for _, set := range c.statefulSets {
		waitsForPod := set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement && set.Status.ReadyReplicas < set.Status.Replicas
		if set.Status.Replicas < ptr.Deref(set.Spec.Replicas, 1) && !waitsForPod {
			add("StatefulSet", set)
		}
	}
	for _, job := range c.jobs {
		if job.Status.Active < podsWanted(job) {
			add("Job", job)
		}
	}
	return short
}

func podsWanted(job *batchv1.Job) int32 {
	parallelism := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case jobutil.IsJobFinished(job), ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return min(parallelism, *job.Spec.Completions-job.Status.Succeeded)
	case job.Status.Succeeded > 0:
		return 0 // With no completion count, the first success ends the Job.
	default:
		return parallelism
	}
}

// createFailure reads events, the only place where every controller says this.
func (c cluster) createFailure(workload metav1.Object) string {
	var message string
	for _, event := range c.events {
		if event.Reason == "FailedCreate" && event.InvolvedObject.UID == workload.GetUID() {
			message = max(message, event.Message) // Any one will do, as long as it stays the same.
		}
	}
	return message
}

func displayName(object metav1.Object) string {
	if object.GetNamespace() == metav1.NamespaceDefault {
		return object.GetName()
	}
	return object.GetNamespace() + "/" + object.GetName()
}
