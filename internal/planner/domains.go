package planner

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
)

// candidateDomain is a domain whose sums allow it to hold a group.
type candidateDomain struct {
	domain.Domain
	// places is how many of the group's commonest members it could take.
	places int
	// holdsAll says that it could take the members beyond the minimum too.
	holdsAll bool
	// estimate is what victims would cost if its nodes were one.
	estimate cost
}

func (c *candidateDomain) mayBeat(best, before cost) bool {
	before.add(&c.estimate)
	return before.compare(&best) < 0
}

// rankDomains returns the domains that may hold a group: the cheapest first, then those
// that hold all of it, then the tightest. In free room, the scores have the first choice.
func (a *allocator) rankDomains(ctx context.Context, s step, parent *domain.Domain, how strategy) (ranked []candidateDomain) {
	group, outer := s.group, s.outer
	members := a.goal.at(group.Members)
	least := a.leastRoomFor(ctx, members, a.mayLeaveOut(batch{members: slices.Concat(members, outer.members), later: outer.later}))
	a.work.add(len(parent.Nodes) * len(group.Keys))
	for _, d := range parent.Split(group.Keys) {
		places, enough := a.measure(ctx, d.Nodes, least)
		if !enough {
			a.topics |= placement.Room
			continue
		}
		candidate := candidateDomain{Domain: d, places: places, holdsAll: places >= least.allCommon}
		if a.victims != nil {
			candidate.estimate = a.victims.estimateTogether(ctx, least.common, d.Nodes, least.total)
		}
		ranked = append(ranked, candidate)
	}
	slices.SortStableFunc(ranked, func(x, y candidateDomain) int {
		if order := cmp.Or(x.estimate.compare(&y.estimate), trueFirst(x.holdsAll, y.holdsAll)); order != 0 || x.holdsAll {
			return cmp.Or(order, cmp.Compare(x.places, y.places))
		}
		return cmp.Compare(y.places, x.places)
	})
	if a.victims == nil && how == byScore && len(ranked) > 1 {
		a.promoteBestScored(ctx, members[0], parent, ranked)
	}
	return ranked
}

// promoteBestScored moves up the domain that the first member would choose by itself.
func (a *allocator) promoteBestScored(ctx context.Context, first *member, parent *domain.Domain, ranked []candidateDomain) {
	domainOf := map[*ledger.Node]int{}
	for i, candidate := range ranked {
		if candidate.holdsAll || !ranked[0].holdsAll && candidate.places == ranked[0].places {
			for _, node := range candidate.Nodes {
				domainOf[node] = i
			}
		}
	}
	request := a.planner.requestFor(first)
	request.Shared, request.DryRun = a.shared, true
	request.Among = slices.DeleteFunc(slices.Clone(parent.Nodes), func(node *ledger.Node) bool {
		_, eligible := domainOf[node]
		return !eligible
	})
	if choice, reason := a.planner.placer.Choose(ctx, request); reason == nil {
		at := domainOf[choice.Node]
		best := ranked[at]
		copy(ranked[1:], ranked[:at])
		ranked[0] = best
	}
}

// mayHold reports whether the sums allow a batch to fit.
func (a *allocator) mayHold(ctx context.Context, p batch) bool {
	// Its members' scopes nest, so the widest holds them all.
	widest := slices.MaxFunc(p.members, func(x, y *member) int { return len(x.scope.Nodes) - len(y.scope.Nodes) })
	_, enough := a.measure(ctx, widest.scope.Nodes, a.leastRoomFor(ctx, p.members, a.mayLeaveOut(p)))
	return enough
}

// mayLeaveOut is how many members of a batch need not be placed.
func (a *allocator) mayLeaveOut(p batch) (count int) {
	for gang, members := range a.goal.count(p.members) {
		needed := a.missing[gang]
		if p.later != nil {
			needed -= p.later[gang]
		}
		count += members - min(max(needed, 0), members)
	}
	return count
}

// leastRoom is what some members need at the least, whichever of them are left out.
type leastRoom struct {
	total []need
	// common is a member of the commonest shape. There are allCommon of those, and
	// neededCommon must be placed.
	common                  *member
	allCommon, neededCommon int
	// claimants has a member of each quota, and reserving those that have Reservations.
	claimants []*member
	reserving []*demand
}

func (a *allocator) leastRoomFor(ctx context.Context, members []*member, leftOut int) (least leastRoom) {
	amounts, shapes, kinds := map[corev1.ResourceName][]int64{}, map[placement.Shape]int{}, map[*kind]placement.Shape{}
	for _, m := range members {
		d := a.planner.demandOf(ctx, m)
		for _, need := range d.needs {
			amounts[need.name] = append(amounts[need.name], need.amount)
		}
		if _, known := kinds[m.kind]; !known {
			if kinds[m.kind] = m.Shape(); len(d.reservations) > 0 {
				least.reserving = append(least.reserving, d)
			}
			if !slices.ContainsFunc(least.claimants, func(other *member) bool { return other.kind.demand.home == d.home }) {
				least.claimants = append(least.claimants, m)
			}
		}
		if shapes[kinds[m.kind]]++; shapes[kinds[m.kind]] > least.allCommon {
			least.common, least.allCommon = m, shapes[kinds[m.kind]]
		}
	}
	least.neededCommon = least.allCommon - leftOut

	for name, each := range amounts {
		slices.Sort(each)
		total := need{name: name, column: a.planner.ledger.Column(name)}
		for _, amount := range each[:max(len(each)-leftOut, 0)] {
			total.amount = saturatingAdd(total.amount, amount)
		}
		least.total = append(least.total, total)
	}
	slices.SortFunc(least.total, func(x, y need) int { return cmp.Compare(x.name, y.name) })
	return least
}

// measure adds up what is free on some nodes and what could be evicted there. It returns
// how many of the commonest members that could hold, and whether it could be enough.
func (a *allocator) measure(ctx context.Context, nodes []*ledger.Node, least leastRoom) (places int, enough bool) {
	common, selects := least.common.kind.demand, a.planner.placer.Selects(ctx, least.common.Subject)
	onNode, total := make([]int64, len(least.total)), make([]int64, len(least.total))
	a.work.add(len(nodes))
	for _, node := range nodes {
		reserved := slices.ContainsFunc(least.reserving, func(d *demand) bool { return d.reserved(node) })
		for i, need := range least.total {
			if onNode[i] = need.column.Free(node.Slot); reserved {
				onNode[i] = need.column.Allocatable[node.Slot]
			}
		}
		if a.victims != nil && !reserved {
			a.victims.addEvictable(onNode, least.total, least.claimants, node)
		}

		copies := int64(maxCopies)
		for i, need := range least.total {
			total[i] = saturatingAdd(total[i], max(onNode[i], 0))
			for _, own := range common.needs {
				if own.name == need.name {
					copies = min(copies, max(onNode[i], 0)/own.amount)
				}
			}
		}
		if copies > 0 && selects(node) {
			places += int(copies)
		}
	}
	for i, need := range least.total {
		if total[i] < need.amount {
			return places, false
		}
	}
	return places, places >= least.neededCommon
}

// maxCopies stands for a node's room where a profile counts no resource at all.
const maxCopies = 1 << 20
