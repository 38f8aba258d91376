package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/replica"
)

// enable removes what keeps the engine from trying the job at all.
func (s *search) enable(set changeSet, run *dryRun) []adjustment {
	switch run.obstacle.Kind {
	case ByScheduler:
		return []adjustment{toggle("scheduler", Change{Action: SetSchedulerName, Name: s.advisor.ownName()})}
	case ByGates:
		return []adjustment{toggle("gates", Change{Action: RemoveGates})}
	case ByGang:
		return s.lowerGangMin(set, run)
	default:
		return nil
	}
}

func (s *search) lowerGangMin(_ changeSet, run *dryRun) []adjustment {
	id, lacking := gang.ShortOf(run.job.Reason)
	view, _ := s.advisor.engine.ViewGang(id)
	// An owner's gang is all of its pods.
	if view.Spec == nil || id.API().ByOwner() {
		return nil
	}
	minimum, least := view.Spec.Min, 0
	// Below their sum, the minimums of the roles would be ignored.
	for _, count := range view.Spec.Roles {
		least += count
	}
	return []adjustment{{steps: int64(lacking), parameter: parameter{
		name: "gang " + string(id), most: int64(minimum - max(least, 1)), stride: 1,
		change: func(steps int64) Change {
			return Change{Action: LowerGangMin, Name: string(id), Count: minimum - int(steps)}
		},
	}}}
}

// raiseLimit raises the max that refused the job, or the min that it must fit.
func (s *search) raiseLimit(_ changeSet, run *dryRun) (adjustments []adjustment) {
	excess, found := excessOf(run)
	if !found || excess.Limit == quota.LimitShare {
		return nil
	}
	q := s.storedQuota(excess.Quota)
	for _, row := range excess.Resources {
		short := shortOfJob(run, row)
		if q != nil && (excess.Limit == quota.LimitMax || row.Limit >= excess.Quota.Max[row.Resource]) {
			adjustments = append(adjustments, raise(RaiseQuotaMax, q, row, short, model.MaxAmount))
		}
		if q != nil && excess.Limit == quota.LimitMin {
			adjustments = append(adjustments, raise(RaiseQuotaMin, q, row, short, model.MaxAmount))
		}
	}
	return adjustments
}

// raiseShare guarantees the quota what the job needs.
func (s *search) raiseShare(_ changeSet, run *dryRun) (adjustments []adjustment) {
	excess, found := excessOf(run)
	if !found || excess.Limit != quota.LimitShare {
		return nil
	}
	q := s.storedQuota(excess.Quota)
	for _, row := range excess.Resources {
		if q != nil {
			short := shortOfJob(run, row) + row.Limit - excess.Quota.Min[row.Resource]
			adjustments = append(adjustments, raise(RaiseQuotaMin, q, row, max(short, 1), excess.Quota.Max[row.Resource]))
		}
	}
	return adjustments
}

// storedQuota is the quota as it is without any change set, or nil if it has no object.
func (s *search) storedQuota(q *model.ElasticQuota) *model.ElasticQuota {
	for _, view := range s.advisor.quotas {
		if q.UID != "" && view.Quota.UID == q.UID {
			return view.Quota
		}
	}
	return nil
}

func excessOf(run *dryRun) (quota.Excess, bool) {
	if refusal, byQuota := causeOf(run.job.Reason).(*quota.Refusal); byQuota && run.obstacle.Kind == ByQuota {
		return refusal.Excess(), true
	}
	return quota.Excess{}, false
}

// shortOfJob allows for the members of a gang that were still to come.
func shortOfJob(run *dryRun, row quota.ResourceExcess) int64 {
	_, lacking := gang.ShortOf(run.job.Reason)
	return int64(min(float64(row.Short())+float64(max(lacking-1, 0))*float64(row.Request), model.MaxAmount))
}

