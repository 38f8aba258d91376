package planner

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// victimPolicy is whose room an allocation may count on, besides that of leaving pods.
type victimPolicy struct {
	// claimant says whom it may evict. Its Home is that of the job's first member.
	claimant policy.Claimant
	// asOwner is the right that it has if it draws on its Reservations.
	asOwner quota.Right
	// keepsBudgets makes disruption budgets bind for preemption too.
	keepsBudgets bool
	// waits evicts nobody, and counts on finite work to end by itself instead.
	waits bool
	// ignored and holds are other jobs' kept room that it may take. Taking a hold's is
	// allowed only to a plan that preempts or reclaims.
	ignored, holds []*ledger.Claim
	yielding       yielding
}

// victimFinder chooses the pods that must leave for one member after another.
type victimFinder struct {
	planner *Planner
	tx      *ledger.Tx
	work    *meter
	policy  victimPolicy
	judge   *policy.Evictions
	scale   *scale
	now     time.Time
	waiter  waiter
	// ignored has the pods of the policy's kept room, and own the job's gangs.
	ignored sets.Set[types.UID]
	own     sets.Set[model.GangID]
	// oneQuota says that the cluster has only the built-in quotas.
	oneQuota bool
	// likeUpstream picks and weighs victims exactly as kube-scheduler does.
	likeUpstream bool
	limits       limits
	// amortizes weighs victims by their cost for each of the remaining members that their
	// room could hold. amortized is set once that has made a difference.
	amortizes, amortized bool
	remaining            int
	// extenderFailed keeps the search from waiting for a broken extender on every node.
	extenderFailed bool
	// shared is that of the allocation at hand.
	shared *placement.SharedClaims

	// What has been taken follows the transaction.
	taken []unit
	cost  cost
	spent map[*disruption.Budget]int
	lost  map[model.GangID]int
	gone  map[*ledger.Node][]*model.Pod

	// gangs are as they were before anything was taken.
	gangs      map[model.GangID]*runningGang
	groupCosts map[groupFor]groupCost
	// easing is what is left of the pods that could make room in a quota, in order.
	easing []candidate
	// estimates is nil while there are none of use.
	estimates *estimates
	// repricing is the work that estimates for further kinds of member have taken.
	repricing int
	scratch   scratch

	// obstacles collects what kept a pod from being a victim.
	obstacles *Obstacles
}

// scratch is memory that is used again for each node, so that pricing them all leaves no garbage.
type scratch struct {
	selection         selection
	candidates, picks []candidate
	short, left       []int64
	lacking           []corev1.ResourceName
}

// limits narrows a policy, to look for a cheaper plan than one that has been found.
type limits struct {
	spared sets.Set[unitID]
	// ceiling, if set, is the cost to beat.
	ceiling *cost
	// frozen allows no further victim.
	frozen bool
}

func (l limits) none() bool { return len(l.spared) == 0 && l.ceiling == nil && !l.frozen }

// unit is victims that go together: one pod, or all that is left of a gang group.
type unit struct {
	victims []candidate
	// group is set for a whole group.
	group gang.GroupID
	// reason is for whom and for what it was taken.
	reason shortage
}

// unitID has one of its fields set.
type unitID struct {
	pod   types.UID
	group gang.GroupID
}

func (u unit) id() unitID {
	if u.group != "" {
		return unitID{group: u.group}
	}
	return unitID{pod: u.victims[0].Pod.UID}
}

func (u unit) free() bool { return u.victims[0].free }

func (a *attempt) newVictimFinder(g *goal, rules victimPolicy) *victimFinder {
	p := a.planner
	f := &victimFinder{
		planner: p, tx: a.tx, work: a.work, policy: rules, now: a.now, waiter: a.waiterUnder(rules), obstacles: &a.decision.Obstacles,
		judge: policy.NewEvictions(&p.settings, p.ledger, p.gangs), scale: newScale(p.ledger),
		ignored: podsOf(slices.Concat(rules.ignored, rules.holds)), own: sets.New[model.GangID](),
		oneQuota:     p.ledger.Quotas.OnlyBuiltIn(),
		likeUpstream: len(g.members) == 1 && g.members[0].Pod.Gang.ID == "" && rules.claimant.Right == quota.NoRight && len(rules.yielding) == 0,
		spent:        map[*disruption.Budget]int{}, lost: map[model.GangID]int{}, gone: map[*ledger.Node][]*model.Pod{},
		gangs: map[model.GangID]*runningGang{}, groupCosts: map[groupFor]groupCost{},
	}
	f.own.Insert(g.members[0].Pod.Gang.ID)
	for _, part := range a.job.Gangs {
		f.own.Insert(part.ID)
	}
	f.own.Delete("")
	return f
}

