package placement

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/berth/berth/internal/model"
)

// quieter is for upstream's plugins. At level 4 they build a logger for every node and
// plugin, and koord-scheduler's Deployment runs at that level.
func quieter(ctx context.Context) context.Context {
	return klog.NewContext(ctx, klog.FromContext(ctx).V(1))
}

// choosePlain runs every plugin on every candidate.
func (q *query) choosePlain(ctx context.Context) (Choice, model.Reason) {
	ctx = quieter(ctx)
	q.mirror.showAll()
	defer q.revealOffers()()
	state := framework.NewCycleState()

	refusal, err := q.findPlain(ctx, state)
	if err != nil {
		return Choice{}, model.Failure{Err: err}
	}
	if len(q.feasible.slots) == 0 {
		if refusal.Topics&Devices != 0 && !q.sharesAllocation() {
			refusal.Cleanup = q.cleanupFor(state)
		}
		return Choice{}, q.finishRefusal(refusal)
	}
	if err := q.scorePlain(ctx, state); err != nil {
		return Choice{}, model.Failure{Err: err}
	}

	q.addOwnScores()
	q.askAboutFeasible(ctx)
	return q.setAside(ctx, state, q.grantBest())
}

// setAside gives a choice its setup.
func (q *query) setAside(ctx context.Context, state *framework.CycleState, choice Choice) (Choice, model.Reason) {
	if q.Subject.Pod.Reservation == nil && !q.DryRun {
		var err error
		if choice.Setup, err = q.reserve(ctx, state, choice.Node); err != nil {
			return Choice{}, model.Failure{Err: err}
		}
	}
	return choice, nil
}

// findPlain finds the feasible nodes. The refusal accounts for all other nodes.
func (q *query) findPlain(ctx context.Context, state *framework.CycleState) (*Refusal, error) {
	q.mirror.inOrder()
	refusal := q.newRefusal()
	narrowed, status, narrowers := q.profile.framework.RunPreFilterPlugins(ctx, state, q.copyClaims(ctx))
	if status.IsRejected() {
		refusal.refuseAll(status)
		return refusal, nil
	} else if !status.IsSuccess() {
		return nil, status.AsError()
	}
	if own := q.shareVolumes(ctx); own != nil {
		if _, status := q.profile.filters[names.VolumeBinding].(fwk.PreFilterPlugin).PreFilter(ctx, state, own, nil); status.IsSkip() {
			state.GetSkipFilterPlugins().Insert(names.VolumeBinding)
		}
	}

	candidates := q.candidates()
	if !narrowed.AllNodes() {
		all := len(candidates)
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(slot int32) bool {
			return !narrowed.NodeNames.Has(q.mirror.nodes[slot].entry.Name)
		})
		refusal.exclude(causeSelector, all-len(candidates), fmt.Sprintf("node(s) didn't satisfy plugin(s) %v", sets.List(narrowers)))
	}

	return refusal, q.filterPlain(ctx, state, candidates, refusal)
}

func (q *query) filterPlain(ctx context.Context, state *framework.CycleState, slots []int32, refusal *Refusal) error {
	q.placer.visited += int64(len(slots))
	plugins := q.profile.framework
	statuses := make([]*fwk.Status, len(slots))
	plugins.Parallelizer().Until(ctx, len(slots), func(i int) {
		statuses[i] = plugins.RunFilterPlugins(ctx, state, q.Subject.object, q.mirror.nodes[slots[i]].info)
	}, metrics.Filter)
	// An interrupted scan has left nil, which means success, for nodes it skipped.
	if err := ctx.Err(); err != nil {
		return err
	}

	required := nodeaffinity.GetRequiredNodeAffinity(q.Subject.object)
	for i, slot := range slots {
		switch status := statuses[i]; {
		case outside(q.Subject.pool, q.mirror.nodes[slot].entry):
			refusal.exclude(causeSelector, 1, poolObjection(q.Subject.pool))
		case status.IsRejected():
			q.countPlain(ctx, refusal, state, slot, status, required)
		case !status.IsSuccess():
			return status.AsError()
		case !q.sharedVolumesReach(slot):
			refusal.refuse(causeVolumeReach, Storage, sharedVolumeObjection)
		default:
			if score, refused := q.runOwnRules(int(slot)); refused != 0 {
				q.countOwnRule(refusal, slot, refused)
			} else {
				q.feasible.add(slot, score)
			}
		}
	}
	passed := slices.Clone(q.feasible.slots)
	if q.filterByExtenders(); len(q.feasible.slots) == 0 {
		for _, slot := range passed {
			refusal.refuse(causeExtender, Anything, q.extendersObjection(slot))
		}
	}
	return q.failure
}

func (q *query) scorePlain(ctx context.Context, state *framework.CycleState) error {
	if len(q.feasible.slots) == 1 {
		return nil
	}
	infos := q.infosOf(q.feasible.slots)
	if status := q.profile.framework.RunPreScorePlugins(ctx, state, q.Subject.object, infos); !status.IsSuccess() {
		return status.AsError()
	}
	scores, status := q.profile.framework.RunScorePlugins(ctx, state, q.Subject.object, infos)
	if !status.IsSuccess() {
		return status.AsError()
	}
	sparesGPUs := q.spreadSparesGPUs()
	for i := range scores {
		q.feasible.totals[i] += point * q.totalOf(q.feasible.slots[i], &scores[i], sparesGPUs)
	}
	return ctx.Err()
}

func (q *query) infosOf(slots []int32) []fwk.NodeInfo {
	infos := make([]fwk.NodeInfo, len(slots))
	for i, slot := range slots {
		infos[i] = q.mirror.nodes[slot].info
	}
	return infos
}
