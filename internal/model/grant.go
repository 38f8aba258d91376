package model

import (
	"maps"
	"slices"
)

// WithGrants returns a pod on its way to a node, with the cards and CPUs that it will
// have there. Once it is bound, its annotations say so.
func (p *Pod) WithGrants(cards DeviceGrant, cpus CPUGrant) *Pod {
	if len(cards) == 0 && cpus.Empty() {
		return p
	}
	granted := *p
	granted.Devices.Granted, granted.CPUs.Granted = cards, cpus
	return &granted
}

// hardwareFaults are those that count under the pod's profile.
func (s *Settings) hardwareFaults(pod *Pod) (faults Faults) {
	if len(pod.Devices.Faults) > 0 && s.Profiles[pod.Profile].Devices.Enabled {
		faults = append(faults, pod.Devices.Faults...)
	}
	if len(pod.CPUs.Faults) > 0 && s.Profiles[pod.Profile].CPUs.Enabled {
		faults = append(faults, pod.CPUs.Faults...)
	}
	return faults
}

// SameGrants reports whether two versions of a pod hold the same cards, CPUs and zone amounts.
func (p *Pod) SameGrants(other *Pod) bool {
	mine, others := &p.CPUs.Granted, &other.CPUs.Granted
	sameCard := func(a, b CardGrant) bool {
		// A pod's part of a card follows from its requests.
		return a.Kind == b.Kind && a.Minor == b.Minor && slices.Equal(a.Functions(), b.Functions()) && (p.Reservation == nil || a.Amounts == b.Amounts)
	}
	return slices.EqualFunc(p.Devices.Granted, other.Devices.Granted, sameCard) && slices.Equal(mine.CPUs, others.CPUs) &&
		slices.EqualFunc(mine.Amounts, others.Amounts, func(a, b ZoneAmounts) bool {
			return a.Zone == b.Zone && maps.Equal(a.Resources, b.Resources)
		})
}
