package placement

import (
	"cmp"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth/berth/internal/model"
)

// feasibleNodes lists the feasible nodes in name order, with their scores so far.
type feasibleNodes struct {
	slots  []int32
	totals []int64
	// unlisted counts those that are left out, since they are known not to be the best.
	unlisted int
}

func (f *feasibleNodes) reset() { *f = feasibleNodes{slots: f.slots[:0], totals: f.totals[:0]} }

func (f *feasibleNodes) add(slot int32, score int64) {
	f.slots = append(f.slots, slot)
	f.totals = append(f.totals, score)
}

// addFromCells adds the slots whose cells pass them, and those whose cells are out of date.
// It appends the latter's indexes to stale. Most of a large cluster's time goes here, so it makes no calls.
func (f *feasibleNodes) addFromCells(candidates []int32, cells []shapeCell, stamps []uint32, stale []int32) []int32 {
	n, slots, totals := 0, slices.Grow(f.slots, len(candidates))[:len(candidates)], slices.Grow(f.totals, len(candidates))[:len(candidates)]
	stale, outdated := slices.Grow(stale, len(candidates))[:len(candidates)], 0
	for _, slot := range candidates {
		cell := cells[slot]
		slots[n], totals[n] = slot, int64(cell.outcome)
		if cell.stamp != stamps[slot] {
			stale[outdated] = int32(n)
			outdated++
			n++
		} else if cell.outcome >= 0 {
			n++
		}
	}
	f.slots, f.totals = slots[:n], totals[:n]
	return stale[:outdated]
}

// dropRefused drops the slots with a negative total, of which there is none before from.
func (f *feasibleNodes) dropRefused(from int) {
	slots, totals, kept := f.slots, f.totals, from
	for i := from; i < len(slots); i++ {
		if slots[kept], totals[kept] = slots[i], totals[i]; totals[i] >= 0 {
			kept++
		}
	}
	f.slots, f.totals = slots[:kept], totals[:kept]
}

func (f *feasibleNodes) keep(passes func(slot int32) bool) {
	kept := 0
	for i, slot := range f.slots {
		if passes(slot) {
			f.slots[kept], f.totals[kept] = slot, f.totals[i]
			kept++
		}
	}
	f.slots, f.totals = f.slots[:kept], f.totals[:kept]
}

// bestFirst yields the slots by their totals. The first mostly ends the search, so the
// others are sorted only if it does not.
func (f *feasibleNodes) bestFirst(yield func(slot int32) bool) {
	if best, _ := f.best(); !yield(best) {
		return
	}
	order := make([]int, len(f.slots))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(f.totals[j], f.totals[i]), i-j) })
	for _, i := range order[1:] {
		if !yield(f.slots[i]) {
			return
		}
	}
}

// addScaled adds raw scores, scaled so that the highest is worth 100. With a
// negative weight the highest is the worst.
func (f *feasibleNodes) addScaled(raw []int64, weight int64) {
	highest := slices.Max(raw)
	if highest == 0 {
		return
	}
	for i, score := range raw {
		f.totals[i] += weight * scaled(score, highest)
	}
}

func scaled(score, highest int64) int64 {
	if score == 0 || highest == 0 {
		return 0
	}
	return model.SmallQuotient(fwk.MaxScore*score, highest)
}

func (f *feasibleNodes) best() (slot int32, score int64) {
	best, highest := 0, f.totals[0]
	for i, total := range f.totals {
		if total > highest {
			best, highest = i, total
		}
	}
	return f.slots[best], highest
}

// top returns the slots with the highest totals. Among equals it takes the first.
func (f *feasibleNodes) top(count int) []int32 {
	totals := slices.Clone(f.totals)
	slices.Sort(totals)
	totals = totals[len(totals)-count:]
	least, best := totals[0], make([]int32, 0, count)
	equals, _ := slices.BinarySearch(totals, least+1)
	for i, total := range f.totals {
		if total == least {
			equals--
		}
		if total > least || total == least && equals >= 0 {
			best = append(best, f.slots[i])
		}
	}
	return best
}

// scratch lends zeroed vectors for the length of one query, so that a
// query leaves next to nothing for the garbage collector.
type scratch struct {
	vectors [][]int64
	lent    int
	floats  []float64

	// The rest is for judging nodes.
	changed, stale []int32
	passing        feasibleNodes
	sums           scoreSums
}

func (s *scratch) reset() { s.lent = 0 }

func (s *scratch) vector(length int) []int64 {
	if s.lent == len(s.vectors) {
		s.vectors = append(s.vectors, nil)
	}
	vector := zeroed(s.vectors[s.lent], length)
	s.vectors[s.lent] = vector
	s.lent++
	return vector
}

// fractions is like vector, but lends the same memory each time.
func (s *scratch) fractions(length int) []float64 {
	s.floats = zeroed(s.floats, length)
	return s.floats
}

// padded pads a row with zero cells until it covers every slot.
func padded[Cell any](row []Cell, slots int) []Cell {
	if missing := slots - len(row); missing > 0 {
		return append(row, make([]Cell, missing)...)
	}
	return row
}
