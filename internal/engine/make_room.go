package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/preempt"
	"github.com/berth/berth/internal/quota"
)

// makeRoom plans evictions for a job that does not fit or, failing that, holds
// room for it as other work ends.
func (a *attempt) makeRoom(ctx context.Context, o outcome) outcome {
	if o.brokeDown() {
		return a.keepWhatItHad(o)
	}
	goal := a.evictionGoal(&o)
	evicts := goal.Preempts || goal.Right != quota.NoRight || a.nominated
	holds := a.holdIsDue(&o)
	if (evicts || holds) && !a.job.retry && a.waking.overdrawn() && a.queue.HasFresh() {
		o.postponed = true
		return a.keepWhatItHad(o)
	}

	if evicts {
		started := a.clock.Now()
		plan := a.planEvictions(ctx, goal, &o)
		a.monitor.Searched(plan != nil, a.clock.Since(started))
		if plan != nil && a.follow(ctx, plan, &o) {
			return o
		}
	}
	if a.awaitsVictims(&o) {
		return a.keepWhatItHad(o)
	}
	if holds {
		return a.holdRoom(ctx, o)
	}
	return o
}

func (a *attempt) keepWhatItHad(o outcome) outcome {
	if len(a.had) > 0 {
		o.promise, o.seats = a.had[0].promise, a.asBefore()
	}
	return o
}

// awaitsVictims reports whether pods are still leaving the job's nominated nodes.
// A second round of evictions must wait for the first to end.
func (a *attempt) awaitsVictims(o *outcome) bool {
	if !a.nominated || a.had[0].promise.thwarted || len(a.kept) < len(a.had) {
		return false
	}
	var until time.Time
	for _, node := range a.kept {
		if awaited := a.planner.Awaited(node); awaited.After(until) {
			until = awaited
		}
	}
	o.retryNoLaterThan(until)
	return !until.IsZero()
}

// awaitsQuota reports whether pods are leaving, from any node, the quota that refused the job.
func (a *attempt) awaitsQuota(o *outcome) bool {
	first := slices.IndexFunc(o.refused, refusedByQuota)
	if first < 0 {
		return false
	}
	until := a.planner.AwaitedIn(o.refused[first].reason.(*quota.Refusal))
	o.retryNoLaterThan(until)
	return !until.IsZero()
}

// evictionGoal says whose pods the job may evict.
func (a *attempt) evictionGoal(o *outcome) preempt.Goal {
	j, standing := a.job, a.standingOf(a.job)
	goal := preempt.Goal{Claimant: policy.Claimant{Priority: standing.priority, Critical: standing.critical}}
	if !a.mayEvict(j) {
		return goal
	}
	goal.Preempts = a.hasLowerThan(j, standing.priority)

	overQuota := slices.ContainsFunc(o.refused, refusedByQuota) || j.whole() && goal.Preempts && a.quotaShortfall() != nil
	goal.OwnQuotaOnly = overQuota
	// Else the replacements of reclaimed pods would evict the pods that reclaim had to spare.
	goal.KeepsBudgets = j.onLoan && !standing.withinMin && !standing.critical
	if home := a.ledger.Quotas.HomeOf(j.pods[0]); overQuota && home.Default() && a.settings.Preemption.SpareDefaultQuota {
		goal.Preempts = false
	}

	if a.settings.Profiles[j.members[0].pod.Profile].PreemptsInQuota {
		goal.OwnQuotaOnly = true
		if a.ledger.Quotas.HomeOf(j.pods[0]).Default() && a.settings.Preemption.SpareDefaultQuota {
			goal.Preempts = false
		}
	}

	if right := a.rightOf(j); right != quota.NoRight {
		if due := a.waitedSince().Add(a.settings.Preemption.ReclaimAfter); due.After(a.clock.Now()) {
			o.retryNoLaterThan(due)
		} else {
			goal.Right = right
		}
	}
	return goal
}

func (e *Engine) mayEvict(j *job) bool {
	preemption := e.settings.Preemption
	return !slices.ContainsFunc(j.members, func(m *member) bool {
		return !m.pod.MayEvict() || m.pod.Reservation != nil && !preemption.Reservations && !preemption.Gangs
	})
}

// hasLowerThan reports whether a search by priority has anything to look at.
func (e *Engine) hasLowerThan(j *job, priority int32) bool {
	if profile := e.settings.Profiles[j.members[0].pod.Profile]; !profile.Preempts && !profile.PreemptsInQuota {
		return false
	}
	for running := range e.evicting.priorities {
		if running < priority {
			return true
		}
	}
	return false
}

func (e *Engine) rightOf(j *job) quota.Right {
	if !e.settings.Profiles[j.members[0].pod.Profile].Quotas || e.ledger.Quotas.OnlyBuiltIn() {
		return quota.NoRight
	}
	right := e.ledger.Quotas.RightOf(j.leastNeeded())
	if right == quota.OverLesser && !e.hasLowerThan(j, e.standingOf(j).priority) {
		return quota.NoRight
	}
	return right
}

