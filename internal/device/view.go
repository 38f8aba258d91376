package device

import "github.com/berth/berth/internal/model"

// view is a list of cards as one pod sees it.
type view struct {
	*cardList
	// room is what the pod may use of each card, and host of the rest of the node.
	room []model.CardAmounts
	host host
	// reachable leaves out the cards that the scope or a selector rules out.
	reachable cardSet
	// hint is the pod's for this kind. selected has the cards that its rules name, and
	// offered those that are as idle as they demand and have a virtual function for it.
	hint              *model.DeviceHint
	selected, offered cardSet
	// own is the room to use first, if there is any such.
	own []model.CardAmounts

	buffer [model.MaxCards]model.CardAmounts
}

// look returns a view that is valid until the next call.
func (b *Books) look(n *node, kind model.DeviceKind, d *Demand, scope Scope) *view {
	n.settle()
	v, r := &b.view, &n.byKind[kind]
	v.cardList, v.room, v.host, v.reachable, v.own = r, r.free, n.free, allCards, nil
	v.hint, v.selected, v.offered = d.hint(kind), allCards, allCards
	if d.aligned && scope.Zones != model.AnyZone {
		v.reachable = r.where(func(card *model.Card) bool { return scope.Zones.Allows(card.Zone) })
	}
	if scope.IgnoresReservations {
		for i := range n.reservations {
			if !n.reservations[i].inUse {
				v.credit(&n.reservations[i])
			}
		}
		v.own = r.free
	} else if k := n.reservation(scope.DrawsOn); k != nil {
		v.credit(k)
		v.own = k.left[kind]
		if scope.Restricted {
			v.restrictTo(k)
		}
	}
	if d.rules != nil {
		v.narrow(n, d, scope)
	}
	return v
}

func (v *view) credit(k *reservation) {
	for i, left := range k.left[v.kind] {
		v.buffer[i] = v.room[i].Plus(left)
	}
	v.room, v.host = v.buffer[:len(v.cards)], v.host.plus(k.host)
}

// restrictTo limits only what the Reservation holds: one that holds memory
// alone leaves its owners the compute that is free.
func (v *view) restrictTo(k *reservation) {
	booked := nonZero(k.whole[v.kind])
	if booked == 0 {
		return
	}
	v.reachable &= booked
	for i := range booked.all() {
		limit := k.left[v.kind][i]
		if k.whole[v.kind][i].Core == 0 {
			limit.Core = v.room[i].Core
		}
		if k.whole[v.kind][i].NPU.CPU == 0 {
			// Whole NPUs are reserved by their cores and memory alone.
			limit.NPU.CPU, limit.NPU.DVPP = v.room[i].NPU.CPU, v.room[i].NPU.DVPP
		}
		v.room[i] = v.room[i].Min(limit)
	}
}

// fitting returns the cards that could each take their part of the request.
func (v *view) fitting(request model.DeviceRequest) cardSet {
	return v.healthy & v.reachable & v.offered & v.holding(v.room, request.Each)
}
