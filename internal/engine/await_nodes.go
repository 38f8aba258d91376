package engine

import (
	"slices"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
)

// awaitNodes decides whether a refused job may be marked Unschedulable. Autoscalers buy
// nodes for all such jobs, so together they must fit their quotas' max. A job that
// does not fit gets that max as its reason.
func (e *Engine) awaitNodes(j *job, decision *planner.Decision) {
	code := decision.Refused[0].Reason.Code()
	if decision.Shortfall != nil {
		code = decision.Shortfall.Code()
	}
	// Kept room, and a Reservation that the job owns, have been charged already.
	paid := slices.ContainsFunc(j.members, func(m *member) bool { return e.keepOf(m.pod.UID) != nil || len(e.ledger.Usable(m.pod)) > 0 })
	var needed []*model.Pod
	if code == model.Unschedulable && !paid && e.settings.Profiles[j.members[0].pod.Profile].Quotas {
		needed = j.least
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
	if refusal := e.ledger.Quotas.AwaitNodes(needed); refusal != nil {
		decision.Refused = append(decision.Refused, planner.Refusal{Pod: decision.Refused[0].Pod, Reason: refusal})
		if decision.Obstacles.Quotas = append(decision.Obstacles.Quotas, refusal); decision.Shortfall != nil {
			decision.Shortfall.Cause = refusal
		}
	}
}
