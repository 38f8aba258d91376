package reservation

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

const (
	reasonPrefix       = "Reservation(s) "
	reasonInsufficient = reasonPrefix + "Insufficient "
	reasonTooManyPods  = reasonPrefix + "Too many pods"
)

// Booking is the room that one Reservation holds on a node.
type Booking struct {
	StandIn *model.Pod
	// Slot is what the caller gave to [Books.Book].
	Slot int

	nodeName string
	// sound is set unless it is invalid or being deleted.
	sound bool
	// subject has the name and labels that reservation affinity sees, once the
	// Reservation is Available. It is a node because the selectors read one.
	subject *corev1.Node
	// reserved names the resources that it holds.
	reserved []corev1.ResourceName
	// restricted names those in which an owner must fit inside.
	restricted []corev1.ResourceName
	// maxOwners is zero where there is no cap.
	maxOwners int64

	owners    int
	used      model.Resources
	remainder model.Resources
	usable    model.Resources
}

func (b *Books) newBooking(standIn *model.Pod, node *model.Node, slot int) *Booking {
	r := standIn.Reservation
	k := &Booking{
		StandIn:    standIn,
		Slot:       slot,
		nodeName:   node.Name,
		sound:      !standIn.Terminating && len(standIn.Faults.Blocking()) == 0,
		reserved:   standIn.Requests.Names(),
		restricted: slices.DeleteFunc(slices.Clone(r.Restricted), b.Ignores),
		used:       model.Resources{},
	}
	if r.Policy == schedulingv1alpha1.AllocatePolicyRestricted {
		k.maxOwners = r.Allocatable[corev1.ResourcePods]
	}
	if k.available() {
		k.subject = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.Name, Labels: r.Object.Labels}}
		if !b.settings.OmitNodeLabels {
			k.subject.Labels = labels.Merge(node.Object.Labels, r.Object.Labels)
		}
	}
	return k
}

func (k *Booking) available() bool { return k.StandIn.NodeName != "" }

func (k *Booking) claimed() bool { return k.owners > 0 && k.StandIn.Reservation.AllocateOnce }

// settle makes new maps, because callers keep the old ones.
func (k *Booking) settle() {
	k.usable = make(model.Resources, len(k.reserved))
	setAside := k.StandIn.Reservation.SetAside
	for _, name := range k.reserved {
		if left := k.StandIn.Requests[name] - setAside[name] - k.used[name]; left > 0 {
			k.usable[name] = left
		}
	}
	k.remainder = k.usable
	if len(setAside) > 0 {
		k.remainder = maps.Clone(k.usable)
		k.remainder.Add(setAside)
	}
}

// Remainder is what the Reservation holds on top of its owners' requests: what
// they have not used, and never less than the share that is set aside. It has
// no zero amounts. The map never changes, so the caller may keep it, but must
// not modify it.
func (k *Booking) Remainder() model.Resources { return k.remainder }

// Usable is the part of [Booking.Remainder] that owners may draw on.
func (k *Booking) Usable() model.Resources { return k.usable }

// Owners counts the pods that use it, bound or being bound.
func (k *Booking) Owners() int { return k.owners }

// Admits returns why the Restricted policy keeps pod out, or nil. Whether the
// node has room is for the caller to check.
func (k *Booking) Admits(pod *model.Pod) []string {
	var reasons []string
	if k.maxOwners > 0 && int64(k.owners) >= k.maxOwners {
		reasons = append(reasons, reasonTooManyPods)
	}
	for _, name := range k.restricted {
		if k.lacks(pod, name) > 0 {
			reasons = append(reasons, reasonInsufficient+string(name))
		}
	}
	return reasons
}

func (k *Booking) lacks(pod *model.Pod, name corev1.ResourceName) int64 {
	return pod.Requests[name] - k.usable[name]
}

// Fill is how full the Reservation would be with pod in it, from 0 to 100: the
// mean over its resources, of which one that would overflow counts as 0.
func (k *Booking) Fill(pod *model.Pod) int64 {
	if len(k.reserved) == 0 {
		return 0
	}
	var sum int64
	for _, name := range k.reserved {
		if used, reserved := k.used[name]+pod.Requests[name], k.StandIn.Requests[name]; used <= reserved {
			sum += 100 * used / reserved
		}
	}
	return sum / int64(len(k.reserved))
}

// Prefer is negative if pod should use a rather than b, and positive if b. The
// lower order wins, and any order beats none; then the higher fill; then the name.
func Prefer(a, b *Booking, pod *model.Pod) int {
	switch orderA, orderB := a.StandIn.Reservation.Order, b.StandIn.Reservation.Order; {
	case orderA == orderB:
		return cmp.Or(cmp.Compare(b.Fill(pod), a.Fill(pod)), byName(a, b))
	case orderA == 0:
		return +1
	case orderB == 0:
		return -1
	default:
		return cmp.Compare(orderA, orderB)
	}
}

func byName(a, b *Booking) int {
	if order := cmp.Compare(a.StandIn.Name, b.StandIn.Name); order != 0 {
		return order
	}
	return cmp.Compare(a.StandIn.UID, b.StandIn.UID)
}

// AllocatedAnnotation returns the annotation that makes a pod an owner of k.
func AllocatedAnnotation(k *Booking) (key, value string) {
	// Two strings always encode.
	encoded, _ := json.Marshal(keys.ReservationAllocated{Name: k.StandIn.Name, UID: k.StandIn.UID})
	return keys.AnnotationReservationAllocated, string(encoded)
}
