package load

import (
	"math/bits"

	"github.com/berth/berth/internal/model"
)

// maxTotal is over every threshold of every node, yet leaves room to add a
// report and an estimate and then take a percentage.
const maxTotal = 2 * model.MaxAmount

// total is a 128-bit sum. Nothing bounds a pod's limit, so a plain sum could
// wrap, and one that saturates could not be undone.
type total struct{ high, low uint64 }

func (t *total) add(amount int64) {
	var carry uint64
	t.low, carry = bits.Add64(t.low, uint64(amount), 0)
	t.high += uint64(amount>>63) + carry
}

// value is the sum, or maxTotal if that is less.
func (t *total) value() int64 {
	if t.high != 0 {
		return maxTotal
	}
	return int64(min(t.low, maxTotal))
}
