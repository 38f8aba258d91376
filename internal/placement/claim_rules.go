package placement

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/berth/berth/internal/ledger"
)

// claimPlugins read objects outside the ledger. The tuned path does not repeat their
// rules, but asks them.
var claimPlugins = []string{
	names.VolumeRestrictions, names.NodeVolumeLimits, names.VolumeBinding, names.VolumeZone,
	names.DynamicResources, names.NodeDeclaredFeatures,
}

// claimRules is what a pod's volumes, devices and required features mean for each node.
// A nil one means nothing.
type claimRules struct {
	query *query
	state *framework.CycleState
	// runs are for the pod as it is. They have the last word, on the node that is chosen.
	runs []*filterRun
	// checks give the same answers for less. Both are in upstream's order.
	checks []*check
}

// shortcuts says how claim rules may save work.
type shortcuts uint8

const (
	noShortcuts shortcuts = iota
	// focusOnly shows the plugins only the objects near the node.
	focusOnly
	// allShortcuts also groups nodes, and keeps results.
	allShortcuts
)

func (q *query) shortcuts() shortcuts {
	switch {
	case !q.profile.takesShortcuts():
		return noShortcuts
	case q.Only != nil:
		return focusOnly
	}
	return allShortcuts
}

func (q *query) hasClaimRules() bool {
	return q.Subject.usesClaims || q.Subject.features != "" || q.fit.wantsDevices()
}

// claimRules runs the PreFilter of the claim plugins, and returns the status of one that objects.
func (q *query) claimRules(ctx context.Context, use shortcuts) (*claimRules, *fwk.Status) {
	r := &claimRules{query: q, state: framework.NewCycleState()}
	pod := q.copyClaims(ctx)
	withoutShared := q.shareVolumes(ctx)
	limited := use == noShortcuts || q.placer.attachments.mayRefuse(pod)
	if limited || slices.ContainsFunc(pod.Spec.Volumes, isInline) || q.placer.volumes.needsSoleUse(pod) {
		q.mirror.showMounts()
	}
	if use != noShortcuts {
		defer q.placer.focusOn(pod, nil)()
	}
	for _, plugin := range q.profile.claimPreFilters {
		run := &filterRun{query: q, filter: q.profile.filters[plugin.Name()], state: r.state, pod: pod}
		_, status := plugin.PreFilter(ctx, r.state, pod, nil)
		if plugin.Name() == names.VolumeBinding && withoutShared != nil && status.IsSuccess() {
			run.pod = withoutShared
			_, status = plugin.PreFilter(ctx, r.state, run.pod, nil)
		}
		switch {
		case status.IsRejected():
			return nil, status.WithPlugin(plugin.Name())
		case status.IsSuccess() && run.filter != nil:
			r.runs = append(r.runs, run)
		case !status.IsSuccess() && !status.IsSkip():
			return nil, fwk.AsStatus(fmt.Errorf("running PreFilter plugin %q: %w", plugin.Name(), status.AsError()))
		}
	}
	for _, run := range r.runs {
		if limited || run.filter.Name() != names.NodeVolumeLimits {
			r.checks = append(r.checks, q.checksFor(ctx, run, use)...)
		}
	}
	if nodes := q.candidates(); len(nodes) > 0 {
		r.checks = slices.DeleteFunc(r.checks, func(c *check) bool { return c.passesAll(ctx, nodes[0]) })
	}
	return r, nil
}

func (q *query) checksFor(ctx context.Context, run *filterRun, use shortcuts) []*check {
	switch name := run.filter.Name(); {
	case use == noShortcuts:
	case name == names.VolumeBinding:
		return q.bindingChecks(ctx, run, use)
	case name == names.DynamicResources:
		return q.deviceChecks(ctx, run, use)
	case use == focusOnly:
	case name == names.VolumeRestrictions:
		return []*check{{filterRun: run, groups: q.byConflicts()}}
	case name == names.NodeVolumeLimits:
		return []*check{{filterRun: run, groups: q.placer.attachments.groupsFor(run.pod)}}
	case name == names.VolumeZone:
		return []*check{{filterRun: run, groups: q.byZone()}}
	case name == names.NodeDeclaredFeatures:
		c := &check{filterRun: run}
		c.keepIn([]byte(q.Subject.features), q.placer.volumes.stamps)
		return []*check{c}
	}
	return []*check{{filterRun: run}}
}

// forPart returns a run for some of the pod's claims.
func (r *filterRun) forPart(ctx context.Context, pod *corev1.Pod) *filterRun {
	part := &filterRun{query: r.query, filter: r.filter, state: framework.NewCycleState(), pod: pod}
	// It has passed for all of them. If one has gone since, Filter finds no state and fails.
	_, _ = r.filter.(fwk.PreFilterPlugin).PreFilter(ctx, part.state, pod, nil)
	return part
}

