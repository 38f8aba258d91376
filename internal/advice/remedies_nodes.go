package advice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelper "k8s.io/component-helpers/scheduling/corev1"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// maxKindsOfNode is how many kinds of node are tried, to copy or to open up.
const maxKindsOfNode = 3

// addNodesLike adds nodes for as long as somebody uses them.
func (s *search) addNodesLike(like string) remedy {
	const name = "nodes"
	estimator := nodeEstimator{like: s.advisor.engine.Ledger().Node(like)}
	fitted, most := -1, int64(min(len(s.advisor.engine.Pending()), MaxAddedNodes))
	return func(set changeSet, run *dryRun) []adjustment {
		if !run.wantsNodes() {
			return nil
		}
		fittedBefore := fitted
		if fitted = 0; run.obstacle.Gang != nil {
			fitted = run.obstacle.Gang.Fit
		}
		if set.stepsOf(name) > 0 && run.obstacle.Kind == ByNodes && run.idleNode && fitted <= fittedBefore {
			return nil
		}
		_, lacking := gang.ShortOf(run.job.Reason)
		steps, estimated := divideUp(int64(max(lacking, 1)), max(s.timesFitting(refusedMember(run), estimator.like), 1)), false
		if room, inSum := causeOf(run.job.Reason).(*gang.TooLittleRoom); inSum {
			steps = nodesFor(room.Short, estimator.like)
		}
		if added := set.stepsOf(name); added > 0 && len(run.rivals) < len(s.rivals) {
			if more := estimator.more(added, run); more > 0 {
				steps, estimated = more, true
			}
		}
		return []adjustment{{steps: steps, estimated: estimated, parameter: parameter{
			name: name, most: most, stride: 1,
			change: func(steps int64) Change {
				return Change{Action: AddNodes, Object: new(nodeKey(like)), Count: int(steps), Name: run.obstacle.Domains.around(like)}
			},
		}}}
	}
}

// nodesFor is how many copies of a node would add so much room, or zero if none would.
func nodesFor(room model.Resources, like *ledger.Node) (count int64) {
	for name, amount := range room {
		if like.Facts.Allocatable[name] == 0 {
			return 0
		}
		count = max(count, divideUp(amount, like.Facts.Allocatable[name]))
	}
	return count
}

func refusedMember(run *dryRun) *model.Pod {
	if shortfall, ofGang := run.job.Reason.(*gang.Shortfall); ofGang {
		return shortfall.Member
	}
	return run.job.Members[0]
}

// timesFitting is how often the pod's requests go into the empty node. A resource
// that no node offers may come from elsewhere, so it does not count.
func (s *search) timesFitting(pod *model.Pod, node *ledger.Node) int64 {
	times := node.Facts.Allocatable[corev1.ResourcePods]
	for name, amount := range pod.Requests {
		if s.offered[name] {
			times = min(times, node.Facts.Allocatable[name]/amount)
		}
	}
	return times
}

// inPoolsOf reports whether the pod has a quota that covers the node.
func (s *search) inPoolsOf(pod *model.Pod, node *ledger.Node) bool {
	pools := s.advisor.engine.Ledger().Quotas.PoolsFor(pod)
	return pools == nil || slices.Contains(pools, node.Pool)
}

