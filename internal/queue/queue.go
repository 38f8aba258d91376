// Package queue decides which job is next, and keeps those that cannot run out
// of the way until something happens that could help them.
package queue

import (
	"iter"
	"time"
)

// Rank orders jobs. Its fields count in the order they are listed.
type Rank struct {
	// OnLoan jobs go past their quota's share, so they get what all others leave.
	OnLoan   bool
	Priority int32
	// Broken gangs come first, because their running members idle until they are whole.
	Broken bool
	// WithinMin jobs ask only for what their quota guarantees.
	WithinMin bool
	Created   time.Time
	// Arrival orders jobs that were created in the same second.
	Arrival uint64
}

func (r Rank) before(other Rank) bool {
	switch {
	case r.OnLoan != other.OnLoan:
		return other.OnLoan
	case r.Priority != other.Priority:
		return r.Priority > other.Priority
	case r.Broken != other.Broken:
		return r.Broken
	case r.WithinMin != other.WithinMin:
		return r.WithinMin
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
	fresh, retries *keyedHeap[Job, Rank]
	backingOff     Timers[Job]
	// parked groups jobs by interest, so that a change which concerns none of
	// them costs nothing.
	parked    map[Interest]map[Job]struct{}
	interests map[Job]Interest
	refresh   Timers[Job]
}

// New returns an empty queue.
func New[Job comparable]() *Queue[Job] {
	return &Queue[Job]{
		fresh:      newKeyedHeap[Job](Rank.before),
		retries:    newKeyedHeap[Job](Rank.before),
		backingOff: NewTimers[Job](),
		parked:     map[Interest]map[Job]struct{}{},
		interests:  map[Job]Interest{},
		refresh:    NewTimers[Job](),
	}
}

// Push makes a job ready, or gives a ready job its new rank.
func (q *Queue[Job]) Push(job Job, rank Rank, retry bool) {
	q.Remove(job)
	if retry {
		q.retries.set(job, rank)
	} else {
		q.fresh.set(job, rank)
	}
}

// Pop removes and returns the first ready job or, with freshFirst, the first that
// is no retry if there is one.
func (q *Queue[Job]) Pop(freshFirst bool) (job Job, rank Rank, found bool) {
	entry, found := q.fresh.first()
	if retry, waits := q.retries.first(); waits && (!found || !freshFirst && retry.value.before(entry.value)) {
		entry, found = retry, true
	}
	if found {
		q.Remove(entry.key)
	}
	return entry.key, entry.value, found
}

// BackOff sets a job aside until [Queue.PopRested] returns it.
func (q *Queue[Job]) BackOff(job Job, until time.Time) {
	q.Remove(job)
	q.backingOff.Set(job, until)
}

// PopRested removes and returns a job whose backoff has ended.
func (q *Queue[Job]) PopRested(now time.Time) (Job, bool) { return q.backingOff.PopDue(now) }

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

// StaleBy brings a parked job's refresh forward.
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
	q.fresh.remove(job)
	q.retries.remove(job)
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

// OnlyLoans reports whether every ready job is on loan.
func (q *Queue[Job]) OnlyLoans() bool {
	first, _ := q.retries.first()
	return q.fresh.Len() == 0 && first.value.OnLoan
}

// HasFresh reports whether a job is ready that has not been refused before.
func (q *Queue[Job]) HasFresh() bool { return q.fresh.Len() > 0 }

// NextRested returns when the first backoff ends.
func (q *Queue[Job]) NextRested() (time.Time, bool) { return q.backingOff.Next() }

// NextStale returns when the first parked job goes stale.
func (q *Queue[Job]) NextStale() (time.Time, bool) { return q.refresh.Next() }
