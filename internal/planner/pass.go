package planner

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
)

// repairWidth is how many nodes a repair tries for one member.
const repairWidth = 8

// strategy says which of the nodes that would do a member gets.
type strategy uint8

const (
	// byScore takes its preferred node, or else the one that the plugins score best.
	byScore strategy = iota
	// packed takes the node that it leaves fullest, to leave the most for its siblings.
	packed
)

type refusal struct {
	member *member
	reason model.Reason
}

func (r refusal) byQuota() bool {
	_, byQuota := r.reason.(*quota.Refusal)
	return byQuota
}

// byOtherPods is true of a member that may only have come before its siblings.
func (r refusal) byOtherPods() bool {
	refusal, byNodes := r.reason.(*placement.Refusal)
	return byNodes && refusal.Topics&placement.Neighbours != 0
}

// placeMembers gives each member of a batch the best node in its scope. If they are
// unlike, the best node for one can leave none for another, so it then repairs that.
func (a *allocator) placeMembers(ctx context.Context, p batch) bool {
	mark, began := a.tx.Checkpoint(), a.work.spent()
	order := p.members
	if a.victims != nil {
		// Nothing is evicted for a large member that the gang could start without.
		order = promote(a.narrowestFirst(ctx, order), isSmallest)
	}
	stuck := a.pass(ctx, promote(order, hasPreferredNode), byScore)
	if a.suffices(p) {
		return true
	}
	a.stuck, a.stuckMissing = stuck, slices.Clone(a.missing)
	a.tx.Rollback(mark)

	// A quota counts the same on any node, unless it has paid for a Reservation there.
	a.overQuota = a.overQuota || (!a.goal.unlike || a.goal.optional() == 0) && slices.ContainsFunc(stuck, func(r refusal) bool {
		return r.byQuota() && len(a.planner.requestFor(r.member).Reservations) == 0
	})
	if !a.goal.unlike || a.overQuota || a.work.cut || !a.mayHold(ctx, p) {
		return false
	}
	if p.members = a.narrowestFirst(ctx, p.members); a.goal.optional() > 0 {
		if a.pass(ctx, promote(p.members, isSmallest), packed); a.suffices(p) {
			return true
		}
		a.tx.Rollback(mark)
	}
	return a.repair(ctx, p, a.repairLimit(began))
}

// narrowestFirst orders members by the nodes that their volumes and resource claims allow.
// Counting those costs as much as a pass, so it waits until free room has failed once.
func (a *allocator) narrowestFirst(ctx context.Context, members []*member) []*member {
	if !slices.ContainsFunc(members, func(m *member) bool { return m.UsesClaims() }) {
		return members
	}
	for _, m := range members {
		if k := m.kind; k.reachable == nil && m.UsesClaims() {
			k.reachable = a.planner.placer.Reachable(ctx, m.Subject)
			k.options = len(k.reachable)
		}
	}
	return leadersFirst(slices.SortedStableFunc(slices.Values(members), func(x, y *member) int { return x.kind.options - y.kind.options }))
}

// repairLimit allows a few times the work of the first try, which began at that much.
func (a *allocator) repairLimit(began int) int {
	const tries = 4
	return a.work.spent() + max(repairWork, tries*(a.work.spent()-began))
}

// repair packs the members. If one finds no node, it is placed ahead of its siblings,
// which so move out of its way. That repeats until the work reaches a limit.
func (a *allocator) repair(ctx context.Context, p batch, untilWork int) bool {
	mark := a.tx.Checkpoint()
	stuck := a.pass(ctx, p.members, packed)
	if a.suffices(p) {
		return true
	}
	a.tx.Rollback(mark)

	isStuck := make(map[*member]bool, len(stuck))
	for _, r := range stuck {
		isStuck[r.member] = true
	}
	order := promote(p.members, func(m *member) bool { return isStuck[m] })
	// If n members are optional, any plan has one of the first n+1 that are stuck.
	for _, r := range stuck[:min(len(stuck), a.goal.optional()+1)] {
		first := r.member
		for first.leader != nil && slices.Contains(order, first.leader) {
			first = first.leader
		}
		rest := batch{members: slices.DeleteFunc(slices.Clone(order), func(m *member) bool { return m == first }), later: p.later}
		nodes := first.scope.Nodes
		for range repairWidth {
			a.victims.forgetEstimates()
			if len(nodes) == 0 || a.work.spent() > untilWork || a.work.exhausted() || a.assign(ctx, first, nodes, packed) != nil {
				break
			}
			tried := a.assignments[len(a.assignments)-1].Node
			if a.repair(ctx, rest, untilWork) {
				return true
			}
			a.tx.Rollback(mark)
			nodes = slices.DeleteFunc(slices.Clone(nodes), func(node *ledger.Node) bool { return node == tried })
		}
	}
	return false
}

// pass tries the members in order, until each gang has what it needs. It returns those
// that found no room.
func (a *allocator) pass(ctx context.Context, members []*member, how strategy) (stuck []refusal) {
	for {
		a.victims.forgetEstimates()
		placed := len(a.assignments)
		stuck = append(stuck, a.assignEach(ctx, members, how, func(m *member) bool { return a.missing[m.gang] > 0 })...)
		if len(a.assignments) == placed {
			return stuck
		}

		// The siblings that have been placed since may meet a member's affinity, or even out its spread.
		members = nil
		stuck = slices.DeleteFunc(stuck, func(r refusal) bool {
			again := a.missing[r.member.gang] > 0 && (r.byOtherPods() || a.victims != nil && a.planner.placer.DependsOnNeighbours(r.member.Subject))
			if again {
				members = append(members, r.member)
			}
			return again
		})
	}
}

// assignEach does not try a member once another of its kind has been refused in its scope.
func (a *allocator) assignEach(ctx context.Context, members []*member, how strategy, wanted func(*member) bool) (stuck []refusal) {
	var refused map[*kind]refusal
	for _, m := range members {
		if !wanted(m) {
			continue
		}
		if like, found := refused[m.kind]; found && like.member.scope == m.scope && slices.Equal(like.member.bonds, m.bonds) {
			stuck = append(stuck, refusal{m, like.reason})
			continue
		}
		if a.victims != nil && a.work.cutShort() {
			break
		}
		if reason := a.assign(ctx, m, m.scope.Nodes, how); reason != nil {
			if refused == nil {
				refused = map[*kind]refusal{}
			}
			refused[m.kind], stuck = refusal{m, reason}, append(stuck, refusal{m, reason})
		}
	}
	return stuck
}
