package e2e

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

type (
	podGroupStatus    = sigsv1alpha1.PodGroupStatus
	reservationStatus = schedulingv1alpha1.ReservationStatus
)

// stored is a custom object without its spec, which a test may have made unreadable.
type stored[Status any] struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            Status `json:"status"`
}

func (c *cluster) get(from dynamic.ResourceInterface, name string) *unstructured.Unstructured {
	c.t.Helper()
	object, err := from.Get(c.t.Context(), name, metav1.GetOptions{})
	check(c.t, err)
	object.SetManagedFields(nil)
	return object
}

func awaitStored[Status any](c *cluster, from dynamic.ResourceInterface, name, state string, wanted func(stored[Status]) bool) stored[Status] {
	c.t.Helper()
	return await(c, name+" is "+state, func() (object stored[Status]) {
		check(c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(c.get(from, name).Object, &object))
		return object
	}, wanted)
}

func (c *cluster) podGroups() dynamic.ResourceInterface {
	return c.dynamic.Resource(sigsv1alpha1.PodGroupResource).Namespace(c.namespace)
}

func (c *cluster) addPodGroup(name string, minimum int) {
	c.t.Helper()
	c.applyf(`{apiVersion: scheduling.sigs.k8s.io/v1alpha1, kind: PodGroup, metadata: {name: %q}, spec: {minMember: %d}}`, name, minimum)
}

func (c *cluster) awaitPodGroup(name string, phase sigsv1alpha1.PodGroupPhase) podGroupStatus {
	c.t.Helper()
	return awaitStored(c, c.podGroups(), name, string(phase), func(g stored[podGroupStatus]) bool { return g.Status.Phase == phase }).Status
}

func (c *cluster) reservations() dynamic.ResourceInterface {
	return c.dynamic.Resource(schedulingv1alpha1.ReservationResource)
}

// reservation is reusable, and owned by the pods that are [podBuilder.owning] its name.
type reservation struct {
	name, cpu string
	// metadata is more fields, in YAML's flow style.
	metadata string
}

func (c *cluster) reserve(reservations ...reservation) {
	c.t.Helper()
	for _, r := range reservations {
		c.applyf(`
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Reservation
metadata: {name: %[1]q, %[3]s}
spec:
  allocateOnce: false
  owners: [{labelSelector: {matchLabels: {owns: %[1]q}}}]
  template: {spec: {schedulerName: berth, containers: [{name: main, resources: {requests: {cpu: %[2]q}}}]}}`, r.name, r.cpu, r.metadata)
	}
}

func (c *cluster) patchReservation(name, patch string) {
	c.t.Helper()
	_, err := c.reservations().Patch(c.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	check(c.t, err)
}

func (c *cluster) awaitReservation(name string, phase schedulingv1alpha1.ReservationPhase) stored[reservationStatus] {
	c.t.Helper()
	return awaitStored(c, c.reservations(), name, string(phase), func(r stored[reservationStatus]) bool { return r.Status.Phase == phase })
}

// awaitReservationSays waits for a condition with the reason, and every part in its message.
func (c *cluster) awaitReservationSays(name, reason string, parts ...string) stored[reservationStatus] {
	c.t.Helper()
	return awaitStored(c, c.reservations(), name, fmt.Sprintf("%s with %q", reason, parts), func(r stored[reservationStatus]) bool {
		return slices.ContainsFunc(r.Status.Conditions, func(condition schedulingv1alpha1.ReservationCondition) bool {
			return condition.Reason == reason && containsAll(condition.Message, parts)
		})
	})
}

// awaitOnlyOwner waits until a pod is all that a Reservation's status counts.
func (c *cluster) awaitOnlyOwner(name, podName string) {
	c.t.Helper()
	pod := c.pod(podName)
	awaitStored(c, c.reservations(), name, "used by "+podName+" alone", func(r stored[reservationStatus]) bool {
		return len(r.Status.CurrentOwners) == 1 && r.Status.CurrentOwners[0].UID == pod.UID &&
			r.Status.Allocated.Cpu().Equal(*pod.Spec.Containers[0].Resources.Requests.Cpu())
	})
}

func (c *cluster) quotas() dynamic.ResourceInterface {
	return c.dynamic.Resource(sigsv1alpha1.ElasticQuotaResource).Namespace(c.namespace)
}

// quota has a min and a max of cpu only.
type quota struct {
	name, parent string
	min, max     int
	isParent     bool
}

func (c *cluster) addQuotas(quotas ...quota) {
	c.t.Helper()
	for _, q := range quotas {
		c.applyf(`
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: %q, labels: {%s: %q, %s: "%t"}}
spec: {min: {cpu: "%d"}, max: {cpu: "%d"}}`, q.name, keys.LabelQuotaParent, q.parent, keys.LabelQuotaIsParent, q.isParent, q.min, q.max)
	}
}

func (c *cluster) awaitQuotaUsed(name, cpu string) {
	c.t.Helper()
	awaitStored(c, c.quotas(), name, "using "+cpu+" cpu", func(q stored[sigsv1alpha1.ElasticQuotaStatus]) bool {
		return q.Status.Used.Cpu().Equal(resource.MustParse(cpu))
	})
}