func (f *victimFinder) endOf(c *candidate) time.Time { return f.waiter.endOf(c) }

// obstaclesOf returns what keeps pods from being victims in one piece of work, so that
// it can be remembered with the result. It does not add that to the finder's own.
func (f *victimFinder) obstaclesOf(work func()) (found Obstacles) {
	before := *f.obstacles
	*f.obstacles = Obstacles{}
	work()
	found, *f.obstacles = *f.obstacles, before
	return found
}

// evictsAny reports whether what has been taken needs an eviction.
func (f *victimFinder) evictsAny() bool { return !f.policy.waits && evicts(f.taken) }

func evicts(units []unit) bool {
	return slices.ContainsFunc(units, func(u unit) bool { return !u.free() })
}

// take removes the units' pods from the ledger. total is the cost of all that is then taken.
func (f *victimFinder) take(units []unit, total cost) {
	count, before := len(f.taken), f.cost
	f.taken, f.cost = append(f.taken, units...), total
	for victim := range victimsOf(units) {
		f.work.add(workPerChange)
		f.tx.Remove(victim.Pod.UID)
		// An evicted pod is likely to be made again, and finished work is not.
		if !victim.free && !f.policy.waits {
			f.tx.KeepDemand(victim.Pod)
		}
		f.gone[victim.Node] = append(f.gone[victim.Node], victim.Pod)
		f.count(victim, +1)
		f.noteChanged(victim.Node)
	}
	clear(f.groupCosts)
	f.tx.OnRollback(func() {
		for victim := range victimsOf(units) {
			f.gone[victim.Node] = f.gone[victim.Node][:len(f.gone[victim.Node])-1]
			f.count(victim, -1)
		}
		f.taken, f.cost = f.taken[:count], before
		clear(f.groupCosts)
	})
}

func (f *victimFinder) takeSelection(s *selection) {
	total := f.cost
	total.add(&s.cost)
	f.take(s.units, total)
}

func (f *victimFinder) count(victim *candidate, delta int) {
	if victim.free {
		return
	}
	for _, budget := range f.budgetsOf(victim) {
		f.spent[budget] += delta
	}
	if victim.gang != "" {
		f.lost[victim.gang] += delta
	}
}

// clearPreferred makes room on the member's preferred node, unless that takes a new victim.
func (f *victimFinder) clearPreferred(ctx context.Context, m *member) bool {
	s := f.prove(ctx, m, m.preferred)
	if s == nil || !f.policy.waits && evicts(s.units) {
		return false
	}
	f.takeSelection(s)
	return true
}

// clearQuota takes victims, on any node, until the member's quotas admit it.
func (f *victimFinder) clearQuota(ctx context.Context, m *member, from *reservation.Info) *quota.Refusal {
	p := f.planner
	refusal := p.admit(m.Pod, from, true)
	if refusal == nil || !f.policy.waits && policy.SparesOwnQuota(&p.settings, p.demandOf(ctx, m).home) {
		return refusal
	}
	for fresh := false; refusal != nil; {
		if len(f.easing) == 0 {
			if fresh || f.work.cutShort() {
				return refusal
			}
			f.easing, fresh = f.candidatesToEase(m.kind.demand, refusal), true
			continue
		}
		next := &f.easing[0]
		if f.easing = f.easing[1:]; p.ledger.Claim(next.Pod.UID) == nil || !p.ledger.Quotas.Eases(refusal, next.Pod) {
			continue
		}
		// The list may have been made for a member of another quota.
		c, could := f.consider(m.kind.demand, next.occupant)
		if s := f.newSelection(shortage{m.kind.demand, refusal.Lacking()}); could && f.add(s, &c) {
			f.takeSelection(s)
			refusal, fresh = p.admit(m.Pod, from, true), false
		}
	}
	return nil
}

func (f *victimFinder) candidatesToEase(d *demand, refusal *quota.Refusal) (candidates []candidate) {
	for _, node := range f.planner.placer.Nodes() {
		occupants := f.planner.occupantsOf(node)
		f.work.add(len(occupants))
		for i := range occupants {
			// Where there are quotas, the room that comes free has been released already.
			if c, could := f.consider(d, &occupants[i]); could && (!c.free || f.oneQuota) && f.planner.ledger.Quotas.Eases(refusal, c.Pod) {
				candidates = append(candidates, c)
			}
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return lessImportant(a.occupant, b.occupant) })
	f.rank(candidates, shortage{d, refusal.Lacking()})
	return candidates
}
