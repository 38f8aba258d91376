package planner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// yielding has the pods that must make way for a job, though it does not outrank them.
type yielding map[types.UID]policy.Verdict

// findYielding returns nil for most jobs.
func (a *attempt) findYielding(c *contender) (found yielding) {
	add := func(claim *ledger.Claim, verdict policy.Verdict) {
		if found == nil {
			found = yielding{}
		}
		found[claim.Pod.UID] = verdict
	}
	p := a.planner
	for _, claim := range p.abandonedTo(c) {
		add(claim, policy.Verdict{Cause: policy.ByBrokenGang})
	}
	if c.own == nil || c.firstHeld.IsZero() {
		return found
	}
	// A gang goes whole, so one member in the job's way brings in the others.
	inTheWay, elsewhere := sets.New[model.GangID](), []*ledger.Claim(nil)
	for claim := range p.ledger.Yielding() {
		if c.ownNodes.Has(claim.Node) || a.waitsForQuotaOf(claim.Pod) {
			if verdict := c.mayEvict(claim); verdict.Cause != "" {
				add(claim, verdict)
				inTheWay.Insert(claim.Pod.Gang.ID)
			}
		} else if claim.Pod.Gang.ID != "" {
			elsewhere = append(elsewhere, claim)
		}
	}
	for _, claim := range elsewhere {
		if slices.ContainsFunc(p.gangs.Linked(claim.Pod.Gang.ID), inTheWay.Has) {
			if verdict := c.mayEvict(claim); verdict.Cause != "" {
				add(claim, verdict)
			}
		}
	}
	return found
}

func (a *attempt) waitsForQuotaOf(pod *model.Pod) bool {
	return slices.ContainsFunc(a.decision.Obstacles.Quotas, func(refusal *quota.Refusal) bool { return a.planner.ledger.Quotas.Eases(refusal, pod) })
}

// mayEvict says whether a holder may evict a pod in its way that has outrun its run time, or that
// is interruptible and has passed it. Priorities and guarantees stand.
func (c *contender) mayEvict(claim *ledger.Claim) (verdict policy.Verdict) {
	p, pod := c.planner, claim.Pod
	started := pod.Started()
	switch {
	case pod.Priority > c.Priority:
		return verdict
	case pod.Lifetime.Interruptible && c.wasPassedBy(pod):
		verdict.Cause = policy.ByInterruption
	case pod.Lifetime.Declared > 0 && !started.Add(pod.Lifetime.Declared).After(c.now):
		verdict.Cause = policy.ByOverrun
	default:
		return verdict
	}
	if o := p.occupantOf(claim); o.resistsEviction(c.now) {
		return policy.Verdict{}
	}
	home, own := p.ledger.Quotas.HomeOf(pod), p.ledger.Quotas.HomeOf(c.job.Members[0].Pod)
	// A parent's min is its children's first: they would reclaim what it took.
	guaranteed := c.WithinMin && !slices.Contains(slices.Collect(home.Lineage()), own)
	verdict.IfBorrowed = !guaranteed && home.Real() && home != own
	return verdict
}

// wasPassedBy reports whether a pod has started since room was held for the job. An older pod
// has only had its turn, unless the job's start is promised.
func (c *contender) wasPassedBy(pod *model.Pod) bool {
	return !pod.Started().Before(c.firstHeld.Truncate(time.Second)) && (!pod.Created.Before(c.turn.Created) || c.promised() || c.nominated())
}

// resistsEviction reports whether the Eviction API would refuse the pod now, or just has.
func (o *occupant) resistsEviction(now time.Time) bool {
	return o.backoffUntil.After(now) || anySpent(disruption.Charged(o.Pod, disruption.Covering(o.Pod, o.budgets)), now)
}

// anySpent reports whether one of the budgets allows no eviction.
func anySpent(budgets []*disruption.Budget, now time.Time) bool {
	return slices.ContainsFunc(budgets, func(budget *disruption.Budget) bool {
		left, _ := budget.Left(now)
		return left <= 0
	})
}

// abandonedTo returns the running members of the gangs that have been broken for too long.
func (p *Planner) abandonedTo(c *contender) (claims []*ledger.Claim) {
	if len(p.evictions.abandoned) == 0 || !c.Ranked {
		return nil
	}
	seen := sets.New(p.gangs.Linked(c.job.Members[0].Pod.Gang.ID)...)
	for id := range p.evictions.abandoned {
		if seen.Has(id) || p.getsRoom(id) {
			continue
		}
		_, gangs := p.gangs.Running(id)
		for _, g := range gangs {
			seen.Insert(g.ID)
			for _, pod := range g.Members {
				if claim := p.ledger.Claim(pod.UID); claim != nil && claim.Pod.Lifetime.Yields {
					claims = append(claims, claim)
				}
			}
		}
	}
	return claims
}

// getsRoom reports whether a member of a gang's group is nominated, or is being bound.
func (p *Planner) getsRoom(id model.GangID) bool {
	return slices.ContainsFunc(p.gangs.Linked(id), func(linked model.GangID) bool {
		return slices.ContainsFunc(p.gangs.Members(linked), func(pod *model.Pod) bool {
			claim := p.ledger.Claim(pod.UID)
			return claim != nil && (claim.State() == ledger.Nominated || claim.State() == ledger.Assumed)
		})
	})
}
