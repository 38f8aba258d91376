package crowd

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/test/audit"
)

// Two tenants share a pool of 16 cores and 4 GPUs. Each has a namespace, and a quota of the same name.
const (
	tenantsPool = "tenants"
	honest      = "honest"
	cheat       = "cheat"

	// The mins leave so much slack that nothing within one can be in the way of the other.
	honestCores, honestGPUs = 6, 2
	cheatCores, cheatGPUs   = 2, 1
	cheatMaxGPUs            = 3
)

func (c *Crowd) furnishTenants() {
	bounds := func(cores, gpus int) string { return fmt.Sprintf("cpu=%d,%s=%d", cores, keys.ResourceNvidiaGPU, gpus) }
	for _, name := range []string{honest, cheat, stranger} {
		c.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	c.create(Pool(tenantsPool, poolLabel+"="+tenantsPool),
		Quota(honest+"/"+honest, bounds(honestCores, honestGPUs), bounds(16, 4)).Under(tenantsPool).Serving(honest),
		Quota(cheat+"/"+cheat, bounds(cheatCores, cheatGPUs), bounds(15, cheatMaxGPUs)).Under(tenantsPool).Serving(cheat))
}

// changeHonestWork never asks for more than the min. Each pod and Reservation takes one core.
func (c *Crowd) changeHonestWork() {
	j, requests := c.newJob(honest, 1), pick(c, "cpu=1", "cpu=1", "cpu=1,nvidia.com/gpu=1")
	var objects []Object
	switch c.IntN(6) {
	case 0:
		objects = append(objects, Reservation(j.member(0, "cpu=1"), ownerLabel+"="+honest).Label(jobLabel, j.name).Reusable(schedulingv1alpha1.AllocatePolicyAligned))
	case 1:
		objects = append(objects, Reservation(j.member(0, "cpu=1"), ownerLabel+"="+honest).Label(jobLabel, j.name).Booking(c.fromStart(8), c.ticks(3600)))
	case 2, 3:
		objects = append(objects, j.member(0, requests).InGang(j.name, 2), j.member(1, requests).InGang(j.name, 2))
	default:
		objects = append(objects, j.member(0, requests).Label(ownerLabel, honest))
	}
	for _, object := range objects {
		if r, is := object.(ReservationBuilder); is {
			r.Spec.Owners[0].Object = &corev1.ObjectReference{Namespace: honest}
		}
	}
	j.started = honestJobs
	for j.objects = copiesOf(objects); !c.honestWithinMin(); {
		c.end(c.jobsIn(honest)[0])
	}
	c.create(objects...)
}

func copiesOf(objects []Object) (copies []Object) {
	for _, object := range objects {
		copies = append(copies, object.DeepCopyObject().(Object))
	}
	return copies
}

func (c *Crowd) honestWithinMin() bool {
	jobs := c.jobsIn(honest)
	pods := objectsOf[*corev1.Pod](jobs...)
	return len(pods)+len(objectsOf[*schedulingv1alpha1.Reservation](jobs...)) <= honestCores && percentOfGPU(pods) <= 100*honestGPUs
}

// percentOfGPU counts by both names that the tenants use.
func percentOfGPU(pods []*corev1.Pod) (percent int64) {
	for _, pod := range pods {
		requests := pod.Spec.Containers[0].Resources.Requests
		percent += 100*requests.Name(keys.ResourceNvidiaGPU, "").Value() + requests.Name(keys.ResourceGPU, "").Value()
	}
	return percent
}

// honestEvicted allows for a pool that has shrunk, and for a gang that a fault has long kept broken.
func (c *Crowd) honestEvicted(state *audit.Cluster) error {
	for _, pod := range state.Pods {
		// The cause is written after the eviction, so the same fault may have kept it from the pod.
		cause := causeOf(pod)
		brokenByFault := c.round.excused[pod.Labels[jobLabel]] && (cause == brokenGangVictims || cause == "")
		if pod.Namespace == honest && pod.DeletionTimestamp != nil && !c.round.tenantsShort && !brokenByFault {
			return fmt.Errorf("pod %s was evicted from within its min: %s", pod.Name, disruptionOf(pod))
		}
	}
	return nil
}

// honestWaits finds a pod that is within its min and does not run, or a booking that is late.
func (c *Crowd) honestWaits(state *audit.Cluster) error {
	if i := slices.IndexFunc(state.Pods, func(pod *corev1.Pod) bool { return pod.Namespace == honest && pod.Spec.NodeName == "" }); i >= 0 {
		return fmt.Errorf("pod %s is within its min, and waits", state.Pods[i].Name)
	}
	for _, r := range state.Reservations {
		if r.Spec.Template.Namespace == honest && r.Status.Phase == schedulingv1alpha1.ReservationWaiting && !audit.StartOf(r).After(c.server.Now()) {
			return fmt.Errorf("the booking %s is within its min, and late", r.Name)
		}
	}
	return nil
}