// passesAll reports whether the claims neither rule out nor prefer any node.
func (r *claimRules) passesAll() bool {
	return r == nil || len(r.checks)+len(r.query.sharedVolumes) == 0
}

// narrow drops the feasible nodes that the claims rule out. With sparing, it leaves
// those that a costly filter has not been asked about.
func (r *claimRules) narrow(ctx context.Context, sparing bool) {
	if r == nil {
		return
	}
	feasible := r.query.feasible
	for _, c := range r.checks {
		switch {
		case len(feasible.slots) == 0:
		case c.costly && sparing:
			feasible.keep(func(slot int32) bool {
				known := c.known(slot)
				return known == nil || known.objection == nil
			})
		default:
			c.keepPassing(ctx, feasible)
		}
	}
	if len(r.query.sharedVolumes) > 0 {
		feasible.keep(r.query.sharedVolumesReach)
	}
}

// score adds the preferences for volumes that fit closely, and for a claim's first alternatives.
func (r *claimRules) score(ctx context.Context) {
	if r == nil {
		return
	}
	q := r.query
	for _, c := range r.checks {
		if c.scorer == nil {
			continue
		}
		raw, weight := q.scratch.vector(len(q.feasible.slots)), q.profile.weights[c.filter.Name()]
		for i, slot := range q.feasible.slots {
			raw[i] = int64(c.on(ctx, slot).score)
		}
		if c.scorer.ScoreExtensions() != nil {
			q.feasible.addScaled(raw, weight)
			continue
		}
		for i, score := range raw {
			q.feasible.totals[i] += weight * score
		}
	}
}

// dropUntilOnePasses asks the costly filters about the best node, and the next, until one
// passes. It reports whether one has.
func (r *claimRules) dropUntilOnePasses(ctx context.Context) bool {
	if r == nil {
		return true
	}
	q, refused := r.query, sets.New[int32]()
	for slot := range q.feasible.bestFirst {
		if q.failure != nil || !slices.ContainsFunc(r.checks, func(c *check) bool { return c.costly && c.on(ctx, slot).objection != nil }) {
			break
		}
		refused.Insert(slot)
	}
	if len(refused) > 0 {
		q.feasible.keep(func(slot int32) bool { return !refused.Has(slot) })
	}
	return len(q.feasible.slots) > 0 && q.failure == nil
}

// confirm leaves the state as Reserve needs it. It fails only if an object has changed,
// and its event is still on the way.
func (r *claimRules) confirm(ctx context.Context, slot int32, plugins ...string) bool {
	return !slices.ContainsFunc(r.runs, func(run *filterRun) bool {
		return slices.Contains(plugins, run.filter.Name()) && run.on(ctx, slot).objection != nil
	})
}

// objection returns that of the first of some plugins to object.
func (r *claimRules) objection(ctx context.Context, slot int32, plugins ...string) (first *fwk.Status) {
	if r == nil {
		return nil
	}
	for _, c := range r.checks {
		name := c.filter.Name()
		if first != nil && (first.Plugin() != name || name != names.VolumeBinding) {
			break
		}
		if !slices.Contains(plugins, name) {
			continue
		}
		// VolumeBinding gives its reasons for bound and for unbound claims together.
		if objection := c.on(ctx, slot).objection; first == nil {
			first = objection
		} else if objection != nil {
			first = fwk.NewStatus(first.Code(), slices.Concat(first.Reasons(), objection.Reasons())...).WithPlugin(name)
		}
	}
	return first
}

// allows reports whether a node passes some plugins, and reaches the shared volumes.
func (r *claimRules) allows(ctx context.Context, plugins ...string) func(*ledger.Node) bool {
	checks := slices.DeleteFunc(slices.Clone(r.checks), func(c *check) bool { return !slices.Contains(plugins, c.filter.Name()) })
	return func(node *ledger.Node) bool {
		slot := int32(node.Slot)
		// A failure is for a choice to report.
		return !slices.ContainsFunc(checks, func(c *check) bool { return c.on(ctx, slot).objection.IsRejected() }) && r.query.sharedVolumesReach(slot)
	}
}

// stateOfRefusal has what PostFilter needs, to free the claims that are allocated where
// the pod cannot go.
func (r *claimRules) stateOfRefusal(ctx context.Context, samples map[string]int32) *framework.CycleState {
	for _, run := range r.runs {
		if run.filter.Name() != names.DynamicResources {
			continue
		}
		// A narrowed run keeps the state of its last node only.
		for _, message := range slices.Sorted(maps.Keys(samples)) {
			if run.on(ctx, samples[message]).objection.Message() == claimUnavailable {
				break
			}
		}
	}
	return r.state
}

// claimUnavailable is upstream's objection to a node that an allocated claim does not reach.
const claimUnavailable = "resourceclaim not available on the node"
