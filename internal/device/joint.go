package device

import (
	"slices"

	"github.com/berth/berth/internal/model"
)

// join chooses again, close together, the kinds that each have enough cards by themselves.
func (b *Books) join(n *node, d *Demand, scope Scope, chosen choice) (choice, Verdict) {
	first := d.rules.Joint[0]
	if d.rules.SameSwitches {
		if chosen[first] = b.leadOnSameSwitches(n, d, scope); chosen[first] == 0 {
			return chosen, verdictOf(first, switchesDiffer)
		}
	}
	for _, kind := range d.rules.Joint[1:] {
		chosen[kind] = b.follow(b.look(n, kind, d, scope), d, &n.byKind[first], chosen[first])
	}
	return chosen, Passes
}

// follow goes round the leading cards' switches, and takes as many cards as there are switches
// even if the pod requests fewer. What it still needs comes from their zones, then from anywhere.
func (b *Books) follow(v *view, d *Demand, lead *cardList, leading cardSet) (chosen cardSet) {
	request := d.request(v.kind)
	fitting, need := v.fitting(request), cardsOf(request)
	near, most := fitting&v.beside(lead, leading), max(need, lead.countSwitches(leading))
	for near != chosen && chosen.len() < most {
		for round := near &^ chosen; round != 0 && chosen.len() < most; {
			next := b.take(v, d, request, round, 1)
			chosen, round = chosen|next, round&^v.beside(v.cardList, next)
		}
	}

	var inZones cardSet
	for i := range leading.all() {
		inZones |= v.where(func(card *model.Card) bool { return card.Zone >= 0 && card.Zone == lead.cards[i].Zone })
	}
	for _, further := range [...]cardSet{inZones, allCards} {
		if missing := need - chosen.len(); missing > 0 {
			chosen |= b.take(v, d, request, fitting&further&^chosen, missing)
		}
	}
	return chosen
}

// follower is a kind of card that must be on the same switches as the leading kind.
type follower struct {
	*cardList
	fitting cardSet
	need    int
}

type followers []follower

// lack is how many cards they would miss on the switches of some leading cards.
func (fs followers) lack(lead *cardList, leading cardSet) (missing int) {
	for _, f := range fs {
		missing += max(f.need-(f.fitting&f.beside(lead, leading)).len(), 0)
	}
	return missing
}

// leadOnSameSwitches returns cards of the first kind whose switches each have a card of
// every other kind, and enough of them in all. It returns nothing if it finds none.
func (b *Books) leadOnSameSwitches(n *node, d *Demand, scope Scope) cardSet {
	var others followers
	for _, kind := range d.rules.Joint[1:] {
		v, request := b.look(n, kind, d, scope), d.request(kind)
		others = append(others, follower{v.cardList, v.fitting(request), cardsOf(request)})
	}
	v := b.look(n, d.rules.Joint[0], d, scope)
	for _, f := range others {
		v.offered &= v.beside(f.cardList, f.fitting)
	}

	request := d.request(v.kind)
	serves := func(cards cardSet) bool { return others.lack(v.cardList, cards) == 0 }
	if v.mustPartition(d, request) {
		return v.bestPartition(d, request, v.fitting(request), serves)
	}
	// Spreading decides the verdict, since the usual choice depends on what the pod prefers.
	spread := v.spread(request, others)
	if usual, verdict := b.chooseAlone(v, d, request); spread != 0 && verdict == Passes && serves(usual) {
		return usual
	}
	return spread
}

// spread takes, in the tightest group that allows it, a card on one switch after another
// until the followers have enough, and then the rest.
func (v *view) spread(request model.DeviceRequest, others followers) cardSet {
	fitting, count := v.fitting(request), cardsOf(request)
	for _, g := range slices.Concat(v.switches, v.zones, []group{{cards: allCards}}) {
		candidates, chosen := g.cards&fitting, cardSet(0)
		if candidates.len() < count || !v.inScope(candidates) {
			continue
		}
		for chosen.len() < count && others.lack(v.cardList, chosen) > 0 {
			chosen |= (candidates &^ chosen).best(1, func(i int) int64 { return -int64(others.lack(v.cardList, chosen|only(i))) })
		}
		if others.lack(v.cardList, chosen) == 0 {
			chosen |= (candidates & v.beside(v.cardList, chosen) &^ chosen).lowest(count - chosen.len())
			return chosen | (candidates &^ chosen).lowest(count-chosen.len())
		}
	}
	return 0
}

// beside returns the cards that share a switch with some of another kind's.
func (r *cardList) beside(other *cardList, cards cardSet) (set cardSet) {
	for i := range cards.all() {
		if id := other.cards[i].Switch; id != "" {
			set |= r.where(func(card *model.Card) bool { return card.Switch == id })
		}
	}
	return set
}

func (r *cardList) countSwitches(cards cardSet) (count int) {
	for cards != 0 {
		next := only(cards.first())
		same := r.beside(r, next)
		count, cards = count+min(same.len(), 1), cards&^same&^next
	}
	return count
}
