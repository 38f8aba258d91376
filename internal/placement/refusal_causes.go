package placement

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
)

// cause is the one reason that a node is counted under. Later ones are nearer to a fit.
type cause uint8

const (
	// The pod may not use these nodes, whatever runs on them.
	causeHint cause = iota
	causeNoReservation
	causeSelector
	causeTaint
	causeCordon
	causeVolumeReach
	causeSize
	// It may use these.
	causeRoom
	causeReservation
	causePorts
	causeVolumes
	causeSpread
	causeAffinity
	causeAntiAffinity
	causeClaims
	causeFeatures
	causeMaintenance
	causePolicy
	causeCards
	causeCPUs
	causeLoad
	causeExtender
	causeOther
	numCauses
)

// lack is how nodes lack one resource.
type lack struct {
	name corev1.ResourceName
	// tooSmall counts the nodes that would lack it even when empty. Of the nodes that are
	// large enough, short lack it now, and exhausted of those have none free.
	tooSmall, short, exhausted int
}

// exclude counts nodes that the pod may not use, by an objection that says so.
func (r *Refusal) exclude(why cause, nodes int, objection string) {
	if nodes == 0 {
		return
	}
	r.count(0, nodes, objection)
	r.causes[why] += nodes
	if !slices.Contains(r.excluding, objection) {
		r.excluding = append(r.excluding, objection)
	}
}

// causeOfClass goes by the selector first, unlike upstream: the taints of a node that the
// pod does not select are beside the point.
func causeOfClass(objection string, selected, tolerated bool) cause {
	switch {
	case selected && objection == nodeunschedulable.ErrReasonUnschedulable:
		return causeCordon
	case selected && !tolerated:
		return causeTaint
	}
	return causeSelector
}

func causeOfNeighbours(objection string) cause {
	switch {
	case strings.HasPrefix(objection, podtopologyspread.ErrReasonConstraintsNotMatch):
		return causeSpread
	case objection == interpodaffinity.ErrReasonAffinityRulesNotMatch:
		return causeAffinity
	}
	return causeAntiAffinity
}

// causeOfStatus is for the filters that come after those of the class and of room.
func causeOfStatus(status *fwk.Status) cause {
	switch status.Plugin() {
	case names.NodePorts:
		return causePorts
	case names.PodTopologySpread, names.InterPodAffinity:
		return causeOfNeighbours(status.Message())
	case names.VolumeBinding, names.VolumeZone:
		return causeVolumeReach
	case names.VolumeRestrictions, names.NodeVolumeLimits:
		return causeVolumes
	case names.DynamicResources:
		return causeClaims
	case names.NodeDeclaredFeatures:
		return causeFeatures
	}
	return causeOther
}

// countPlain accounts for a node that one of upstream's filters has refused.
func (q *query) countPlain(ctx context.Context, r *Refusal, state fwk.CycleState, slot int32, status *fwk.Status, required nodeaffinity.RequiredNodeAffinity) {
	info := q.mirror.nodes[slot].info
	switch plugin := status.Plugin(); plugin {
	case names.NodeName, names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity:
		selected, _ := required.Match(info.Node())
		r.exclude(causeOfClass(status.Message(), selected, plugin != names.TaintToleration), 1, status.Message())
	case names.NodeResourcesFit:
		r.count(Room, 1, status.Reasons()...)
		q.noteShortage(r, slot, func() bool {
			return slices.ContainsFunc(reachPlugins, func(name string) bool {
				filter := q.profile.filters[name]
				return filter != nil && !state.GetSkipFilterPlugins().Has(name) && filter.Filter(ctx, state, q.Subject.object, info).IsRejected()
			})
		})
	default:
		r.countStatus(status)
	}
}

// maxKeptOn bounds [Figures.KeptOn].
const maxKeptOn = 8

// reachPlugins say whether a pod's volumes can be used on a node at all.
var reachPlugins = []string{names.VolumeBinding, names.VolumeZone}

// noteShortage accounts for a node that lacks room. Filters stop at the first objection,
// so outOfReach has yet to ask whether the pod's volumes rule the node out anyway.
func (q *query) noteShortage(r *Refusal, slot int32, outOfReach func() bool) {
	if q.Subject.usesClaims && q.Only == nil && (outOfReach() || !q.sharedVolumesReach(slot)) {
		r.causes[causeVolumeReach]++
		return
	}
	if len(q.offers.list) > 0 {
		q.fit.credit(q.offers.on(slot))
		defer q.fit.credit(nil)
	}
	distance := q.fit.distance(int(slot))
	// A booking cannot wait for the window to end, so no room there would help it.
	if distance < tooSmall && q.Subject.Pod.Span().Exists() && q.closure.closes(q.mirror.nodes[slot].entry) {
		q.explainMaintenance(r, slot)
		return
	}
	if distance > 0 && (r.nearest.distance == 0 || distance < r.nearest.distance) {
		r.nearest = nearMiss{slot: slot, distance: distance}
	}
	if r.lacks == nil {
		r.lacks = make([]lack, len(q.fit.needs))
	}
	why := causeRoom
	if distance >= tooSmall {
		why = causeSize
	}
	r.causes[why]++
	if node := q.mirror.nodes[slot].entry; len(node.Kept) > 0 && why == causeRoom && len(r.keptOn) < maxKeptOn && q.fit.lacksKeptRoom(node) {
		r.keptOn = append(r.keptOn, node.Name)
	}
	for i := range q.fit.needs {
		need, lacks := &q.fit.needs[i], &r.lacks[i]
		lacks.name = need.name
		switch short := need.shortfall(int(slot)); {
		case short <= 0:
		case why == causeRoom && short >= need.amount:
			lacks.short, lacks.exhausted = lacks.short+1, lacks.exhausted+1
		case why == causeRoom:
			lacks.short++
		case need.amount > need.Allocatable[slot]:
			lacks.tooSmall++
		}
	}
}
