// Package numa pins pods to CPUs and aligns them with NUMA zones.
//
// [Books] keeps, for each node, what its pods have been granted, and works out
// from that what is free. [Books.Judge] decides by counting alone; only
// [Books.Assign] picks CPUs.
package numa

import (
	"reflect"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// Books holds the CPUs and zones of every node. Its state depends only on the
// nodes, topologies and pods that it has. It is not safe for concurrent use,
// except that calls which change nothing may overlap.
type Books struct {
	// nodes and ruled are indexed by slot. ruled marks the nodes that have
	// something to say even to a pod that asks for nothing.
	nodes      []*node
	ruled      []bool
	ruledNodes int

	// slots and topologies are keyed by node name.
	slots      map[string]int
	topologies map[string]*model.Topology
	changed    sets.Set[int]
}

// NewBooks returns empty books.
func NewBooks() *Books {
	return &Books{slots: map[string]int{}, topologies: map[string]*model.Topology{}, changed: sets.New[int]()}
}

// SetNode adds or updates the node in a slot, a small index that the caller
// picks and may use again after [Books.RemoveNode].
func (b *Books) SetNode(slot int, facts *model.Node) {
	n := b.nodeIn(slot)
	if n.name == facts.Name && reflect.DeepEqual(n.own, facts.CPUs) {
		return
	}
	n.name, n.own = facts.Name, facts.CPUs
	b.slots[n.name] = slot
	b.reshape(slot)
}

// RemoveNode forgets the node in a slot, but not its topology. Its pods stay
// until each is removed.
func (b *Books) RemoveNode(slot int) {
	n := b.nodeIn(slot)
	delete(b.slots, n.name)
	n.name, n.own = "", model.NodeCPUs{}
	b.reshape(slot)
	b.changed.Delete(slot)
}

// SetTopology adds or updates a topology. Its node may come before or after it.
func (b *Books) SetTopology(topology *model.Topology) {
	if !reflect.DeepEqual(b.topologies[topology.Name], topology) {
		b.topologies[topology.Name] = topology
		b.topologyChanged(topology.Name)
	}
}

// RemoveTopology forgets the topology of a node.
func (b *Books) RemoveTopology(name string) {
	if b.topologies[name] != nil {
		delete(b.topologies, name)
		b.topologyChanged(name)
	}
}

// TakeChanged returns, in order, the slots whose topology has come, gone or
// changed since the last call.
func (b *Books) TakeChanged() []int {
	if len(b.changed) == 0 {
		return nil
	}
	slots := sets.List(b.changed)
	b.changed = sets.New[int]()
	return slots
}

// Add counts what a pod or Reservation has been granted on the node in a slot,
// in place of what it had there. drawsOn names the Reservation that the pod
// uses, which may be added before or after it. Grants may overlap.
func (b *Books) Add(slot int, pod *model.Pod, drawsOn types.UID) {
	if pod.CPUs.Granted.Empty() {
		b.Remove(slot, pod.UID)
		return
	}
	n := b.nodeIn(slot)
	if n.holders == nil {
		n.holders = map[types.UID]*holder{}
	}
	h := &holder{pod: pod, drawsOn: drawsOn}
	n.weigh(h)
	n.holders[pod.UID] = h
	n.recount()
}

// Remove undoes [Books.Add].
func (b *Books) Remove(slot int, uid types.UID) {
	if n := b.nodeIn(slot); n.holders[uid] != nil {
		delete(n.holders, uid)
		n.recount()
	}
}

func (b *Books) nodeIn(slot int) *node {
	for len(b.nodes) <= slot {
		b.nodes, b.ruled = append(b.nodes, &node{}), append(b.ruled, false)
	}
	return b.nodes[slot]
}

func (b *Books) topologyChanged(name string) {
	if slot, found := b.slots[name]; found {
		b.reshape(slot)
		b.changed.Insert(slot)
	}
}

func (b *Books) reshape(slot int) {
	n := b.nodes[slot]
	n.machine = newMachine(n.own, b.topologies[n.name])
	for _, h := range n.holders {
		n.weigh(h)
	}
	n.recount()

	if b.ruled[slot] {
		b.ruledNodes--
	}
	if b.ruled[slot] = n.ruled(); b.ruled[slot] {
		b.ruledNodes++
	}
}
