package sandbox

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// statusesLag reports whether something that the scheduler writes is behind the pods. It
// writes statuses a moment after it binds, and on a busy machine that outlasts quietPeriod.
func (c cluster) statusesLag() bool {
	if c.settings == nil {
		return false
	}
	var running []*model.Pod
	members := map[cache.ObjectName]int32{}
	for _, object := range c.pods {
		pod := c.settings.ParsePod(object)
		// In a settled cluster a Job has all its pods, so this reason is from before it had.
		if model.WhyWaiting(object).Reason == string(model.WaitingForGang) && pod.Gang.ID.API().ByOwner() {
			return true
		}
		if stateOf(object) == podRunning {
			running = append(running, pod)
			members[cache.NewObjectName(pod.Namespace, pod.Gang.ID.Object().Name)]++
		}
	}
	for _, group := range c.podGroups {
		if group.Status.Running < members[cache.MetaObjectToName(group)] {
			return true
		}
	}
	return slices.ContainsFunc(c.ownQuotas(), func(q *model.ElasticQuota) bool { return usedLags(q, running) })
}

// usedLags counts only the pods that plainly belong to the quota.
func usedLags(q *model.ElasticQuota, running []*model.Pod) bool {
	used := map[v1.ResourceName]int64{}
	for _, pod := range running {
		named := pod.Object.Labels[keys.LabelQuotaName]
		if named == q.Name || named == "" && (pod.Namespace == q.Name || slices.Contains(q.Namespaces, pod.Namespace)) {
			for name := range q.Max {
				used[name] += pod.Requests[name]
			}
		}
	}
	return slices.ContainsFunc(q.Max.Names(), func(name v1.ResourceName) bool { return q.PublishedUsed[name] < used[name] })
}
