package device

import "github.com/berth/berth/internal/model"

// Scores reports whether [Books.Score] can tell nodes apart for a pod. Under
// LeastStranded, [Books.PackingScore] does that instead.
func (b *Books) Scores(d *Demand) bool {
	return d.scored && d.strategy != model.LeastStranded && d.NeedsCards() && len(b.inventories) > 0
}

// Score rates a node that passes [Books.Judge]. It is never negative, and must be scaled
// so that the best node has 100.
func (b *Books) Score(slot int, d *Demand, scope Scope) int64 {
	var score int64
	if n := b.nodes[slot]; n.equipped {
		for _, request := range d.requests {
			score += b.look(n, request.Kind, d, scope).listScore(d, request)
		}
	}
	return score
}

// listScore applies the strategy to the totals of the healthy cards.
func (v *view) listScore(d *Demand, request model.DeviceRequest) int64 {
	var total, used model.CardAmounts
	taken := v.fitting(request).lowest(cardsOf(request))
	for i := range (v.healthy & v.reachable).all() {
		capacity := v.capacity[i]
		total, used = total.Plus(capacity), used.Plus(capacity.Beyond(v.room[i]).Min(capacity))
		if taken.has(i) {
			used = used.Plus(request.Each.On(capacity))
		}
	}
	return d.rate(v.kind, used, total)
}

// cardScore applies the strategy to one card.
func (v *view) cardScore(d *Demand, request model.DeviceRequest, index int) int64 {
	capacity := v.capacity[index]
	return d.rate(v.kind, capacity.Minus(v.room[index]).Plus(request.Each.On(capacity)), capacity)
}

// rate is the weighted mean over the amounts that the cards have.
func (d *Demand) rate(kind model.DeviceKind, used, total model.CardAmounts) int64 {
	strategy, weight := d.strategy, d.weights[kind]
	if strategy == model.LeastStranded {
		// It is about GPUs. Other cards are spread, which shares out their bandwidth.
		strategy = model.LeastAllocated
	}
	var sum, weights int64
	for _, term := range [...]struct{ used, total, weight int64 }{
		{used.Share, total.Share, weight.Share}, {used.Core, total.Core, weight.Core}, {used.Memory, total.Memory, weight.Memory},
	} {
		if term.total > 0 && term.weight > 0 {
			sum, weights = sum+term.weight*strategy.Score(term.used, term.total), weights+term.weight
		}
	}
	return sum / max(weights, 1)
}
