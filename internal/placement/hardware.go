package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

// hardware is a query's view of cards and CPUs. Its zero value judges neither.
type hardware struct {
	judgesCards, judgesCPUs bool
	// cardScope and cpuScope are those of the node at hand.
	slot      int
	cardScope device.Scope
	cpuScope  numa.Scope
}

func (q *query) prepareHardware() {
	h, s := &q.hardware, q.Subject
	h.judgesCards = q.ledger.Devices.Concerns(&s.cards)
	if h.judgesCPUs = q.ledger.CPUs.Concerns(&s.cpus); !h.judgesCPUs {
		return
	}
	h.cpuScope = s.cpus.Scope(func(name corev1.ResourceName) numa.Column { return numa.Column(q.ledger.Column(name)) })
	if h.judgesCards && s.profile.features.Devices.AlignWithNUMA {
		h.cpuScope.DevicesFit = func(zones model.ZoneSet) bool {
			scope := h.cardScope
			scope.Zones = zones
			return q.ledger.Devices.Judge(h.slot, &s.cards, scope) == device.Passes
		}
		// Under LeastStranded the best cards depend on pods elsewhere, and a cached score must not.
		if s.profile.features.Devices.Strategy.Type != model.LeastStranded {
			h.cpuScope.Favoured = func() model.ZoneSet { return q.zonesOfBestCards(&s.cards) }
		}
	}
}

// zonesOfBestCards is where the pod's cards on the node at hand would be if zones did not matter.
func (q *query) zonesOfBestCards(demand *device.Demand) model.ZoneSet {
	h := &q.hardware
	return q.ledger.Devices.ZonesOf(h.slot, q.ledger.Devices.Assign(h.slot, demand, h.cardScope))
}

// setNode sets the scopes for one node, and for what is offered there, if anything.
func (h *hardware) setNode(slot int, o *offer) {
	cpus := &h.cpuScope
	h.slot, h.cardScope = slot, device.Scope{}
	cpus.DrawsOn, cpus.Restricted, cpus.IgnoresReservations, cpus.Credit = "", false, false, nil
	switch {
	case o == nil:
		return
	case o.reservation == nil:
		h.cardScope.IgnoresReservations, cpus.IgnoresReservations = true, true
	default:
		standIn := o.reservation.StandIn
		h.cardScope.DrawsOn, cpus.DrawsOn = standIn.UID, standIn.UID
		h.cardScope.Restricted = slices.ContainsFunc(standIn.Reservation.Restricted, model.IsDeviceResource)
		cpus.Restricted = slices.Contains(standIn.Reservation.Restricted, corev1.ResourceCPU)
	}
	cpus.Credit = o.gives
}

func (q *query) judgeHardware(slot int, o *offer) (score int64, refused verdict) {
	h := &q.hardware
	h.setNode(slot, o)
	if h.judgesCards {
		if lacks := q.ledger.Devices.Judge(slot, &q.Subject.cards, h.cardScope); lacks != device.Passes {
			return 0, refusedByCards + verdict(lacks)
		}
	}
	if !h.judgesCPUs {
		return 0, 0
	}
	score, lacks := q.ledger.CPUs.Judge(slot, &q.Subject.cpus, &h.cpuScope)
	if lacks != numa.Passes {
		return 0, refusedByCPUs + verdict(lacks)
	}
	return score * q.profile.features.CPUs.Weight, 0
}

func (q *query) hardwareObjection(refused verdict) string {
	if refused < refusedByCPUs {
		return q.ledger.Devices.Reason(device.Verdict(refused - refusedByCards))
	}
	return q.ledger.CPUs.Reason(numa.Verdict(refused - refusedByCPUs))
}

// explainHardware gives the refusal the node's figures, unless it has another's.
func (q *query) explainHardware(r *Refusal, slot int32, refused verdict) {
	h := &q.hardware
	h.setNode(int(slot), q.offers.on(slot))
	if refused < refusedByCPUs && r.cards == "" {
		r.cards = q.ledger.Devices.Explain(h.slot, &q.Subject.cards, h.cardScope)
	} else if refused >= refusedByCPUs && r.cpus == "" {
		r.cpus = q.ledger.CPUs.Explain(h.slot, &q.Subject.cpus, &h.cpuScope)
	}
}

// scoreCards is left out of the cells, since it is scaled over the feasible nodes.
func (q *query) scoreCards() {
	if !q.ledger.Devices.Scores(&q.Subject.cards) || len(q.feasible.slots) == 1 {
		return
	}
	raw, weight := q.scratch.vector(len(q.feasible.slots)), q.profile.features.Devices.Weight
	for i, slot := range q.feasible.slots {
		q.hardware.setNode(int(slot), q.offers.on(slot))
		raw[i] = q.ledger.Devices.Score(int(slot), &q.Subject.cards, q.hardware.cardScope)
	}
	q.feasible.addScaled(raw, weight)
}

// grant returns the pod with the cards and CPUs that it gets on a node that will do.
func (q *query) grant(slot int32) *model.Pod {
	h := &q.hardware
	if !h.judgesCards && !h.judgesCPUs {
		return q.Subject.Pod
	}
	h.setNode(int(slot), q.offers.on(slot))
	cardDemand, cpuDemand := &q.Subject.cards, &q.Subject.cpus
	if q.Pack {
		cardDemand, cpuDemand = cardDemand.Packed(), cpuDemand.Packed()
	}
	var plannedZones model.ZoneSet
	if q.Planned != nil {
		cardDemand, plannedZones = cardDemand.Keeping(q.Planned.Devices.Granted), q.Planned.CPUs.Granted.Zones
	}

	var cpus model.CPUGrant
	if h.judgesCPUs {
		scope := h.cpuScope
		if q.Planned != nil && q.Planned.Adopts() {
			scope.Kept = q.Planned.CPUs.Granted.CPUs
		}
		if plannedZones != model.AnyZone {
			scope.Favoured = func() model.ZoneSet { return plannedZones }
		} else if scope.DevicesFit != nil {
			scope.Favoured = func() model.ZoneSet { return q.zonesOfBestCards(cardDemand) }
		}
		cpus = q.ledger.CPUs.Assign(h.slot, cpuDemand, &scope)
	}
	var cards model.DeviceGrant
	if h.judgesCards {
		h.cardScope.Zones = cpus.Zones
		cards = q.ledger.Devices.Assign(h.slot, cardDemand, h.cardScope)
	}
	return q.Subject.Pod.WithGrants(cards, cpus)
}

// LacksInHardware names the requests for which a node's cards, CPUs or zones are
// too full, whether or not its totals have the room.
func (p *Placer) LacksInHardware(s *Subject, node *ledger.Node) (lacking []corev1.ResourceName) {
	q := p.newQuery(Request{Subject: s})
	q.prepareHardware()
	h := &q.hardware
	h.setNode(node.Slot, nil)
	if h.judgesCards && p.ledger.Devices.Judge(node.Slot, &s.cards, h.cardScope) != device.Passes {
		lacking = slices.DeleteFunc(s.Pod.Requests.Names(), func(name corev1.ResourceName) bool { return !model.IsDeviceResource(name) })
		h.cpuScope.DevicesFit, h.cpuScope.Favoured = nil, nil
	}
	if !h.judgesCPUs {
		return lacking
	}
	switch _, verdict := p.ledger.CPUs.Judge(node.Slot, &s.cpus, &h.cpuScope); {
	case verdict.OfZones():
		return s.Pod.Requests.Names()
	case verdict.Shortage():
		return append(lacking, corev1.ResourceCPU)
	}
	return lacking
}
