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
	}
	return o.room[name]
}

// offers is what the pod's Reservations come to, node by node.
type offers struct {
	// list is in node name order.
	list   []*offer
	bySlot map[int32]*offer
	// own is the pod's Reservations, which it does not see as neighbours.
	own []*resident
	// declined gives, by slot, the objections of Reservations that the pod does
	// not fit, and declinedBy counts the Reservations for each objection.
	declined   map[int32][]string
	declinedBy map[string]int
}

func (d *decision) collectOffers() offers {
	if len(d.Bookings) == 0 {
		return offers{}
	}
	all := offers{bySlot: make(map[int32]*offer, len(d.Bookings)), declined: map[int32][]string{}, declinedBy: map[string]int{}}
	pod := d.Subject.Pod
	for _, booking := range d.Bookings {
		all.own = append(all.own, d.mirror.residents[booking.StandIn.UID])
		if d.Only != nil && d.Only.Slot != booking.Slot {
			continue
		}
		o := &offer{slot: int32(booking.Slot), booking: booking, room: booking.Usable()}
		if booking.Owners() == 0 {
			o.podSlots = 1
		}
		if pod.Reservations.Ignored {
			all.pool(o)
		} else if objections := d.objectionsTo(o); len(objections) > 0 {
			all.decline(o.slot, objections)
		} else if best := all.bySlot[o.slot]; best == nil || reservation.Prefer(booking, best.booking, pod) < 0 {
			all.bySlot[o.slot] = o
		}
	}
	all.list = slices.SortedFunc(maps.Values(all.bySlot), func(a, b *offer) int { return d.mirror.compareNames(a.slot, b.slot) })
	return all
}

// objectionsTo checks the Reservation's own policy, and that the pod fits in
// what is left of it plus the node's unreserved room.
func (d *decision) objectionsTo(o *offer) []string {
	objections := o.booking.Admits(d.Subject.Pod)
	if objections != nil {
		return objections
	}
	for _, need := range d.fit.needs {
		need.credit = o.gives(need.name)
		if need.shortfall(int(o.slot)) > 0 && !d.ledger.Reservations.Ignores(need.name) {
			objections = append(objections, need.objection()+" by node")
		}
	}
	if _, refused := d.judgeHardware(int(o.slot), o); refused != 0 && objections == nil {
		objections = append(objections, d.hardwareObjection(refused))
	}
	return objections
}

func (all *offers) pool(o *offer) {
	pooled := all.bySlot[o.slot]
	if pooled == nil {
		pooled = &offer{slot: o.slot, room: model.Resources{}}
		all.bySlot[o.slot] = pooled
	}
	pooled.room.Add(o.room)
	pooled.podSlots += o.podSlots
}

func (all *offers) decline(slot int32, objections []string) {
	for _, objection := range objections {
		all.declinedBy[objection]++
		if !slices.Contains(all.declined[slot], objection) {
			all.declined[slot] = append(all.declined[slot], objection)
		}
	}
}

func (all *offers) on(slot int32) *offer {
	if len(all.list) == 0 {
		return nil
	}
	return all.bySlot[slot]
}

func (all *offers) slots() []int32 {
	slots := make([]int32, len(all.list))
	for i, o := range all.list {
		slots[i] = o.slot
	}
	return slots
}

// without takes the pod's own Reservations out of counts, which it leaves as it is.
func (all *offers) without(counts perNode, share func(*resident) int64) perNode {
	copied := false
	for _, r := range all.own {
		if n := share(r); n != 0 {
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
func (all *offers) score(b *ballot, pod *model.Pod, weight int64) {
	const orderScore = 1000
	if len(all.list) == 0 {
		return
	}
	raw := make([]int64, len(b.slots))
	var first *reservation.Booking
	firstAt := -1
	for i, slot := range b.slots {
		o := all.bySlot[slot]
		if o == nil || o.booking == nil {
			continue
		}
		// Even an owner that hardly fills its Reservation should go there.
		raw[i] = max(o.booking.Fill(pod), 1)
		if o.booking.StandIn.Reservation.Order != 0 && (first == nil || reservation.Prefer(o.booking, first, pod) < 0) {
			first, firstAt = o.booking, i
		}
	}
	if first != nil {
		raw[firstAt] = orderScore
	}
	b.addScaled(raw, weight)
}

// revealOffers shows upstream's plugins the cluster as an owner sees it, and
// returns the call that puts it back.
func (d *decision) revealOffers() (restore func()) {
	for _, r := range d.offers.own {
		d.mirror.hide(r)
	}
	for _, o := range d.offers.list {
		d.mirror.shift(o.slot, o.room, -1)
		d.mirror.syncPodSlots(int(o.slot), o.podSlots)
	}
	return func() {
		for _, o := range d.offers.list {
			d.mirror.shift(o.slot, o.room, +1)
		}
		for _, r := range d.offers.own {
			d.mirror.show(r)
		}
	}
}
