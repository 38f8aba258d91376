package placement

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/berth/berth/internal/model"
)

// choosePlain runs every plugin on every candidate.
func (d *decision) choosePlain(ctx context.Context) (Choice, model.Reason) {
	// At level 4 upstream builds a logger for every node and plugin, and koord-scheduler's
	// Deployment runs at that level.
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).V(1))
	d.mirror.showAll()
	defer d.revealOffers()()
	state := framework.NewCycleState()

	refusal, err := d.findPlain(ctx, state)
	if err != nil {
		return Choice{}, model.Failure{Err: err}
	}
	if len(d.ballot.slots) == 0 {
		if refusal.Topics&Devices != 0 && !d.sharesAllocation() {
			refusal.Cleanup = d.cleanupFor(state)
		}
		return Choice{}, d.finishRefusal(refusal)
	}
	if err := d.scorePlain(ctx, state); err != nil {
		return Choice{}, model.Failure{Err: err}
	}

	choice := d.elect()
	if d.Subject.Pod.Reservation == nil && !d.DryRun {
		if choice.Setup, err = d.reserve(ctx, state, choice.Node); err != nil {
			return Choice{}, model.Failure{Err: err}
		}
	}
	return choice, nil
}

// findPlain fills the ballot. The refusal accounts for all other nodes.
func (d *decision) findPlain(ctx context.Context, state *framework.CycleState) (*Refusal, error) {
	d.mirror.inOrder()
	refusal := d.newRefusal()
	narrowed, status, narrowers := d.profile.framework.RunPreFilterPlugins(ctx, state, d.copyClaims(ctx))
	if status.IsRejected() {
		refusal.verdict = status.Message()
		refusal.Topics |= topicsOf(status.Plugin())
		return refusal, nil
	} else if !status.IsSuccess() {
		return nil, status.AsError()
	}
	d.shareVolumes(ctx, state)

	candidates := d.candidates()
	if !narrowed.AllNodes() {
		all := len(candidates)
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(slot int32) bool {
			return !narrowed.NodeNames.Has(d.mirror.nodes[slot].entry.Name)
		})
		refusal.count(0, all-len(candidates), fmt.Sprintf("node(s) didn't satisfy plugin(s) %v", sets.List(narrowers)))
	}

	return refusal, d.filterPlain(ctx, state, candidates, refusal)
}

func (d *decision) filterPlain(ctx context.Context, state *framework.CycleState, slots []int32, refusal *Refusal) error {
	d.visited += int64(len(slots))
	plugins := d.profile.framework
	statuses := make([]*fwk.Status, len(slots))
	plugins.Parallelizer().Until(ctx, len(slots), func(i int) {
		statuses[i] = plugins.RunFilterPlugins(ctx, state, d.Subject.object, d.mirror.nodes[slots[i]].info)
	}, metrics.Filter)
	// An interrupted scan has left nil, which means success, for nodes it skipped.
	if err := ctx.Err(); err != nil {
		return err
	}

	for i, slot := range slots {
		switch status := statuses[i]; {
		case status.IsRejected():
			refusal.count(topicsOf(status.Plugin()), 1, status.Reasons()...)
			if status.Plugin() == names.NodeResourcesFit {
				d.noteShortage(refusal, slot)
			}
		case !status.IsSuccess():
			return status.AsError()
		case !d.sharedVolumesReach(d.mirror.nodes[slot].info.Node()):
			refusal.count(Storage, 1, "node(s) would not reach a volume that is shared with another pod")
		default:
			if score, refused := d.judgeOwnRules(int(slot)); refused != 0 {
				d.countOwnRule(refusal, slot, refused)
			} else {
				d.ballot.add(slot, score)
			}
		}
	}
	return d.filterByExtenders(ctx, refusal)
}

func (d *decision) scorePlain(ctx context.Context, state *framework.CycleState) error {
	if len(d.ballot.slots) == 1 {
		return nil
	}
	infos := d.infosOf(d.ballot.slots)
	if status := d.profile.framework.RunPreScorePlugins(ctx, state, d.Subject.object, infos); !status.IsSuccess() {
		return status.AsError()
	}
	scores, status := d.profile.framework.RunScorePlugins(ctx, state, d.Subject.object, infos)
	if !status.IsSuccess() {
		return status.AsError()
	}
	for i := range scores {
		d.ballot.totals[i] += scores[i].TotalScore
	}
	d.scoreByExtenders(ctx, infos)
	return ctx.Err()
}

func (d *decision) infosOf(slots []int32) []fwk.NodeInfo {
	infos := make([]fwk.NodeInfo, len(slots))
	for i, slot := range slots {
		infos[i] = d.mirror.nodes[slot].info
	}
	return infos
}