func raise(action Action, q *model.ElasticQuota, row quota.ResourceExcess, by, most int64) adjustment {
	from, step := q.Max[row.Resource], Step(row.Resource)
	if action == RaiseQuotaMin {
		from = q.Min[row.Resource]
	}
	return adjustment{steps: divideUp(from%step+by, step), parameter: parameter{
		name: fmt.Sprint(action, q.Ref, row.Resource), most: max(most/step-from/step, 0), stride: divideUp(row.Request, step),
		change: func(steps int64) Change {
			return Change{Action: action, Object: new(replica.KeyFor(q.Ref))}.withAmounts(row.Resource, from, (from/step+steps)*step)
		},
	}}
}

func divideUp(amount, step int64) int64 { return (amount + step - 1) / step }

// reduceRequest asks for less of what the quota or the nearest node lacks.
func (s *search) reduceRequest(_ changeSet, run *dryRun) (adjustments []adjustment) {
	members := int64(1)
	if run.obstacle.Gang != nil {
		members = int64(run.obstacle.Gang.Needed)
	}
	short := model.Resources{}
	excess, _ := excessOf(run)
	for _, row := range excess.Resources {
		short[row.Resource] = divideUp(shortOfJob(run, row), members)
	}
	if refusal, byNodes := causeOf(run.job.Reason).(*placement.Refusal); byNodes {
		short.Add(refusal.Figures().Shortage)
		if len(short) == 0 && refusal.Topics&placement.Load != 0 {
			short = model.Resources{corev1.ResourceCPU: s.largest(corev1.ResourceCPU) / 2, corev1.ResourceMemory: s.largest(corev1.ResourceMemory) / 2}
		}
	}
	for _, name := range short.Names() {
		from, step := s.largest(name), Step(name)
		top := divideUp(from, step)
		if top <= 1 {
			continue
		}
		adjustments = append(adjustments, adjustment{steps: top - max(from-short[name], 0)/step, parameter: parameter{
			name: "request " + string(name), most: top - 1, stride: top,
			change: func(steps int64) Change {
				return Change{Action: ReduceRequest}.withAmounts(name, from, (top-steps)*step)
			},
		}})
	}
	return adjustments
}

func (s *search) largest(name corev1.ResourceName) (most int64) {
	for _, member := range s.members {
		most = max(most, member.Requests[name])
	}
	return most
}

// maxPodsTriedSingly bounds the dry runs that show each awaited pod to be needed.
// Of more, only the last to end is.
const maxPodsTriedSingly = 16

func (s *search) awaitPods(set changeSet, run *dryRun) (adjustments []adjustment) {
	if len(run.rivals) < len(s.rivals) && s.rivalsOutlastSearch(run) {
		return nil
	}
	var pods []AwaitedPod
	for _, pod := range run.awaited {
		pods = append(pods, AwaitedPod{Object: replica.KeyFor(pod.Ref), Node: pod.NodeName, Ends: endOf(pod)})
	}
	pods = waitFor(pods).Pods
	if len(set)+len(pods) > maxPodsTriedSingly && len(pods) > 0 {
		return []adjustment{{steps: int64(len(pods)), parameter: parameter{
			name: pods[0].Object.String(), most: int64(len(pods)), stride: 1,
			change: func(steps int64) Change { return Change{Action: WaitForPods, Pods: pods[:steps]} },
		}}}
	}
	for _, pod := range slices.Backward(pods) {
		adjustments = append(adjustments, toggle(pod.Object.String(), Change{Action: WaitForPods, Pods: []AwaitedPod{pod}}))
	}
	return adjustments
}

func endOf(pod *model.Pod) time.Time {
	if deleted := pod.Object.DeletionTimestamp; deleted != nil {
		return deleted.UTC()
	}
	return pod.End().UTC()
}

// waitFor lists the pods in the order in which they will end, and last those that do not say.
func waitFor(pods []AwaitedPod) Change {
	slices.SortFunc(pods, func(x, y AwaitedPod) int {
		if x.Ends.IsZero() != y.Ends.IsZero() {
			return y.Ends.Compare(x.Ends)
		}
		return cmp.Or(x.Ends.Compare(y.Ends), x.Object.Compare(y.Object))
	})
	change := Change{Action: WaitForPods, Pods: pods}
	if len(pods) > 0 {
		change.Until = pods[len(pods)-1].Ends
	}
	return change
}
