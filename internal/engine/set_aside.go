package engine

import (
	"slices"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/queue"
	"github.com/berth/berth/internal/quota"
)

// setAside gives the members that were not placed their reasons, and keeps
// their job out of the queue until it has a chance.
func (e *Engine) setAside(j *job, o outcome) {
	turns := -len(j.members)
	if j.retry && len(o.placed) == 0 {
		turns = len(j.members)
	}
	e.waking.debt = min(max(e.waking.debt+turns+o.effort, 0), maxDebt)
	e.waking.lastLook += o.effort / 10

	j.retry = true
	if o.postponed && slices.ContainsFunc(o.refused, refusedByShare) {
		// Its reason depends on whether the loan is granted.
		e.enqueue(j)
		return
	}
	if len(o.placed) == 0 && !o.postponed {
		o = e.cappedByQuota(j, o)
	}
	e.explainAll(j, o)

	switch {
	case len(o.placed) > 0:
		// The members beyond a gang's minimum become jobs again once it is bound.
		e.dropJob(j)
	case o.postponed:
		e.enqueue(j)
	case o.brokeDown():
		for _, m := range j.members {
			e.rest(m)
		}
		e.enqueue(j)
	default:
		e.park(j, o)
	}
}

// cappedByQuota adds, as the last word, a max that new nodes would not lift.
func (e *Engine) cappedByQuota(j *job, o outcome) outcome {
	reason := o.refused[0].reason
	if o.shortfall != nil {
		reason = o.shortfall
	}
	if refusal := e.awaitNodes(j, reason.Code()); refusal != nil {
		if o.refused = append(o.refused, refused{o.refused[0].member, refusal}); o.shortfall != nil {
			o.shortfall.Cause = refusal
		}
	}
	return o
}

func (e *Engine) explainAll(j *job, o outcome) {
	for _, r := range o.refused {
		if refusal, byNodes := r.reason.(*placement.Refusal); byNodes && refusal.Cleanup != nil {
			e.writer.CleanUp(r.pod, refusal.Cleanup)
		}
		if o.shortfall == nil {
			e.explain(r.member, e.noted(r.reason, j, r.member, o))
		}
	}
	if o.shortfall != nil {
		for _, m := range j.members {
			e.explain(m, e.noted(o.shortfall, j, m, o))
		}
	}
}

func (e *Engine) park(j *job, o outcome) {
	j.onLoan, j.obstacles = false, obstacles{}
	for _, r := range o.refused {
		j.obstacles.add(r.reason)
	}
	if o.promise != nil {
		// Its own claims count against its quota, which so never seems relieved.
		j.behindPromise = len(j.obstacles.quotas) > 0
	}
	if o.promise == nil || j.behindPromise {
		j.obstacles.topics |= victimTopic
	}
	if _, declared := j.pods[0].RunTime(); declared {
		j.obstacles.topics |= backfillTopic
	}
	e.queue.Park(j, queue.Interest(j.obstacles.topics), e.clock.Now().Add(staleAfter))
	if !o.retryAt.IsZero() {
		e.chores.Set(chore{retryJob, string(j.members[0].pod.UID)}, o.retryAt)
	}
}

func (o *obstacles) add(reason model.Reason) {
	switch refusal := reason.(type) {
	case *placement.Refusal:
		o.topics |= refusal.Topics
	case *quota.Refusal:
		o.topics |= quotaTopic | placement.Reservations
		o.quotas = append(o.quotas, refusal)
	}
}
