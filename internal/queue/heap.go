package queue

import "container/heap"

// keyedHeap is a priority queue that holds each key at most once.
type keyedHeap[K comparable, V any] struct {
	entries []heapEntry[K, V]
	index   map[K]int
	before  func(a, b V) bool
}

type heapEntry[K comparable, V any] struct {
	key   K
	value V
}

func newKeyedHeap[K comparable, V any](before func(a, b V) bool) *keyedHeap[K, V] {
	return &keyedHeap[K, V]{index: map[K]int{}, before: before}
}

func (h *keyedHeap[K, V]) get(key K) (value V, found bool) {
	if i, found := h.index[key]; found {
		return h.entries[i].value, true
	}
	return value, false
}

func (h *keyedHeap[K, V]) set(key K, value V) {
	i, found := h.index[key]
	if !found {
		i = len(h.entries)
		h.entries = append(h.entries, heapEntry[K, V]{key: key})
		h.index[key] = i
	}
	h.entries[i].value = value
	heap.Fix(h, i)
}

func (h *keyedHeap[K, V]) remove(key K) {
	if i, found := h.index[key]; found {
		heap.Remove(h, i)
	}
}

func (h *keyedHeap[K, V]) first() (entry heapEntry[K, V], found bool) {
	if len(h.entries) == 0 {
		return entry, false
	}
	return h.entries[0], true
}

func (h *keyedHeap[K, V]) Len() int { return len(h.entries) }

func (h *keyedHeap[K, V]) Less(i, j int) bool {
	return h.before(h.entries[i].value, h.entries[j].value)
}

func (h *keyedHeap[K, V]) Swap(i, j int) {
	h.entries[i], h.entries[j] = h.entries[j], h.entries[i]
	h.index[h.entries[i].key], h.index[h.entries[j].key] = i, j
}

// Push completes heap.Interface. Entries come in through set, which needs no boxing.
func (h *keyedHeap[K, V]) Push(any) { panic("keyedHeap: use set") }

func (h *keyedHeap[K, V]) Pop() any {
	last := len(h.entries) - 1
	delete(h.index, h.entries[last].key)
	h.entries[last] = heapEntry[K, V]{}
	h.entries = h.entries[:last]
	return nil
}
