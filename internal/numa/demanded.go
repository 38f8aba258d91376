package numa

import "github.com/berth/berth/api/keys"

// onlyDemanded narrows a view, which may be nil, to the CPUs that the pod demands.
func (a *attempt) onlyDemanded(v *view) *view {
	if v == nil {
		return nil
	}
	narrowed := *v
	narrowed.freeCPUs = make([]bool, len(v.freeCPUs))
	for _, id := range a.demanded.CPUs {
		if a.has(id) {
			narrowed.freeCPUs[id] = v.freeCPUs[id]
		}
	}
	narrowed.supplies = a.count(narrowed.freeCPUs)
	return &narrowed
}

func (d *Demand) demandsZones() bool { return d.demanded != nil && d.demanded.Zones != 0 }

func (a *attempt) alignAsDemanded() bool {
	zones := a.demanded.Zones
	if zones&^a.zones != 0 || a.alignment == keys.NUMASingleNode && width(zones) > 1 ||
		!a.holds(zones) || a.DevicesFit != nil && !a.DevicesFit(zones) {
		return false
	}
	a.chosen = zones
	return true
}
