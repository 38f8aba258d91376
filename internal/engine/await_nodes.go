package engine

import (
	"slices"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

// awaitNodes is for a job that has been refused, with that code. Only as many jobs
// may be Unschedulable as their quotas would admit, since autoscalers buy nodes for
// all that are. It returns what the others are to say instead, or nil.
func (e *Engine) awaitNodes(j *job, code model.ReasonCode) *quota.Refusal {
	// Kept room, and a Reservation that the job owns, have been charged already.
	paid := slices.ContainsFunc(j.members, func(m *member) bool { return m.promise != nil || len(e.ledger.Usable(m.pod)) > 0 })
	var needed []*model.Pod
	if code == model.Unschedulable && !paid && e.settings.Profiles[j.members[0].pod.Profile].Quotas {
		needed = j.leastNeeded()
	}
	if len(needed) < len(j.pods) {
		counted := make(map[*model.Pod]bool, len(needed))
		for _, pod := range needed {
			counted[pod] = true
		}
		for _, pod := range j.pods {
			if !counted[pod] {
				e.ledger.Quotas.StopAwaiting(pod.UID)
			}
		}
	}
	return e.ledger.Quotas.AwaitNodes(needed)
}
