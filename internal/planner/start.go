package planner

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
)

// startInFreeRoom places the job where nobody is in its way, or notes why it cannot.
func (a *attempt) startInFreeRoom(ctx context.Context) bool {
	if a.gathersAwayFromMaintenance(ctx) {
		return true
	}
	failed := a.start(ctx, inFreeRoom, a.planner.placer.Nodes())
	if failed == nil {
		return true
	}
	cause := failed.cause()
	cause.reason = failed.withDomains(ctx, *cause)
	a.refuse(failed.stuck)
	a.decision.Obstacles.Topics = failed.topics
	if len(a.job.Gangs) > 0 {
		a.explainShortfall(failed)
	}
	for _, r := range a.refused {
		if refusal, byQuota := r.reason.(*quota.Refusal); byQuota && !slices.Contains(a.decision.Obstacles.Quotas, refusal) {
			a.decision.Obstacles.Quotas = append(a.decision.Obstacles.Quotas, refusal)
		}
	}
	return false
}

// gathersAwayFromMaintenance does for a job that is placed by the network what scores do for others.
func (a *attempt) gathersAwayFromMaintenance(ctx context.Context) bool {
	if a.goal.network == nil || len(a.had) > 0 || len(a.planner.ledger.Usable(a.job.Members[0].Pod)) > 0 {
		return false
	}
	nodes := a.planner.placer.WithoutMaintenance(a.job.Members[0])
	return len(nodes) > 0 && a.start(ctx, unrecorded, nodes) == nil
}

// start places what the job needs and as much more as fits. It returns the allocator
// only if that has failed.
func (a *attempt) start(ctx context.Context, s stage, nodes []*ledger.Node) (failed *allocator) {
	allocator := a.planner.newAllocator(a.tx, a.work, a.goal)
	allocator.borrows, allocator.trustsLoad, allocator.failed = a.borrows(), a.nominated() || a.booked(), a.job.Progress.at(s, a.goal)
	if !allocator.allocate(ctx, nodes) {
		return allocator
	}
	a.refused, a.decision.Refused, a.decision.Shortfall = nil, nil, nil
	a.refuse(allocator.placeExtras(ctx, nodes))
	a.decision.Placed = make([]placement.Choice, len(allocator.assignments))
	for i, assigned := range allocator.assignments {
		a.decision.Placed[i] = assigned.Choice
	}
	return nil
}

func (a *attempt) refuse(refusals []refusal) {
	a.refused = append(a.refused, refusals...)
	for _, r := range refusals {
		a.decision.Refused = append(a.decision.Refused, Refusal{Pod: r.member.Pod, Reason: r.reason})
	}
}

// cause is the first refusal in the first gang that has stayed short.
func (a *allocator) cause() *refusal {
	short := slices.IndexFunc(a.stuckMissing, func(missing int) bool { return missing > 0 })
	return &a.stuck[slices.IndexFunc(a.stuck, func(r refusal) bool { return r.member.gang == short })]
}

func (a *attempt) explainShortfall(failed *allocator) {
	cause := failed.cause()
	id := cause.member.Pod.Gang.ID
	shortfall := &gang.Shortfall{Group: a.job.Group, Gang: id, Member: cause.member.Pod, Cause: cause.reason}
	a.decision.Shortfall = shortfall
	for i, part := range a.job.Gangs {
		if part.ID == id {
			shortfall.Need += a.goal.need[i]
			shortfall.Placed += a.goal.need[i] - max(failed.stuckMissing[i], 0)
		}
	}
	// More nodes are no help to a gang that its quota would then refuse.
	if cause.reason.Code() != model.Unschedulable {
		return
	}
	if shortfall := a.quotaShortfall(); shortfall != nil && shortfall.Code() == model.WaitingForQuota {
		a.decision.Shortfall = shortfall
		a.refuse([]refusal{{member: cause.member, reason: shortfall.Cause}})
	}
}

// quotaShortfall returns the limit that would stop the gang if the nodes had room, or nil.
func (a *attempt) quotaShortfall() *gang.Shortfall {
	defer a.tx.Rollback(a.tx.Checkpoint())
	var charged []*model.Pod
	admitted := map[model.GangID]int{}
	for _, pod := range a.job.Least {
		if len(a.planner.ledger.Usable(pod)) > 0 {
			continue
		}
		if refusal := a.planner.admit(pod, nil, a.borrows()); refusal != nil && (refusal.Code() == model.WaitingForQuota || !refusal.MayBeLent()) {
			a.planner.ledger.Quotas.Suppose(refusal, slices.Values(charged))
			id := pod.Gang.ID
			return &gang.Shortfall{Group: a.job.Group, Gang: id, Member: pod, Cause: refusal, Placed: admitted[id], Need: a.job.needOf(id)}
		}
		a.tx.Charge(pod)
		charged = append(charged, pod)
		admitted[pod.Gang.ID]++
	}
	return nil
}

func (a *attempt) overQuota() bool { return len(a.decision.Obstacles.Quotas) > 0 }

// startAsPlanned is for a plan that has only other jobs' kept room in its way.
func (a *attempt) startAsPlanned(ctx context.Context, p *plan) bool {
	defer a.prefer(a.had)
	a.prefer(nil)
	for _, assigned := range p.assignments {
		assigned.member.preferred, assigned.member.planned = assigned.Node, assigned.Pod
	}
	return a.startOver(ctx, unrecorded, a.keptRoomToIgnore(staying), nil, a.planner.placer.Nodes())
}

// fitsWith reports whether some needs would fit a node that had so much more free.
func (p *Planner) fitsWith(needs model.Resources, node *ledger.Node, freed model.Resources) bool {
	for name, amount := range needs {
		if amount > p.ledger.Column(name).Free(node.Slot)+freed[name] {
			return false
		}
	}
	return true
}
