package advice

import (
	"iter"

	"github.com/berth/berth/internal/model"
)

// quotaFaultsOf returns what is wrong with a pod's labels, given the quotas.
func (a *Advisor) quotaFaultsOf(pod *model.Pod) model.Faults {
	if !a.config.Settings.Profiles[pod.Profile].Quotas {
		return nil
	}
	return a.engine.Ledger().Quotas.PodFaults(pod)
}

// mislabelled finds the pods that run although they may not use the quota that they
// name. Nothing else shows that they are charged to another, and that their
// replacements will wait.
func (a *Advisor) mislabelled(pods iter.Seq[*model.Pod]) []Problem {
	found := problems{}
	for pod := range pods {
		if pod.NodeName != "" && !pod.Finished {
			found.add(pod.Ref, a.quotaFaultsOf(pod).Blocking())
		}
	}
	return found.list()
}
