package keyed

import "time"

// Timers holds at most one deadline for each key.
type Timers[K comparable] struct{ heap *Heap[K, time.Time] }

// NewTimers returns an empty set of timers.
func NewTimers[K comparable]() Timers[K] {
	return Timers[K]{heap: NewHeap[K](time.Time.Before)}
}

// Set makes key due at the given time, unless it is due sooner already.
func (t Timers[K]) Set(key K, at time.Time) {
	if due, found := t.heap.get(key); !found || at.Before(due) {
		t.heap.Set(key, at)
	}
}

// Stop forgets key's deadline.
func (t Timers[K]) Stop(key K) { t.heap.Remove(key) }

// Next returns the earliest deadline.
func (t Timers[K]) Next() (time.Time, bool) {
	_, at, found := t.heap.First()
	return at, found
}

// PopDue removes and returns one key whose deadline has come.
func (t Timers[K]) PopDue(now time.Time) (key K, found bool) {
	first, at, found := t.heap.First()
	if !found || at.After(now) {
		return key, false
	}
	t.heap.Remove(first)
	return first, true
}
