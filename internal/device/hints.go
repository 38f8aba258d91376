package device

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// narrow applies the pod's rules about single cards.
func (v *view) narrow(n *node, d *Demand, scope Scope) {
	if v.hint.Cards != nil {
		v.selected = v.matching()
	}
	if d.rules.Demanded.Has(v.kind) {
		v.selected &= v.among(d.rules.Demanded)
	}
	v.reachable &= v.selected

	if v.hint.IdleSwitch {
		idle := v.idle()
		for i := range v.cards {
			if !idle.has(i) {
				v.offered &^= v.where(func(card *model.Card) bool { return card.Switch == v.cards[i].Switch })
			}
		}
	}
	v.offered &= v.where(func(card *model.Card) bool {
		_, satisfied := n.functionsFor(v.kind, card, d, scope)
		return satisfied
	})
}

// matching is for a pod that has a selector.
func (v *view) matching() cardSet {
	return v.where(func(card *model.Card) bool { return v.hint.Cards.Matches(labels.Set(card.Labels)) })
}

// needed is how many cards the pod must have.
func (v *view) needed(request model.DeviceRequest) int {
	if v.hint.All {
		return max((v.selected & allCards.lowest(len(v.cards))).len(), 1)
	}
	return cardsOf(request)
}

// idle returns the cards that the pod could have all of.
func (v *view) idle() (set cardSet) {
	for i := range v.cards {
		if v.room[i] == v.capacity[i] {
			set |= only(i)
		}
	}
	return set
}

// groupsOf returns nil for a scope that sets no limit.
func (r *cardList) groupsOf(scope model.TopologyScope) []group {
	switch scope {
	case model.SwitchScope:
		return r.switches
	case model.ZoneScope:
		return r.zones
	}
	return nil
}

func (v *view) inScope(cards cardSet) bool {
	groups := v.groupsOf(v.hint.Scope)
	return groups == nil || slices.ContainsFunc(groups, func(g group) bool { return cards&^g.cards == 0 })
}

func hasFunctions(card *model.Card) bool { return len(card.Functions) > 0 }

// functionsFor returns the one virtual function that the pod would get of a card, or none if
// it asks for none. It prefers the one that the pod keeps, then its Reservation's, then the first.
func (n *node) functionsFor(kind model.DeviceKind, card *model.Card, d *Demand, scope Scope) (_ []keys.VirtualFunction, satisfied bool) {
	selector, demanded := d.hint(kind).Functions, appendFunctions(nil, d.rules.Demanded, kind, card)
	if selector == nil && len(demanded) == 0 {
		return nil, true
	}
	var taken, own, spare []string
	for _, t := range n.holders {
		switch granted := t.pod.Devices.Granted; {
		case t.reserves() && t.pod.UID == scope.DrawsOn:
			own = appendFunctions(own, granted, kind, card)
		case t.reserves() && scope.IgnoresReservations && t.pod.Placeholder == nil:
			spare = appendFunctions(spare, granted, kind, card)
		default:
			taken = appendFunctions(taken, granted, kind, card)
		}
	}

	kept := appendFunctions(nil, d.kept, kind, card)
	for _, wanted := range [...]func(busID string) bool{
		func(busID string) bool { return slices.Contains(kept, busID) },
		func(busID string) bool { return slices.Contains(own, busID) },
		func(busID string) bool { return !slices.Contains(spare, busID) },
		func(string) bool { return true },
	} {
		for _, f := range card.Functions {
			if wanted(f.BusID) && !slices.Contains(taken, f.BusID) && (len(demanded) == 0 || demanded[0] == f.BusID) &&
				(selector == nil || selector.Matches(labels.Set(f.Labels))) {
				return []keys.VirtualFunction{f.VirtualFunction}, true
			}
		}
	}
	return nil, false
}

// appendFunctions appends the bus ids that a grant has of one card.
func appendFunctions(busIDs []string, grant model.DeviceGrant, kind model.DeviceKind, card *model.Card) []string {
	for i := range grant {
		if granted := &grant[i]; granted.Kind == kind && granted.Minor == card.Minor {
			for _, f := range granted.Functions() {
				busIDs = append(busIDs, f.BusID)
			}
		}
	}
	return busIDs
}
