package planner

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
)

// expectedFor is how long the room that a job has asked for with minResources counts as
// spoken for. It is about the time that a driver takes to start and create its executors.
const expectedFor = 10 * time.Minute

// lacksMinResources refuses a job whose first members would fit, while there is no room
// for the pods that those are to create. Nothing is held for such pods.
func (a *attempt) lacksMinResources() bool {
	if a.nominated() {
		// It had that room when pods were evicted for it.
		return false
	}
	for _, part := range a.job.Gangs {
		if part.MinResources == nil {
			continue
		}
		if reason := a.roomFor(part); reason != nil {
			for _, m := range a.goal.members {
				a.refuse([]refusal{{member: m, reason: reason}})
			}
			a.decision.Obstacles.Topics = placement.Nodes | placement.Anything
			return true
		}
	}
	return false
}

// roomFor leaves to the allocation what the members that start ask for themselves.
func (a *attempt) roomFor(part gang.Part) *gang.TooLittleRoom {
	p, first := a.planner, a.job.Members[0].Pod
	asked := requestsOf(a.job.Least, func(pod *model.Pod) bool { return pod.Gang.ID == part.ID })
	needs := maps.Clone(part.MinResources)
	if maps.DeleteFunc(needs, func(name corev1.ResourceName, amount int64) bool { return amount <= asked[name] }); len(needs) == 0 {
		return nil
	}
	reason := &gang.TooLittleRoom{Gang: part.ID, Needs: part.MinResources, Short: model.Resources{}}
	reason.Behind = a.addExpectedRoom(first, needs)

	whole := first.WithRequests(needs)
	preempts := first.MayEvict() && p.settings.Profiles[first.Profile].Preempts && p.ledger.RunsBelow(first.Priority)
	if refusal := p.admit(whole, nil, true); refusal != nil && refusal.Excess().Limit == quota.LimitMax && !preempts {
		reason.OverQuota, a.decision.Obstacles.Quotas = refusal, []*quota.Refusal{refusal}
		return reason
	}
	reclaims := p.settings.Quotas.Reclaim && first.MayEvict() && p.ledger.Quotas.WithinMin([]*model.Pod{whole})
	couldEvict := func(pod *model.Pod) bool {
		return pod.Tenure == model.Tenure{} && pod.Reservation == nil && (reclaims || preempts && pod.Priority < first.Priority)
	}
	for name, amount := range needs {
		short := p.lessFreeRoom(name, amount)
		if preempts || reclaims {
			short = p.lessRoomOf(couldEvict, name, short)
		}
		if short > 0 {
			reason.Short[name] = short
		}
	}
	if len(reason.Short) == 0 {
		return nil
	}
	return reason
}

func requestsOf(pods []*model.Pod, counts func(*model.Pod) bool) model.Resources {
	sum := model.Resources{}
	for _, pod := range pods {
		if counts(pod) {
			sum.Add(pod.Requests)
			sum[corev1.ResourcePods]++
		}
	}
	return sum
}

// addExpectedRoom adds to needs what the jobs that have just started by such a check have yet to
// take, and names one of them. Otherwise any number of drivers would start on the room for one
// job's executors. Only jobs of the same quota count, or a tenant could block another for free.
func (a *attempt) addExpectedRoom(pod *model.Pod, needs model.Resources) (one model.GangID) {
	books, home := a.planner.ledger, a.planner.ledger.Quotas.HomeOf(pod)
	hasRoom := func(member *model.Pod) bool { return books.Claim(member.UID) != nil }
	for launcher, expected := range a.planner.gangs.Launchers(a.now.Add(-expectedFor)) {
		ends := a.now.Add(expectedFor)
		if launcher.NodeName != "" {
			ends = launcher.Started().Add(expectedFor)
		}
		if launcher.Priority < pod.Priority || !hasRoom(launcher) || books.Quotas.HomeOf(launcher) != home {
			continue
		}
		taken := requestsOf(a.planner.gangs.Members(launcher.Gang.ID), hasRoom)
		for name := range needs {
			if left := expected[name] - taken[name]; left > 0 {
				needs[name], one = min(needs[name]+left, model.MaxAmount), max(one, launcher.Gang.ID)
				a.decision.Obstacles.retryBy(ends)
			}
		}
	}
	return one
}

func (p *Planner) lessFreeRoom(name corev1.ResourceName, short int64) int64 {
	column := p.ledger.Column(name)
	for _, node := range p.placer.Nodes() {
		if short > 0 && takesPods(node) {
			short -= max(column.Free(node.Slot), 0)
		}
	}
	return short
}

func (p *Planner) lessRoomOf(counts func(*model.Pod) bool, name corev1.ResourceName, short int64) int64 {
	for _, node := range p.placer.Nodes() {
		if short <= 0 || !takesPods(node) {
			continue
		}
		for claim := range node.Claims() {
			if counts(claim.Pod) {
				short -= claim.Held[name]
			}
		}
	}
	return short
}

// takesPods goes by no other taint, since the later pods may tolerate what the first do not.
func takesPods(node *ledger.Node) bool {
	spec := &node.Facts.Object.Spec
	return !spec.Unschedulable && !slices.ContainsFunc(spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
	})
}
