package placement

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// ErrVetoed says that an extender would not have the pod on the node, even without the victims.
var ErrVetoed = errors.New("an extender rules out the node")

// HasExtenders reports whether an extender has a say in which nodes and victims will do.
func (s *Subject) HasExtenders() bool {
	return slices.ContainsFunc(s.extenders, func(e fwk.Extender) bool { return e.IsFilter() || e.SupportsPreemption() })
}

// ReviewVictims asks the pod's extenders whether it could go to a node once the
// victims, which may be none, have left it. It is for a node that was chosen with
// [Request.SkipExtenders]. It returns the pods that must leave by their account,
// which may be others: the caller must check that those may go, and are enough.
//
// Any error but [ErrVetoed] is that of an extender, and is likely to recur on other nodes.
func (p *Placer) ReviewVictims(ctx context.Context, s *Subject, node *ledger.Node, victims []*model.Pod) (sets.Set[types.UID], error) {
	// Extenders know nothing of Reservations, or of room that is only kept for a pod.
	unknown := func(pod *model.Pod) bool { return pod.NodeName == "" || pod.Reservation != nil }
	leaving, info := sets.New[types.UID](), framework.NewNodeInfo()
	info.SetNode(node.Facts.Object)
	var proposed []*corev1.Pod
	for _, victim := range victims {
		if unknown(victim) {
			leaving.Insert(victim.UID)
		} else {
			proposed = append(proposed, victim.Object)
			info.AddPod(victim.Object)
		}
	}
	for claim := range node.Claims() {
		if !unknown(claim.Pod) && !slices.Contains(victims, claim.Pod) {
			info.AddPod(claim.Pod.Object)
		}
	}

	for _, extender := range s.extenders {
		switch reviewed, err := review(extender, s.object, info, proposed); {
		case err == nil:
			proposed = reviewed
		case errors.Is(err, ErrVetoed):
			return nil, err
		case extender.IsIgnorable():
			klog.FromContext(ctx).Info("Skipping an ignorable extender that failed", "extender", extender.Name(), "err", err)
		default:
			return nil, fmt.Errorf("extender %s: %w", extender.Name(), err)
		}
	}
	for _, victim := range proposed {
		leaving.Insert(victim.UID)
	}
	return leaving, nil
}

// review calls the filter first. It still sees the victims, so its refusal stands
// only if their going cannot change it.
func review(extender fwk.Extender, pod *corev1.Pod, node fwk.NodeInfo, victims []*corev1.Pod) ([]*corev1.Pod, error) {
	name := node.Node().Name
	passed, _, unresolvable, err := extender.Filter(pod, []fwk.NodeInfo{node})
	if err != nil {
		return nil, err
	}
	if _, forGood := unresolvable[name]; forGood {
		return nil, ErrVetoed
	}
	refused := len(passed) == 0
	if !extender.SupportsPreemption() {
		if refused && !slices.ContainsFunc(victims, extender.IsInterested) {
			return nil, ErrVetoed
		}
		return victims, nil
	}
	if !refused && len(victims) == 0 {
		return nil, nil
	}

	answer, err := extender.ProcessPreemption(pod, map[string]*extenderv1.Victims{name: {Pods: victims}}, oneNode{node: node})
	if err != nil {
		return nil, err
	}
	if answer[name] == nil || len(answer[name].Pods) == 0 {
		return nil, ErrVetoed
	}
	return answer[name].Pods, nil
}

// oneNode is where the UIDs in an extender's answer are looked up.
type oneNode struct {
	// NodeInfoLister is nil: only Get is called.
	fwk.NodeInfoLister
	node fwk.NodeInfo
}

func (o oneNode) Get(name string) (fwk.NodeInfo, error) {
	if name != o.node.Node().Name {
		return nil, fmt.Errorf("it answered for node %q, and was asked about %q", name, o.node.Node().Name)
	}
	return o.node, nil
}
