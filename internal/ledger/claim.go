package ledger

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// Claim is the room that a pod or a Reservation holds on a node.
//
// A pod always holds its full requests, and a Reservation only what its owners
// have left of it. Together they hold the greater of reserved and used, and
// nothing is counted twice.
type Claim struct {
	Pod  *model.Pod
	Node *Node
	// Reservation is the one that the pod draws on, if any.
	Reservation types.UID
	// Keep is set if the room is only kept for a pod that waits.
	Keep *Keep

	// Held and PodSlots are what the claim takes from its node at present.
	Held     model.Resources
	PodSlots int64
	// Lent is room that a transaction counts as free all the same: see [Tx.Lend].
	Lent model.Resources

	// released is set while a transaction has it off its quota.
	released bool
}

// Weight is Held as scoring sees it.
func (c *Claim) Weight() model.Weight {
	weight := c.Pod.Weight
	if c.Pod.Reserves() {
		weight = model.Weight{CPU: c.Held[corev1.ResourceCPU], Memory: c.Held[corev1.ResourceMemory]}
	}
	return model.Weight{CPU: weight.CPU - c.Lent[corev1.ResourceCPU], Memory: weight.Memory - c.Lent[corev1.ResourceMemory]}
}

// OpenPlaceholder reports whether the pod acts as a Reservation at present.
func (c *Claim) OpenPlaceholder() bool {
	return c.Pod.Placeholder != nil && c.Pod.Placeholder.Open && c.Reservation == ""
}

// Claim returns the claim of a pod or Reservation, or nil.
func (l *Ledger) Claim(uid types.UID) *Claim { return l.claims[uid] }

// Usable returns the Reservations that a pod may draw on now. One that has expired
// is left out at once, and not only when its status says so. The result is shared.
func (l *Ledger) Usable(pod *model.Pod) []*reservation.Info {
	switch {
	case !pod.Reservations.Ignored:
		return l.Reservations.MatchSet(pod).Unexpired(l.clock.Now())
	case l.Quotas.MayIgnoreReservations(pod):
		return l.Reservations.Matching(pod)
	}
	return nil
}

// Put records that pod is on a node, or on its way there, in place of any claim
// that it had. For a bound pod that names a Reservation, drawsOn is not used: the
// ledger checks what the pod says.
func (l *Ledger) Put(pod *model.Pod, nodeName string, drawsOn types.UID) {
	l.put(pod, nodeName, drawsOn, nil)
}

func (l *Ledger) put(pod *model.Pod, nodeName string, drawsOn types.UID, keep *Keep) {
	old := l.takeAway(pod.UID)
	claim := &Claim{Pod: pod, Node: l.entryFor(nodeName), Reservation: drawsOn, Keep: keep}
	if pod.NodeName != "" && pod.Reservation == nil && (pod.Reservations.Allocated != "" || len(claim.Node.adopters) > 0) {
		claim.Reservation = l.drawnOnBy(claim)
	}
	l.claims[pod.UID] = claim
	claim.Node.claims[pod.UID] = claim
	claim.Node.addAdopter(claim)
	l.index.add(claim)
	l.podSets.add(claim)
	l.addOwner(claim)
	// A bind that is confirmed leaves its Reservation as it was.
	if old == nil {
		l.resize(claim.Reservation)
	} else if !drawsAlike(old, claim) {
		l.resize(old.Reservation)
		l.resize(claim.Reservation)
	}
	l.lay(claim)
	if old != nil && (old.Node != claim.Node || !pod.Reserves()) {
		l.recheckOwners(old)
	}
	l.recheckOwners(claim)
}

// Touch moves the version of a pod's node, for a change that the ledger does not hold.
func (l *Ledger) Touch(uid types.UID) {
	if claim := l.claims[uid]; claim != nil {
		claim.Node.Version++
	}
}

// Remove gives back all that a pod or Reservation holds.
func (l *Ledger) Remove(uid types.UID) {
	if old := l.takeAway(uid); old != nil {
		l.resize(old.Reservation)
		l.Quotas.Release(uid)
		l.recheckOwners(old)
	}
}

// takeAway returns the claim that it has taken away, if any. It leaves the quota charge
// and the size of its Reservation's claim alone, because another claim may take its place.
func (l *Ledger) takeAway(uid types.UID) *Claim {
	claim, found := l.claims[uid]
	if !found {
		return nil
	}
	l.lift(claim)
	delete(l.claims, uid)
	delete(claim.Node.claims, uid)
	claim.Node.removeAdopter(claim)
	l.index.remove(claim)
	l.podSets.remove(claim)
	l.removeOwner(claim)
	l.dropIfUnused(claim.Node)
	return claim
}

// lay puts a claim on its node, as far as that exists, and charges it.
func (l *Ledger) lay(claim *Claim) {
	if node := claim.Node; node.Facts != nil {
		pod := claim.Pod
		if pod.Reservation == nil {
			l.Load.AddPod(node.Slot, pod)
		}
		if claim.OpenPlaceholder() {
			pod = pod.AsReservation()
		}
		if pod.Reservation != nil {
			l.Reservations.Add(pod, node.Facts, node.Slot)
		}
		l.Devices.Add(node.Slot, pod, claim.Reservation)
		l.CPUs.Add(node.Slot, pod, claim.Reservation)
	}
	l.hold(claim)
	l.addElsewhere(claim)
}

func (l *Ledger) lift(claim *Claim) {
	l.removeElsewhere(claim)
	l.unhold(claim)
	if node := claim.Node; node.Facts != nil {
		if claim.Pod.Reserves() {
			l.Reservations.Remove(claim.Pod.UID)
		}
		if claim.Pod.Reservation == nil {
			l.Load.RemovePod(node.Slot, claim.Pod.UID)
		}
		l.Devices.Remove(node.Slot, claim.Pod.UID)
		l.CPUs.Remove(node.Slot, claim.Pod.UID)
	}
}

// resize lets a Reservation's claim follow its owners.
func (l *Ledger) resize(uid types.UID) {
	if claim := l.claims[uid]; claim != nil && claim.Pod.Reservation != nil {
		l.unhold(claim)
		l.hold(claim)
	}
}

func (l *Ledger) hold(claim *Claim) {
	claim.Held, claim.PodSlots = l.sizeOf(claim.Pod)
	l.room.take(claim, +1)
	claim.Node.Version++
	l.charge(claim)
	if claim.Node.Facts != nil {
		l.observer.ClaimAdded(claim)
	}
}

func (l *Ledger) unhold(claim *Claim) {
	l.room.take(claim, -1)
	claim.Node.Version++
	if claim.Node.Facts != nil {
		l.observer.ClaimRemoved(claim)
	}
}

func (l *Ledger) sizeOf(pod *model.Pod) (held model.Resources, podSlots int64) {
	if pod.Reservation == nil {
		return pod.Requests, 1
	}
	info := l.Reservations.Get(pod.UID)
	switch {
	case info == nil:
		return nil, 0
	case info.Owners() > 0:
		return info.Remainder(), 0
	default:
		return info.Remainder(), 1
	}
}

func (l *Ledger) charge(claim *Claim) {
	if at, due := quota.ReleaseAt(claim.Pod, l.quotaSettings); due && !at.After(l.clock.Now()) {
		l.Quotas.Release(claim.Pod.UID)
		return
	}
	switch {
	case claim.State() == Booked:
		l.Quotas.ChargeIn(claim.Node.Pool, claim.Pod, nil)
	case claim.Pod.Reservation != nil:
		l.chargeReservation(claim)
	default:
		l.Quotas.ChargeIn(claim.Node.Pool, claim.Pod, claim.Held)
	}
}
