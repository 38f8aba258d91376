package engine

import (
	"time"

	"github.com/berth/berth/internal/gang"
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
	// line is set while it waits for an extender to be free.
	line *extenderLine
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
	j.line = nil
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
	j.line = nil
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
	first := j.members[0]
	rank := queue.Rank{
		Priority: first.pod.Priority, Created: first.pod.Created, Arrival: first.arrival,
		Last: j.borrows, Broken: j.broken, WithinMin: e.withinMin(j),
	}
	for _, m := range j.members[1:] {
		rank.Priority, rank.Arrival = max(rank.Priority, m.pod.Priority), min(rank.Arrival, m.arrival)
		if m.pod.Created.Before(rank.Created) {
			rank.Created = m.pod.Created
		}
	}
	return rank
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
		rank.WithinMin = false
		e.push(j, rank)
	}
}
