package placement

import "math"

// lru is a small bounded cache. It hands the evicted value back, so that its
// memory can be used again.
type lru[K comparable, V any] struct {
	capacity int
	now      uint64
	entries  map[K]*lruEntry[V]
}

type lruEntry[V any] struct {
	value V
	used  uint64
}

func newLRU[K comparable, V any](capacity int) *lru[K, V] {
	return &lru[K, V]{capacity: capacity, entries: map[K]*lruEntry[V]{}}
}

// get returns key's value. If there is none it calls create, with the value that
// had to make room or else with the zero value.
func (c *lru[K, V]) get(key K, create func(evicted V) V) V {
	c.now++
	entry, found := c.entries[key]
	if !found {
		entry = &lruEntry[V]{}
		if len(c.entries) >= c.capacity {
			entry = c.evict()
		}
		entry.value = create(entry.value)
		c.entries[key] = entry
	}
	entry.used = c.now
	return entry.value
}

func (c *lru[K, V]) evict() *lruEntry[V] {
	var oldestKey K
	oldest := &lruEntry[V]{used: math.MaxUint64}
	for key, entry := range c.entries {
		if entry.used < oldest.used {
			oldestKey, oldest = key, entry
		}
	}
	delete(c.entries, oldestKey)
	return oldest
}
