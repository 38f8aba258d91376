package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// countDemand lets a job's pods count towards their quotas' shares, unless they
// could never run: room must not be kept from others for their sake.
func (e *Engine) countDemand(j *job) {
	quotas := e.ledger.Quotas
	startable := !j.whole() || quotas.Attainable(j.leastNeeded())
	for i, pod := range j.pods {
		if m := e.pending[pod.UID]; m == nil || m.flight != nil || m.promise != nil {
			continue
		}
		if startable && quotas.Attainable(j.pods[i:i+1]) {
			quotas.SetDemand(pod)
		} else {
			quotas.RemoveDemand(pod.UID)
		}
	}
}

func (e *Engine) recountDemand() {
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

// leastNeeded returns the smallest members with which the job could start.
func (j *job) leastNeeded() []*model.Pod {
	if !j.whole() {
		return j.pods
	}
	var needed []*model.Pod
	for _, share := range j.shares {
		pods := share.Pending
		if len(pods) > share.Need {
			pods = slices.Clone(pods)
			size := sizesAmong(pods)
			slices.SortStableFunc(pods, func(a, b *model.Pod) int { return cmp.Compare(size[a.UID], size[b.UID]) })
			pods = pods[:share.Need]
		}
		needed = append(needed, pods...)
	}
	return needed
}

// sizesAmong measures each pod by its share of all that the pods ask for, summed
// over resources. So a resource that few of them need weighs the more.
func sizesAmong(pods []*model.Pod) map[types.UID]float64 {
	total := model.Resources{}
	for _, pod := range pods {
		total.Add(pod.Requests)
	}
	names := total.Names()
	sizes := make(map[types.UID]float64, len(pods))
	for _, pod := range pods {
		for _, name := range names {
			sizes[pod.UID] += float64(pod.Requests[name]) / float64(total[name])
		}
	}
	return sizes
}
