package placement

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
)

// ballot lists the feasible nodes in name order, with their scores so far.
type ballot struct {
	slots  []int32
	totals []int64
}

func (b *ballot) reset() { b.slots, b.totals = b.slots[:0], b.totals[:0] }

func (b *ballot) add(slot int32, score int64) {
	b.slots = append(b.slots, slot)
	b.totals = append(b.totals, score)
}

// addFresh adds the feasible slots up to the first whose cell is out of date, and counts
// those it has passed. Most of a large cluster's time goes here, so it makes no calls.
func (b *ballot) addFresh(candidates []int32, cells []shapeCell, stamps []uint32) (passed int) {
	n := len(b.slots)
	slots, totals := slices.Grow(b.slots, len(candidates))[:n+len(candidates)], slices.Grow(b.totals, len(candidates))[:n+len(candidates)]
	for ; passed < len(candidates); passed++ {
		slot := candidates[passed]
		cell := cells[slot]
		if cell.stamp != stamps[slot] {
			break
		}
		slots[n], totals[n] = slot, int64(cell.outcome)
		if cell.outcome >= 0 {
			n++
		}
	}
	b.slots, b.totals = slots[:n], totals[:n]
	return passed
}

func (b *ballot) keep(feasible func(slot int32) bool) {
	kept := 0
	for i, slot := range b.slots {
		if feasible(slot) {
			b.slots[kept], b.totals[kept] = slot, b.totals[i]
			kept++
		}
	}
	b.slots, b.totals = b.slots[:kept], b.totals[:kept]
}

// addScaled adds raw scores, scaled so that the highest is worth 100. With a
// negative weight the highest is the worst.
func (b *ballot) addScaled(raw []int64, weight int64) {
	highest := slices.Max(raw)
	if highest == 0 {
		return
	}
	for i, score := range raw {
		if score != 0 {
			b.totals[i] += weight * (fwk.MaxScore * score / highest)
		}
	}
}

func (b *ballot) winner() (slot int32, score int64) {
	best, highest := 0, b.totals[0]
	for i, total := range b.totals {
		if total > highest {
			best, highest = i, total
		}
	}
	return b.slots[best], highest
}

// scratch lends zeroed vectors for the length of one decision, so that a
// decision leaves next to nothing for the garbage collector.
type scratch struct {
	vectors [][]int64
	lent    int
	floats  []float64
}

func (s *scratch) reset() { s.lent = 0 }

func (s *scratch) vector(length int) []int64 {
	if s.lent == len(s.vectors) {
		s.vectors = append(s.vectors, nil)
	}
	vector := slices.Grow(s.vectors[s.lent][:0], length)[:length]
	clear(vector)
	s.vectors[s.lent] = vector
	s.lent++
	return vector
}

// fractions is like vector, but lends the same memory each time.
func (s *scratch) fractions(length int) []float64 {
	s.floats = slices.Grow(s.floats[:0], length)[:length]
	clear(s.floats)
	return s.floats
}

// lengthened pads a row with zero cells until it covers every slot.
func lengthened[Cell any](row []Cell, slots int) []Cell {
	if missing := slots - len(row); missing > 0 {
		return append(row, make([]Cell, missing)...)
	}
	return row
}
