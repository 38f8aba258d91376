package placement

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth/berth/internal/ledger"
)

// nodeAnswers is what a pod's extenders say of nodes.
type nodeAnswers struct {
	// bySlot holds only for the nodes that it names.
	bySlot     []nodeAnswer
	objections []string
	openNodes  []askedNode
	// err is the failure of an extender that may not be ignored.
	err error
}

type nodeAnswer struct {
	node *ledger.Node
	// verdict is one of the constants below, or the index of an objection.
	verdict int32
	score   int64
}

const (
	unanswered int32 = -1 - iota
	approved
)

// askedNode is a node as an extender's client needs it, apart from the ledger.
type askedNode struct {
	// NodeInfo is nil: only Node is called.
	fwk.NodeInfo
	object *corev1.Node
	slot   int32
}

func (n *askedNode) Node() *corev1.Node { return n.object }

func (o *nodeAnswers) withdrawNodes() {
	for _, node := range o.openNodes {
		o.bySlot[node.slot] = nodeAnswer{}
	}
	o.openNodes = nil
}

func (q *query) asksExtenders() bool {
	return q.placer.consultation != nil && !q.SkipExtenders && slices.ContainsFunc(q.Subject.extenders, extender.judgesNodes)
}

func (q *query) verdictOn(slot int32) int32 {
	if known := q.answers.bySlot[slot]; known.node == q.mirror.nodes[slot].entry {
		return known.verdict
	}
	return unanswered
}

// filterByExtenders keeps the nodes that are approved. If there are none, it keeps those
// that may yet be, for askAboutFeasible.
func (q *query) filterByExtenders() {
	if len(q.feasible.slots) == 0 || !q.asksExtenders() {
		return
	}
	c := q.placer.consultation
	q.answers = c.answersFor(q.Subject)
	q.answers.bySlot = padded(q.answers.bySlot, len(q.mirror.nodes))
	if q.answers.err != nil {
		q.failure = q.answers.err
	}
	wanted := approved
	if c.rounds < maxRounds && !slices.ContainsFunc(q.feasible.slots, func(slot int32) bool { return q.verdictOn(slot) == approved }) {
		wanted = unanswered
	}
	q.feasible.keep(func(slot int32) bool { return q.failure == nil && q.verdictOn(slot) == wanted })
	for i, slot := range q.feasible.slots {
		q.feasible.totals[i] += point * q.answers.bySlot[slot].score
	}
}

// extendersObjection is for a node that passed all else.
func (q *query) extendersObjection(slot int32) string {
	if q.answers != nil && q.verdictOn(slot) >= 0 {
		return q.answers.objections[q.verdictOn(slot)]
	}
	return "node(s) were not approved by an extender"
}

// askAboutFeasible notes the question, if the feasible nodes are a guess. They must be scored.
func (q *query) askAboutFeasible(ctx context.Context) {
	if q.answers == nil || q.verdictOn(q.feasible.slots[0]) != unanswered {
		return
	}
	c, o, slots := q.placer.consultation, q.answers, q.feasible.slots
	switch {
	case c.rounds == 0 && shortlistSuffices(q.Subject.extenders, len(slots)):
		slots = append(q.feasible.top(shortlist), q.sampleFeasible()...)
	case c.rounds > 0 && q.confined():
		// Or each domain that the job tries would take a round of its own.
		selects := q.placer.Selects(ctx, q.Subject)
		slots = slices.Concat(slots, slices.DeleteFunc(slices.Clone(q.mirror.inOrder()), func(slot int32) bool {
			return !q.fit.fits(int(slot)) || !selects(q.mirror.nodes[slot].entry)
		}))
	}
	c.reopen(o)
	o.openNodes = slices.Grow(o.openNodes, len(slots))
	for _, slot := range slots {
		if node := q.mirror.nodes[slot]; o.bySlot[slot].node != node.entry {
			o.bySlot[slot] = nodeAnswer{node: node.entry, verdict: unanswered}
			o.openNodes = append(o.openNodes, askedNode{object: node.info.Node(), slot: slot})
		}
	}
}

// sampleFeasible is for a large cluster. The nodes that an extender refuses stay empty, and
// so come to have the best scores: with those alone, every pod would need a second round.
func (q *query) sampleFeasible() (sample []int32) {
	slots := q.feasible.slots
	if len(slots) <= fewNames {
		return nil
	}
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(q.Subject.Pod.UID))), 0))
	for range shortlist {
		sample = append(sample, slots[random.IntN(len(slots))])
	}
	return sample
}

func (o *answers) askAboutNodes(ctx context.Context) {
	left := make([]fwk.NodeInfo, len(o.openNodes))
	for i := range o.openNodes {
		left[i], o.bySlot[o.openNodes[i].slot].verdict = &o.openNodes[i], approved
	}
	for _, e := range o.subject.extenders {
		if len(left) == 0 || !e.IsFilter() {
			continue
		}
		passed, failed, unresolvable, err := e.Filter(o.subject.object, left)
		if err != nil && e.IsIgnorable() {
			klog.FromContext(ctx).Info("Skipping an ignorable extender that failed", "extender", e.Name(), "err", err)
			continue
		} else if err != nil {
			o.err = fmt.Errorf("extender %s: %w", e.Name(), err)
			return
		}
		left = o.keepPassed(left, passed, func(node string) string {
			return cmp.Or(unresolvable[node], failed[node], "node(s) were refused by an extender")
		})
	}
	if len(left) > 1 {
		o.askForScores(ctx, left)
	}
}

func (o *nodeAnswers) keepPassed(asked, passed []fwk.NodeInfo, objectionTo func(node string) string) []fwk.NodeInfo {
	kept, indexes := make(map[string]bool, len(passed)), map[string]int32{}
	for _, info := range passed {
		kept[info.Node().Name] = true
	}
	return slices.DeleteFunc(asked, func(info fwk.NodeInfo) bool {
		if kept[info.Node().Name] {
			return false
		}
		objection := objectionTo(info.Node().Name)
		if _, known := indexes[objection]; !known {
			indexes[objection], o.objections = int32(len(o.objections)), append(o.objections, objection)
		}
		o.bySlot[info.(*askedNode).slot].verdict = indexes[objection]
		return true
	})
}

// askForScores ignores an extender that fails, as upstream does.
func (o *answers) askForScores(ctx context.Context, nodes []fwk.NodeInfo) {
	for _, e := range o.subject.extenders {
		if !e.IsPrioritizer() {
			continue
		}
		priorities, weight, err := e.Prioritize(o.subject.object, nodes)
		if err != nil {
			klog.FromContext(ctx).Info("An extender failed to score", "extender", e.Name(), "err", err)
			continue
		}
		scores := make(map[string]int64, len(*priorities))
		for _, priority := range *priorities {
			scores[priority.Host] += priority.Score
		}
		for _, info := range nodes {
			o.bySlot[info.(*askedNode).slot].score += scores[info.Node().Name] * weight * (fwk.MaxScore / extenderv1.MaxExtenderPriority)
		}
	}
}
