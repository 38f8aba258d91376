package preempt

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

const (
	// overstay is how long past its grace period a pod is still expected to leave.
	overstay = time.Minute
	// refusalRest is how long a pod is left alone after its eviction was refused.
	refusalRest = 30 * time.Second
)

// SetBudget adds or updates a disruption budget.
func (p *Planner) SetBudget(facts *model.Budget) {
	p.budgets.Set(facts, func(victim types.UID) bool { return !p.ordered[victim].IsZero() })
}

// RemoveBudget forgets a disruption budget.
func (p *Planner) RemoveBudget(facts *model.Budget) { p.budgets.Remove(facts) }

// Order notes that a victim's eviction has been asked for.
func (p *Planner) Order(victim *model.Pod) {
	p.ordered[victim.UID] = p.clock.Now()
	p.budgets.Spend(victim, p.clock.Now())
	p.forgetRollOf(victim)
}

// Recall notes that a victim stays after all, and whether the server refused to evict it.
func (p *Planner) Recall(victim *model.Pod, refused bool) {
	delete(p.ordered, victim.UID)
	p.budgets.Refund(victim)
	if refused && p.ledger.Claim(victim.UID) != nil {
		p.refused[victim.UID] = p.clock.Now().Add(refusalRest)
	}
	p.forgetRollOf(victim)
}

// Departing notes that a pod has been seen to terminate, or to be gone.
func (p *Planner) Departing(uid types.UID) {
	delete(p.ordered, uid)
	delete(p.refused, uid)
}

// leavesBy is when a pod that is on its way out should be gone, or zero.
func (p *Planner) leavesBy(pod *model.Pod) time.Time {
	if pod.Terminating && pod.Reservation == nil {
		return pod.Object.DeletionTimestamp.Time
	}
	return p.ordered[pod.UID]
}

// Leaving reports whether a pod is on its way out.
func (p *Planner) Leaving(pod *model.Pod) bool { return !p.leavesBy(pod).IsZero() }

// Awaited returns until when it is worth waiting for the pods that are leaving a
// node, or zero if none is.
func (p *Planner) Awaited(node *ledger.Node) (until time.Time) {
	now := p.clock.Now()
	for claim := range node.Claims() {
		if by := p.leavesBy(claim.Pod).Add(overstay); by.After(now) && by.After(until) {
			until = by
		}
	}
	return until
}

// AwaitedIn is Awaited for the pods, on any node, that count against a quota's refusal.
func (p *Planner) AwaitedIn(refusal *quota.Refusal) (until time.Time) {
	now := p.clock.Now()
	for node := range p.ledger.Nodes() {
		for claim := range node.Claims() {
			by := p.leavesBy(claim.Pod).Add(overstay)
			if by.After(now) && by.After(until) && p.ledger.Quotas.Eases(refusal, claim.Pod) {
				until = by
			}
		}
	}
	return until
}
