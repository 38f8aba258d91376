package device

import (
	"math"

	"github.com/berth/berth/internal/model"
)

// outlook estimates how much of a node's free GPU capacity the pods to come will
// use. Its figures are in cards.
type outlook struct {
	forecast
	// worth goes by the percentage of a card that is free.
	worth bySize
}

// unforeseen is the share of the pods to come that is taken to be of any size at
// all. Without it, a cluster that has seen only halves would have no reason to
// keep a card whole.
const unforeseen = 0.2

func newOutlook(f forecast) *outlook {
	o := &outlook{forecast: f, worth: worthOfRoom(&f.pods)}
	for free, worth := range o.worth {
		// The room, times the chance that a pod of any size fits in it.
		room := float64(free) / model.WholeCard
		o.worth[free] = (1-unforeseen)*worth + unforeseen*room*room
	}
	return o
}

// stock is what is free on a node.
type stock struct {
	host host
	// worth sums the worth of the cards, and idle counts those that are all free.
	worth float64
	idle  int64
}

func (o *outlook) addCard(s *stock, free int64) {
	s.worth += o.worth[free]
	if free == model.WholeCard {
		s.idle++
	}
}

// usable is the worth of the node's cards as far as it has the cpu and memory to
// put them to work, as a mean over the kinds of pod that might fill it.
func (o *outlook) usable(s stock) (mean float64) {
	cpu, memory := float64(max(s.host.cpu, 0)), float64(max(s.host.memory, 0))
	for i := range o.appetites {
		a, cards := &o.appetites[i], s.worth
		if s.idle < a.idleCards {
			continue
		}
		if cards*a.cpu > cpu {
			cards = cpu / a.cpu
		}
		if cards*a.memory > memory {
			cards = memory / a.memory
		}
		mean += a.weight * cards
	}
	return mean
}

// stranded is how much more usable capacity the node loses than the pod gets, if
// it takes the chosen cards. It is negative if the pod uses what others could not.
func (o *outlook) stranded(v *view, d *Demand, chosen cardSet) float64 {
	before, after := stock{host: v.host}, stock{host: v.host.minus(d.host)}
	var taken int64
	for i := range v.healthy.all() {
		had := v.freePercent(i, model.CardAmounts{})
		has := had
		if chosen.has(i) {
			has = v.freePercent(i, d.gpus().Each)
		}
		o.addCard(&before, had)
		o.addCard(&after, has)
		taken += had - has
	}
	return o.usable(before) - o.usable(after) - float64(taken)/model.WholeCard
}

// cardScore is highest for the card that loses the least worth, to a thousandth,
// and then for the fullest.
func (o *outlook) cardScore(v *view, request model.DeviceRequest, index int) int64 {
	had, has := v.freePercent(index, model.CardAmounts{}), v.freePercent(index, request.Each)
	lost := int64(math.Round((o.worth[had] - o.worth[has]) * 1000))
	return -lost*(model.WholeCard+1) - has
}

// freePercent is what would be left of a card's scarcest amount.
func (v *view) freePercent(index int, taken model.CardAmounts) int64 {
	capacity := v.cards[index].Capacity
	left := v.room[index].Minus(taken.On(capacity))
	free := left.Share
	if capacity.Core > 0 {
		free = min(free, left.Core)
	}
	return min(max(free, 0), model.WholeCard)
}
