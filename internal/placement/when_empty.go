package placement

import (
	corev1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// EmptyNodes tells whether a pod of any scheduler could run anywhere, were the nodes
// empty. It remembers its answers, so it must be replaced when a node changes.
type EmptyNodes struct {
	ledger  *ledger.Ledger
	answers *lru[emptyKey, *bool]
	// last is the node that took the previous pod, and most likely takes the next.
	last *model.Node
}

type emptyKey struct{ rules, requests string }

// NewEmptyNodes returns one that remembers nothing.
func NewEmptyNodes(books *ledger.Ledger) *EmptyNodes {
	return &EmptyNodes{ledger: books, answers: newLRU[emptyKey, *bool](maxShapes)}
}

// Fit reports whether some node that the pod selects and tolerates is large enough for it.
func (e *EmptyNodes) Fit(pod *model.Pod) bool {
	required := nodeaffinity.GetRequiredNodeAffinity(pod.Object)
	if e.last != nil && takesWhenEmpty(e.last, pod, required) {
		return true
	}
	return *e.answers.get(emptyKey{nodeRulesOf(&pod.Object.Spec), pod.Requests.String()}, func(*bool) *bool {
		for node := range e.ledger.Nodes() {
			if takesWhenEmpty(node.Facts, pod, required) {
				e.last = node.Facts
				return new(true)
			}
		}
		return new(false)
	})
}

func takesWhenEmpty(node *model.Node, pod *model.Pod, required nodeaffinity.RequiredNodeAffinity) bool {
	for name, amount := range pod.Requests {
		if amount > node.Allocatable[name] {
			return false
		}
	}
	selected, _ := required.Match(node.Object)
	return selected && tolerates(pod, node)
}

// tolerates reports whether neither a taint nor a cordon keeps a new pod off the node.
func tolerates(pod *model.Pod, node *model.Node) bool {
	taints := node.Object.Spec.Taints
	if node.Object.Spec.Unschedulable {
		taints = append([]corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}, taints...)
	}
	if len(taints) == 0 {
		return true
	}
	_, untolerated := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), taints, pod.Object.Spec.Tolerations,
		helper.DoNotScheduleTaintsFilterFunc(), utilfeature.DefaultFeatureGate.Enabled(features.TaintTolerationComparisonOperators))
	return !untolerated
}
