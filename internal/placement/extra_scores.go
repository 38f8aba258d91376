package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// extraScore is the weighted sum of NodeResourcesFitPlus and ScarceResourceAvoidance.
func (d *decision) extraScore(slot int) (score int64) {
	if weight := d.profile.features.FitPlus.Weight; weight > 0 {
		score += weight * d.fitPlusScore(slot)
	}
	if weight := d.profile.features.Scarce.Weight; weight > 0 {
		score += weight * d.scarceScore(slot)
	}
	return score
}

// fitPlusScore counts only the resources that the pod requests.
func (d *decision) fitPlusScore(slot int) int64 {
	var sum, weights int64
	for _, resource := range d.profile.features.FitPlus.Resources {
		if d.Subject.Pod.Requests[resource.Name] == 0 {
			continue
		}
		weights += resource.Weight
		if column := d.ledger.WeightColumn(resource.Name); column.Allocatable[slot] > 0 {
			used := column.Requested[slot] - d.offers.on(int32(slot)).gives(resource.Name) + d.Subject.weighed[resource.Name]
			sum += resource.Weight * resource.Type.Score(used, column.Allocatable[slot])
		}
	}
	if weights == 0 {
		return fwk.MaxScore
	}
	return sum / weights
}

// scarceScore falls with the share of scarce resources among those that the pod
// would leave unused.
func (d *decision) scarceScore(slot int) int64 {
	var unused, scarce int64
	for name, amount := range d.mirror.nodes[slot].entry.Facts.Allocatable {
		if amount > 0 && name != corev1.ResourcePods && d.Subject.Pod.Requests[name] == 0 {
			unused++
			if slices.Contains(d.profile.features.Scarce.Resources, name) {
				scarce++
			}
		}
	}
	if scarce == 0 {
		return fwk.MaxScore
	}
	return (unused - scarce) * fwk.MaxScore / unused
}
