package planner

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
)

// maxPeers bounds how many pods of one controller are planned together.
const maxPeers = 256

// planWithPeers plans a pod together with the other waiting pods of its controller. One
// by one, each would take its own smallest victim, where a larger one makes room for all.
// It returns nil if the pod's own plan is to stand.
func (a *attempt) planWithPeers(ctx context.Context, rules victimPolicy) (together *plan) {
	if a.job.Peers == nil || len(a.had) > 0 || len(rules.holds) > 0 && len(rules.yielding) > 0 || a.planner.asksOfNetwork(a.job.Members[0].Pod) {
		return nil
	}
	subjects := a.peersWithSameRights()
	a.work.within(baseWork, func() {
		for count := len(subjects); count > 1 && together == nil && !a.work.cut; {
			var fitted int
			together, fitted = a.search(ctx, unrecorded, a.planner.newGoal(ctx, subjects[:count], nil), rules, a.planner.placer.Nodes())
			count = min(fitted, count-1)
		}
	})
	if together == nil {
		return nil
	}
	if allowed, _ := a.planner.evictions.allows(len(together.victims())); !allowed {
		return nil
	}
	return together
}

// peersWithSameRights returns the job's pod, and as many of its peers as could each
// evict what it can, once those before them count against their quota.
func (a *attempt) peersWithSameRights() []*placement.Subject {
	defer a.tx.Rollback(a.tx.Checkpoint())
	type rights struct {
		shape                     placement.Shape
		home                      quota.Home
		priority                  int32
		right                     quota.Right
		mayEvict, inMin, admitted bool
	}
	quotas := a.planner.ledger.Quotas
	rightsOf := func(s *placement.Subject) rights {
		pod := []*model.Pod{s.Pod}
		return rights{
			shape: s.Shape(), home: quotas.HomeOf(s.Pod), priority: s.Pod.Priority, right: quotas.RightOf(pod),
			mayEvict: s.Pod.MayEvict(), inMin: quotas.WithinMin(pod), admitted: a.planner.admit(s.Pod, nil, a.borrows()) == nil,
		}
	}

	first := a.job.Members[0]
	subjects, wanted := []*placement.Subject{first}, rightsOf(first)
	a.tx.Charge(first.Pod)
	for _, peer := range a.job.Peers() {
		if len(subjects) < maxPeers && rightsOf(peer) == wanted && !a.planner.asksOfNetwork(peer.Pod) {
			subjects = append(subjects, peer)
			a.tx.Charge(peer.Pod)
		}
	}
	return subjects
}

// domainsForPeers is for a pod that chooses the domain in which its waiting peers must join it.
// It returns the nodes of the domains in which evictions could make room for them all, or else
// for the most. For any other job it returns nil.
func (a *attempt) domainsForPeers(ctx context.Context, rules victimPolicy) []*ledger.Node {
	m := a.goal.members[0]
	if a.job.Peers == nil || len(a.had) > 0 || m.Pod.Gang.ID != "" {
		return nil
	}
	var narrowest *domain.Level
	for _, b := range m.bonds {
		if b.Level != nil && b.chosen == nil && (narrowest == nil || len(b.Level.Domains) > len(narrowest.Domains)) {
			narrowest = b.Level
		}
	}
	if narrowest == nil {
		return nil
	}
	allocator := a.planner.newAllocator(a.tx, a.work, a.goal)
	allocator.victims = a.newVictimFinder(a.goal, rules)
	gauge := allocator.gaugeFor(ctx, allocator.leastRoomFor(ctx, a.goal.members, 0))
	pods, most, fit := 1+len(a.job.Peers()), 0, map[*domain.Domain]int{}
	for _, d := range narrowest.Domains {
		places, _ := gauge.measure(d.Nodes)
		fit[d] = min(places, pods)
		most = max(most, fit[d])
	}
	if most < 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.planner.placer.Nodes()), func(node *ledger.Node) bool { return fit[narrowest.Of(node)] < most })
}