// modelNodes returns nodes of different kinds whose copies could take the refused
// member: the nearest fit first, and then the commonest kinds.
func (s *search) modelNodes(run *dryRun) []string {
	if !run.wantsNodes() {
		return nil
	}
	if domains := run.obstacle.Domains; domains != nil {
		return domains.modelNodes()
	}
	pod := refusedMember(run)
	nodes := s.oneOfEachKind(run, func(node *ledger.Node) string {
		object := node.Facts.Object
		helps := mayUse(pod, object, lastingTaints(object)) && s.timesFitting(pod, node) > 0
		if room, inSum := causeOf(run.job.Reason).(*gang.TooLittleRoom); inSum {
			helps = nodesFor(room.Short, node) > 0
		}
		if !helps || !s.inPoolsOf(pod, node) {
			return ""
		}
		return node.Facts.Allocatable.String() + object.Labels[corev1.LabelTopologyZone] + string(node.Pool)
	})
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// openings returns, for nodes of different kinds, the changes that would let the
// refused member onto them. Nodes that have room for it come first.
func (s *search) openings(run *dryRun) (openings [][]adjustment) {
	if run.obstacle.Kind != ByNodes {
		return nil
	}
	pod := refusedMember(run)
	kindOf := func(node *ledger.Node) (kind string) {
		if s.inPoolsOf(pod, node) && s.timesFitting(pod, node) > 0 {
			for _, needed := range toOpen(pod, node.Facts.Object) {
				kind += needed.name + "\n"
			}
		}
		return kind
	}
	nodes := s.oneOfEachKind(run, func(node *ledger.Node) string {
		for name, amount := range pod.Requests {
			if s.offered[name] && amount > s.advisor.engine.Ledger().Column(name).Free(node.Slot) {
				return ""
			}
		}
		return kindOf(node)
	})
	if len(nodes) == 0 {
		nodes = s.oneOfEachKind(run, kindOf)
	}
	for _, node := range nodes {
		openings = append(openings, toOpen(pod, node.Facts.Object))
	}
	slices.SortStableFunc(openings, func(x, y []adjustment) int { return len(x) - len(y) })
	return openings
}

// toOpen is nil for a node that is open already, or is unwell.
func toOpen(pod *model.Pod, node *corev1.Node) (adjustments []adjustment) {
	if node.Spec.Unschedulable {
		adjustments = append(adjustments, toggle("uncordon", Change{Action: Uncordon, Object: new(nodeKey(node.Name))}))
	}
	for _, taint := range untolerated(pod, node.Spec.Taints) {
		if !isTransient(taint) {
			taint.TimeAdded = nil
			adjustments = append(adjustments, toggle("taint "+taint.ToString(), Change{Action: Tolerate, Taint: &taint}))
		} else if taint.Key != corev1.TaintNodeUnschedulable {
			return nil
		}
	}
	spec := &pod.Object.Spec
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		if value, labelled := node.Labels[key]; !labelled || value != spec.NodeSelector[key] {
			adjustments = append(adjustments, toggle(fmt.Sprint("selector ", key), Change{Action: DropNodeSelector, Name: key}))
		}
	}
	if requiresAffinity(spec) {
		if matches, _ := schedulinghelper.MatchNodeSelectorTerms(node, spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution); !matches {
			adjustments = append(adjustments, toggle("affinity", Change{Action: DropNodeAffinity}))
		}
	}
	return adjustments
}

func untolerated(pod *model.Pod, taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule ||
			schedulinghelper.TolerationsTolerateTaint(logr.Discard(), pod.Object.Spec.Tolerations, &taint, true)
	})
}

// oneOfEachKind skips the nodes whose kind is empty.
func (s *search) oneOfEachKind(run *dryRun, kindOf func(*ledger.Node) string) []*ledger.Node {
	type kind struct {
		first *ledger.Node
		count int
	}
	var nearest string
	if run.obstacle.Nodes != nil {
		nearest = run.obstacle.Nodes.Nearest
	}
	kinds := map[string]kind{}
	for node := range s.advisor.engine.Ledger().Nodes() {
		name := kindOf(node)
		if name == "" {
			continue
		}
		k := kinds[name]
		if k.first == nil || node.Name == nearest || k.first.Name != nearest && node.Name < k.first.Name {
			k.first = node
		}
		if k.count++; node.Name == nearest {
			k.count += MaxAddedNodes
		}
		kinds[name] = k
	}
	var nodes []*ledger.Node
	for _, k := range slices.SortedFunc(maps.Values(kinds), func(x, y kind) int { return cmp.Or(y.count-x.count, cmp.Compare(x.first.Name, y.first.Name)) }) {
		nodes = append(nodes, k.first)
	}
	return nodes[:min(len(nodes), maxKindsOfNode)]
}
