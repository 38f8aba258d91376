package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/planner"
)

// decide asks the planner about a job, and commits the claims that it calls for.
func (e *Engine) decide(ctx context.Context, j *job) planner.Decision {
	started, visited := e.clock.Now(), e.placer.Visited()
	// This decision says when the next is due.
	e.timers.Stop(timer{retryJob, j.members[0].pod.UID})
	asked := e.forPlanner(j)
	asked.WaitingSince = j.waitingSince(started)
	e.renewTurns()
	asked.Turn.PastUse = e.pastUse(j)
	asked.FirstHeld = e.firstHeld(j)
	asked.HoldFrom = e.holdFrom(ctx, j)
	asked.Borrows = j.borrows
	asked.Consultation = e.consultationOf(j)
	asked.SearchLater = !j.retry && e.waking.overBudget() && e.queue.HasFresh()
	// Nobody is evicted for some children of a composite group while others might fit in free room.
	if j.whole() && e.keepOf(j.members[0].pod.UID) == nil && e.gangs.HasAlternative(j.parts[0].ID) {
		asked.SearchLater = true
	}
	asked.EvictionFailed = slices.ContainsFunc(j.members, func(m *member) bool { return m.eviction != nil && m.eviction.failed })

	tx := e.ledger.Begin()
	decision := e.decideSafely(ctx, tx, asked)
	tx.Commit()
	// The job outlives its consultation, which takes memory for each node.
	asked.Consultation = nil
	if decision.Requeue == planner.WhenAnswered {
		return decision
	}
	for _, m := range j.members {
		m.attempts++
	}

	if decision.Search != nil {
		e.monitor.Searched(decision.Search.Found, decision.Search.Took)
	}
	e.monitor.Decided(j.report(&decision, e.clock.Since(started), e.placer.Visited()-visited))
	return decision
}

var errPanicked = errors.New("the scheduler panicked while deciding this job, which is a bug; its log has the details")

// decideSafely turns a panic into the failure of this job alone.
func (e *Engine) decideSafely(ctx context.Context, tx *ledger.Tx, asked *planner.Job) (decision planner.Decision) {
	defer func() {
		// No undo log covers half a change. Only a restart rebuilds such a ledger.
		if tx.Torn() {
			return
		}
		cause := recover()
		if cause == nil {
			return
		}
		klog.FromContext(ctx).Error(fmt.Errorf("panic: %v", cause), "A decision was abandoned, and will be tried again",
			"job", asked.String(), "stack", string(debug.Stack()))
		e.monitor.Panicked()
		tx.Abort()
		decision = planner.Decision{Requeue: planner.AfterBackoff}
		for _, subject := range asked.Members {
			decision.Refused = append(decision.Refused, planner.Refusal{Pod: subject.Pod, Reason: model.Failure{Err: errPanicked}})
			if keep := e.keepOf(subject.Pod.UID); keep != nil {
				decision.Keep = keep
			}
		}
	}()
	return e.planner.Decide(ctx, tx, asked)
}

// forPlanner returns the same value for as long as the job lasts.
func (e *Engine) forPlanner(j *job) *planner.Job {
	if j.asked != nil {
		return j.asked
	}
	j.asked = &planner.Job{Gangs: j.parts, Group: j.group, Least: j.least, Members: make([]*placement.Subject, len(j.members))}
	j.asked.Turn = j.turn()
	j.asked.Pools = planner.NewPools(j.pools)
	for i, m := range j.members {
		j.asked.Members[i] = e.subjectOf(m)
	}
	if c, controlled := controllerOf(j.members[0].pod); controlled && !j.whole() {
		j.asked.Peers = func() []*placement.Subject { return e.peersOf(j.members[0], c) }
	}
	return j.asked
}

// waitingSince is when the job was first refused room, which may be now.
func (j *job) waitingSince(now time.Time) time.Time {
	since := now
	for _, m := range j.members {
		if !m.refusedSince.IsZero() && m.refusedSince.Before(since) {
			since = m.refusedSince
		}
	}
	return since
}

func (j *job) report(decision *planner.Decision, took time.Duration, nodesVisited int64) Attempt {
	attempt := Attempt{Profile: j.members[0].pod.Profile, Result: Refused, Took: took, NodesVisited: nodesVisited}
	if len(decision.Placed) > 0 {
		attempt.Result = Scheduled
	} else if decision.Requeue == planner.AfterBackoff {
		attempt.Result = Failed
	}
	if j.whole() {
		attempt.GangMembers = len(j.members)
	}
	return attempt
}
