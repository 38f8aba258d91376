package numa

import (
	"slices"

	"github.com/berth/berth/internal/model"
)

// view is a node as one pod finds it.
type view struct {
	// freeCPUs is indexed by CPU id, and supplies counts them by zone id.
	freeCPUs []bool
	supplies []supply
	// pinned counts the CPUs that are held.
	pinned int
	// used is what others hold in the zones, and free what the pod may take.
	used, free amounts
	// single marks the zones with a pinned pod that is in no other, and shared
	// those with one that is.
	single, shared model.ZoneSet
}

// supply counts free CPUs in the three ways that a pod may need them.
type supply struct {
	cpus int
	// whole counts those in free cores of the full size.
	whole int
	// cores counts one for each core.
	cores int
}

func (s *supply) add(other supply) {
	s.cpus += other.cpus
	s.whole += other.whole
	s.cores += other.cores
}

// viewWithout is the node with some holders gone.
func (n *node) viewWithout(gone func(*holder) bool) view {
	v := view{freeCPUs: make([]bool, len(n.cpus)), used: n.newAmounts(), free: n.newAmounts()}
	// Pinned CPUs are amplified even while the topology is unknown.
	var held [model.MaxCPUID + 1]bool
	for _, h := range n.holders {
		if gone(h) {
			continue
		}
		for _, id := range h.cpus() {
			if !held[id] {
				held[id] = true
				v.pinned++
			}
		}
		charge := h.charge
		if h.isReservation() {
			charge = n.remainder(h)
		}
		for i, amount := range charge {
			v.used[i] = min(v.used[i]+amount, model.MaxAmount)
		}
		if width(h.spread) > 1 {
			v.shared |= h.spread
		} else {
			v.single |= h.spread
		}
	}
	for id, c := range n.cpus {
		v.freeCPUs[id] = c.exists && !c.reserved && !held[id]
	}
	for i, total := range n.total {
		v.free[i] = max(total-v.used[i], 0)
	}
	v.supplies = n.count(v.freeCPUs)
	return v
}

// within narrows a view to what a Reservation has left. What the Reservation
// does not hold at all, be it CPUs or a resource, still comes from the node.
func (n *node) within(v view, reservation *holder) view {
	if len(reservation.cpus()) > 0 {
		free := make([]bool, len(n.cpus))
		for _, id := range reservation.cpus() {
			if n.has(id) {
				free[id] = v.freeCPUs[id]
			}
		}
		v.freeCPUs, v.supplies = free, n.count(free)
	}
	v.free = slices.Clone(v.free)
	left := n.remainder(reservation)
	for i := range n.names {
		if n.sum(reservation.charge, n.zones, i) == 0 {
			continue
		}
		for zone := range members(n.zones) {
			cell := n.cell(zone, i)
			v.free[cell] = min(v.free[cell], left[cell])
		}
	}
	return v
}

func (m *machine) sum(of amounts, zones model.ZoneSet, resource int) (sum int64) {
	for zone := range members(zones) {
		sum += of[m.cell(zone, resource)]
	}
	return sum
}

func (m *machine) count(free []bool) []supply {
	supplies := make([]supply, m.zoneIDs)
	for _, c := range m.cores {
		supplies[c.zone].add(m.supplyOf(c, free))
	}
	return supplies
}

func (m *machine) supplyOf(c core, free []bool) (s supply) {
	for _, id := range c.cpus {
		if free[id] {
			s.cpus++
		}
	}
	if s.cpus == m.threads {
		s.whole = s.cpus
	}
	s.cores = min(s.cpus, 1)
	return s
}

func sumOf(supplies []supply) (sum supply) {
	for _, s := range supplies {
		sum.add(s)
	}
	return sum
}
