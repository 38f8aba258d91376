package planner

import (
	"context"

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
