package device

import (
	"slices"

	"github.com/berth/berth/internal/model"
)

// partition is some GPUs that are wired together.
type partition struct {
	// cards has fewer than size if the node lacks some.
	cards                  cardSet
	size, bandwidth, score int64
	// best is set if none of its size scores more.
	best bool
}

// builtInPartitions returns the table of the models whose wiring is known: 8 cards, halved again and again.
func builtInPartitions(gpus model.GPUModel) (table []model.Partition) {
	if gpus.Vendor != "" && gpus.Vendor != "nvidia" || !slices.Contains([]string{"H100", "H800", "H20"}, gpus.Name) {
		return nil
	}
	for _, size := range [...]int{1, 2, 4, 8} {
		for minors := range slices.Chunk([]int32{0, 1, 2, 3, 4, 5, 6, 7}, size) {
			table = append(table, model.Partition{Minors: minors, Score: 1})
		}
	}
	return table
}

func (r *cardList) setPartitions(table []model.Partition) {
	r.partitions = nil
	for _, p := range table {
		r.partitions = append(r.partitions, partition{
			cards: r.where(func(card *model.Card) bool { return slices.Contains(p.Minors, card.Minor) }),
			size:  int64(len(p.Minors)), bandwidth: p.Bandwidth, score: p.Score,
			best: !slices.ContainsFunc(table, func(other model.Partition) bool { return len(other.Minors) == len(p.Minors) && other.Score > p.Score }),
		})
	}
}

func (p *partition) within(cards cardSet) bool { return int64((p.cards & cards).len()) == p.size }

// mustPartition reports whether nothing but a partition will do.
func (r *cardList) mustPartition(d *Demand, request model.DeviceRequest) bool {
	return r.kind == model.GPU && !request.Shared() && (r.honorsPartitions || d.partition().Required)
}

// bestPartition returns one of the request's size that lies among the candidates, or
// nothing. accepts may be nil.
func (v *view) bestPartition(d *Demand, request model.DeviceRequest, candidates cardSet, accepts func(cardSet) bool) (chosen cardSet) {
	wanted, preferred, idle := d.partition(), v.preferred(d, request), v.healthy&v.idle()
	var top [3]int64
	for i := range v.partitions {
		switch p := &v.partitions[i]; {
		case p.size != request.Cards || !p.within(candidates) || !v.inScope(p.cards):
		case p.bandwidth < wanted.MinBandwidth || wanted.BestOnly && !p.best:
		case accepts == nil || accepts(p.cards):
			rank := [...]int64{affinity(preferred, p.cards, cardsOf(request)), p.score, v.worthOfPartitions(idle&^p.cards, p.size)}
			if chosen == 0 || slices.Compare(rank[:], top[:]) > 0 {
				chosen, top = p.cards, rank
			}
		}
	}
	return chosen
}

// worthOfPartitions rates some idle cards by the best partitions, of at least a size, that they hold.
func (r *cardList) worthOfPartitions(idle cardSet, size int64) (worth int64) {
	weights := [...]int64{2: 1, 4: 100, 8: 10_000}
	for i := range r.partitions {
		if p := &r.partitions[i]; p.best && p.size >= size && p.size < int64(len(weights)) && p.within(idle) {
			worth += weights[p.size] * p.score
		}
	}
	return worth
}
