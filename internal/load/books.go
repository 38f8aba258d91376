// Package load judges nodes by what they really use: the latest report, plus an
// estimate for each pod that the report does not reflect yet.
//
// [Books] does its arithmetic when a node, pod or report changes, and leaves
// the outcome in dense tables, so that judging a node takes a few comparisons.
package load

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// Books holds the load of every node. Its state depends only on the nodes, pods
// and reports that it has, and on the time. It is not safe for concurrent use,
// except that calls of [Books.Judge] may overlap.
type Books struct {
	settings model.LoadSettings
	// weights, like every vector here, follows settings.Resources.
	weights     []int64
	totalWeight uint32

	// nodes is indexed by slot, and slots is keyed by node name.
	nodes  []*node
	slots  map[string]int
	tables [audiences]table

	// reports and fallbacks are keyed by node name.
	reports   map[string]*report
	fallbacks map[string]*report
	agenda    agenda

	// reported counts the nodes that have a report.
	reported int
	changed  sets.Set[int]
	// idleNodes has, for each gang and audience, the slots whose idleFor names it.
	idleNodes map[idleKey]sets.Set[int]
}

// NewBooks returns empty books.
func NewBooks(settings model.LoadSettings) *Books {
	b := &Books{
		settings:  settings,
		slots:     map[string]int{},
		reports:   map[string]*report{},
		fallbacks: map[string]*report{},
		changed:   sets.New[int](),
		idleNodes: map[idleKey]sets.Set[int]{},
	}
	b.weights = b.vector(settings.ResourceWeights)
	total := settings.DominantWeight
	for _, weight := range b.weights {
		total += weight
	}
	b.totalWeight = uint32(max(total, 1))
	return b
}

// SetNode adds or updates the node in a slot, a small index that the caller
// picks and may use again after [Books.RemoveNode].
func (b *Books) SetNode(slot int, facts *model.Node) {
	if missing := slot + 1 - len(b.nodes); missing > 0 {
		b.nodes = append(b.nodes, make([]*node, missing)...)
		for i := range b.tables {
			b.tables[i].grow(missing, len(b.weights))
		}
	}
	n := b.nodes[slot]
	if n == nil {
		n = &node{
			name:    facts.Name,
			slot:    slot,
			pods:    map[types.UID]*model.Pod{},
			tallies: make([]tally, len(b.weights)),
		}
		b.nodes[slot], b.slots[n.name] = n, slot
	}
	n.capacity = b.capacityOf(facts)
	n.checks = b.checksOf(facts.Load)
	if current := b.reportFor(n.name); current != n.report {
		b.recount(n, current)
	}
	b.publish(n)
}

// RemoveNode forgets the node in a slot, but not its report.
func (b *Books) RemoveNode(slot int) {
	n := b.nodes[slot]
	if n.report != nil {
		b.reported--
	}
	for pods := range audiences {
		b.setIdleFor(n, pods, "")
	}
	b.nodes[slot] = nil
	delete(b.slots, n.name)
	b.changed.Delete(slot)
}

// AddPod counts a pod that is bound to the node in a slot, or is being bound.
// Until its own object says when it was placed, it stays on its estimate.
func (b *Books) AddPod(slot int, pod *model.Pod) {
	b.RemovePod(slot, pod.UID)
	n := b.nodes[slot]
	n.pods[pod.UID] = pod
	b.account(n, pod, +1)
}

// RemovePod undoes [Books.AddPod].
func (b *Books) RemovePod(slot int, uid types.UID) {
	n := b.nodes[slot]
	if pod, found := n.pods[uid]; found {
		delete(n.pods, uid)
		b.account(n, pod, -1)
	}
}

// Active reports whether any node has a report. Until one has, every node
// passes and scores zero.
func (b *Books) Active() bool { return b.reported > 0 }

// TakeChanged returns, in order, the slots whose report has come, gone, changed
// or expired since the last call.
func (b *Books) TakeChanged() []int {
	if len(b.changed) == 0 {
		return nil
	}
	slots := sets.List(b.changed)
	b.changed = sets.New[int]()
	return slots
}
