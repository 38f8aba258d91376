package queue

import "time"

// Timers holds at most one deadline for each key.
type Timers[K comparable] struct{ heap *keyedHeap[K, time.Time] }

// NewTimers returns an empty set of timers.
func NewTimers[K comparable]() Timers[K] {
	return Timers[K]{heap: newKeyedHeap[K](time.Time.Before)}
}

// Set makes key due at the given time, unless it is due sooner already.
func (t Timers[K]) Set(key K, at time.Time) {
	if due, found := t.heap.get(key); !found || at.Before(due) {
		t.heap.set(key, at)
	}
}

// Stop forgets key's deadline.
func (t Timers[K]) Stop(key K) { t.heap.remove(key) }

// Next returns the earliest deadline.
func (t Timers[K]) Next() (time.Time, bool) {
	entry, found := t.heap.first()
	return entry.value, found
}

// PopDue removes and returns one key whose deadline has come.
func (t Timers[K]) PopDue(now time.Time) (key K, found bool) {
	entry, found := t.heap.first()
	if !found || entry.value.After(now) {
		return key, false
	}
	t.heap.remove(entry.key)
	return entry.key, true
}
