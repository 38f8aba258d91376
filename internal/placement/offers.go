package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// offer is reserved room on one node that the pod may treat as free.
type offer struct {
	slot int32
	// reservation is nil for a pod that ignores Reservations, and so owns none.
	reservation *reservation.Info
	room        model.Resources
	podSlots    int64
	// fill is the raw score of the Reservation, and zero without one.
	fill    int64
	ordered bool
	// outcome is that of the node, once judged is set.
	judged  bool
	outcome int32
}

func (o *offer) gives(name corev1.ResourceName) int64 {
	switch {
	case o == nil:
		return 0
	case name == corev1.ResourcePods:
		return o.podSlots
	case o.reservation != nil:
		return o.reservation.Gives(name)
	}
	return o.room[name]
}

// offers is what the pod's Reservations come to, node by node. One query after
// another uses the same memory.
type offers struct {
	list []*offer
	// bySlot has one more than the index in list, or zero.
	bySlot []int32
	// gangMatters is set if some node passes the pod only for the sake of its gang.
	gangMatters bool
	rows        *lru[offerRowKey, *offerRow]
}

func (q *query) collectOffers() {
	all := q.offers
	for _, o := range all.list {
		all.bySlot[o.slot] = 0
	}
	all.list = all.list[:0]
	if len(q.Reservations) == 0 {
		return
	}
	all.bySlot, all.gangMatters = padded(all.bySlot, len(q.mirror.nodes)), q.ledger.Load.GangMatters(&q.demand)
	switch matchSet := q.ledger.Reservations.MatchSet(q.Subject.Pod); {
	case !matchSet.Is(q.Reservations) || q.profile.plainOnly || q.fit.wantsDevices():
		q.collectFrom(q.Reservations)
	case q.Only != nil:
		q.collectFrom(matchSet.On(q.Only.Slot))
	default:
		q.collectFromRow(matchSet)
	}
}

func (q *query) collectFrom(infos []*reservation.Info) {
	for i, info := range infos {
		if q.Only != nil && q.Only.Slot != info.Slot {
			continue
		}
		slot := int32(info.Slot)
		if o := q.offers.on(slot); o != nil {
			q.fillOffer(o, infos[i:i+1])
		} else if o = (&offer{slot: slot}); q.fillOffer(o, infos[i:i+1]) {
			q.offers.add(o)
		}
	}
}

// fillOffer improves an offer by Reservations on its node, and reports whether it has changed.
func (q *query) fillOffer(best *offer, infos []*reservation.Info) (changed bool) {
	pod := q.Subject.Pod
	for _, info := range infos {
		switch o := offerOf(info); {
		case pod.Reservations.Ignored:
			best.merge(o)
		case q.declines(o) || best.reservation != nil && reservation.Prefer(info, best.reservation, pod) >= 0:
			continue
		default:
			// Even an owner that hardly fills its Reservation should go there.
			o.fill, o.ordered = max(info.Fill(pod), 1), info.Ordered()
			*best = o
		}
		changed = true
	}
	return changed
}

func (q *query) declines(o offer) bool {
	return !o.reservation.Holds(q.Subject.Pod) || len(q.objectionsTo(o)) > 0
}

func offerOf(info *reservation.Info) offer {
	o := offer{slot: int32(info.Slot), reservation: info, room: info.Usable()}
	if info.Owners() == 0 {
		o.podSlots = 1
	}
	return o
}

func (all *offers) add(o *offer) {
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

func (o *offer) merge(other offer) {
	if o.room == nil {
		o.room = model.Resources{}
	}
	o.room.Add(other.room)
	o.podSlots += other.podSlots
}

// whyDeclined gives the objections on each node, and counts the Reservations that raise each.
func (q *query) whyDeclined() (bySlot map[int32][]string, counts map[string]int) {
	bySlot, counts = map[int32][]string{}, map[string]int{}
	if q.Subject.Pod.Reservations.Ignored {
		return bySlot, counts
	}
	for _, info := range q.Reservations {
		if q.Only != nil && q.Only.Slot != info.Slot {
			continue
		}
		o, objections := offerOf(info), info.Admits(q.Subject.Pod)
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
	return all.list[all.bySlot[slot]-1]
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
	for _, info := range q.Reservations {
		// A placeholder may have been taken off its node as a victim.
		if r := q.mirror.residents[info.StandIn.UID]; r != nil && !yield(r) {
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
	var first *reservation.Info
	firstAt, highest := -1, int64(0)
	for i, slot := range feasible.slots {
		if o := all.on(slot); o != nil {
			highest = max(highest, o.fill)
			if o.ordered && (first == nil || reservation.Prefer(o.reservation, first, pod) < 0) {
				first, firstAt = o.reservation, i
			}
		}
	}
	if first != nil {
		highest = orderScore
	} else if highest == 0 {
		return
	}
	for i, slot := range feasible.slots {
		if i == firstAt {
			feasible.totals[i] += weight * fwk.MaxScore
		} else if o := all.on(slot); o != nil {
			// A division of 32 bits takes a fraction of the time.
			feasible.totals[i] += weight * int64(uint32(fwk.MaxScore*o.fill)/uint32(highest))
		}
	}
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
