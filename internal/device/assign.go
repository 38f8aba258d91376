package device

import (
	"encoding/json"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Assign picks the cards for a pod, without taking them: that is done by adding
// the pod with the grant. The grant is nil if the pod needs no cards, if the node
// has no inventory, or if it does not pass [Books.Judge].
func (b *Books) Assign(slot int, d *Demand, scope Scope) model.DeviceGrant {
	n := b.nodes[slot]
	if !n.equipped {
		return nil
	}
	var grant model.DeviceGrant
	for _, request := range d.requests {
		v := b.look(n, request.Kind, d, scope)
		chosen := b.choose(v, d, request)
		if chosen.len() < cardsOf(request) {
			return nil
		}
		for i := range chosen.all() {
			card := &v.cards[i]
			grant = append(grant, model.CardGrant{Kind: request.Kind, Minor: card.Minor, ID: card.ID, Amounts: request.Each.On(card.Capacity)})
		}
	}
	return grant
}

// Annotation is how the node's agent is told of a grant. For an empty grant the
// value is empty, and an annotation that the pod came with must be removed.
func Annotation(grant model.DeviceGrant) (key, value string) {
	if len(grant) == 0 {
		return keys.AnnotationDeviceAllocated, ""
	}
	allocations := keys.DeviceAllocations{}
	for _, card := range grant {
		name := card.Kind.Type()
		allocations[name] = append(allocations[name], keys.DeviceAllocation{Minor: card.Minor, ID: card.ID, Resources: card.Amounts.List(card.Kind)})
	}
	encoded, _ := json.Marshal(allocations) // Strings, integers and quantities always encode.
	return keys.AnnotationDeviceAllocated, string(encoded)
}

// choose returns too few cards if too few fit. It takes those that the pod keeps,
// then those on which its own room is enough, then those on which it has some, then any.
func (b *Books) choose(v *view, d *Demand, request model.DeviceRequest) (chosen cardSet) {
	fitting := v.fitting(request)
	tiers := [...]cardSet{0: fitting & v.among(d.kept), 3: fitting}
	if v.own != nil {
		tiers[1], tiers[2] = fitting&v.holding(v.own, request.Each), fitting&nonZero(v.own)
	}
	for _, tier := range tiers {
		candidates, missing := tier&^chosen, cardsOf(request)-chosen.len()
		if candidates.len() > missing {
			candidates = b.pick(v, d, request, candidates, missing)
		}
		if chosen |= candidates; chosen.len() == cardsOf(request) {
			break
		}
	}
	return chosen
}

// pick returns the best count of the candidates.
func (b *Books) pick(v *view, d *Demand, request model.DeviceRequest, candidates cardSet, count int) cardSet {
	score := func(i int) int64 { return v.cardScore(d, request, i) }
	if d.strategy == model.LeastStranded && request.Kind == model.GPU {
		// What is stranded comes first, and topology settles ties.
		outlook := b.mix.outlookFor(v.rack)
		score = func(i int) int64 { return outlook.cardScore(v, request, i) }
		if count == 1 {
			top := score(candidates.best(1, score).first())
			for i := range candidates.all() {
				if score(i) < top {
					candidates &^= only(i)
				}
			}
		}
	}
	if !v.choosesByTopology(request) {
		return candidates.best(count, score)
	}
	if !request.Shared() {
		score = func(int) int64 { return 0 }
	}
	for _, groups := range [...][]group{v.switches, v.zones} {
		if chosen := v.pickInOneGroup(groups, candidates, count, score); chosen != 0 {
			return chosen
		}
	}
	return candidates.best(count, score)
}

func (r *rack) choosesByTopology(request model.DeviceRequest) bool {
	return r.switches != nil && (request.Cards == 1 || !request.Shared())
}

// pickInOneGroup prefers a group that is in use, or lies in a zone that is, so
// that idle ones stay whole for larger pods. It returns nothing if none has enough.
func (r *rack) pickInOneGroup(groups []group, candidates cardSet, count int, score func(int) int64) (best cardSet) {
	inUse, bestDepth, bestScore := r.inUse(), -1, int64(0)
	for _, g := range groups {
		if (g.cards & candidates).len() < count {
			continue
		}
		chosen := (g.cards & candidates).best(count, score)
		depth, points := min((g.cards&inUse).len(), 1)+min((g.zone&inUse).len(), 1), score(chosen.first())
		if depth > bestDepth || depth == bestDepth && points > bestScore {
			best, bestDepth, bestScore = chosen, depth, points
		}
	}
	return best
}
