package reservation

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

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
	// lines has the resources that it holds, and those in which an owner must fit inside.
	lines []line
	// maxOwners is zero where there is no cap.
	maxOwners int64

	// These repeat the stand-in's facts, because a pod may look at hundreds of bookings.
	rule    *ownerRule
	expires time.Time
	once    bool
	ordered bool
	// guarded is set if it is cordoned or tainted.
	guarded bool

	owners    int
	remainder model.Resources
	usable    model.Resources
}

// line is one resource of a booking.
type line struct {
	name                   corev1.ResourceName
	reserved, used, usable int64
	restricted             bool
}

func (b *Books) linesOf(standIn *model.Pod) (lines []line) {
	restricted := slices.DeleteFunc(slices.Clone(standIn.Reservation.Restricted), b.Ignores)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(standIn.Requests.Names(), restricted)))) {
		lines = append(lines, line{name: name, reserved: standIn.Requests[name], restricted: slices.Contains(restricted, name)})
	}
	return lines
}

func (b *Books) newBooking(standIn *model.Pod, node *model.Node, slot int) *Booking {
	r := standIn.Reservation
	k := &Booking{
		StandIn:  standIn,
		Slot:     slot,
		nodeName: node.Name,
		sound:    !standIn.Terminating && len(standIn.Faults.Blocking()) == 0,
		lines:    b.linesOf(standIn),
		once:     r.AllocateOnce,
		ordered:  r.Order != 0,
		guarded:  r.Object.Spec.Unschedulable || len(r.Taints) > 0,
	}
	k.expires, _ = Expiry(standIn)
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

func (k *Booking) claimed() bool { return k.owners > 0 && k.once }

// ExpiredBy reports whether its time is up, whatever its status says.
func (k *Booking) ExpiredBy(now time.Time) bool { return !k.expires.IsZero() && !k.expires.After(now) }

// Ordered reports whether it has an order, which puts it before those that have none.
func (k *Booking) Ordered() bool { return k.ordered }

func (k *Booking) use(requests model.Resources, sign int64) {
	for i := range k.lines {
		k.lines[i].used += sign * requests[k.lines[i].name]
	}
}

// settle makes new maps, because callers keep the old ones.
func (k *Booking) settle() {
	k.usable = make(model.Resources, len(k.lines))
	setAside := k.StandIn.Reservation.SetAside
	for i := range k.lines {
		l := &k.lines[i]
		if l.usable = max(l.reserved-setAside[l.name]-l.used, 0); l.usable > 0 {
			k.usable[l.name] = l.usable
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

// Gives is one amount of [Booking.Usable].
func (k *Booking) Gives(name corev1.ResourceName) int64 {
	for i := range k.lines {
		if k.lines[i].name == name {
			return k.lines[i].usable
		}
	}
	return 0
}

// Overdrawn reports whether its owners take more of a resource than it holds, which may be none.
func (k *Booking) Overdrawn(name corev1.ResourceName) bool {
	i := slices.IndexFunc(k.lines, func(l line) bool { return l.name == name })
	return i < 0 || k.lines[i].used > k.lines[i].reserved || k.Placeholder()
}

// Placeholder reports whether a running pod stands behind it. That pod keeps all its room
// and its quota charge, so an owner's come on top.
func (k *Booking) Placeholder() bool { return k.StandIn.Placeholder != nil }

// Without returns a copy as it would be once some of its owners have left.
func (k *Booking) Without(owners []*model.Pod) *Booking {
	after := *k
	after.lines, after.owners = slices.Clone(k.lines), k.owners-len(owners)
	for _, owner := range owners {
		after.use(owner.Requests, -1)
	}
	after.settle()
	return &after
}

// Owners counts the pods that use it, bound or being bound.
func (k *Booking) Owners() int { return k.owners }

// Holds reports whether the Restricted policy lets pod in. Whether the node has room
// is for the caller to check.
func (k *Booking) Holds(pod *model.Pod) bool {
	return !k.full() && !slices.ContainsFunc(k.lines, func(l line) bool { return l.lacks(pod) > 0 })
}

// Admits returns why [Booking.Holds] is false, or nil.
func (k *Booking) Admits(pod *model.Pod) []string {
	var reasons []string
	if k.full() {
		reasons = append(reasons, reasonTooManyPods)
	}
	for _, l := range k.lines {
		if l.lacks(pod) > 0 {
			reasons = append(reasons, reasonInsufficient+string(l.name))
		}
	}
	return reasons
}

func (k *Booking) full() bool { return k.maxOwners > 0 && int64(k.owners) >= k.maxOwners }

func (l line) lacks(pod *model.Pod) int64 {
	if !l.restricted {
		return 0
	}
	return pod.Requests[l.name] - l.usable
}

// Fill is how full the Reservation would be with pod in it, from 0 to 100: the
// mean over its resources, of which one that would overflow counts as 0.
func (k *Booking) Fill(pod *model.Pod) int64 {
	var sum, resources int64
	for _, l := range k.lines {
		if l.reserved == 0 {
			continue
		}
		resources++
		if used := l.used + pod.Requests[l.name]; used <= l.reserved {
			sum += 100 * used / l.reserved
		}
	}
	return sum / max(resources, 1)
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

// AllocatedAnnotation returns the annotation that makes a pod an owner of a Reservation.
func AllocatedAnnotation(standIn *model.Pod) (key, value string) {
	// Two strings always encode.
	encoded, _ := json.Marshal(keys.ReservationAllocated{Name: standIn.Name, UID: standIn.UID})
	return keys.AnnotationReservationAllocated, string(encoded)
}
