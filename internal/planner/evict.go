package planner

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// evictionPolicy says whose pods the job may evict now.
func (a *attempt) evictionPolicy() victimPolicy {
	p := a.planner
	rules := victimPolicy{claimant: p.claimantOf(a.job, a.contender.Standing), asOwner: p.rightAsOwner(a.job, a.contender.Standing), yielding: a.yielding}
	claimant := &rules.claimant
	claimant.OwnQuotaOnly = claimant.OwnQuotaOnly || a.overQuota() || len(a.job.Gangs) > 0 && claimant.Preempts && a.quotaShortfall() != nil
	if claimant.OwnQuotaOnly && policy.SparesOwnQuota(&p.settings, claimant.Home) {
		claimant.Preempts = false
	}
	if due := a.job.WaitingSince.Add(p.settings.Preemption.ReclaimAfter); rules.reclaims() && due.After(a.now) {
		claimant.Right, rules.asOwner = quota.NoRight, quota.NoRight
		a.decision.Obstacles.retryBy(due)
	}
	rules.keepsBudgets = a.job.Borrows && a.contender.BorrowerKeepsBudgets()
	return rules
}

func (r *victimPolicy) reclaims() bool { return max(r.claimant.Right, r.asOwner) != quota.NoRight }

func (p *Planner) claimantOf(job *Job, standing policy.Standing) policy.Claimant {
	return policy.ClaimantOf(&p.settings, p.ledger, job.pods, job.Least, standing)
}

// CouldEvict reports whether a search for victims would have anything to look at.
func (p *Planner) CouldEvict(job *Job) bool {
	standing := p.Standing(job)
	claimant := p.claimantOf(job, standing)
	return claimant.Preempts || claimant.Right != quota.NoRight || p.rightAsOwner(job, standing) != quota.NoRight ||
		len(p.evictions.abandoned) > 0 || p.couldMove(job)
}

// evict nominates the job for the room of its cheapest victims, and of pods that are
// leaving already. It reports whether that has settled the decision.
func (a *attempt) evict(ctx context.Context, rules victimPolicy) bool {
	rules.ignored = a.keptRoomToIgnore(staying)
	if rules.claimant.Preempts || rules.reclaims() || a.nominated() {
		rules.holds = a.holdsBeyond(rules.ignored)
	}
	best := a.planEvictions(ctx, rules)
	a.decision.Search = &Search{Found: best != nil, Took: a.planner.clock.Since(a.now)}
	if best == nil {
		return false
	}
	if len(best.inTheWay()) == 0 {
		if a.startAsPlanned(ctx, best) {
			return true
		}
		if !a.awaitsQuota() {
			return false
		}
	}
	if victims := best.victims(); len(victims) > 0 {
		if a.awaitsVictims() || !a.withinEvictionLimit(len(victims)) {
			return false
		}
		if together := a.planWithPeers(ctx, rules); together != nil {
			best = together
		}
	}
	a.nominate(best)
	return true
}

// nominate keeps a plan's room for the job, and names the victims.
func (a *attempt) nominate(best *plan) {
	victims := best.victims()

	a.next, a.decision.Obstacles.Budget = best, nil
	a.decision.Keep = &ledger.Keep{State: ledger.Nominated, Priority: a.contender.Priority}
	// A victim that the server has refused before goes first and alone. If it is refused
	// again, the others have not been evicted for nothing.
	if slices.ContainsFunc(victims, candidate.refusedBefore) {
		victims = slices.DeleteFunc(victims, func(c candidate) bool { return !c.refusedBefore() })
	}
	for _, victim := range victims {
		a.decision.Victims = append(a.decision.Victims, Victim{Pod: victim.Pod, Cause: victim.Cause, Replacement: best.replacements[victim.Pod.UID].Pod})
	}
	for node := range a.nodesUsed() {
		a.decision.Obstacles.retryBy(a.planner.evictions.awaited(node.Claims()))
	}
}

// planEvictions lets a nomination outrank holds, but only one that preempts or reclaims.
func (a *attempt) planEvictions(ctx context.Context, rules victimPolicy) *plan {
	nodes := a.planner.placer.Nodes()
	var best *plan
	if roomy := a.domainsForPeers(ctx, rules); len(roomy) > 0 {
		best, _ = a.search(ctx, unrecorded, a.goal, rules, roomy)
	}
	if best == nil {
		best, _ = a.search(ctx, evicting, a.goal, rules, nodes)
	}
	if best == nil && !a.work.cut && rules.asOwner > rules.claimant.Right {
		return a.planAsOwner(ctx, rules)
	}
	if best != nil && !best.outranksHolds() && best.takesAnyOf(rules.holds) {
		best, _ = a.search(ctx, evictingBesideHolds, a.goal, rules, without(nodes, rules.holds))
	}
	if best != nil && !best.evicts() && !a.nominated() && len(rules.holds) > 0 && a.overQuota() {
		// The quota that it counts on may be a hold's.
		return nil
	}
	return best
}

// awaitsVictims reports whether pods are still leaving the job's nominated nodes.
// A second round of evictions must wait for the first to end.
func (a *attempt) awaitsVictims() bool {
	if !a.nominated() || a.job.EvictionFailed {
		return false
	}
	var until time.Time
	for node := range nodesOf(a.had) {
		if a.planner.ledger.Node(node.Name) == nil {
			return false
		}
		if awaited := a.planner.evictions.awaited(node.Claims()); awaited.After(until) {
			until = awaited
		}
	}
	a.decision.Obstacles.retryBy(until)
	return !until.IsZero()
}

// awaitsQuota reports whether pods are leaving, from any node, the quota that refused the job.
func (a *attempt) awaitsQuota() bool {
	if !a.overQuota() {
		return false
	}
	books, refusal := a.planner.ledger, a.decision.Obstacles.Quotas[0]
	easing := slices.DeleteFunc(a.planner.evictions.leaving(), func(claim *ledger.Claim) bool { return !books.Quotas.Eases(refusal, claim.Pod) })
	until := a.planner.evictions.awaited(slices.Values(easing))
	a.decision.Obstacles.retryBy(until)
	return !until.IsZero()
}

// withinEvictionLimit admits a plan whole, or says when it will.
func (a *attempt) withinEvictionLimit(victims int) bool {
	allowed, retryAt := a.planner.evictions.allows(victims)
	if !allowed {
		a.decision.Obstacles.OverLimit = victims
		a.decision.Obstacles.retryBy(retryAt)
	}
	return allowed
}
