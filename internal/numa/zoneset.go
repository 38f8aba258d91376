package numa

import (
	"iter"
	"math/bits"

	"github.com/berth/berth/internal/model"
)

func only(zone int) model.ZoneSet { return 1 << zone }

func width(zones model.ZoneSet) int { return bits.OnesCount64(uint64(zones)) }

// members yields the ids in a set, lowest first.
func members(zones model.ZoneSet) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := zones; rest != 0 && yield(bits.TrailingZeros64(uint64(rest))); {
			rest &= rest - 1
		}
	}
}

// eachSubset visits chosen with every n of the other zones, lowest ids first,
// for as long as visit returns true. It reports whether it got to the end.
func eachSubset(chosen, others model.ZoneSet, n int, visit func(model.ZoneSet) bool) bool {
	if n == 0 {
		return visit(chosen)
	}
	for width(others) >= n {
		lowest := others & -others
		others &^= lowest
		if !eachSubset(chosen|lowest, others, n-1, visit) {
			return false
		}
	}
	return true
}
