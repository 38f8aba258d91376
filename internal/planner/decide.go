package planner

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// resumedSearchLife is how soon a search that took several turns is made again. The
// domains that failed in its first turn may have changed before its last.
const resumedSearchLife = time.Minute

// attempt is the state of one decision.
type attempt struct {
	planner *Planner
	tx      *ledger.Tx
	job     *Job
	goal    *goal
	work    *meter
	now     time.Time

	// invalid is set if the job demands a level of the network that does not exist.
	invalid model.Reason
	// had is the room that was kept for the job, which the attempt starts without.
	had []*ledger.Claim
	// altered is other jobs' kept room, as it was before the attempt hid its labels, took it
	// off its quota or borrowed from it.
	altered []*ledger.Claim

	// The next three are set once free room has proved too little.
	contender contender
	outranked []*ledger.Claim
	yielding  yielding

	// refused is what free room left unplaced.
	refused []refusal
	// next is the room to keep from now on. With keepsAsBefore, that is what it had.
	next          *plan
	keepsAsBefore bool

	decision Decision
}

// Decide returns the cheapest way to start the job, or why there is none. The
// transaction must be new. It is left with the claims that the decision calls for.
func (p *Planner) Decide(ctx context.Context, tx *ledger.Tx, job *Job) Decision {
	if job.Pools != nil {
		return p.decideAmongPools(ctx, tx, job)
	}
	p.placer.Consult(job.Consultation)
	defer p.placer.Consult(nil)
	if decision, started := p.startAsOwner(ctx, tx, job); started {
		return decision
	}
	a := p.begin(ctx, tx, job)
	before := job.Progress.clone()
	if a.decide(ctx); job.Consultation.HasQuestions() {
		tx.Abort()
		// Domains may have failed by a guess.
		job.Progress = before
		return Decision{Requeue: WhenAnswered, Effort: a.decision.Effort}
	}
	a.resumeIfCutShort(before.domainsTried())
	a.settleKeptRoom(ctx)
	a.log(ctx)
	return a.decision
}

func (p *Planner) begin(ctx context.Context, tx *ledger.Tx, job *Job) *attempt {
	a := &attempt{planner: p, tx: tx, job: job, now: p.clock.Now(), work: newMeter(p.placer, job.Progress.limit(p.workLimit, len(job.Members)))}
	a.releaseOwnRoom()
	p.calendar = p.calendarFor(job, a.had, a.now)
	a.hideNominees()
	a.releaseLaterCharges()
	a.goal, a.invalid = p.goalOf(ctx, job)
	if needed := a.goal.needed(job); needed != nil {
		// Its right to evict depends on all that it would take.
		job.Least = needed
	}
	a.prefer(a.had)
	return a
}

// decide goes through the ways to get room, from the one that harms nobody on.
func (a *attempt) decide(ctx context.Context) {
	if a.invalid != nil {
		a.refuseAll(a.invalid)
		a.decision.Obstacles.Topics = placement.Nodes
		return
	}
	if c := a.planner.calendar; c != nil && c.books {
		a.book(ctx)
		return
	}
	if a.lacksMinResources() || a.startInFreeRoom(ctx) {
		return
	}
	if !a.borrows() && slices.ContainsFunc(a.refused, refusedByShare) {
		a.decision.Requeue = ToBorrow
		return
	}
	a.contender = a.planner.contenderOf(a.job, a.had)
	if a.startOverKeptRoom(ctx) {
		return
	}
	if slices.ContainsFunc(a.refused, func(r refusal) bool { return r.reason.Code() == model.SchedulerError }) {
		a.decision.Requeue, a.keepsAsBefore = AfterBackoff, true
		return
	}

	a.yielding = a.findYielding(&a.contender)
	rules := a.evictionPolicy()
	evicts := rules.claimant.Preempts || rules.reclaims() || a.nominated() || len(a.yielding) > 0
	moves := !a.overQuota() && !a.awaitsVictims() && a.planner.couldMove(a.job)
	holds := a.holdIsDue()
	switch {
	case a.work.cut:
		// Nothing is evicted while some domain may have free room.
	case (evicts || moves || holds) && a.job.SearchLater:
		a.decision.Requeue, a.keepsAsBefore = ToSearch, true
	case moves && a.move(ctx):
	case evicts && a.evict(ctx, rules):
	case a.awaitsVictims():
		a.keepsAsBefore = true
	case holds && !a.work.cut:
		a.hold(ctx)
	}
}

// borrows reports whether the job may go past its quota's share.
func (a *attempt) borrows() bool { return a.job.Borrows || len(a.had) > 0 }

func refusedByShare(r refusal) bool {
	refusal, byQuota := r.reason.(*quota.Refusal)
	return byQuota && refusal.MayBeLent()
}

// resumeIfCutShort has the search go on at the job's next turn.
func (a *attempt) resumeIfCutShort(triedBefore int) {
	progress := &a.job.Progress
	if !a.work.cut || len(a.decision.Placed) > 0 || a.next != nil {
		if *progress = (Progress{}); triedBefore > 0 {
			a.decision.Obstacles.retryBy(a.now.Add(resumedSearchLife))
		}
		return
	}
	if progress.domainsTried() == triedBefore {
		progress.doublings++
	}
	a.decision.Requeue, a.decision.Obstacles.CutShort, a.keepsAsBefore = ToSearch, true, true
	a.decision.Effort = a.work.spent() / workPerDecision
}

// Standing is what the job counts for against others.
func (p *Planner) Standing(job *Job) policy.Standing {
	return policy.StandingOf(job.pods, p.ledger.Quotas.WithinMin(job.Least))
}
