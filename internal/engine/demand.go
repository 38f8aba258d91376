package engine

import (
	"slices"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// countDemand lets a job's pods count towards their quotas' shares, unless they
// could never run: room must not be kept from others for their sake.
func (e *Engine) countDemand(j *job) {
	e.assignPools(j)
	quotas := e.ledger.Quotas
	startable := !j.whole() || quotas.Attainable(j.least) && !slices.ContainsFunc(j.parts, e.lacksNodesFor)
	if quotas.HomeOf(j.pods[0]).Real() && len(e.planner.NetworkFaults(j.pods).Blocking()) > 0 {
		startable = false
	}
	for i, pod := range j.pods {
		if m := e.pending[pod.UID]; m == nil || m.bindRequest != nil {
			continue
		}
		if startable && !e.ahead(pod) && quotas.Attainable(j.pods[i:i+1]) && e.hasNodeFor(pod) {
			quotas.SetDemand(pod)
		} else {
			quotas.SetInactive(pod)
		}
	}
}

// hasNodeFor reports whether some node could hold the pod if it were empty. It skips
// the check for a pod whose demand moves no quota's share.
func (e *Engine) hasNodeFor(pod *model.Pod) bool {
	return !e.ledger.Quotas.HomeOf(pod).Real() || e.nodesWhenEmpty().Fit(pod)
}

func (e *Engine) nodesWhenEmpty() *placement.EmptyNodes {
	if e.emptyNodes == nil {
		e.emptyNodes = placement.NewEmptyNodes(e.ledger)
	}
	return e.emptyNodes
}

// lacksNodesFor reports whether too few of a gang's members could run anywhere.
func (e *Engine) lacksNodesFor(part gang.Part) bool {
	need := part.Need
	for _, pod := range part.Pending {
		if need > 0 && e.hasNodeFor(pod) {
			need--
		}
	}
	return need > 0
}

func (e *Engine) recountDemand() {
	e.emptyNodes = nil
	counted := map[*job]bool{}
	for _, j := range e.gangJobs {
		if !counted[j] {
			counted[j] = true
			e.countDemand(j)
		}
	}
	for _, m := range e.pending {
		if m.job != nil {
			e.countDemand(m.job)
		}
	}
}
