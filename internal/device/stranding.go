package device

import (
	"math"

	"github.com/berth/berth/internal/model"
)

const (
	// MaxScore is the highest [Absolute] score.
	MaxScore = 2 * neutralScore
	// neutralScore is that of a node on which the pod strands nothing.
	neutralScore = pointsPerCard
	// pointsPerCard is what stranding one whole card costs. It is what a preferred
	// node affinity earns, so that a user's preference outweighs any sliver.
	pointsPerCard = 200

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
	b.mix.refresh()
	cell := &b.memo.row(class{d.gpus(), d.host}, b.mix.epoch, len(b.nodes)).cells[slot]
	if cell.version != n.version {
		*cell = memoCell{version: n.version, score: b.scoreAfresh(n, d, scope)}
	}
	return cell.score
}

func (b *Books) scoreAfresh(n *node, d *Demand, scope Scope) int64 {
	v := b.look(n, model.GPU, d, scope)
	o := b.mix.outlookFor(v.rack)
	// Topology only picks among cards that strand alike, so it can be left out.
	var chosen cardSet
	switch request := d.gpus(); {
	case request.Cards == 0:
	case v.own != nil:
		chosen = b.choose(v, d, request)
	case request.Shared():
		chosen = v.fitting(request).best(cardsOf(request), func(i int) int64 { return o.cardScore(v, request, i) })
	default:
		chosen = v.fitting(request).lowest(cardsOf(request))
	}
	stranded := o.stranded(v, d, chosen)
	return min(max(neutralScore-int64(math.Round(stranded*pointsPerCard)), 0), MaxScore)
}
