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
func (s *Subject) HasExtenders() bool { return slices.ContainsFunc(s.extenders, extender.mayRefuse) }

// HasExtendersFor is [Subject.HasExtenders] for a pod that has not been prepared.
func (p *Placer) HasExtendersFor(pod *model.Pod) bool {
	return slices.ContainsFunc(p.extendersFor(pod.Object), extender.mayRefuse)
}

// victimAnswers is what a pod's extenders say of making room for it.
type victimAnswers struct {
	proposals     map[proposalKey]*proposal
	openProposals []proposalKey
	vetoes        int
}

type proposalKey struct {
	node    *ledger.Node
	victims string
}

// proposal is victims on a node. Until it has been asked about, err is a guess.
type proposal struct {
	node    fwk.NodeInfo
	victims []*corev1.Pod
	err     error
}

func (o *victimAnswers) withdrawProposals() {
	for _, key := range o.openProposals {
		delete(o.proposals, key)
	}
	o.openProposals = nil
}

// ReviewVictims returns what the pod's extenders say: whether it could go to a node once the
// victims, which may be none, have left it. It is for a node that was chosen with
// [Request.SkipExtenders]. It returns the pods that must leave by their account,
// which may be others: the caller must check that those may go, and are enough.
//
// Any error but [ErrVetoed] is that of an extender, and is likely to recur on other nodes.
func (p *Placer) ReviewVictims(s *Subject, node *ledger.Node, victims []*model.Pod) (sets.Set[types.UID], error) {
	leaving := sets.New[types.UID]()
	var proposed []*corev1.Pod
	var uids []types.UID
	for _, victim := range victims {
		if unknownToExtenders(victim) {
			leaving.Insert(victim.UID)
		} else {
			proposed, uids = append(proposed, victim.Object), append(uids, victim.UID)
		}
	}
	if p.consultation == nil {
		return leaving.Insert(uids...), nil
	}
	slices.Sort(uids)
	c, key := p.consultation, proposalKey{node, fmt.Sprint(uids)}
	o := c.answersFor(s)
	if o.err != nil {
		return nil, o.err
	}
	if o.proposals[key] == nil {
		if c.rounds >= maxRounds {
			return nil, ErrVetoed
		}
		c.reopen(o)
		o.propose(key, &proposal{node: withVictims(node, victims), victims: proposed})
	}
	for _, victim := range o.proposals[key].victims {
		leaving.Insert(victim.UID)
	}
	return leaving, o.proposals[key].err
}

// unknownToExtenders is true of Reservations, and of room that is only kept for a pod.
func unknownToExtenders(pod *model.Pod) bool { return pod.NodeName == "" || pod.Reservation != nil }

// withVictims is the node as extenders know it.
func withVictims(node *ledger.Node, victims []*model.Pod) fwk.NodeInfo {
	info, pods := framework.NewNodeInfo(), slices.Clone(victims)
	info.SetNode(node.Facts.Object)
	for claim := range node.Claims() {
		if !slices.Contains(victims, claim.Pod) {
			pods = append(pods, claim.Pod)
		}
	}
	for _, pod := range slices.DeleteFunc(pods, unknownToExtenders) {
		info.AddPod(pod.Object)
	}
	return info
}

// propose guesses as many vetoes as there have been, and then consent. So the search
// goes on to other nodes, and each round asks about twice as many.
func (o *victimAnswers) propose(key proposalKey, p *proposal) {
	if o.proposals == nil {
		o.proposals = map[proposalKey]*proposal{}
	}
	if len(o.openProposals) < o.vetoes {
		p.err = ErrVetoed
	}
	o.proposals[key], o.openProposals = p, append(o.openProposals, key)
}

func (o *answers) askAboutProposals(ctx context.Context) {
	// A broken extender is not waited for on every node.
	var failure error
	for _, key := range o.openProposals {
		p := o.proposals[key]
		if p.err = failure; failure == nil {
			p.victims, p.err = o.reviewInTurn(ctx, p)
		}
		if errors.Is(p.err, ErrVetoed) {
			o.vetoes++
		} else {
			failure = p.err
		}
	}
}

func (o *answers) reviewInTurn(ctx context.Context, p *proposal) ([]*corev1.Pod, error) {
	victims := p.victims
	for _, e := range o.subject.extenders {
		switch reviewed, err := review(e, o.subject.object, p.node, victims); {
		case err == nil:
			victims = reviewed
		case errors.Is(err, ErrVetoed):
			return nil, err
		case e.IsIgnorable():
			klog.FromContext(ctx).Info("Skipping an ignorable extender that failed", "extender", e.Name(), "err", err)
		default:
			return nil, fmt.Errorf("extender %s: %w", e.Name(), err)
		}
	}
	return victims, nil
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
