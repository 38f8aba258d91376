package model

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
)

// Pod is something that takes room on a node: a pod, or the stand-in of a
// Reservation.
type Pod struct {
	// Ref names the API object, which for a stand-in is the Reservation.
	Ref
	// Object is what placement rules see. It is shared: never modify it.
	Object *corev1.Pod

	Profile  string
	Priority int32
	Created  time.Time
	// Controller is the owner that controls it, or nil.
	Controller *metav1.OwnerReference

	// NodeName is set once the API server has the pod on a node.
	NodeName    string
	Gated       bool
	Terminating bool
	// Finished pods take no room.
	Finished bool

	// Requests is the effective request, with sidecars, overhead and resizing.
	// It has no zero amounts, and no entry for the pod's own slot.
	Requests Resources
	// Weight is Requests as scoring sees it.
	Weight Weight

	Gang         GangMembership
	Reservations ReservationUse
	Quota        QuotaMembership
	Tenure       Tenure
	Lifetime     Lifetime
	Load         PodLoad
	Hint         Hint
	Devices      PodDevices
	CPUs         PodCPUs
	// Network is nil for most pods.
	Network *PodNetwork
	// Reservation is set on a stand-in.
	Reservation *Reservation
	// Placeholder is set on a pod that acts as a Reservation.
	Placeholder *Placeholder

	Faults Faults
}

// Weight is a request in which a container that names no cpu or memory counts
// a little of each, so that such pods still spread out.
type Weight struct{ CPU, Memory int64 }

// ParsePod reads what no setting affects. A scheduler calls [Settings.ParsePod].
func ParsePod(object *corev1.Pod) *Pod {
	object = withCurrentResourceNames(object)
	pod := &Pod{
		Ref:         refOf(KindPod, &object.ObjectMeta),
		Object:      object,
		Profile:     SchedulerNameOf(object),
		Priority:    ptr.Deref(object.Spec.Priority, 0),
		Created:     object.CreationTimestamp.Time,
		Controller:  metav1.GetControllerOfNoCopy(object),
		NodeName:    object.Spec.NodeName,
		Gated:       len(object.Spec.SchedulingGates) > 0,
		Terminating: object.DeletionTimestamp != nil,
		Finished:    object.Status.Phase == corev1.PodSucceeded || object.Status.Phase == corev1.PodFailed,
	}
	pod.parseRequests()
	pod.parseGang()
	pod.parseNetwork()
	pod.parseReservationUse()
	pod.parseQuota()
	pod.parseTenure()
	pod.parseLifetime()
	pod.parseLoad()
	pod.parseDevices()
	pod.parseCPUs()
	return pod
}

// SchedulerNameOf returns the name of the scheduler that is to place a pod.
func SchedulerNameOf(pod *corev1.Pod) string {
	return cmp.Or(strings.TrimSpace(pod.Labels[keys.LabelSchedulerName]), pod.Spec.SchedulerName)
}

// WithRequests returns a copy that requests so much, for questions about a quota.
func (p *Pod) WithRequests(room Resources) *Pod {
	asks := ParsePod(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: room.List()}}}}})
	copied := *p
	copied.Requests, copied.Devices = asks.Requests, asks.Devices
	return &copied
}

// Pending reports whether the pod still needs a node.
func (p *Pod) Pending() bool {
	return p.NodeName == "" && !p.Finished && !p.Terminating
}

func (p *Pod) parseRequests() {
	requests := sumRequests(p.Object)
	p.Requests = ResourcesOf(requests)
	for _, name := range p.Requests.Names() {
		if amount := p.Requests[name]; amount == 0 || name == corev1.ResourcePods {
			delete(p.Requests, name)
		} else if amount < 0 || amount > MaxAmount {
			p.Requests[name] = min(max(amount, 1), MaxAmount)
			p.Faults = append(p.Faults, Fault{
				Field:    "spec.containers[*].resources.requests[" + string(name) + "]",
				Problem:  fmt.Sprintf("must add up to between 0 and %s", ptr.To(Quantity(name, MaxAmount))),
				Blocking: true,
			})
		}
	}
	weighed := withMinimumWeights(p.Object, requests)
	p.Weight = Weight{
		CPU:    bounded(AmountOf(corev1.ResourceCPU, weighed[corev1.ResourceCPU])),
		Memory: bounded(AmountOf(corev1.ResourceMemory, weighed[corev1.ResourceMemory])),
	}
}

// withMinimumWeights adds the requests up again, unless no container can lack cpu or memory.
func withMinimumWeights(pod *corev1.Pod, requests corev1.ResourceList) corev1.ResourceList {
	options := sumOptions(pod)
	if !options.UseStatusResources && !anyRequirements(pod, func(r *corev1.ResourceRequirements) bool {
		return r.Requests.Cpu().IsZero() || r.Requests.Memory().IsZero()
	}) {
		return requests
	}
	options.NonMissingContainerRequests = MinimumWeight()
	if resourcehelper.IsPodLevelRequestsSet(pod) {
		for name := range requests {
			delete(options.NonMissingContainerRequests, name)
		}
	}
	return resourcehelper.PodRequests(pod, options)
}

// anyRequirements tests the pod's own requirements and its containers'.
func anyRequirements(pod *corev1.Pod, test func(*corev1.ResourceRequirements) bool) bool {
	for _, containers := range [...][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			if test(&containers[i].Resources) {
				return true
			}
		}
	}
	return pod.Spec.Resources != nil && test(pod.Spec.Resources)
}

// MinimumWeight is what a container counts for in a [Weight] at the least.
func MinimumWeight() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(100, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(200<<20, resource.BinarySI),
	}
}

func bounded(amount int64) int64 { return min(max(amount, 0), MaxAmount) }

// ControllerUID is empty for a pod without a controller.
func (p *Pod) ControllerUID() types.UID {
	if p.Controller == nil {
		return ""
	}
	return p.Controller.UID
}
