package preempt

import (
	"cmp"
	"maps"
	"slices"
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
	// statusLag is how long a budget's status may take to show a victim. Some never
	// show, such as one that was not ready.
	statusLag = 2 * time.Minute
)

type budgets struct {
	byNamespace map[string]map[types.UID]*budget
	// epoch moves when a budget comes, goes or changes.
	epoch uint64
}

// budget is a disruption budget, less the victims that its status does not show yet.
type budget struct {
	*model.Budget
	unseen map[types.UID]unseenVictim
}

type unseenVictim struct {
	pod   *model.Pod
	until time.Time
}

func newBudgets() budgets { return budgets{byNamespace: map[string]map[types.UID]*budget{}} }

// left also returns when that will grow by itself, or zero.
func (b *budget) left(now time.Time) (left int, grows time.Time) {
	for uid, victim := range b.unseen {
		if !victim.until.After(now) {
			delete(b.unseen, uid)
		} else if grows.IsZero() || victim.until.Before(grows) {
			grows = victim.until
		}
	}
	return b.Allowed - len(b.unseen), grows
}

func (all *budgets) covering(pod *model.Pod) []*budget {
	var covering []*budget
	for _, b := range all.byNamespace[pod.Object.Namespace] {
		if b.Covers(pod.Object) {
			covering = append(covering, b)
		}
	}
	slices.SortFunc(covering, func(a, b *budget) int { return cmp.Compare(a.Name, b.Name) })
	return covering
}

// SetBudget adds or updates a disruption budget.
func (p *Planner) SetBudget(facts *model.Budget) {
	if p.budgets.byNamespace[facts.Namespace] == nil {
		p.budgets.byNamespace[facts.Namespace] = map[types.UID]*budget{}
	}
	b := p.budgets.byNamespace[facts.Namespace][facts.UID]
	if b == nil {
		b = &budget{unseen: map[types.UID]unseenVictim{}}
		p.budgets.byNamespace[facts.Namespace][facts.UID] = b
	}
	b.Budget = facts
	maps.DeleteFunc(b.unseen, func(uid types.UID, victim unseenVictim) bool {
		_, stillOrdered := p.ordered[uid]
		return !stillOrdered || !facts.Covers(victim.pod.Object)
	})
	p.budgets.epoch++
}

// RemoveBudget forgets a disruption budget.
func (p *Planner) RemoveBudget(facts *model.Budget) {
	if delete(p.budgets.byNamespace[facts.Namespace], facts.UID); len(p.budgets.byNamespace[facts.Namespace]) == 0 {
		delete(p.budgets.byNamespace, facts.Namespace)
	}
	p.budgets.epoch++
}

// Order notes that a victim's eviction has been asked for.
func (p *Planner) Order(victim *model.Pod) {
	p.ordered[victim.UID] = p.clock.Now()
	for _, b := range p.budgets.covering(victim) {
		b.unseen[victim.UID] = unseenVictim{pod: victim, until: p.clock.Now().Add(statusLag)}
	}
	p.forgetRollOf(victim)
}

// Recall notes that a victim stays after all, and whether the server refused to evict it.
func (p *Planner) Recall(victim *model.Pod, refused bool) {
	delete(p.ordered, victim.UID)
	for _, b := range p.budgets.covering(victim) {
		delete(b.unseen, victim.UID)
	}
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
