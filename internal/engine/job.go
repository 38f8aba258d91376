package engine

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/queue"
)

// job is what one decision places: a pod, a Reservation, or a group of gangs.
type job struct {
	// members are the ones that this scheduler is to place. A job of another
	// scheduler has none, and is kept only because its quota must allow for it.
	members []*member
	// group is set for members of a gang, and parts only if they must start together.
	group  gang.GroupID
	parts  []gang.Part
	broken bool
	// pods is all that the job asks for, of any scheduler.
	pods []*model.Pod
	// least is the smallest of them with which it could start.
	least []*model.Pod
	// pools is nil unless it may choose among several. It is demand in the first.
	pools []model.PoolName
	// awaitsIn is the one of them that its reason is for, where it asks for nodes.
	awaitsIn model.PoolName
	// asked is the job as the planner sees it. It is nil until the first decision.
	asked *planner.Job

	// retry is set once it has been refused, and borrows while it asks for room past
	// its quota's share.
	retry, borrows bool
	// seeksHold is set while it waits for the turn in which it may get a hold, and behindHolders
	// while other jobs' holds keep it from having one.
	seeksHold, behindHolders bool
	// extender is set while it waits for an extender to be free.
	extender *extenderQueue
	// obstacles is set while it is parked.
	obstacles planner.Obstacles
}

// whole reports whether some members may not run without others.
func (j *job) whole() bool { return len(j.parts) > 0 }

// jobOf returns nil for a member that is in no job at present.
func (e *Engine) jobOf(m *member) *job {
	if m.job != nil {
		return m.job
	}
	return e.gangJobs[m.pod.Gang.ID]
}

func (e *Engine) dropJob(j *job) {
	if j == nil {
		return
	}
	e.queue.Remove(j)
	j.extender = nil
	delete(e.awaiting, j)
	for _, part := range j.parts {
		delete(e.gangJobs, part.ID)
	}
	if !j.whole() {
		e.pending[j.pods[0].UID].job = nil
		e.peers.remove(j.pods[0])
	}
}

func (e *Engine) enqueue(j *job) {
	if len(j.members) == 0 {
		return
	}
	j.extender = nil
	var backoffUntil time.Time
	for _, m := range j.members {
		if m.backoffUntil.After(backoffUntil) {
			backoffUntil = m.backoffUntil
		}
	}
	if backoffUntil.After(e.clock.Now()) {
		e.queue.BackOff(j, backoffUntil)
	} else {
		e.push(j, e.rank(j))
	}
}

func (e *Engine) push(j *job, rank queue.Rank) {
	if j.retry {
		e.queue.PushRetry(j, rank)
	} else {
		e.queue.Push(j, rank)
	}
}

// rank lets a gang compete as its most important member and as its oldest.
func (e *Engine) rank(j *job) queue.Rank {
	turn := j.turn()
	rank := queue.Rank{
		Priority: j.members[0].pod.Priority, Created: turn.Created, Arrival: turn.Arrival,
		Last: j.borrows, Broken: j.broken, WithinMin: e.withinMin(j), PastUse: e.pastUse(j),
	}
	for _, m := range j.members[1:] {
		rank.Priority = max(rank.Priority, m.pod.Priority)
	}
	switch hold := e.heldFor(j); {
	case hold != nil && hold.Start.Promised:
		rank.Hold = queue.Promised
	case hold != nil:
		rank.Hold = queue.InTurn
	case e.settings.Preemption.HoldAfter > 0 && !j.seeksHold:
		// Without holds, short jobs could keep a long one waiting for ever.
		rank.RunTime = model.RunTimeOf(slices.Values(j.pods))
	}
	return rank
}

func (j *job) turn() ledger.Turn {
	turn := ledger.Turn{Created: j.members[0].pod.Created, Arrival: j.members[0].arrival}
	for _, m := range j.members[1:] {
		if turn.Arrival = min(turn.Arrival, m.arrival); m.pod.Created.Before(turn.Created) {
			turn.Created = m.pod.Created
		}
	}
	return turn
}

// nextJob returns nil if none is ready, or if the writer has enough to do.
func (e *Engine) nextJob() *job {
	if !e.window.open() {
		return nil
	}
	pop := e.queue.Pop
	if e.waking.overBudget() {
		pop = e.queue.PopFreshFirst
	}
	for {
		j, rank, found := pop()
		if !found {
			// Only an idle engine brings old reasons up to date.
			if !e.unobserved {
				j, _ = e.queue.PopStale(e.clock.Now())
			}
			return j
		}
		if e.awaitsAnswers(j) {
			continue
		}
		if e.yieldsToExtenders(rank.Priority) {
			e.push(j, rank)
			return nil
		}
		// The jobs before it may have used up the guarantee that it was ranked by.
		if !rank.WithinMin || e.withinMin(j) {
			return j
		}
		rank.WithinMin, rank.PastUse = false, e.pastUse(j)
		e.push(j, rank)
	}
}
