// Package keyed has a priority queue and timers that hold each key at most once.
package keyed

import "container/heap"

// Heap is a priority queue that holds each key at most once.
type Heap[K comparable, V any] struct {
	entries []heapEntry[K, V]
	index   map[K]int
	before  func(a, b V) bool
}

type heapEntry[K comparable, V any] struct {
	key   K
	value V
}

// NewHeap returns an empty heap, in which the first value is before all others.
func NewHeap[K comparable, V any](before func(a, b V) bool) *Heap[K, V] {
	return &Heap[K, V]{index: map[K]int{}, before: before}
}

func (h *Heap[K, V]) get(key K) (value V, found bool) {
	if i, found := h.index[key]; found {
		return h.entries[i].value, true
	}
	return value, false
}

// Set adds a key, or gives it a new value.
func (h *Heap[K, V]) Set(key K, value V) {
	i, found := h.index[key]
	if !found {
		i = len(h.entries)
		h.entries = append(h.entries, heapEntry[K, V]{key: key})
		h.index[key] = i
	}
	h.entries[i].value = value
	heap.Fix(h, i)
}

// Remove ignores an unknown key.
func (h *Heap[K, V]) Remove(key K) {
	if i, found := h.index[key]; found {
		heap.Remove(h, i)
	}
}

// First returns the first entry, and leaves it in the heap.
func (h *Heap[K, V]) First() (key K, value V, found bool) {
	if len(h.entries) == 0 {
		return key, value, false
	}
	return h.entries[0].key, h.entries[0].value, true
}

func (h *Heap[K, V]) Len() int { return len(h.entries) }

func (h *Heap[K, V]) Less(i, j int) bool {
	return h.before(h.entries[i].value, h.entries[j].value)
}

func (h *Heap[K, V]) Swap(i, j int) {
	h.entries[i], h.entries[j] = h.entries[j], h.entries[i]
	h.index[h.entries[i].key], h.index[h.entries[j].key] = i, j
}

// Push completes heap.Interface. Entries come in through Set, which needs no boxing.
func (h *Heap[K, V]) Push(any) { panic("keyed.Heap: use Set") }

// Pop completes heap.Interface. Entries leave through Remove.
func (h *Heap[K, V]) Pop() any {
	last := len(h.entries) - 1
	delete(h.index, h.entries[last].key)
	h.entries[last] = heapEntry[K, V]{}
	h.entries = h.entries[:last]
	return nil
}
