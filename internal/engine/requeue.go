package engine

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/queue"
	"github.com/berth/berth/internal/quota"
)

// searchPause is how long other jobs go first, after a search has been cut short.
const searchPause = time.Second

// requeue gives the members that do not start their reasons, and keeps their job out
// of the queue until it has a chance.
func (e *Engine) requeue(j *job, decision *planner.Decision) {
	started := len(decision.Placed) > 0
	e.waking.charge(j, started, decision.Effort)
	j.retry = true
	for _, refused := range decision.Refused {
		if m := e.pending[refused.Pod.UID]; m.refusedSince.IsZero() {
			m.refusedSince = e.clock.Now()
		}
	}
	if decision.Requeue == planner.ToBorrow {
		// Its reason depends on whether it may borrow.
		j.borrows = true
		e.enqueue(j)
		return
	}
	if !started && decision.Requeue != planner.ToSearch && !e.ahead(j.members[0].pod) && !books(decision) {
		e.awaitNodes(j, decision)
	}
	e.explainAll(j, decision)
	if decision.Shortfall != nil && decision.Keep == nil {
		e.gangs.PassOver(decision.Shortfall.Gang)
	}

	switch {
	case started:
		// The members beyond a gang's minimum become jobs again once it is bound.
		e.dropJob(j)
	case decision.Requeue == planner.WhenWoken && (!j.seeksHold || decision.Keep != nil):
		e.park(j, decision)
	case decision.Obstacles.CutShort:
		rank := e.rank(j)
		rank.Last = true
		e.push(j, rank)
		e.retryAt(j, e.clock.Now().Add(searchPause))
	case decision.Requeue == planner.AfterBackoff:
		for _, m := range j.members {
			e.backOff(m)
		}
		fallthrough
	default:
		e.enqueue(j)
	}
}

func (e *Engine) explainAll(j *job, decision *planner.Decision) {
	e.explainBooked(j, decision)
	abandoned := e.abandonedAt(j, decision)
	explain := func(m *member, reason model.Reason) {
		if e.bookedNode(m) != "" {
			return
		}
		if reason = e.noted(reason, m, &decision.Obstacles); !abandoned.IsZero() {
			reason = withNote{reason, brokenNote{abandoned}}
		}
		e.explain(m, reason)
	}
	for _, refused := range decision.Refused {
		if refusal, byNodes := refused.Reason.(*placement.Refusal); byNodes && refusal.Cleanup != nil {
			e.writer.CleanUp(refused.Pod, refusal.Cleanup)
		}
		if decision.Shortfall == nil {
			explain(e.pending[refused.Pod.UID], refused.Reason)
		}
	}
	if decision.Shortfall != nil {
		for _, m := range j.members {
			explain(m, decision.Shortfall)
		}
	}
}

func (e *Engine) park(j *job, decision *planner.Decision) {
	j.borrows, j.seeksHold, j.obstacles = false, false, decision.Obstacles
	topics := &j.obstacles.Topics
	if len(j.obstacles.Quotas) > 0 {
		*topics |= quotaTopic | placement.Reservations
	}
	if decision.Keep == nil || decision.Keep.State == ledger.Held || j.obstacles.BehindKeptRoom {
		*topics |= victimTopic
	}
	if *topics&(placement.Room|placement.Load) != 0 {
		*topics |= keptTopic
	}
	if l := &j.pods[0].Lifetime; len(j.obstacles.Quotas) > 0 && (l.Timed() || l.Interruptible) ||
		slices.ContainsFunc(j.obstacles.Quotas, (*quota.Refusal).Ahead) {
		*topics |= backfillTopic
	}
	if j.behindHolders {
		*topics |= holdTopic
	}
	e.queue.Park(j, queue.Interest(*topics), e.clock.Now().Add(staleAfter))
	e.retryAt(j, j.obstacles.RetryAt)
}

// retryAt wakes the job no later than at, unless that is zero.
func (e *Engine) retryAt(j *job, at time.Time) {
	if !at.IsZero() {
		e.timers.Set(timer{retryJob, j.members[0].pod.UID}, at)
	}
}
