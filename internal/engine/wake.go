package engine

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/queue"
	"github.com/berth/berth/internal/quota"
)

const (
	// quotaTopic is any change that could relieve a quota.
	quotaTopic = placement.EndOfTopics

	// staleAfter is how old the figures in a parked job's reason may grow.
	staleAfter = time.Minute

	// retryAllowance is how many members may be retried in vain before jobs
	// that are ready get as many turns.
	retryAllowance = 256
)

// obstacles is what a parked job was refused for.
type obstacles struct {
	topics placement.Topics
	quotas []*quota.Refusal
}

// waking collects the changes that parked jobs have not been checked against.
type waking struct {
	changes      placement.Changes
	quotaVersion uint64
	// debt grows with retries that fail, and shrinks with all other work. While
	// it is high nobody is woken, or else in a busy cluster the jobs that cannot
	// run would take every turn from younger ones that can.
	debt int
}

// setAside gives the members that were not placed their reasons, and keeps
// their job out of the queue until it has a chance.
func (e *Engine) setAside(j *job, o outcome) {
	if j.retry && len(o.placed) == 0 {
		e.waking.debt += len(j.members)
	} else {
		e.waking.debt = max(e.waking.debt-len(j.members), 0)
	}

	j.members = slices.DeleteFunc(j.members, func(m *member) bool { return m.flight != nil })
	if len(j.members) == 0 || len(o.placed) > 0 && j.whole() {
		// The members beyond a gang's minimum become a job again once it is bound.
		e.dropJob(j)
	}

	j.retry, j.obstacles = false, obstacles{}
	for _, r := range o.refused {
		j.obstacles.add(r.reason)
		if refusal, byNodes := r.reason.(*placement.Refusal); byNodes && refusal.Cleanup != nil {
			e.writer.CleanUp(r.pod, refusal.Cleanup)
		}
		if o.shortfall == nil {
			e.explain(r.member, r.reason)
		}
	}
	if o.shortfall != nil {
		for _, m := range j.members {
			e.explain(m, o.shortfall)
		}
	}

	switch {
	case len(j.members) == 0 || len(o.placed) > 0 && j.whole():
	case o.brokeDown():
		for _, m := range j.members {
			e.rest(m)
		}
		e.enqueue(j)
	default:
		e.queue.Park(j, queue.Interest(j.obstacles.topics), e.clock.Now().Add(staleAfter))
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

// wakeJobs makes ready the jobs that have rested, and those that a change may help.
func (e *Engine) wakeJobs() {
	for {
		j, rested := e.queue.PopRested(e.clock.Now())
		if !rested {
			break
		}
		e.enqueue(j)
	}

	if !e.queue.HasReady() {
		e.waking.debt = 0
	} else if e.waking.debt > retryAllowance {
		return
	}
	changes := e.waking.changes
	e.waking.changes = placement.Changes{}
	if version := e.ledger.Quotas.Version(); version != e.waking.quotaVersion {
		e.waking.quotaVersion = version
		changes.Topics |= quotaTopic
	}
	if changes.Topics == 0 {
		return
	}
	for j := range e.queue.Parked(queue.Interest(changes.Topics)) {
		if e.mayHelp(&changes, j) {
			j.retry = true
			e.enqueue(j)
		}
	}
}

func (e *Engine) mayHelp(changes *placement.Changes, j *job) bool {
	if changes.Topics&j.obstacles.topics&quotaTopic != 0 &&
		(len(j.obstacles.quotas) == 0 || slices.ContainsFunc(j.obstacles.quotas, e.ledger.Quotas.Relieved)) {
		return true
	}
	return slices.ContainsFunc(j.members, func(m *member) bool {
		return e.placer.MayHelp(changes, e.subjectOf(m), j.obstacles.topics&^quotaTopic)
	})
}
