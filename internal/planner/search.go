package planner

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
)

// search looks for the cheapest plan under one victim policy. Each of its methods leaves
// the transaction as it was.
type search struct {
	planner *Planner
	tx      *ledger.Tx
	work    *meter
	goal    *goal
	victims *victimFinder
	// acrossDomains is passed on to each allocator.
	acrossDomains bool
	// atMost is too. It is nil unless a plan has been found already.
	atMost *cost
	// fitted is at most how many members the last allocation that failed had room for.
	fitted int
}

// search returns nil if there is no plan, and then says how many members might have one.
func (a *attempt) search(ctx context.Context, s stage, g *goal, rules victimPolicy, nodes []*ledger.Node) (best *plan, fitted int) {
	defer a.tx.Rollback(a.tx.Checkpoint())
	began := a.work.spent()
	search := &search{planner: a.planner, tx: a.tx, work: a.work, goal: g, victims: a.newVictimFinder(g, rules)}
	search.releaseQuota()
	search.victims.amortizes = !rules.waits
	if best = search.find(ctx, nodes, a.job.Progress.at(s, g)); best != nil {
		took := a.work.spent() - began
		best = search.improve(ctx, search.tryOtherWays(ctx, best, nodes, took), nodes)
		best = search.bringCloser(ctx, best, nodes, took)
	}
	a.decision.Effort += (a.work.spent() - began) / workPerDecision
	return best, search.fitted
}

// releaseQuota makes every quota's figures net of the room that comes without an eviction.
func (s *search) releaseQuota() {
	if s.victims.oneQuota {
		return
	}
	rules, leaving := &s.victims.policy, s.planner.evictions.leaving()
	for _, claim := range slices.Concat(rules.ignored, rules.holds, leaving) {
		s.work.add(workPerChange / 2)
		if s.tx.Release(claim.Pod.UID); claim.Keep == nil {
			s.tx.KeepDemand(claim.Pod)
		}
	}
}

// allocator may borrow: a job gets this far only after those within their share have been tried.
func (s *search) allocator() *allocator {
	a := s.planner.newAllocator(s.tx, s.work, s.goal)
	a.victims, a.borrows, a.acrossDomains, s.victims.shared = s.victims, true, s.acrossDomains, a.shared
	a.atMost = s.atMost
	return a
}

// find allocates once, and gives back the victims that turn out not to be needed.
func (s *search) find(ctx context.Context, nodes []*ledger.Node, failed failedDomains) *plan {
	return s.findAfter(ctx, nil, nodes, failed)
}

// findAfter is find with some victims taken beforehand.
func (s *search) findAfter(ctx context.Context, taken []unit, nodes []*ledger.Node, failed failedDomains) *plan {
	mark, a := s.tx.Checkpoint(), s.allocator()
	a.failed = failed
	s.victims.take(taken, cost{})
	var greedy *plan
	if places, enough := a.placesOn(ctx, nodes); !enough {
		s.fitted = places
	} else if a.allocate(ctx, nodes) {
		greedy, s.fitted = a.since(extent{}), len(s.goal.members)
	} else {
		s.fitted = len(s.goal.members) - len(a.stuck)
	}
	s.tx.Rollback(mark)
	// A hold harms nobody that could be spared, and is planned again whenever a pod ends.
	if greedy == nil || s.victims.policy.waits && !slices.ContainsFunc(s.goal.members, s.dependsOnNeighbours) {
		return greedy
	}
	if lean := s.reprieve(ctx, greedy); lean != nil {
		if verified := s.verify(ctx, lean); verified != nil {
			return verified
		}
	}
	return s.verify(ctx, greedy)
}

func (s *search) dependsOnNeighbours(m *member) bool {
	return s.planner.placer.DependsOnNeighbours(m.Subject)
}

// placesOn says by the sums alone whether a whole job could fit, which saves the work of
// clearing nodes for most of its members in vain.
func (a *allocator) placesOn(ctx context.Context, nodes []*ledger.Node) (places int, enough bool) {
	if len(a.goal.members) == 1 {
		return 1, true
	}
	all := batch{members: confine(a.goal.members, &domain.Domain{Nodes: nodes})}
	return a.gaugeFor(ctx, a.leastRoomFor(ctx, all.members, a.mayLeaveOut(all))).suffices(nodes)
}

// verify plays a plan with all its victims gone from the start, as it will be carried out.
// A later member's victim may have met an earlier one's affinity. It returns the plan with
// its exact cost, or nil.
func (s *search) verify(ctx context.Context, p *plan) *plan {
	defer s.tx.Rollback(s.tx.Checkpoint())
	p.cost = s.victims.price(p.units)
	if a := s.allocator(); a.replay(ctx, p) {
		return a.since(extent{})
	}
	return nil
}
