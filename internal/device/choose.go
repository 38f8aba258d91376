package device

import "github.com/berth/berth/internal/model"

// choice has a pod's cards of each kind.
type choice [model.DeviceKinds]cardSet

// chooseAll is for a node that has an inventory and suits the pod. Whether it passes
// does not depend on what the demand prefers.
func (b *Books) chooseAll(n *node, d *Demand, scope Scope) (chosen choice, verdict Verdict) {
	for _, request := range d.requests {
		if chosen[request.Kind], verdict = b.chooseAlone(b.look(n, request.Kind, d, scope), d, request); verdict != Passes {
			return chosen, verdict
		}
	}
	if d.rules != nil && len(d.rules.Joint) > 0 {
		return b.join(n, d, scope, chosen)
	}
	return chosen, Passes
}

// chooseAlone takes no notice of the pod's other kinds of card.
func (b *Books) chooseAlone(v *view, d *Demand, request model.DeviceRequest) (cardSet, Verdict) {
	candidates, count := v.fitting(request), v.needed(request)
	if v.mustPartition(d, request) {
		if chosen := v.bestPartition(d, request, candidates, nil); chosen != 0 {
			return chosen, Passes
		}
		return 0, verdictOf(v.kind, noFreePartition)
	}
	if groups := v.groupsOf(v.hint.Scope); groups != nil {
		if candidates = v.inRoomyGroups(d, request, groups, candidates); candidates == 0 {
			return 0, verdictOf(v.kind, tooFewInScope)
		}
	}
	if candidates.len() < count {
		return 0, v.shortage(request)
	}
	return b.take(v, d, request, candidates, count), Passes
}

// preferred returns the cards that the pod keeps, those on which its own room is
// enough, and those on which it has some.
func (v *view) preferred(d *Demand, request model.DeviceRequest) (tiers [3]cardSet) {
	if tiers[0] = v.among(d.kept); v.own != nil {
		tiers[1], tiers[2] = v.holding(v.own, request.Each), nonZero(v.own)
	}
	return tiers
}

// affinity rates some cards by how many of each preferred tier a pod could take of them.
func affinity(preferred [3]cardSet, cards cardSet, count int) (rank int64) {
	for _, tier := range preferred {
		rank = rank*(model.MaxCards+1) + int64(min((tier&cards).len(), count))
	}
	return rank
}

// take returns count of the candidates, the preferred ones first, or all if there are fewer.
func (b *Books) take(v *view, d *Demand, request model.DeviceRequest, candidates cardSet, count int) (chosen cardSet) {
	preferred := v.preferred(d, request)
	for _, tier := range [...]cardSet{preferred[0], preferred[1], preferred[2], allCards} {
		more, missing := candidates&tier&^chosen, count-chosen.len()
		if more.len() > missing {
			more = b.pick(v, d, request, more, missing)
		}
		if chosen |= more; chosen.len() == count {
			break
		}
	}
	return chosen
}

// inRoomyGroups leaves the candidates of the groups that have enough, since [Books.pick]
// stays in one group if it can. Preferred cards could lead it out, so they settle the group.
func (v *view) inRoomyGroups(d *Demand, request model.DeviceRequest, groups []group, candidates cardSet) (left cardSet) {
	preferred, count, top := v.preferred(d, request), cardsOf(request), int64(0)
	for _, g := range groups {
		cards := g.cards & candidates
		switch rank := affinity(preferred, cards, count); {
		case cards.len() < count:
		case rank > top:
			left, top = cards, rank
		case top == 0:
			left |= cards
		}
	}
	return left
}

// pick returns the best count of the candidates.
func (b *Books) pick(v *view, d *Demand, request model.DeviceRequest, candidates cardSet, count int) cardSet {
	if len(v.partitions) > 0 && !request.Shared() && count == cardsOf(request) {
		if chosen := v.bestPartition(d, request, candidates, nil); chosen != 0 {
			return chosen
		}
	}
	score := func(i int) int64 { return v.cardScore(d, request, i) }
	if d.strategy == model.LeastStranded && request.Kind == model.GPU {
		// What is stranded comes first, and topology settles ties.
		outlook := b.mix.outlookFor(v.cardList)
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

func (r *cardList) choosesByTopology(request model.DeviceRequest) bool {
	return r.switches != nil && (request.Cards == 1 || !request.Shared())
}

// pickInOneGroup prefers a group that is in use, or lies in a zone that is, so
// that idle ones stay whole for larger pods. It returns nothing if none has enough.
func (r *cardList) pickInOneGroup(groups []group, candidates cardSet, count int, score func(int) int64) (best cardSet) {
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
