package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/planner"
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
	// keptTopic is any change on a node with kept room that could let another job use that room.
	keptTopic
	// holdTopic is the end of a hold.
	holdTopic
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
	// kept has the nodes of keptTopic.
	kept sets.Set[*ledger.Node]
	// debt grows with retries that fail and with searches, and shrinks with all other
	// work. Without it, in a busy cluster the jobs that cannot run would take every
	// turn from younger ones that can.
	debt int
	// searchEffort is the effort that the latest round of repeated searches took.
	searchEffort int
}

func (w *waking) noteKept(node *ledger.Node) {
	if len(node.Kept) == 0 {
		return
	}
	if w.changes.Topics |= keptTopic; w.kept == nil {
		w.kept = sets.New[*ledger.Node]()
	}
	w.kept.Insert(node)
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

// WakeAll has every waiting job tried again. If one then starts, a change has failed to wake it.
func (e *Engine) WakeAll() {
	for uid := range e.pending {
		e.wake(uid)
	}
}

// wakeJobs makes ready the jobs whose backoff has ended, and those that a change may help.
func (e *Engine) wakeJobs(ctx context.Context) {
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
		switch topics := changes.Topics & j.obstacles.Topics; {
		case e.mayHelp(&changes, j):
			e.enqueue(j)
		case topics&holdTopic != 0 && e.mayHoldNow(ctx, j):
			j.seeksHold = true
			e.enqueue(j)
		case topics&placement.Room != 0:
			e.queue.StaleBy(j, outdated)
		}
	}
	e.waking.kept = nil
}

func (e *Engine) mayHelp(changes *placement.Changes, j *job) bool {
	topics, hold := changes.Topics&j.obstacles.Topics, e.heldFor(j)
	if topics&backfillTopic != 0 || topics&quotaTopic != 0 && (len(e.adopters) > 0 && j.adopts() || slices.ContainsFunc(j.obstacles.Quotas, e.relieved)) {
		return true
	}
	prospect := e.planner.ProspectOf(j.asked)
	if topics&victimTopic != 0 && e.worthSearching(j, hold, &prospect) {
		e.waking.searchEffort += len(j.members)
		return true
	}
	nodeTopics := topics & (placement.EndOfTopics - 1)
	eased := nodeTopics != 0 && slices.ContainsFunc(j.members, func(m *member) bool {
		return e.placer.MayHelp(changes, e.subjectOf(m), nodeTopics)
	})
	if eased && nodeTopics != placement.Room {
		return true
	}
	eased = eased || topics&keptTopic != 0 && prospect.MayUseKeptRoom(e.waking.kept)
	// Room for one member is of use to a gang only if it holds room, or can now start.
	return eased && (!j.whole() || hold != nil || prospect.MayStart())
}

// worthSearching is for a change that only a search could tell the worth of.
func (e *Engine) worthSearching(j *job, hold *ledger.Keep, prospect *planner.Prospect) bool {
	return hold != nil && !hold.Start.Known() ||
		j.obstacles.BehindKeptRoom && (len(j.obstacles.Quotas) > 0 || prospect.MayStart()) ||
		e.inAnyPool(j, func() bool { return e.planner.CouldEvict(j.asked) })
}

// mayHoldNow also sets the time at which a job that must still wait for a hold is tried again.
func (e *Engine) mayHoldNow(ctx context.Context, j *job) bool {
	now := e.clock.Now()
	from := e.holdAllowedFrom(ctx, j, now)
	if from.After(now) {
		e.retryAt(j, from)
	}
	return from.Equal(now)
}

func (e *Engine) relieved(refusal *quota.Refusal) bool {
	return e.ledger.Quotas.Relieved(refusal) || e.ledger.Quotas.Lendable(refusal)
}
