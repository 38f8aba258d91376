package numa

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// need is one request that the chosen zones must hold between them.
type need struct {
	name corev1.ResourceName
	// index is its place in the machine's names. Pinned CPUs are a need even if
	// the zones list no cpu: then it is negative.
	index int
	// The request is units times unit, and is split in whole units.
	units, unit int64
	pinned      bool
}

func (a *attempt) listNeeds() {
	a.needs = make([]need, 0, len(a.names)+1)
	if a.pins > 0 {
		a.needs = append(a.needs, need{
			name: corev1.ResourceCPU, index: slices.Index(a.names, corev1.ResourceCPU),
			units: int64(a.pins / a.step()), unit: int64(a.step()) * oneCPU, pinned: true,
		})
	}
	for i, name := range a.names {
		if amount := a.requests[name]; amount > 0 && (a.pins == 0 || name != corev1.ResourceCPU) {
			a.needs = append(a.needs, need{name: name, index: i, units: amount, unit: 1})
		}
	}
}

// usable is how many units of a need one zone could give.
func (a *attempt) usable(n need, zone int) int64 {
	if !n.pinned {
		return a.view.free[a.cell(zone, n.index)]
	}
	cpus := int64(a.offered(a.view.supplies[zone]))
	if n.index >= 0 {
		cpus = min(cpus, a.view.free[a.cell(zone, n.index)]/a.price)
	}
	return cpus / int64(a.step())
}

func (a *attempt) holds(zones model.ZoneSet) bool {
	for _, n := range a.needs {
		short := n.units
		for zone := range members(zones) {
			short -= a.usable(n, zone)
		}
		if short > 0 {
			return false
		}
	}
	return true
}

// align chooses the pod's zones, and reports whether the policy is met.
func (a *attempt) align() bool {
	a.listNeeds()
	if a.demandsZones() {
		return a.alignAsDemanded()
	}
	if len(a.needs) == 0 && a.DevicesFit == nil {
		return true
	}
	if !a.holds(a.zones) {
		return false
	}
	narrowest, widest := a.widths()
	for n := narrowest; n <= widest && a.chosen == 0; n++ {
		a.chosen = a.bestOf(a.eligible(n), n)
	}
	if a.chosen == 0 && a.alignment == keys.NUMABestEffort {
		a.chosen, a.fellBack = a.zones, true
	}
	return a.chosen != 0
}

// widths bounds how many zones the policy lets the pod have.
func (a *attempt) widths() (narrowest, widest int) {
	switch {
	case a.alignment == keys.NUMASingleNode:
		return 1, 1
	case a.DevicesFit == nil || a.DevicesFit(^a.zones):
		// Devices that are in none of the zones have no say.
		return 1, width(a.zones)
	case !a.DevicesFit(a.zones):
		return 1, 0
	case a.alignment == keys.NUMABestEffort:
		return 1, width(a.zones)
	}
	n := 1
	for n < width(a.zones) && eachSubset(0, a.zones, n, func(zones model.ZoneSet) bool { return !a.DevicesFit(zones) }) {
		n++
	}
	return n, n
}

// eligible returns the zones that may be in a set of n.
func (a *attempt) eligible(n int) model.ZoneSet {
	zones := a.zones
	for zone := range members(a.zones) {
		for _, need := range a.needs {
			if need.index >= 0 && a.view.free[a.cell(zone, need.index)] == 0 {
				zones &^= only(zone)
			}
		}
	}
	switch {
	case !a.zoneExclusive:
		return zones
	case n == 1:
		return zones &^ a.view.shared
	}
	return zones &^ (a.view.single &^ a.view.shared)
}

// bestOf returns the best set of n zones that fits, or none.
func (a *attempt) bestOf(zones model.ZoneSet, n int) (best model.ZoneSet) {
	if width(zones) < n || !a.holds(zones) {
		return 0
	}
	var favoured model.ZoneSet
	if a.Favoured != nil {
		favoured = a.Favoured()
	}
	// Keeping the favoured zones outranks any score.
	const bonus = 101
	strategy, bestRank := a.zoneOrder(), int64(-1)
	eachSubset(0, zones, n, func(set model.ZoneSet) bool {
		if !a.holds(set) {
			return true
		}
		rank := a.scoreZones(set, strategy)
		if favoured&^set == 0 {
			rank += bonus
		}
		if rank > bestRank && (a.DevicesFit == nil || a.DevicesFit(set)) {
			best, bestRank = set, rank
		}
		return true
	})
	return best
}

func (a *attempt) zoneOrder() model.Strategy {
	return model.Strategy{Type: cmp.Or(a.own.ZoneOrder, a.zoneStrategy.Type), Resources: a.zoneStrategy.Resources}
}

// split shares each need out over the chosen zones, as evenly as they allow:
// the poorest goes first, so that the others make up what it lacks.
func (a *attempt) split() (shares []model.ZoneAmounts) {
	byZone := make([]model.Resources, a.zoneIDs)
	for _, n := range a.needs {
		zones := slices.SortedStableFunc(members(a.chosen), func(x, y int) int { return cmp.Compare(a.usable(n, x), a.usable(n, y)) })
		left := n.units
		for i, zone := range zones {
			units := min(a.usable(n, zone), left/int64(len(zones)-i))
			if units == 0 {
				continue
			}
			if byZone[zone] == nil {
				byZone[zone] = model.Resources{}
			}
			byZone[zone][n.name] = units * n.unit
			left -= units
		}
	}
	for zone, resources := range byZone {
		if resources != nil {
			shares = append(shares, model.ZoneAmounts{Zone: zone, Resources: resources})
		}
	}
	return shares
}
