package ledger

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// index finds the few claims that planning looks for, without a scan of all nodes.
type index struct {
	kept, dated map[types.UID]*Claim
	keptByRank  map[keepRank]map[types.UID]*Claim
	// holds and bookings count the claims of each.
	holds, bookings map[*Keep]int

	terminating, yielding map[types.UID]*Claim
	// priorities counts the bound pods of each priority, and timed the claims with a declared end that are not kept.
	priorities map[int32]int
	timed      int
}

type keepRank struct {
	state              ClaimState
	priority           int32
	borrows, inherited bool
}

func (k *Keep) rank() keepRank { return keepRank{k.State, k.Priority, k.Borrows, k.Inherited} }

func newIndex() index {
	return index{
		kept: map[types.UID]*Claim{}, dated: map[types.UID]*Claim{}, keptByRank: map[keepRank]map[types.UID]*Claim{}, holds: map[*Keep]int{},
		terminating: map[types.UID]*Claim{}, yielding: map[types.UID]*Claim{}, priorities: map[int32]int{}, bookings: map[*Keep]int{},
	}
}

func (x *index) add(claim *Claim) {
	pod := claim.Pod
	if claim.Keep != nil {
		x.addKept(claim)
		return
	}
	if pod.Lifetime.Timed() {
		x.timed++
		claim.Node.Timed++
	}
	if pod.NodeName == "" || pod.Reservation != nil {
		return
	}
	if x.priorities[pod.Priority]++; pod.Terminating {
		x.terminating[pod.UID] = claim
	} else if l := &pod.Lifetime; l.Interruptible || l.Yields && l.Declared > 0 {
		x.yielding[pod.UID] = claim
	}
}

func (x *index) remove(claim *Claim) {
	pod := claim.Pod
	if claim.Keep != nil {
		x.removeKept(claim)
		return
	}
	if pod.Lifetime.Timed() {
		x.timed--
		claim.Node.Timed--
	}
	if pod.NodeName == "" || pod.Reservation != nil {
		return
	}
	delete(x.terminating, pod.UID)
	delete(x.yielding, pod.UID)
	if x.priorities[pod.Priority]--; x.priorities[pod.Priority] == 0 {
		delete(x.priorities, pod.Priority)
	}
}

func (x *index) addKept(claim *Claim) {
	uid, rank := claim.Pod.UID, claim.Keep.rank()
	if x.keptByRank[rank] == nil {
		x.keptByRank[rank] = map[types.UID]*Claim{}
	}
	x.kept[uid], x.keptByRank[rank][uid], claim.Node.Kept = claim, claim, append(claim.Node.Kept, claim)
	if claim.Keep.Start.Known() {
		x.dated[uid] = claim
	}
	if rank.state == Held {
		x.holds[claim.Keep]++
	}
	if rank.state == Booked {
		x.bookings[claim.Keep]++
	}
}

func (x *index) removeKept(claim *Claim) {
	uid, rank := claim.Pod.UID, claim.Keep.rank()
	if delete(x.keptByRank[rank], uid); len(x.keptByRank[rank]) == 0 {
		delete(x.keptByRank, rank)
	}
	delete(x.kept, uid)
	delete(x.dated, uid)
	claim.Node.Kept = slices.DeleteFunc(claim.Node.Kept, func(other *Claim) bool { return other == claim })
	if x.holds[claim.Keep]--; x.holds[claim.Keep] <= 0 {
		delete(x.holds, claim.Keep)
	}
	if x.bookings[claim.Keep]--; x.bookings[claim.Keep] <= 0 {
		delete(x.bookings, claim.Keep)
	}
}

func (x *index) renew(claim *Claim, keep *Keep) {
	x.removeKept(claim)
	claim.Keep = keep
	x.addKept(claim)
}

// Terminating yields the claims of the bound pods that are being deleted, in no order.
func (l *Ledger) Terminating() iter.Seq[*Claim] { return maps.Values(l.index.terminating) }

// Yielding yields, in no order, the claims of the running pods that are interruptible, or
// that could be evicted for outrunning their run time.
func (l *Ledger) Yielding() iter.Seq[*Claim] { return maps.Values(l.index.yielding) }

// RunsTimed reports whether any pod that has its room has a declared end.
func (l *Ledger) RunsTimed() bool { return l.index.timed > 0 }

// RunsBelow reports whether any bound pod has a lower priority.
func (l *Ledger) RunsBelow(priority int32) bool {
	for running := range l.index.priorities {
		if running < priority {
			return true
		}
	}
	return false
}
