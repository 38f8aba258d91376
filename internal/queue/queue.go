// Package queue decides which job is next, and keeps those that cannot run out
// of the way until something happens that could help them.
package queue

import (
	"iter"
	"time"

	"github.com/berth/berth/internal/keyed"
)

// Rank orders jobs. Its fields count in the order they are listed.
type Rank struct {
	// Last jobs get the turns that all others leave: they would exceed their quota's share,
	// or have had their turn at a long search.
	Last     bool
	Priority int32
	// Broken gangs come first, because their running members idle until they are whole.
	Broken bool
	// WithinMin jobs ask only for what their quota guarantees.
	WithinMin bool
	// Hold puts holders first, so that they take what falls free before other jobs fill the gaps.
	Hold Hold
	// PastUse puts the borrowers first whose quotas have had the least. It is zero without fair share.
	PastUse float64
	// RunTime puts short jobs first, and last those for which it is zero.
	RunTime time.Duration
	Created time.Time
	// Arrival orders jobs that were created in the same second.
	Arrival uint64
}

// Hold is how firmly room is held for a job.
type Hold uint8

// The kinds of hold, weakest first.
const (
	NoHold Hold = iota
	InTurn
	Promised
)

// Before reports whether the job goes first.
func (r Rank) Before(other Rank) bool {
	switch {
	case r.Last != other.Last:
		return other.Last
	case r.Priority != other.Priority:
		return r.Priority > other.Priority
	case r.Broken != other.Broken:
		return r.Broken
	case r.WithinMin != other.WithinMin:
		return r.WithinMin
	case r.Hold != other.Hold:
		return r.Hold > other.Hold
	case r.PastUse != other.PastUse:
		return r.PastUse < other.PastUse
	case r.RunTime != other.RunTime:
		return other.RunTime == 0 || r.RunTime != 0 && r.RunTime < other.RunTime
	case !r.Created.Equal(other.Created):
		return r.Created.Before(other.Created)
	}
	return r.Arrival < other.Arrival
}

// Interest is a set of kinds of change, one bit each. The caller defines them.
type Interest uint16

// Queue holds each job in one of three states: ready, backing off, or parked.
type Queue[Job comparable] struct {
	// A ready job is fresh, or a retry if it has been refused before.
	fresh, retries *keyed.Heap[Job, Rank]
	backingOff     keyed.Timers[Job]
	// parked groups jobs by interest, so that a change which concerns none of
	// them costs nothing.
	parked    map[Interest]map[Job]struct{}
	interests map[Job]Interest
	refresh   keyed.Timers[Job]
}

// New returns an empty queue.
func New[Job comparable]() *Queue[Job] {
	return &Queue[Job]{
		fresh:      keyed.NewHeap[Job](Rank.Before),
		retries:    keyed.NewHeap[Job](Rank.Before),
		backingOff: keyed.NewTimers[Job](),
		parked:     map[Interest]map[Job]struct{}{},
		interests:  map[Job]Interest{},
		refresh:    keyed.NewTimers[Job](),
	}
}

// Push makes a job ready as a fresh one, or gives it its new rank.
func (q *Queue[Job]) Push(job Job, rank Rank) {
	q.Remove(job)
	q.fresh.Set(job, rank)
}

// PushRetry is Push for a job that has been refused before.
func (q *Queue[Job]) PushRetry(job Job, rank Rank) {
	q.Remove(job)
	q.retries.Set(job, rank)
}

// Pop removes and returns the first ready job.
func (q *Queue[Job]) Pop() (Job, Rank, bool) {
	_, fresh, _ := q.fresh.First()
	if job, retry, found := q.retries.First(); found && (!q.HasFresh() || retry.Before(fresh)) {
		q.retries.Remove(job)
		return job, retry, true
	}
	return q.PopFreshFirst()
}

// PopFreshFirst is Pop with all fresh jobs ahead of all retries.
func (q *Queue[Job]) PopFreshFirst() (Job, Rank, bool) {
	ready := q.retries
	if q.HasFresh() {
		ready = q.fresh
	}
	job, rank, found := ready.First()
	if found {
		ready.Remove(job)
	}
	return job, rank, found
}

// BackOff sets a job aside until [Queue.PopBackedOff] returns it.
func (q *Queue[Job]) BackOff(job Job, until time.Time) {
	q.Remove(job)
	q.backingOff.Set(job, until)
}

// PopBackedOff removes and returns a job whose backoff has ended.
func (q *Queue[Job]) PopBackedOff(now time.Time) (Job, bool) { return q.backingOff.PopDue(now) }

// Park sets a job aside until it is pushed again, or goes stale.
func (q *Queue[Job]) Park(job Job, interest Interest, staleAt time.Time) {
	q.Remove(job)
	if q.parked[interest] == nil {
		q.parked[interest] = map[Job]struct{}{}
	}
	q.parked[interest][job] = struct{}{}
	q.interests[job] = interest
	q.refresh.Set(job, staleAt)
}

// Parked yields the parked jobs that have an interest in change. The caller may
// push them as it goes.
func (q *Queue[Job]) Parked(change Interest) iter.Seq[Job] {
	return func(yield func(Job) bool) {
		for interest, jobs := range q.parked {
			if interest&change == 0 {
				continue
			}
			for job := range jobs {
				if !yield(job) {
					return
				}
			}
		}
	}
}

// StaleBy makes a parked job go stale no later than at.
func (q *Queue[Job]) StaleBy(job Job, at time.Time) { q.refresh.Set(job, at) }

// ParkedCount is the number of parked jobs.
func (q *Queue[Job]) ParkedCount() int { return len(q.interests) }

// PopStale removes and returns a job that has been parked for long enough.
func (q *Queue[Job]) PopStale(now time.Time) (Job, bool) {
	job, found := q.refresh.PopDue(now)
	if found {
		q.unpark(job)
	}
	return job, found
}

// Remove forgets a job.
func (q *Queue[Job]) Remove(job Job) {
	q.fresh.Remove(job)
	q.retries.Remove(job)
	q.backingOff.Stop(job)
	q.unpark(job)
}

func (q *Queue[Job]) unpark(job Job) {
	interest, found := q.interests[job]
	if !found {
		return
	}
	delete(q.interests, job)
	if delete(q.parked[interest], job); len(q.parked[interest]) == 0 {
		delete(q.parked, interest)
	}
	q.refresh.Stop(job)
}

// HasReady reports whether Pop would find a job.
func (q *Queue[Job]) HasReady() bool { return q.fresh.Len()+q.retries.Len() > 0 }

// OnlyLast reports whether every ready job ranks last.
func (q *Queue[Job]) OnlyLast() bool {
	_, first, _ := q.retries.First()
	return q.fresh.Len() == 0 && first.Last
}

// HasFresh reports whether a job is ready that has not been refused before.
func (q *Queue[Job]) HasFresh() bool { return q.fresh.Len() > 0 }

// NextBackoffEnd returns when the first backoff ends.
func (q *Queue[Job]) NextBackoffEnd() (time.Time, bool) { return q.backingOff.Next() }

// NextStale returns when the first parked job goes stale.
func (q *Queue[Job]) NextStale() (time.Time, bool) { return q.refresh.Next() }