// waitedSince is when the job was first refused room, which may be now.
func (a *attempt) waitedSince() time.Time {
	since := a.clock.Now()
	for _, m := range a.job.members {
		if !m.refusedSince.IsZero() && m.refusedSince.Before(since) {
			since = m.refusedSince
		}
	}
	return since
}

// planEvictions lets a nomination outrank holds, but only one that has its own victims.
func (a *attempt) planEvictions(ctx context.Context, goal preempt.Goal, o *outcome) *preempt.Plan {
	goal.Holds = a.holdsBeyond(a.yields(false))
	plan := a.search(ctx, goal, o)
	if plan != nil && plan.OverridesHold && len(plan.Victims) == 0 {
		goal.Closed = onNodesOf(goal.Holds)
		plan = a.search(ctx, goal, o)
	}
	if plan != nil && len(plan.Victims) == 0 && !a.nominated && len(goal.Holds) > 0 && slices.ContainsFunc(o.refused, refusedByQuota) {
		// The quota that it counts on may be a hold's.
		return nil
	}
	return plan
}

// search goes through the members hardest first and, if some may be left out,
// once more easiest first.
func (a *attempt) search(ctx context.Context, goal preempt.Goal, o *outcome) *preempt.Plan {
	j := a.job
	goal.Yields, goal.Need = a.yields(false), map[model.GangID]int{j.pods[0].Gang.ID: 1}
	goal.Promised = func(uid types.UID) bool { return a.promised[uid] != nil }
	orders := [][]*member{j.members}
	if j.whole() {
		for _, share := range j.shares {
			goal.Need[share.ID] = share.Need
		}
		strategies := a.strategiesFor(ctx, j)
		orders[0] = strategies[0].order
		if last := strategies[len(strategies)-1].order; last[0] != orders[0][0] {
			orders = append(orders, last)
		}
	}

	for _, order := range orders {
		goal.Members = nil
		for _, m := range a.leadersFirst(a.keptFirst(order)) {
			goal.Members = append(goal.Members, preempt.Member{Subject: a.subjectOf(m), Gang: m.pod.Gang.ID, Kept: a.kept[m]})
		}
		plan, setback, effort := a.searchDomains(ctx, goal)
		if o.effort += effort; plan != nil {
			return plan
		}
		o.retryNoLaterThan(setback.RetryAt)
		if setback.Budget != nil || setback.GaveUp {
			o.note = setbackNote(setback)
		}
	}
	return nil
}

// searchDomains begins again elsewhere if the members that were seated left a sibling no company.
func (a *attempt) searchDomains(ctx context.Context, goal preempt.Goal) (plan *preempt.Plan, setback preempt.Setback, effort int) {
	var tried []*ledger.Node
	for closed := goal.Closed; ; {
		var more int
		plan, setback, more = a.planner.Search(ctx, a.tx, goal)
		if effort += more; plan != nil || setback.Cramped == nil || setback.GaveUp || len(tried) == maxDomainsTried {
			return plan, setback, effort
		}
		tried = append(tried, setback.Cramped)
		goal.Closed = a.avoiding(tried, closed)
	}
}

// follow makes a plan the outcome, unless it may not be carried out now.
func (a *attempt) follow(ctx context.Context, plan *preempt.Plan, o *outcome) bool {
	if len(plan.InTheWay()) == 0 {
		if a.placeAsPlanned(ctx, plan, o) {
			return true
		}
		if !a.awaitsQuota(o) {
			return false
		}
	}
	if len(plan.Victims) > 0 && (a.awaitsVictims(o) || !a.withinEvictionLimit(len(plan.Victims), o)) {
		return false
	}

	o.promise = &promise{priority: a.standingOf(a.job).priority}
	if a.nominated && len(plan.Victims) == 0 {
		o.promise = a.had[0].promise
	}
	o.seats, o.victims, o.note = plan.Seats, plan.Victims, nil
	// The others are not evicted again and again for the sake of one that never goes.
	if doubtful := slices.DeleteFunc(slices.Clone(plan.Victims), func(v preempt.Victim) bool { return !v.Doubtful }); len(doubtful) > 0 {
		o.victims = doubtful
	}
	for _, seat := range plan.Seats {
		o.retryNoLaterThan(a.planner.Awaited(seat.Node))
	}
	return true
}

// placeAsPlanned is for a plan that needs only the room of other promises.
func (a *attempt) placeAsPlanned(ctx context.Context, plan *preempt.Plan, o *outcome) bool {
	kept, planned := a.kept, a.planned
	defer func() { a.kept, a.planned = kept, planned }()
	a.kept, a.planned = map[*member]*ledger.Node{}, map[*member]*model.Pod{}
	for _, seat := range plan.Seats {
		m := a.pending[seat.Pod.UID]
		a.kept[m], a.planned[m] = seat.Node, seat.Claimant
	}
	over := a.placeOver(ctx, a.yields(false))
	if len(over.placed) > 0 {
		*o = over
	}
	return len(over.placed) > 0
}
