package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// offer is reserved room on one node that the pod may treat as free.
type offer struct {
	slot int32
	// booking is nil for a pod that ignores Reservations, and so owns none.
	booking  *reservation.Booking
	room     model.Resources
	podSlots int64
}

func (o *offer) gives(name corev1.ResourceName) int64 {
	switch {
	case o == nil:
		return 0
	case name == corev1.ResourcePods:
		return o.podSlots
	case o.booking != nil:
		return o.booking.Gives(name)
	}
	return o.room[name]
}

// offers is what the pod's Reservations come to, node by node. One query after
// another uses the same memory.
type offers struct {
	list []offer
	// bySlot has one more than the index in list, or zero.
	bySlot []int32
	// declined are the Reservations that the pod does not fit.
	declined []*reservation.Booking
}

func (q *query) collectOffers() {
	all, pod := q.offers, q.Subject.Pod
	for i := range all.list {
		all.bySlot[all.list[i].slot] = 0
	}
	all.list, all.declined = all.list[:0], all.declined[:0]
	if len(q.Bookings) == 0 {
		return
	}
	all.bySlot = padded(all.bySlot, len(q.mirror.nodes))
	for _, booking := range q.Bookings {
		if q.Only != nil && q.Only.Slot != booking.Slot {
			continue
		}
		o := offerOf(booking)
		switch best := all.on(o.slot); {
		case pod.Reservations.Ignored:
			all.pool(o)
		case !booking.Holds(pod) || len(q.objectionsTo(o)) > 0:
			all.declined = append(all.declined, booking)
		case best == nil:
			all.add(o)
		case reservation.Prefer(booking, best.booking, pod) < 0:
			*best = o
		}
	}
}

func offerOf(booking *reservation.Booking) offer {
	o := offer{slot: int32(booking.Slot), booking: booking, room: booking.Usable()}
	if booking.Owners() == 0 {
		o.podSlots = 1
	}
	return o
}

func (all *offers) add(o offer) {
	all.list = append(all.list, o)
	all.bySlot[o.slot] = int32(len(all.list))
}

// objectionsTo checks that the pod fits in what is left of the Reservation plus the
// node's unreserved room.
func (q *query) objectionsTo(o offer) (objections []string) {
	for i := range q.fit.needs {
		need := &q.fit.needs[i]
		if short := need.shortfall(int(o.slot)); short > 0 && short > o.gives(need.name) && !q.ledger.Reservations.Ignores(need.name) {
			objections = append(objections, need.objection()+" by node")
		}
	}
	if objections != nil || !q.hardware.judgesCards && !q.hardware.judgesCPUs {
		return objections
	}
	if _, refused := q.judgeHardware(int(o.slot), new(o)); refused != 0 {
		return []string{q.hardwareObjection(refused)}
	}
	return nil
}

func (all *offers) pool(o offer) {
	if all.on(o.slot) == nil {
		all.add(offer{slot: o.slot, room: model.Resources{}})
	}
	pooled := all.on(o.slot)
	pooled.room.Add(o.room)
	pooled.podSlots += o.podSlots
}

// whyDeclined gives the objections on each node, and counts the Reservations that raise each.
func (q *query) whyDeclined() (bySlot map[int32][]string, counts map[string]int) {
	bySlot, counts = map[int32][]string{}, map[string]int{}
	for _, booking := range q.offers.declined {
		o, objections := offerOf(booking), booking.Admits(q.Subject.Pod)
		if objections == nil {
			objections = q.objectionsTo(o)
		}
		for _, objection := range objections {
			if counts[objection]++; !slices.Contains(bySlot[o.slot], objection) {
				bySlot[o.slot] = append(bySlot[o.slot], objection)
			}
		}
	}
	return bySlot, counts
}

func (all *offers) on(slot int32) *offer {
	if len(all.list) == 0 || all.bySlot[slot] == 0 {
		return nil
	}
	return &all.list[all.bySlot[slot]-1]
}

// offeringSlots lists the nodes that have an offer, in name order.
func (q *query) offeringSlots() []int32 {
	order, slots := q.mirror.inOrder(), make([]int32, len(q.offers.list))
	for i := range slots {
		slots[i] = q.mirror.ranks[q.offers.list[i].slot]
	}
	slices.Sort(slots)
	for i, rank := range slots {
		slots[i] = order[rank]
	}
	return slots
}

// ownStandIns yields the pod's Reservations, which it does not see as neighbours.
func (q *query) ownStandIns(yield func(*resident) bool) {
	for _, booking := range q.Bookings {
		if !yield(q.mirror.residents[booking.StandIn.UID]) {
			return
		}
	}
}

// withoutOwn takes the pod's own Reservations out of counts, which it leaves as it is.
func (q *query) withoutOwn(counts perNode, count func(*resident) int64) perNode {
	copied := false
	for r := range q.ownStandIns {
		if n := count(r); n != 0 {
			if !copied {
				counts, copied = maps.Clone(counts), true
			}
			counts.add(r.slot, -n)
		}
	}
	return counts
}

// score prefers the Reservation that the pod fills best, and far above that the
// one with the lowest order.
func (all *offers) score(feasible *feasibleNodes, pod *model.Pod, weight int64) {
	const orderScore = 1000
	if len(all.list) == 0 {
		return
	}
	raw := make([]int64, len(feasible.slots))
	var first *reservation.Booking
	firstAt := -1
	for i, slot := range feasible.slots {
		o := all.on(slot)
		if o == nil || o.booking == nil {
			continue
		}
		// Even an owner that hardly fills its Reservation should go there.
		raw[i] = max(o.booking.Fill(pod), 1)
		if o.booking.Ordered() && (first == nil || reservation.Prefer(o.booking, first, pod) < 0) {
			first, firstAt = o.booking, i
		}
	}
	if first != nil {
		raw[firstAt] = orderScore
	}
	feasible.addScaled(raw, weight)
}

// revealOffers shows upstream's plugins the cluster as an owner sees it, and
// returns the call that puts it back.
func (q *query) revealOffers() (restore func()) {
	for r := range q.ownStandIns {
		q.mirror.hide(r)
	}
	for _, o := range q.offers.list {
		q.mirror.shift(o.slot, o.room, -1)
		q.mirror.syncPodSlots(int(o.slot), o.podSlots)
	}
	return func() {
		for _, o := range q.offers.list {
			q.mirror.shift(o.slot, o.room, +1)
		}
		for r := range q.ownStandIns {
			q.mirror.show(r)
		}
	}
}
