package quota

// SupposeDrawn takes the draws off their Reservations' charges until undo is called, so
// that what owners will take over is not counted twice.
func (b *Books) SupposeDrawn(draws []Draw) (undo func()) {
	t := b.current()
	var supposed supposition
	for _, draw := range draws {
		supposed = supposed.with(t, b.chargeDrawn(draw.StandIn, &draw), -1, -1)
	}
	supposed.apply()
	return supposed.undo
}
