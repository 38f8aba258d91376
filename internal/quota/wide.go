package quota

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// wide is a signed 128-bit integer. Running sums use it because a sum that
// saturates cannot be undone.
type wide struct {
	hi int64
	lo uint64
}

func widen(value int64) wide { return wide{hi: value >> 63, lo: uint64(value)} }

func (w wide) plus(other wide) wide {
	lo, carry := bits.Add64(w.lo, other.lo, 0)
	return wide{hi: w.hi + other.hi + int64(carry), lo: lo}
}

func (w wide) minus(other wide) wide {
	lo, borrow := bits.Sub64(w.lo, other.lo, 0)
	return wide{hi: w.hi - other.hi - int64(borrow), lo: lo}
}

func (w wide) negated() wide { return wide{}.minus(w) }

func (w wide) compare(other wide) int {
	if w.hi != other.hi {
		return cmp.Compare(w.hi, other.hi)
	}
	return cmp.Compare(w.lo, other.lo)
}

// exceeds compares with a limit that is not negative.
func (w wide) exceeds(limit int64) bool { return w.hi > 0 || w.hi == 0 && w.lo > uint64(limit) }

// clamped returns the nearest int64 that is not negative.
func (w wide) clamped() int64 {
	switch {
	case w.hi < 0:
		return 0
	case w.exceeds(math.MaxInt64):
		return math.MaxInt64
	}
	return int64(w.lo)
}

// portion divides amount × part by whole, where 0 ≤ part ≤ whole and 0 < whole.
func portion(amount, part int64, whole wide) (quotient int64, remainder wide) {
	hi, lo := bits.Mul64(uint64(amount), uint64(part))
	if whole.hi == 0 {
		q, r := bits.Div64(hi, lo, whole.lo)
		return int64(q), wide{lo: r}
	}
	product := wide{hi: int64(hi), lo: lo}
	q := new(big.Int).Quo(product.big(), whole.big()).Uint64()
	hi, lo = bits.Mul64(q, whole.lo)
	return int64(q), product.minus(wide{hi: int64(hi) + int64(q)*whole.hi, lo: lo})
}

func (w wide) big() *big.Int {
	value := big.NewInt(w.hi)
	return value.Lsh(value, 64).Add(value, new(big.Int).SetUint64(w.lo))
}
