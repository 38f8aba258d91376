package device

import (
	"iter"
	"math/bits"
)

// cardSet is some of a node's cards of one kind, one bit for each index.
type cardSet uint64

const allCards = ^cardSet(0)

func only(index int) cardSet { return 1 << index }

func (s cardSet) len() int { return bits.OnesCount64(uint64(s)) }

func (s cardSet) has(index int) bool { return s&only(index) != 0 }

func (s cardSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// all yields the indexes, lowest first.
func (s cardSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(rest.first()) {
				return
			}
		}
	}
}

// lowest returns the first count cards, or all if there are fewer.
func (s cardSet) lowest(count int) cardSet {
	rest := s
	for range min(count, s.len()) {
		rest &= rest - 1
	}
	return s &^ rest
}

// best returns the count cards that score highest, the lowest among equals.
func (s cardSet) best(count int, score func(index int) int64) (chosen cardSet) {
	for range min(count, s.len()) {
		winner, top := -1, int64(0)
		for i := range (s &^ chosen).all() {
			if points := score(i); winner < 0 || points > top {
				winner, top = i, points
			}
		}
		chosen |= only(winner)
	}
	return chosen
}
