package ledger

import (
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// podSets has the claims of the pods that belong together on the network without being a gang.
type podSets map[model.PodSet]map[types.UID]*Claim

func podSetsOf(pod *model.Pod) (all [2]model.PodSet) {
	if pod.Network != nil && !pod.Terminating {
		all[0], all[1] = pod.Network.Selector, pod.Network.Controller
	}
	return all
}

func (c podSets) add(claim *Claim) {
	for _, podSet := range podSetsOf(claim.Pod) {
		if podSet == (model.PodSet{}) {
			continue
		}
		if c[podSet] == nil {
			c[podSet] = map[types.UID]*Claim{}
		}
		c[podSet][claim.Pod.UID] = claim
	}
}

func (c podSets) remove(claim *Claim) {
	for _, podSet := range podSetsOf(claim.Pod) {
		if podSet == (model.PodSet{}) {
			continue
		}
		if delete(c[podSet], claim.Pod.UID); len(c[podSet]) == 0 {
			delete(c, podSet)
		}
	}
}

// ClaimsOf yields, in no order, the claims of a set's pods that are not being deleted.
func (l *Ledger) ClaimsOf(podSet model.PodSet) iter.Seq[*Claim] {
	return maps.Values(l.podSets[podSet])
}
