package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// extraScore is the weighted sum of NodeResourcesFitPlus and ScarceResourceAvoidance.
func (q *query) extraScore(slot int) (score int64) {
	if weight := q.profile.features.FitPlus.Weight; weight > 0 {
		score += weight * q.fitPlusScore(slot)
	}
	if weight := q.profile.features.Scarce.Weight; weight > 0 {
		score += weight * q.scarceScore(slot)
	}
	return score
}

// fitPlusScore counts only the resources that the pod requests.
func (q *query) fitPlusScore(slot int) int64 {
	var sum, weights int64
	for _, resource := range q.profile.features.FitPlus.Resources {
		if q.Subject.Pod.Requests[resource.Name] == 0 {
			continue
		}
		weights += resource.Weight
		if column := q.ledger.WeightColumn(resource.Name); column.Allocatable[slot] > 0 {
			used := column.Requested[slot] - q.offers.on(int32(slot)).gives(resource.Name) + q.Subject.weighed[resource.Name]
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
func (q *query) scarceScore(slot int) int64 {
	var unused, scarce int64
	for name, amount := range q.mirror.nodes[slot].entry.Facts.Allocatable {
		if amount > 0 && name != corev1.ResourcePods && q.Subject.Pod.Requests[name] == 0 {
			unused++
			if slices.Contains(q.profile.features.Scarce.Resources, name) {
				scarce++
			}
		}
	}
	if scarce == 0 {
		return fwk.MaxScore
	}
	return (unused - scarce) * fwk.MaxScore / unused
}
