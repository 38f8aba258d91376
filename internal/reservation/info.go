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

// Info is the room that one Reservation holds on a node.
type Info struct {
	StandIn *model.Pod
	// Slot is what the caller gave to [Books.Add].
	Slot int

	nodeName string
	// sound is set unless it is invalid or being deleted.
	sound bool
	// subject has the name and labels that reservation affinity sees, once the
	// Reservation is Available. It is a node because the selectors read one.
	subject *corev1.Node
	// amounts has the resources that it holds, and those in which an owner must fit inside.
	amounts []amount
	// maxOwners is zero where there is no cap.
	maxOwners int64

	// These repeat the stand-in's facts, because a pod may look at hundreds of Reservations.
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

// amount is one resource of a Reservation.
type amount struct {
	name                   corev1.ResourceName
	reserved, used, usable int64
	restricted             bool
}

func (b *Books) amountsOf(standIn *model.Pod) (amounts []amount) {
	restricted := slices.DeleteFunc(slices.Clone(standIn.Reservation.Restricted), b.Ignores)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(standIn.Requests.Names(), restricted)))) {
		amounts = append(amounts, amount{name: name, reserved: standIn.Requests[name], restricted: slices.Contains(restricted, name)})
	}
	return amounts
}

func (b *Books) newInfo(standIn *model.Pod, node *model.Node, slot int) *Info {
	r := standIn.Reservation
	info := &Info{
		StandIn:  standIn,
		Slot:     slot,
		nodeName: node.Name,
		sound:    !standIn.Terminating && len(standIn.Faults.Blocking()) == 0,
		amounts:  b.amountsOf(standIn),
		once:     r.AllocateOnce,
		ordered:  r.Order != 0,
		guarded:  r.Object.Spec.Unschedulable || len(r.Taints) > 0,
	}
	info.expires, _ = Expiry(standIn)
	if r.Policy == schedulingv1alpha1.AllocatePolicyRestricted {
		info.maxOwners = r.Allocatable[corev1.ResourcePods]
	}
	if info.available() {
		info.subject = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.Name, Labels: r.Object.Labels}}
		if !b.settings.OmitNodeLabels {
			info.subject.Labels = labels.Merge(node.Object.Labels, r.Object.Labels)
		}
	}
	return info
}

func (info *Info) available() bool { return info.StandIn.NodeName != "" }

func (info *Info) claimed() bool { return info.owners > 0 && info.once }

// ExpiredBy reports whether its time is up, whatever its status says.
func (info *Info) ExpiredBy(now time.Time) bool {
	return !info.expires.IsZero() && !info.expires.After(now)
}

// Ordered reports whether it has an order, which puts it before those that have none.
func (info *Info) Ordered() bool { return info.ordered }

func (info *Info) use(requests model.Resources, sign int64) {
	for i := range info.amounts {
		info.amounts[i].used += sign * requests[info.amounts[i].name]
	}
}

// settle makes new maps, because callers keep the old ones.
func (info *Info) settle() {
	info.usable = make(model.Resources, len(info.amounts))
	setAside := info.StandIn.Reservation.SetAside
	for i := range info.amounts {
		a := &info.amounts[i]
		if a.usable = max(a.reserved-setAside[a.name]-a.used, 0); a.usable > 0 {
			info.usable[a.name] = a.usable
		}
	}
	info.remainder = info.usable
	if len(setAside) > 0 {
		info.remainder = maps.Clone(info.usable)
		info.remainder.Add(setAside)
	}
}

// Remainder is what the Reservation holds on top of its owners' requests: what
// they have not used, and never less than the share that is set aside. It has
// no zero amounts. The map never changes, so the caller may keep it, but must
// not modify it.
func (info *Info) Remainder() model.Resources { return info.remainder }

// Usable is the part of [Info.Remainder] that owners may draw on.
func (info *Info) Usable() model.Resources { return info.usable }

// Gives is one amount of [Info.Usable].
func (info *Info) Gives(name corev1.ResourceName) int64 {
	for i := range info.amounts {
		if info.amounts[i].name == name {
			return info.amounts[i].usable
		}
	}
	return 0
}

// Overdrawn reports whether its owners take more of a resource than it holds, which may be none.
func (info *Info) Overdrawn(name corev1.ResourceName) bool {
	i := slices.IndexFunc(info.amounts, func(a amount) bool { return a.name == name })
	return i < 0 || info.amounts[i].used > info.amounts[i].reserved || info.Placeholder()
}

// Placeholder reports whether a running pod stands behind it. That pod keeps all its room
// and its quota charge, so an owner's come on top.
func (info *Info) Placeholder() bool { return info.StandIn.Placeholder != nil }

// Without returns a copy as it would be once some of its owners have left.
func (info *Info) Without(owners []*model.Pod) *Info {
	after := *info
	after.amounts, after.owners = slices.Clone(info.amounts), info.owners-len(owners)
	for _, owner := range owners {
		after.use(owner.Requests, -1)
	}
	after.settle()
	return &after
}

// Owners counts the pods that use it, bound or being bound.
func (info *Info) Owners() int { return info.owners }

// Holds reports whether the Restricted policy lets pod in. Whether the node has room
// is for the caller to check.
func (info *Info) Holds(pod *model.Pod) bool {
	return !info.full() && !slices.ContainsFunc(info.amounts, func(a amount) bool { return a.lacks(pod) > 0 })
}

// Admits returns why [Info.Holds] is false, or nil.
func (info *Info) Admits(pod *model.Pod) []string {
	var reasons []string
	if info.full() {
		reasons = append(reasons, reasonTooManyPods)
	}
	for _, a := range info.amounts {
		if a.lacks(pod) > 0 {
			reasons = append(reasons, reasonInsufficient+string(a.name))
		}
	}
	return reasons
}

func (info *Info) full() bool { return info.maxOwners > 0 && int64(info.owners) >= info.maxOwners }

func (a amount) lacks(pod *model.Pod) int64 {
	if !a.restricted {
		return 0
	}
	return pod.Requests[a.name] - a.usable
}

// Fill is how full the Reservation would be with pod in it, from 0 to 100: the
// mean over its resources, of which one that would overflow counts as 0.
func (info *Info) Fill(pod *model.Pod) int64 {
	var sum, resources int64
	for _, a := range info.amounts {
		if a.reserved == 0 {
			continue
		}
		resources++
		if used := a.used + pod.Requests[a.name]; used <= a.reserved {
			sum += 100 * used / a.reserved
		}
	}
	return sum / max(resources, 1)
}

// Prefer is negative if pod should use a rather than b, and positive if b. The
// lower order wins, and any order beats none; then the higher fill; then the name.
func Prefer(a, b *Info, pod *model.Pod) int {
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

func byName(a, b *Info) int {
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
