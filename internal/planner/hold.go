package planner

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

func (a *attempt) holdIsDue() bool {
	if a.job.HoldFrom.After(a.now) {
		a.decision.Obstacles.retryBy(a.job.HoldFrom)
		return false
	}
	return !a.job.HoldFrom.IsZero()
}

// HoldersAhead is about the jobs of the same quota that hold room, ahead of this one, that it could
// use too. It says whether one has a known start, and whether they are too many for another.
func (p *Planner) HoldersAhead(ctx context.Context, job *Job) (dated, full bool) {
	first := job.Members[0]
	standing, home, selects := p.Standing(job), p.ledger.Quotas.HomeOf(first.Pod), p.placer.Selects(ctx, first)
	holders, members := 0, 0
	for hold := range p.ledger.Holds() {
		if standing.IgnoresHold(hold) || standing.Equals(hold) && job.Turn.Before(hold.Turn) {
			continue
		}
		claim := p.ledger.Claim(hold.Members[0])
		if claim == nil || claim.Node.Facts == nil || p.ledger.Quotas.HomeOf(claim.Pod) != home ||
			!selects(claim.Node) || !p.offersAllOf(first.Pod, claim.Node) {
			continue
		}
		dated = dated || hold.Start.Known()
		if holders, members = holders+1, members+len(hold.Members); policy.HoldsAreFull(holders, members, len(p.placer.Nodes())) {
			return dated, true
		}
	}
	return dated, false
}

func (p *Planner) offersAllOf(pod *model.Pod, node *ledger.Node) bool {
	for name, amount := range pod.Requests {
		if amount > p.ledger.Column(name).Allocatable[node.Slot] {
			return false
		}
	}
	return true
}

// hold keeps room on the nodes where the job will fit soonest, behind the holds that it must respect.
func (a *attempt) hold(ctx context.Context) {
	c := &a.contender
	c.inLine = true
	best := a.planHoldInTime(ctx)
	if best == nil {
		return
	}
	awaited := best.inTheWay()
	if len(awaited) == 0 && a.startAsPlanned(ctx, best.plan) {
		return
	}
	keep := &ledger.Keep{State: ledger.Held, Priority: c.Priority, Borrows: !c.WithinMin, Turn: c.turn}
	keep.Start = model.Start{At: best.start, Promised: a.canPromise(best)}
	if !a.couldKeep(ctx, best, keep) {
		return
	}
	a.next, a.decision.Awaited, a.decision.Keep = best.plan, awaited, keep

	own, used := a.ownHold(), a.nodesUsed()
	moved := own == nil || !used.Equal(c.ownNodes)
	if moved || own.Start != keep.Start {
		a.overlap(used.Union(c.ownNodes))
	}
	// At its start it may evict the pods that have not kept their word.
	if best.needsEvictions && (moved || best.start.After(a.now)) {
		a.decision.Obstacles.retryBy(best.start)
	}
}

// holdPlan is a plan that waits for pods to end.
type holdPlan struct {
	*plan
	// start is when the last will have gone, in whole seconds, or zero if one does not say.
	start time.Time
	// firm says that each is bound to go by then, and needsEvictions that some only by an eviction.
	firm, needsEvictions bool
}

// sooner reports whether the job could expect to start before it would by the other plan, which may be nil.
func (p *holdPlan) sooner(other *holdPlan) bool {
	if other == nil || p.start.IsZero() != other.start.IsZero() {
		return other == nil || other.start.IsZero()
	}
	if p.start.IsZero() {
		return p.cost.unknownEnds < other.cost.unknownEnds
	}
	return p.start.Before(other.start)
}

// asPreferred reports whether there is a plan, with each member on its preferred node.
func (p *holdPlan) asPreferred() bool {
	return p != nil && !slices.ContainsFunc(p.assignments, func(assigned assignment) bool { return assigned.Node != assigned.member.preferred })
}

