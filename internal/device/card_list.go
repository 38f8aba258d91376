package device

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/model"
)

// cardList is a node's cards of one kind.
type cardList struct {
	kind    model.DeviceKind
	cards   []model.Card
	healthy cardSet
	// capacity is each card's. It is kept apart, as judging reads nothing else of them.
	capacity []model.CardAmounts
	// switches and zones group GPUs, by id. They are nil unless all are located.
	switches, zones []group
	// partitions is the GPUs' table. honorsPartitions is set if whole cards come only from it.
	partitions       []partition
	honorsPartitions bool

	// free is what neither pods nor Reservations hold. It is negative on a card
	// that has been allocated twice.
	free []model.CardAmounts
}

// group is the cards on one PCIe switch or in one NUMA zone.
type group struct {
	cards cardSet
	// zone is all the cards of the zone that the group lies in.
	zone cardSet
}

func newCardList(kind model.DeviceKind, cards []model.Card) cardList {
	r := cardList{kind: kind, cards: cards, capacity: make([]model.CardAmounts, len(cards)), free: make([]model.CardAmounts, len(cards))}
	for i := range cards {
		r.capacity[i] = cards[i].Capacity
	}
	r.healthy = r.where(func(card *model.Card) bool { return card.Healthy })
	if kind == model.GPU && r.where(func(card *model.Card) bool { return !card.Located }) == 0 {
		r.groupByTopology()
	}
	return r
}

func (r *cardList) groupByTopology() {
	byPlace := func(a, b model.Card) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Switch, b.Switch)) }
	for _, place := range slices.SortedFunc(slices.Values(r.cards), byPlace) {
		zone := r.where(func(card *model.Card) bool { return card.Zone == place.Zone })
		onSwitch := zone & r.where(func(card *model.Card) bool { return card.Switch == place.Switch })
		r.zones, r.switches = append(r.zones, group{zone, zone}), append(r.switches, group{onSwitch, zone})
	}
	r.zones, r.switches = slices.Compact(r.zones), slices.Compact(r.switches)
}

func (r *cardList) where(test func(*model.Card) bool) (set cardSet) {
	for i := range r.cards {
		if test(&r.cards[i]) {
			set |= only(i)
		}
	}
	return set
}

// holding returns the cards on which room covers each. An overfull card holds nothing.
func (r *cardList) holding(room []model.CardAmounts, each model.CardAmounts) (set cardSet) {
	for i := range r.cards {
		if room[i].Covers(each.On(r.capacity[i])) {
			set |= only(i)
		}
	}
	return set
}

// vacant counts the healthy cards that would hold a request for all of one.
func (r *cardList) vacant() uint8 {
	whole := model.CardAmounts{Share: model.WholeCard}
	if r.kind == model.GPU {
		whole.Core = model.WholeCard
	}
	return uint8((r.healthy & r.holding(r.free, whole)).len())
}

// inUse returns the cards of which any part is held.
func (r *cardList) inUse() (set cardSet) {
	for i := range r.cards {
		if r.free[i] != r.capacity[i] {
			set |= only(i)
		}
	}
	return set
}

// locate finds a granted card, if it is one of these, with its memory in both forms.
func (r *cardList) locate(grant *model.CardGrant) (index int, amounts model.CardAmounts, found bool) {
	if grant.Kind == r.kind {
		for i := range r.cards {
			if card := &r.cards[i]; card.Minor == grant.Minor {
				return i, grant.Amounts.On(card.Capacity), true
			}
		}
	}
	return 0, amounts, false
}

// among returns the cards that a grant names.
func (r *cardList) among(grant model.DeviceGrant) (set cardSet) {
	for g := range grant {
		if i, _, found := r.locate(&grant[g]); found {
			set |= only(i)
		}
	}
	return set
}

// addGrant adds a grant's amounts to those of its cards.
func (r *cardList) addGrant(to []model.CardAmounts, grant model.DeviceGrant) {
	for g := range grant {
		if i, amounts, found := r.locate(&grant[g]); found {
			to[i] = to[i].Plus(amounts)
		}
	}
}

func nonZero(amounts []model.CardAmounts) (set cardSet) {
	for i := range amounts {
		if amounts[i] != (model.CardAmounts{}) {
			set |= only(i)
		}
	}
	return set
}
