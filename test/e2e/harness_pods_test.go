package e2e

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/berth/berth/api/keys"
)

// The reasons of a waiting pod, as users see them.
const (
	unschedulable   = "Unschedulable"
	schedulerError  = "SchedulerError"
	waitingForGang  = "WaitingForGang"
	waitingForQuota = "WaitingForQuota"
)

// podBuilder's methods change the pod and return it.
type podBuilder struct{ *corev1.Pod }

func newPod(name, cpu string) podBuilder {
	return podBuilder{&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{SchedulerName: "berth", Containers: []corev1.Container{container("main", cpu)}},
	}}
}

func container(name, cpu string) corev1.Container {
	return corev1.Container{Name: name, Image: "app", Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)},
	}}
}

func (p podBuilder) spec(edit func(*corev1.PodSpec)) podBuilder {
	edit(&p.Spec)
	return p
}

func (p podBuilder) label(key, value string) podBuilder {
	metav1.SetMetaDataLabel(&p.ObjectMeta, key, value)
	return p
}

func (p podBuilder) annotate(key, value string) podBuilder {
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value)
	return p
}

func (p podBuilder) on(node string) podBuilder {
	p.Spec.NodeName = node
	return p
}

func (p podBuilder) scheduler(name string) podBuilder {
	p.Spec.SchedulerName = name
	return p
}

func (p podBuilder) memory(amount string) podBuilder {
	p.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse(amount)
	return p
}

func (p podBuilder) selecting(key, value string) podBuilder {
	p.Spec.NodeSelector = map[string]string{key: value}
	return p
}

func (p podBuilder) gated() podBuilder {
	p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/gate"}}
	return p
}

func (p podBuilder) volume(claim string) podBuilder {
	p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}})
	return p
}

func (p podBuilder) device(claim string) podBuilder {
	p.Spec.ResourceClaims = append(p.Spec.ResourceClaims, corev1.PodResourceClaim{Name: claim, ResourceClaimName: &claim})
	return p
}

func (p podBuilder) inPodGroup(name string) podBuilder { return p.label(keys.LabelPodGroup, name) }

func (p podBuilder) inGang(name string, minimum int) podBuilder {
	return p.annotate(keys.AnnotationGangName, name).annotate(keys.AnnotationGangMinAvailable, strconv.Itoa(minimum))
}

func (p podBuilder) inQuota(name string) podBuilder { return p.label(keys.LabelQuotaName, name) }

// owning makes the pod an owner of the Reservation of that name.
func (p podBuilder) owning(reservation string) podBuilder { return p.label("owns", reservation) }

func (c *cluster) pods() corev1client.PodInterface { return c.client.CoreV1().Pods(c.namespace) }

func (c *cluster) create(pods ...podBuilder) {
	c.t.Helper()
	for _, pod := range pods {
		_, err := c.pods().Create(c.t.Context(), pod.Pod, metav1.CreateOptions{})
		check(c.t, err)
	}
}

// createOnceAdmitted is for a pod that names a class which admission may not have seen yet.
func (c *cluster) createOnceAdmitted(pod podBuilder) {
	c.t.Helper()
	c.eventually("pod "+pod.Name+" is admitted", func() bool {
		_, err := c.pods().Create(c.t.Context(), pod.Pod, metav1.CreateOptions{})
		if !apierrors.IsForbidden(err) {
			check(c.t, err)
		}
		return err == nil
	})
}

// remove deletes pods at once, as if their kubelet had already stopped them.
func (c *cluster) remove(names ...string) {
	c.t.Helper()
	for _, name := range names {
		check(c.t, c.pods().Delete(c.t.Context(), name, *metav1.NewDeleteOptions(0)))
	}
}

func (c *cluster) pod(name string) *corev1.Pod {
	c.t.Helper()
	pod, err := c.pods().Get(c.t.Context(), name, metav1.GetOptions{})
	check(c.t, err)
	pod.ManagedFields = nil
	return pod
}

func (c *cluster) patchPod(name, patch string, subresource ...string) {
	c.t.Helper()
	_, err := c.pods().Patch(c.t.Context(), name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	check(c.t, err)
}

func (c *cluster) removeGates(name string) {
	c.t.Helper()
	c.patchPod(name, `{"spec": {"schedulingGates": null}}`)
}

func (c *cluster) setPhase(phase corev1.PodPhase, names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.patchPod(name, fmt.Sprintf(`{"status": {"phase": %q}}`, phase), "status")
	}
}

func (c *cluster) awaitPod(name, state string, wanted func(*corev1.Pod) bool) *corev1.Pod {
	c.t.Helper()
	return await(c, "pod "+name+" is "+state, func() *corev1.Pod { return c.pod(name) }, wanted)
}

func isBound(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

func (c *cluster) awaitBound(names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.awaitPod(name, "bound", isBound)
	}
}

func (c *cluster) awaitBoundTo(node string, names ...string) {
	c.t.Helper()
	for _, name := range names {
		if got := c.awaitPod(name, "bound", isBound).Spec.NodeName; got != node {
			c.t.Fatalf("pod %s is on node %s, want %s", name, got, node)
		}
	}
}

// awaitWaiting waits until an unbound pod gives the reason, with every part in its message.
func (c *cluster) awaitWaiting(name, reason string, parts ...string) {
	c.t.Helper()
	pod := c.awaitPod(name, fmt.Sprintf("%s with %q", reason, parts), func(pod *corev1.Pod) bool {
		why := whyWaiting(pod)
		return isBound(pod) || why.Reason == reason && containsAll(why.Message, parts)
	})
	if isBound(pod) {
		c.t.Fatalf("pod %s is on node %s, want it to wait as %s", name, pod.Spec.NodeName, reason)
	}
}

// whyWaiting is the zero condition if the pod does not say that it waits.
func whyWaiting(pod *corev1.Pod) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// catchUp returns once the scheduler has dealt with every earlier change to a pod,
// and with the writes that it puts off to batch them. It sends a canary whose own
// condition is put off for as long: the lone member of a gang.
func (c *cluster) catchUp() {
	c.t.Helper()
	name := "canary-" + rand.String(8)
	c.create(newPod(name, "0").inGang(name, 2))
	c.awaitWaiting(name, waitingForGang)
	c.remove(name)
}

// requireUnbound checks that the pods have no node once the scheduler has caught up.
func (c *cluster) requireUnbound(names ...string) {
	c.t.Helper()
	c.catchUp()
	for _, name := range names {
		if pod := c.pod(name); isBound(pod) {
			c.t.Fatalf("pod %s is on node %s, want it unbound", name, pod.Spec.NodeName)
		}
	}
}
