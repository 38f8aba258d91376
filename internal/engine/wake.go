package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/queue"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/status"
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

	// retryBudget is how many decisions' worth of retries and searches may go by
	// before fresh jobs get as many turns.
	retryBudget = 256
	maxDebt     = 4 * retryBudget

	// searchPausePerJob spaces the repeated searches for victims, so that they take a small part of the time.
	searchPausePerJob = 2 * time.Millisecond
)

// waking collects the changes that parked jobs have not been checked against.
type waking struct {
	changes      placement.Changes
	quotaVersion uint64
	// members are those whose jobs are to be tried again, whatever has changed.
	members sets.Set[types.UID]
	// progressed is the kept room of the lowest priority on the nodes that a pod has left, or nil.
	progressed *ledger.Keep
	// debt grows with retries that fail and with searches, and shrinks with all other
	// work. Without it, in a busy cluster the jobs that cannot run would take every
	// turn from younger ones that can.
	debt int
	// searchEffort is the effort that the latest round of repeated searches took.
	searchEffort int
}

func (w *waking) overBudget() bool { return w.debt > retryBudget }

// charge adds a decision to the debt, or pays some off with it.
func (w *waking) charge(j *job, started bool, effort int) {
	turns := -len(j.members)
	if j.retry && !started {
		turns = len(j.members)
	}
	w.owe(turns + effort)
	w.searchEffort += effort / 10
}

func (w *waking) owe(turns int) { w.debt = min(max(w.debt+turns, 0), maxDebt) }

// searchAgainSoon has the jobs that could make room for themselves search again.
// Nothing short of a search can tell whether that is worthwhile, so it is done in batches.
func (e *Engine) searchAgainSoon() {
	pause := max(status.SettleTime, time.Duration(e.waking.searchEffort)*searchPausePerJob)
	e.timers.Set(timer{kind: searchAgain}, e.clock.Now().Add(min(pause, staleAfter)))
}

// wake makes a member's job ready before the next is taken, unless it is backing off.
func (e *Engine) wake(member types.UID) { e.waking.members.Insert(member) }

// wakeJobs makes ready the jobs whose backoff has ended, and those that a change may help.
func (e *Engine) wakeJobs() {
	// Ranking a gang takes time for each member, so it is done once for all of them.
	woken := sets.New[*job]()
	for uid := range e.waking.members {
		if m := e.pending[uid]; m != nil && e.jobOf(m) != nil && !woken.Has(e.jobOf(m)) {
			woken.Insert(e.jobOf(m))
			e.enqueue(e.jobOf(m))
		}
	}
	if len(e.waking.members) > 0 {
		// A map that was once large stays slow to go through.
		e.waking.members = sets.New[types.UID]()
	}
	for {
		j, due := e.queue.PopBackedOff(e.clock.Now())
		if !due {
			break
		}
		e.enqueue(j)
	}

	if !e.queue.HasReady() {
		e.waking.debt = 0
	} else if e.waking.overBudget() && !e.queue.OnlyLast() {
		return
	}
	changes := e.waking.changes
	e.waking.changes = placement.Changes{}
	if version := e.ledger.Quotas.Version(); version != e.waking.quotaVersion {
		e.waking.quotaVersion = version
		changes.Topics |= quotaTopic
		e.searchAgainSoon()
	}
	if changes.Topics&victimTopic != 0 {
		e.waking.searchEffort = 0
	}
	outdated := e.clock.Now().Add(status.RewriteAfter + time.Duration(e.queue.ParkedCount())*refreshPerJob)
	for j := range e.queue.Parked(queue.Interest(changes.Topics)) {
		if e.mayHelp(&changes, j) {
			e.enqueue(j)
		} else if changes.Topics&j.obstacles.Topics&placement.Room != 0 {
			e.queue.StaleBy(j, outdated)
		}
	}
	e.waking.progressed = nil
}

func (e *Engine) mayHelp(changes *placement.Changes, j *job) bool {
	topics := changes.Topics & j.obstacles.Topics
	if topics&backfillTopic != 0 || topics&quotaTopic != 0 && (len(e.adopters) > 0 && j.adopts() || slices.ContainsFunc(j.obstacles.Quotas, e.relieved)) {
		return true
	}
	if topics&victimTopic != 0 && (j.obstacles.BehindKeptRoom || e.inAnyPool(j, func() bool { return e.planner.CouldEvict(j.asked) })) {
		e.waking.searchEffort += len(j.members)
		return true
	}
	nodeTopics := topics & (placement.EndOfTopics - 1)
	return nodeTopics&placement.Room != 0 && e.mayTakeKeptRoom(j) || nodeTopics != 0 && slices.ContainsFunc(j.members, func(m *member) bool {
		return e.placer.MayHelp(changes, e.subjectOf(m), nodeTopics)
	})
}

func (e *Engine) relieved(refusal *quota.Refusal) bool {
	return e.ledger.Quotas.Relieved(refusal) || e.ledger.Quotas.Lendable(refusal)
}

// mayTakeKeptRoom reports whether room was freed where it is kept for another job, which the job might ignore.
func (e *Engine) mayTakeKeptRoom(j *job) bool {
	if e.waking.progressed == nil {
		return false
	}
	standing := e.planner.Standing(j.asked)
	return j.obstacles.Topics&backfillTopic != 0 || standing.WithinMin || len(j.pools) > 0 && e.withinMin(j) || standing.Outranks(e.waking.progressed)
}
