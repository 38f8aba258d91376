package device

import "github.com/berth/berth/internal/model"

const (
	// MaxScore is the highest [Absolute] score.
	MaxScore = 2 * neutralScore
	// neutralScore is that of a node on which the pod strands nothing.
	neutralScore = pointsPerCard
	// pointsPerCard is what stranding one whole card costs.
	pointsPerCard = 1000

	// maxMemoRows bounds the kinds of pod whose scores are kept.
	maxMemoRows = 256
)

// memo keeps the scores of recent kinds of pod.
type memo struct {
	rows map[class]*memoRow
	// last saves a look-up for each node of a decision.
	last *memoRow
}

type memoRow struct {
	class class
	epoch uint64
	// cells is indexed by slot.
	cells []memoCell
}

type memoCell struct {
	version uint64
	score   int64
}

func (m *memo) row(c class, epoch uint64, slots int) *memoRow {
	if m.last == nil || m.last.class != c {
		if m.last = m.rows[c]; m.last == nil {
			if m.rows == nil || len(m.rows) == maxMemoRows {
				m.rows = map[class]*memoRow{}
			}
			m.last = &memoRow{class: c}
			m.rows[c] = m.last
		}
	}
	row := m.last
	if row.epoch != epoch {
		clear(row.cells)
		row.epoch = epoch
	}
	if missing := slots - len(row.cells); missing > 0 {
		row.cells = append(row.cells, make([]memoCell, missing)...)
	}
	return row
}

func (b *Books) strandingScore(slot int, d *Demand, scope Scope) int64 {
	n := b.nodes[slot]
	if n.racks[model.GPU].healthy == 0 {
		return neutralScore
	}
	if scope != (Scope{}) {
		return b.scoreAfresh(n, d, scope)
	}
	cell := &b.memo.row(class{d.gpus(), d.host}, b.mix.epoch, len(b.nodes)).cells[slot]
	if cell.version != n.version {
		*cell = memoCell{version: n.version, score: b.scoreAfresh(n, d, scope)}
	}
	return cell.score
}

// scoreAfresh compares the usable capacity that the node loses with what the pod gets.
func (b *Books) scoreAfresh(n *node, d *Demand, scope Scope) int64 {
	v, request := b.look(n, model.GPU, d, scope), d.gpus()
	o := b.mix.outlookFor(v.rack)
	before := stock{host: v.host}
	for i := range v.healthy.all() {
		before.add(o, v.freePercent(i, model.CardAmounts{}), +1)
	}
	after, taken := before, int64(0)
	after.host = before.host.minus(d.host)
	if request.Cards > 0 {
		for i := range b.choose(v, d, request).all() {
			had, has := v.freePercent(i, model.CardAmounts{}), v.freePercent(i, request.Each)
			after.add(o, had, -1)
			after.add(o, has, +1)
			taken += (had - has) * percent
		}
	}
	stranded := o.usable(before) - o.usable(after) - taken
	return min(max(neutralScore-stranded*pointsPerCard/(model.WholeCard*percent), 0), MaxScore)
}
