package placement

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/reservation"
)

const maxOfferRows = 128

// offerRow caches what one match set of Reservations offers to one shape of pod, so that
// a query works out only the nodes that have changed.
type offerRow struct {
	// cells has one for each node of the match set. They are in the nodes' name order, as of
	// the last time that the match set gained one, which leaves little to sort.
	cells []offerCell
}

type offerRowKey struct {
	matchSet *reservation.MatchSet
	shape    shapeKey
	// These can change while every node stays as it is.
	judgesCards, judgesCPUs bool
}

type offerCell struct {
	stamp uint32
	// node is the index in [reservation.MatchSet.Nodes].
	node    int32
	offered bool
	offer   offer
}

// collectFromRow adds the offers of a whole match set.
func (q *query) collectFromRow(matchSet *reservation.MatchSet) {
	nodes, stamps := matchSet.Nodes(), q.mirror.stateStamps
	row := q.offerRowFor(matchSet)
	for i := range row.cells {
		cell := &row.cells[i]
		if slot := cell.offer.slot; cell.stamp != stamps[slot] {
			cell.stamp, cell.offer = stamps[slot], offer{slot: slot}
			cell.offered = q.fillOffer(&cell.offer, nodes[cell.node].Reservations)
		}
		if cell.offered {
			q.offers.add(&cell.offer)
		}
	}
}

func (q *query) offerRowFor(matchSet *reservation.MatchSet) *offerRow {
	if q.offers.rows == nil {
		q.offers.rows = newLRU[offerRowKey, *offerRow](maxOfferRows)
	}
	key := offerRowKey{matchSet: matchSet, shape: q.shapeKey(), judgesCards: q.hardware.judgesCards, judgesCPUs: q.hardware.judgesCPUs}
	row := q.offers.rows.get(key, func(evicted *offerRow) *offerRow {
		if evicted == nil {
			return &offerRow{}
		}
		return &offerRow{cells: evicted.cells[:0]}
	})
	if nodes := matchSet.Nodes(); len(row.cells) < len(nodes) {
		for i := len(row.cells); i < len(nodes); i++ {
			row.cells = append(row.cells, offerCell{node: int32(i), offer: offer{slot: int32(nodes[i].Slot)}})
		}
		q.mirror.inOrder()
		ranks := q.mirror.ranks
		slices.SortFunc(row.cells, func(a, b offerCell) int { return cmp.Compare(ranks[a.offer.slot], ranks[b.offer.slot]) })
	}
	return row
}

// outcomeWith judges a node on which the pod has an offer. The offer keeps the outcome,
// unless that holds only for this query or for this pod's gang.
func (q *query) outcomeWith(ctx context.Context, class *class, o *offer) int32 {
	shared := !q.IgnoreLoad && (!q.offers.gangMatters || !q.ledger.Load.IdleForGang(int(o.slot), &q.demand))
	if shared && o.judged {
		return o.outcome
	}
	q.fit.credit(o)
	outcome := q.judge(ctx, class, o.slot)
	q.fit.credit(nil)
	if shared {
		o.outcome, o.judged = outcome, true
	}
	return outcome
}