// planHold lets a hold follow the nodes that fall free first, unless it would gain nothing by that.
func (a *attempt) planHold(ctx context.Context, all []*ledger.Node) *holdPlan {
	defer a.prefer(a.had)
	c, own := &a.contender, a.ownHold()
	rules, open := a.waitingPolicy(), all
	if c.promised() {
		open = slices.DeleteFunc(slices.Clone(all), c.isBehind)
	}
	thrifty := a.preferSoonest(ctx, rules, open)
	moved := a.searchHold(ctx, holding, rules, open)
	// Only a plan that the sums have chosen is sure to be chosen again. Any other could go back and forth.
	if own == nil || thrifty && moved.asPreferred() && !moved.start.IsZero() && (!own.Start.Known() || !moved.start.After(own.Start.At)) {
		return moved
	}
	if a.prefer(a.had); moved.asPreferred() {
		return moved
	}
	if stayed := a.searchHold(ctx, unrecorded, rules, all); moved == nil || !moved.sooner(stayed) {
		return stayed
	}
	return moved
}

func (a *attempt) waitingPolicy() victimPolicy {
	return victimPolicy{waits: true, claimant: policy.Claimant{Priority: a.contender.Priority}, ignored: a.keptRoomToIgnore(staying), yielding: a.yielding}
}

// searchHold returns nil if no finite work is in the job's way.
func (a *attempt) searchHold(ctx context.Context, s stage, rules victimPolicy, nodes []*ledger.Node) *holdPlan {
	found, _ := a.search(ctx, s, a.goal, rules, nodes)
	if found == nil {
		return nil
	}
	p, waiter := &holdPlan{plan: found, firm: true}, a.waiterUnder(rules)
	for c := range victimsOf(found.units) {
		if c.free && c.Keep != nil {
			continue
		}
		end := waiter.endOf(c)
		if end.IsZero() {
			return &holdPlan{plan: found}
		}
		if end = inWholeSeconds(end); end.After(p.start) {
			p.start = end
		}
		forced, evictable := waiter.meansOf(c)
		p.firm, p.needsEvictions = p.firm && (forced || evictable), p.needsEvictions || !forced && evictable
	}
	return p
}

// canPromise reports whether nothing but a job of higher standing could delay the start.
func (a *attempt) canPromise(p *holdPlan) bool {
	c := &a.contender
	mayBeDelayed := func(assigned assignment) bool {
		return c.isBehind(assigned.Node) || a.planner.placer.AllocatesDevices(assigned.member.Subject, assigned.Node.Facts)
	}
	if !p.firm || p.start.IsZero() || slices.ContainsFunc(p.assignments, mayBeDelayed) {
		return false
	}
	return c.promised() && !p.start.After(c.own.Start.At) || !a.isBehindInQuota()
}

// isBehindInQuota reports whether the job waits for quota that a hold before it has a part of.
func (a *attempt) isBehindInQuota() bool {
	books := a.planner.ledger
	return slices.ContainsFunc(a.decision.Obstacles.Quotas, func(refusal *quota.Refusal) bool {
		for claim := range books.KeptWhere(func(rank *ledger.Keep) bool { return rank.State == ledger.Held }) {
			if !a.contender.ignores(claim, staying) && books.Quotas.Eases(refusal, claim.Pod) {
				return true
			}
		}
		return false
	})
}

// Awaited returns the running pods whose end would soonest make room for a job, or nil if no
// finite work is in its way. It changes nothing.
func (p *Planner) Awaited(ctx context.Context, job Job) []*model.Pod {
	tx := p.ledger.Begin()
	defer tx.Abort()
	a := p.begin(ctx, tx, &job)
	if a.invalid != nil {
		return nil
	}
	a.contender = p.contenderOf(&job, a.had)
	a.contender.inLine = true
	best := a.searchHold(ctx, unrecorded, a.waitingPolicy(), p.placer.Nodes())
	if best == nil {
		return nil
	}
	return slices.DeleteFunc(best.inTheWay(), func(pod *model.Pod) bool { return p.ledger.Claim(pod.UID).Keep != nil })
}
