package planner

import (
	"cmp"
	"context"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/ledger"
)

// estimate prices the room for a member on a node by arithmetic on requests alone,
// which is quick and nearly always right.
func (f *victimFinder) estimate(m *member, node *ledger.Node) (estimate cost, possible bool) {
	d := m.kind.demand
	switch {
	case d.reserved(node):
		return cost{}, true
	case d.reservedOnly || !d.fitsEmpty(node):
		return cost{}, false
	}
	short := f.shortOn(d, node)
	f.scratch.lacking = appendLacking(f.scratch.lacking[:0], d.needs, short)
	s := &f.scratch.selection
	s.reason, s.rough = shortage{d, f.scratch.lacking}, true
	f.reset(s)
	if len(s.reason.lacking) == 0 && d.onlyRoom && len(f.planner.placer.LacksInHardware(m.Subject, node)) == 0 {
		// It is the load, for which nothing is evicted.
		return cost{}, f.bearsLoad(m, node, nil)
	}

	f.scratch.candidates = f.appendCandidates(f.scratch.candidates[:0], d, node)
	f.rank(f.scratch.candidates, s.reason)
	if len(s.reason.lacking) > 0 {
		_, possible = f.pickForMember(s, f.scratch.candidates, short)
		return s.costEach(), possible
	}
	// Something else is in the way, such as a port. Only the filters can tell who.
	if len(f.repelling(m, node)) > 0 || m.HasExtenders() && len(f.gone[node]) > 0 {
		return cost{}, true
	}
	if len(f.scratch.candidates) > 0 && f.add(s, &f.scratch.candidates[0]) {
		return s.costEach(), true
	}
	return cost{}, len(f.scratch.candidates) > 0
}

// estimateTogether prices the room for some needs as if the nodes were one.
func (f *victimFinder) estimateTogether(ctx context.Context, m *member, nodes []*ledger.Node, needs []need) cost {
	d, short := f.planner.demandOf(ctx, m), make([]int64, len(needs))
	for i, need := range needs {
		short[i] = need.amount
		for _, node := range nodes {
			short[i] -= min(max(need.column.Free(node.Slot), 0), short[i])
		}
	}
	s := f.newSelection(shortage{d, appendLacking(nil, needs, short)})
	if s.rough = true; len(s.reason.lacking) == 0 || slices.ContainsFunc(nodes, d.reserved) {
		return cost{}
	}
	f.scratch.candidates = f.scratch.candidates[:0]
	for _, node := range nodes {
		f.scratch.candidates = f.appendCandidates(f.scratch.candidates, d, node)
	}
	slices.SortFunc(f.scratch.candidates, func(a, b candidate) int { return lessImportant(a.occupant, b.occupant) })
	f.rank(f.scratch.candidates, s.reason)
	if _, possible := f.pick(s, f.scratch.candidates, needs, short); !possible {
		return cost{protected: math.MaxInt32}
	}
	return s.cost
}

// shortOn returns how much of each need is missing on a node, in a buffer that the next call reuses.
func (f *victimFinder) shortOn(d *demand, node *ledger.Node) []int64 {
	f.scratch.short = f.scratch.short[:0]
	for i := range d.needs {
		f.scratch.short = append(f.scratch.short, d.needs[i].amount-d.needs[i].column.Free(node.Slot))
	}
	return f.scratch.short
}

func appendLacking(lacking []corev1.ResourceName, needs []need, short []int64) []corev1.ResourceName {
	for i := range needs {
		if short[i] > 0 {
			lacking = append(lacking, needs[i].name)
		}
	}
	return lacking
}

// pick selects ranked candidates until nothing is short. If small victims have used up
// a budget or a loan on the way, it tries again with the largest first. The next call
// reuses the result's memory.
func (f *victimFinder) pick(s *selection, candidates []candidate, needs []need, short []int64) (picks []candidate, enough bool) {
	picks, enough, limited := f.pickInOrder(s, candidates, needs, short)
	if enough || !limited {
		return picks, enough
	}
	largest := slices.Clone(candidates)
	slices.SortStableFunc(largest, func(a, b candidate) int { return cmp.Or(trueFirst(a.free, b.free), cmp.Compare(b.size, a.size)) })
	f.reset(s)
	picks, enough, _ = f.pickInOrder(s, largest, needs, short)
	return picks, enough
}

// pickInOrder then gives back, last first, each victim that there is enough without.
// limited says that the rules have refused a candidate.
func (f *victimFinder) pickInOrder(s *selection, candidates []candidate, needs []need, short []int64) (picks []candidate, enough, limited bool) {
	f.scratch.left, f.scratch.picks = append(f.scratch.left[:0], short...), slices.Grow(f.scratch.picks[:0], len(candidates))
	room, picks := sums{needs, f.scratch.left}, f.scratch.picks
	for i := 0; i < len(candidates) && room.lacks(); i++ {
		switch c := &candidates[i]; {
		case !room.helpedBy(c):
		case f.add(s, c):
			picks = append(picks, *c)
			room.free(c, +1)
		default:
			limited = true
			f.reset(s)
			f.addAll(s, picks)
		}
	}
	if room.lacks() {
		return nil, false, limited
	}
	picked := len(picks)
	for i := len(picks) - 2; i >= 0; i-- {
		if room.free(&picks[i], -1); room.lacks() {
			room.free(&picks[i], +1)
		} else {
			picks = slices.Delete(picks, i, i+1)
		}
	}
	if len(picks) < picked {
		f.reset(s)
		return picks, f.addAll(s, picks), limited
	}
	return picks, true, limited
}

// sums is how much of each need is still short.
type sums struct {
	needs []need
	short []int64
}

func (s sums) lacks() bool {
	return slices.ContainsFunc(s.short, func(amount int64) bool { return amount > 0 })
}

func (s sums) helpedBy(c *candidate) bool {
	for i := range s.needs {
		if s.short[i] > 0 && c.holds(s.needs[i].name) > 0 {
			return true
		}
	}
	return false
}

func (s sums) free(c *candidate, sign int64) {
	for i := range s.needs {
		s.short[i] -= sign * c.holds(s.needs[i].name)
	}
}
