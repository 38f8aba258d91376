// Package audit checks a scheduler's work from the API objects alone. It shares no
// rule and no parser with the scheduler, so that one mistake cannot hide in both.
package audit

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth/berth/api/keys"
	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
)

// Cluster is the objects that are checked.
type Cluster struct {
	Nodes        []*corev1.Node
	Pods         []*corev1.Pod
	Reservations []*schedulingv1alpha1.Reservation
	Devices      []*schedulingv1alpha1.Device
	PodGroups    []*sigsv1alpha1.PodGroup
	Quotas       []*sigsv1alpha1.ElasticQuota
	Pools        []*quotav1alpha1.ElasticQuotaProfile
}

// Of ignores objects of other kinds.
func Of[Object runtime.Object](objects []Object) *Cluster {
	c := &Cluster{}
	for _, object := range objects {
		switch o := runtime.Object(object).(type) {
		case *corev1.Node:
			c.Nodes = append(c.Nodes, o)
		case *corev1.Pod:
			c.Pods = append(c.Pods, o)
		case *schedulingv1alpha1.Reservation:
			c.Reservations = append(c.Reservations, o)
		case *schedulingv1alpha1.Device:
			c.Devices = append(c.Devices, o)
		case *sigsv1alpha1.PodGroup:
			c.PodGroups = append(c.PodGroups, o)
		case *sigsv1alpha1.ElasticQuota:
			c.Quotas = append(c.Quotas, o)
		case *quotav1alpha1.ElasticQuotaProfile:
			c.Pools = append(c.Pools, o)
		}
	}
	return c
}

// amounts are in thousandths.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	a := amounts{}
	for name, quantity := range list {
		a[name] = quantity.MilliValue()
	}
	return a
}

func requestsOf(pod *corev1.Pod) amounts {
	requests := amountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	requests[corev1.ResourcePods] = 1000
	return requests
}

// beyond is what is left of a once other is taken out of it.
func (a amounts) beyond(other amounts) amounts {
	left := amounts{}
	for name, amount := range a {
		left[name] = max(amount-other[name], 0)
	}
	return left
}

// exceeds returns a resource of which a has more than limit, or "".
func (a amounts) exceeds(limit amounts) corev1.ResourceName {
	for name, amount := range a {
		if amount > limit[name] {
			return name
		}
	}
	return ""
}

// within keeps only the resources that other names.
func (a amounts) within(other amounts) amounts {
	kept := amounts{}
	for name := range other {
		kept[name] = a[name]
	}
	return kept
}

type sums[Key comparable] map[Key]amounts

func (s sums[Key]) add(key Key, more amounts) {
	if s[key] == nil {
		s[key] = amounts{}
	}
	for name, amount := range more {
		s[key][name] += amount
	}
}

func (c *Cluster) bound() (pods []*corev1.Pod) {
	for _, pod := range c.Pods {
		if pod.Spec.NodeName != "" && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (c *Cluster) available() (reservations []*schedulingv1alpha1.Reservation) {
	for _, r := range c.Reservations {
		if r.Status.Phase == schedulingv1alpha1.ReservationAvailable {
			reservations = append(reservations, r)
		}
	}
	return reservations
}

// annotation is the zero value if it is absent or malformed.
func annotation[Value any](annotations map[string]string, key string) (value Value) {
	_ = json.Unmarshal([]byte(annotations[key]), &value)
	return value
}

func drawsOn(pod *corev1.Pod) types.UID {
	return annotation[keys.ReservationAllocated](pod.Annotations, keys.AnnotationReservationAllocated).UID
}

func isPlaceholder(pod *corev1.Pod) bool {
	return pod.Labels[keys.LabelOperatingMode] == string(keys.OperatingModeReservation)
}

// drawn is what the owners of each Reservation or placeholder request on its node. A pod
// elsewhere may bear the name of one whose first attempt to adopt it failed.
func (c *Cluster) drawn() sums[types.UID] {
	drawn, nodes := sums[types.UID]{}, map[types.UID]string{}
	for _, r := range c.available() {
		nodes[r.UID] = r.Status.NodeName
	}
	for _, pod := range c.bound() {
		if node, known := nodes[drawsOn(pod)]; !known || node == pod.Spec.NodeName {
			drawn.add(drawsOn(pod), requestsOf(pod))
		}
	}
	return drawn
}
