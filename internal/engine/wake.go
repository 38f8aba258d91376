package engine

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/queue"
	"github.com/berth/berth/internal/quota"
)

// The engine's own topics.
const (
	// quotaTopic is any change that could relieve a quota.
	quotaTopic = placement.EndOfTopics << iota
	// victimTopic is any change to which pods could be evicted, or waited for.
	victimTopic
	// backfillTopic is a change to when a holder will start.
	backfillTopic
)

const (
	// staleAfter is how old the figures in a parked job's reason may grow.
	staleAfter = time.Minute
	// refreshPerJob spaces the refreshes that come sooner, because some room was freed.
	refreshPerJob = 200 * time.Millisecond

	// allowance is how many decisions' worth of retries and searches may go by
	// before fresh jobs get as many turns.
	allowance = 256
	maxDebt   = 4 * allowance

	// secondLookPerJob spaces the second looks, so that they take a small part of the time.
	secondLookPerJob = 2 * time.Millisecond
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
	// progressed holds the promises under which room has been freed.
	progressed []*promise
	// debt grows with retries that fail and with searches, and shrinks with all other
	// work. Without it, in a busy cluster the jobs that cannot run would take every
	// turn from younger ones that can.
	debt int
	// lastLook is the effort that the latest second look led to.
	lastLook int
}

func (w *waking) overdrawn() bool { return w.debt > allowance }

// ignoreTrials returns a call that says the quotas are as they were, whatever their
// version: a trial that was rolled back must wake nobody.
func (e *Engine) ignoreTrials() func() {
	current := e.ledger.Quotas.Version() == e.waking.quotaVersion
	return func() {
		if current {
			e.waking.quotaVersion = e.ledger.Quotas.Version()
		}
	}
}

// planSecondLook has the jobs that could make room for themselves search again.
// Nothing short of a search can tell whether that is worthwhile, so it is done in batches.
func (e *Engine) planSecondLook() {
	pause := max(settleTime, time.Duration(e.waking.lastLook)*secondLookPerJob)
	e.chores.Set(chore{kind: secondLook}, e.clock.Now().Add(min(pause, staleAfter)))
}

// wake makes a job ready, unless it is nil or backing off.
func (e *Engine) wake(j *job) {
	if j != nil {
		e.enqueue(j)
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
	} else if e.waking.overdrawn() && !e.queue.OnlyLoans() {
		return
	}
	changes := e.waking.changes
	e.waking.changes = placement.Changes{}
	if version := e.ledger.Quotas.Version(); version != e.waking.quotaVersion {
		e.waking.quotaVersion = version
		changes.Topics |= quotaTopic
		e.planSecondLook()
	}
	if changes.Topics&victimTopic != 0 {
		e.waking.lastLook = 0
	}
	outdated := e.clock.Now().Add(retellAfter + time.Duration(e.queue.ParkedCount())*refreshPerJob)
	for j := range e.queue.Parked(queue.Interest(changes.Topics)) {
		if e.mayHelp(&changes, j) {
			e.enqueue(j)
		} else if changes.Topics&j.obstacles.topics&placement.Room != 0 {
			e.queue.StaleBy(j, outdated)
		}
	}
	e.waking.progressed = nil
}

func (e *Engine) mayHelp(changes *placement.Changes, j *job) bool {
	topics := changes.Topics & j.obstacles.topics
	if topics&backfillTopic != 0 || topics&quotaTopic != 0 && slices.ContainsFunc(j.obstacles.quotas, e.relieved) {
		return true
	}
	if topics&victimTopic != 0 && (j.behindPromise || e.couldHaveVictims(j)) {
		e.waking.lastLook += len(j.members)
		return true
	}
	nodeTopics := topics & (placement.EndOfTopics - 1)
	return nodeTopics&placement.Room != 0 && e.mayTakeKeptRoom(j) || nodeTopics != 0 && slices.ContainsFunc(j.members, func(m *member) bool {
		return e.placer.MayHelp(changes, e.subjectOf(m), nodeTopics)
	})
}

func (e *Engine) couldHaveVictims(j *job) bool {
	return e.mayEvict(j) && (e.hasLowerThan(j, e.standingOf(j).priority) || e.rightOf(j) != quota.NoRight)
}

func (e *Engine) relieved(refusal *quota.Refusal) bool {
	return e.ledger.Quotas.Relieved(refusal) || e.ledger.Quotas.Lendable(refusal)
}

// mayTakeKeptRoom reports whether room was freed under a promise that the job might ignore.
func (e *Engine) mayTakeKeptRoom(j *job) bool {
	if len(e.waking.progressed) == 0 {
		return false
	}
	standing := e.standingOf(j)
	return j.obstacles.topics&backfillTopic != 0 || standing.withinMin || slices.ContainsFunc(e.waking.progressed, standing.outranks)
}
