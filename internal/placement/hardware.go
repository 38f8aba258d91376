package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
)

// hardware is a decision's view of cards and CPUs. Its zero value judges neither.
type hardware struct {
	judgesCards, judgesCPUs bool
	// cardScope and cpuScope are those of the node at hand.
	slot      int
	cardScope device.Scope
	cpuScope  numa.Scope
}

func (d *decision) prepareHardware() {
	h, s := &d.hardware, d.Subject
	h.judgesCards = s.cards.NeedsCards() && d.ledger.Devices.Active()
	if h.judgesCPUs = d.ledger.CPUs.Concerns(&s.cpus); !h.judgesCPUs {
		return
	}
	h.cpuScope = s.cpus.Scope(func(name corev1.ResourceName) numa.Column { return numa.Column(d.ledger.Column(name)) })
	if h.judgesCards && s.profile.features.Devices.AlignWithNUMA {
		h.cpuScope.DevicesFit = func(zones model.ZoneSet) bool {
			scope := h.cardScope
			scope.Zones = zones
			return d.ledger.Devices.Judge(h.slot, &s.cards, scope) == device.Passes
		}
		// Under LeastStranded the best cards depend on pods elsewhere, and a cached score must not.
		if s.profile.features.Devices.Strategy.Type != model.LeastStranded {
			h.cpuScope.Favoured = func() model.ZoneSet { return d.zonesOfBestCards(&s.cards) }
		}
	}
}

// zonesOfBestCards is where the pod's cards on the node at hand would be if zones did not matter.
func (d *decision) zonesOfBestCards(demand *device.Demand) model.ZoneSet {
	h := &d.hardware
	return d.ledger.Devices.ZonesOf(h.slot, d.ledger.Devices.Assign(h.slot, demand, h.cardScope))
}

// turnTo sets the scopes for one node, and for what is offered there, if anything.
func (h *hardware) turnTo(slot int, o *offer) {
	cpus := &h.cpuScope
	h.slot, h.cardScope = slot, device.Scope{}
	cpus.DrawsOn, cpus.Restricted, cpus.IgnoresReservations, cpus.Credit = "", false, false, nil
	switch {
	case o == nil:
		return
	case o.booking == nil:
		h.cardScope.IgnoresReservations, cpus.IgnoresReservations = true, true
	default:
		standIn := o.booking.StandIn
		h.cardScope.DrawsOn, cpus.DrawsOn = standIn.UID, standIn.UID
		h.cardScope.Restricted = slices.ContainsFunc(standIn.Reservation.Restricted, model.IsDeviceResource)
		cpus.Restricted = slices.Contains(standIn.Reservation.Restricted, corev1.ResourceCPU)
	}
	cpus.Credit = o.gives
}

func (d *decision) judgeHardware(slot int, o *offer) (score int64, refused verdict) {
	h := &d.hardware
	h.turnTo(slot, o)
	if h.judgesCards {
		if lacks := d.ledger.Devices.Judge(slot, &d.Subject.cards, h.cardScope); lacks != device.Passes {
			return 0, refusedByCards + verdict(lacks)
		}
	}
	if !h.judgesCPUs {
		return 0, 0
	}
	score, lacks := d.ledger.CPUs.Judge(slot, &d.Subject.cpus, &h.cpuScope)
	if lacks != numa.Passes {
		return 0, refusedByCPUs + verdict(lacks)
	}
	return score * d.profile.features.CPUs.Weight, 0
}

func (d *decision) hardwareObjection(refused verdict) string {
	if refused < refusedByCPUs {
		return d.ledger.Devices.Reason(device.Verdict(refused - refusedByCards))
	}
	return d.ledger.CPUs.Reason(numa.Verdict(refused - refusedByCPUs))
}

// explainHardware gives the refusal the node's figures, unless it has another's.
func (d *decision) explainHardware(r *Refusal, slot int32, refused verdict) {
	h := &d.hardware
	h.turnTo(int(slot), d.offers.on(slot))
	if refused < refusedByCPUs && r.cards == "" {
		r.cards = d.ledger.Devices.Explain(h.slot, &d.Subject.cards, h.cardScope)
	} else if refused >= refusedByCPUs && r.cpus == "" {
		r.cpus = d.ledger.CPUs.Explain(h.slot, &d.Subject.cpus, &h.cpuScope)
	}
}

// scoreCards is left out of the cells, since it can move while a node stays as it is.
func (d *decision) scoreCards() {
	scoring := d.ledger.Devices.Scoring(&d.Subject.cards)
	if scoring == device.Unscored || len(d.ballot.slots) == 1 {
		return
	}
	raw, weight := d.scratch.vector(len(d.ballot.slots)), d.profile.features.Devices.Weight
	for i, slot := range d.ballot.slots {
		d.hardware.turnTo(int(slot), d.offers.on(slot))
		raw[i] = d.ledger.Devices.Score(int(slot), &d.Subject.cards, d.hardware.cardScope)
	}
	if scoring == device.Relative {
		d.ballot.addScaled(raw, weight)
		return
	}
	for i, score := range raw {
		d.ballot.totals[i] += weight * score
	}
}

// grant returns the pod with the cards and CPUs that it gets on a node that will do.
func (d *decision) grant(slot int32) *model.Pod {
	h := &d.hardware
	if !h.judgesCards && !h.judgesCPUs {
		return d.Subject.Pod
	}
	h.turnTo(int(slot), d.offers.on(slot))
	cardDemand, cpuDemand := &d.Subject.cards, &d.Subject.cpus
	if d.Pack {
		cardDemand, cpuDemand = cardDemand.Packed(), cpuDemand.Packed()
	}
	var plannedZones model.ZoneSet
	if d.Planned != nil {
		cardDemand, plannedZones = cardDemand.Keeping(d.Planned.Devices.Granted), d.Planned.CPUs.Granted.Zones
	}

	var cpus model.CPUGrant
	if h.judgesCPUs {
		scope := h.cpuScope
		if plannedZones != model.AnyZone {
			scope.Favoured = func() model.ZoneSet { return plannedZones }
		} else if scope.DevicesFit != nil {
			scope.Favoured = func() model.ZoneSet { return d.zonesOfBestCards(cardDemand) }
		}
		cpus = d.ledger.CPUs.Assign(h.slot, cpuDemand, &scope)
	}
	var cards model.DeviceGrant
	if h.judgesCards {
		h.cardScope.Zones = cpus.Zones
		cards = d.ledger.Devices.Assign(h.slot, cardDemand, h.cardScope)
	}
	return d.Subject.Pod.Granting(cards, cpus)
}

// LacksInHardware names the requests for which a node's cards, CPUs or zones are
// too full, whether or not its totals have the room.
func (p *Placer) LacksInHardware(s *Subject, node *ledger.Node) (lacking []corev1.ResourceName) {
	d := decision{Placer: p, Request: Request{Subject: s}, profile: s.profile}
	d.prepareHardware()
	h := &d.hardware
	h.turnTo(node.Slot, nil)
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
