package planner

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// keptRoomToIgnore returns, in a fixed order, the other jobs' kept room that this one may take.
func (a *attempt) keptRoomToIgnore(how use) (ignored []*ledger.Claim) {
	c := &a.contender
	if a.planner.ledger.KeptCount() == 0 {
		return nil
	}
	for claim := range a.planner.ledger.KeptWhere(func(rank *ledger.Keep) bool { return c.mayIgnore(rank, how) }) {
		if claim.Node.Facts != nil && c.ignores(claim, how) {
			ignored = append(ignored, claim)
		}
	}
	slices.SortFunc(ignored, func(x, y *ledger.Claim) int { return compareRefs(x.Pod, y.Pod) })
	return ignored
}

// overlap has the holders that come after the job on some nodes plan again.
func (a *attempt) overlap(nodes sets.Set[*ledger.Node]) {
	for node := range nodes {
		for _, claim := range node.Kept {
			if claim.State() == ledger.Held && a.contender.ignores(claim, staying) {
				a.decision.Overlapped = append(a.decision.Overlapped, claim)
			}
		}
	}
}

// holdsBeyond returns, in a fixed order, the claims of all holds but the given ones.
func (a *attempt) holdsBeyond(except []*ledger.Claim) []*ledger.Claim {
	excepted := podsOf(except)
	return slices.DeleteFunc(a.holdsWhere(func(*ledger.Keep) bool { return true }), func(claim *ledger.Claim) bool { return excepted.Has(claim.Pod.UID) })
}

// holdsWhere returns, in a fixed order, the claims of the holds that are wanted for their rank.
func (a *attempt) holdsWhere(wanted func(*ledger.Keep) bool) (holds []*ledger.Claim) {
	for claim := range a.planner.ledger.KeptWhere(func(keep *ledger.Keep) bool { return keep.State == ledger.Held && wanted(keep) }) {
		if claim.Node.Facts != nil {
			holds = append(holds, claim)
		}
	}
	slices.SortFunc(holds, func(x, y *ledger.Claim) int { return compareRefs(x.Pod, y.Pod) })
	return holds
}

func podsOf(claims []*ledger.Claim) sets.Set[types.UID] {
	pods := make(sets.Set[types.UID], len(claims))
	for _, claim := range claims {
		pods.Insert(claim.Pod.UID)
	}
	return pods
}

func (a *attempt) displace(keep *ledger.Keep) {
	if !slices.Contains(a.decision.Displaced, keep) {
		a.decision.Displaced = append(a.decision.Displaced, keep)
	}
}

// displaceCrowdedOut ends, least first, the lesser nominations for which the job has left
// no room. Otherwise they would stand in the way of their equals and betters.
func (a *attempt) displaceCrowdedOut() {
	if len(a.outranked) == 0 {
		return
	}
	outranked, victims := podsOf(a.outranked), sets.New[types.UID]()
	if a.next != nil {
		for _, victim := range a.next.victims() {
			victims.Insert(victim.Pod.UID)
		}
	}
	used := a.nodesUsed().UnsortedList()
	slices.SortFunc(used, func(x, y *ledger.Node) int { return cmp.Compare(x.Name, y.Name) })
	for _, node := range used {
		for {
			staying := slices.DeleteFunc(slices.Collect(node.Claims()), func(claim *ledger.Claim) bool {
				return claim.State() == ledger.Held || claim.State() == ledger.Booked || slices.Contains(a.decision.Displaced, claim.Keep) ||
					victims.Has(claim.Pod.UID) || !a.planner.evictions.leavesBy(claim.Pod).IsZero()
			})
			lesser := slices.DeleteFunc(slices.Clone(staying), func(claim *ledger.Claim) bool { return !outranked.Has(claim.Pod.UID) })
			if len(lesser) == 0 || !overfill(staying, node) {
				break
			}
			a.displace(slices.MinFunc(lesser, func(x, y *ledger.Claim) int {
				return cmp.Or(cmp.Compare(x.Keep.Priority, y.Keep.Priority), y.Pod.Created.Compare(x.Pod.Created), compareRefs(y.Pod, x.Pod))
			}).Keep)
		}
	}
}

func overfill(claims []*ledger.Claim, node *ledger.Node) bool {
	held := model.Resources{}
	for _, claim := range claims {
		held.Add(claim.Held)
	}
	for name, amount := range held {
		if amount > node.Facts.Allocatable[name] {
			return true
		}
	}
	return false
}
