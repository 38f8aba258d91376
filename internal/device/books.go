// Package device hands out GPUs, RDMA cards and FPGAs, whole or in parts.
//
// [Books] only takes note of pods as they come and go. What is free on a node's
// cards is worked out afresh from its pods when it is next needed, so it cannot
// depend on the order of events.
package device

import (
	"reflect"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// Books holds the cards of every node, and who uses them. Its state depends only
// on the nodes, inventories and pods that it has. It is not safe for concurrent
// use, not even by readers.
type Books struct {
	// nodes is indexed by slot. slots and inventories are keyed by node name.
	nodes       []*node
	slots       map[string]int
	inventories map[string]*model.DeviceInventory
	// grants counts the pods on nodes that have been given cards.
	grants  int
	changed sets.Set[int]

	servesPlugins bool
	// templates is keyed by vendor and model.
	templates map[string][]model.ShareTemplate

	mix mix
	// claimable is keyed by node name, and hasGPUs and stocks by slot. gpuNodes counts
	// those that have GPUs.
	claimable map[string]Claimable
	hasGPUs   []bool
	stocks    []stock
	gpuNodes  int

	// view and scopedStock are scratch space, so that judging allocates nothing.
	view        view
	scopedStock stock
}

// NewBooks returns empty books. If they serve vendors' own device plugins, they refuse what those cannot give.
func NewBooks(servesPlugins bool) *Books {
	return &Books{
		servesPlugins: servesPlugins,
		slots:         map[string]int{},
		inventories:   map[string]*model.DeviceInventory{},
		claimable:     map[string]Claimable{},
		changed:       sets.New[int](),
		mix:           newMix(),
	}
}

// SetNode adds or updates the node in a slot, a small index that the caller
// picks and may use again after [Books.RemoveNode].
func (b *Books) SetNode(slot int, facts *model.Node) {
	if missing := slot + 1 - len(b.nodes); missing > 0 {
		b.nodes = append(b.nodes, make([]*node, missing)...)
		b.hasGPUs = append(b.hasGPUs, make([]bool, missing)...)
		b.stocks = append(b.stocks, make([]stock, missing)...)
	}
	n, labels := b.nodes[slot], model.ParseGPULabels(facts.Object.Labels)
	fresh := n == nil
	if fresh {
		n = &node{name: facts.Name, pods: map[types.UID]occupant{}, claimable: b.claimable[facts.Name]}
		b.nodes[slot], b.slots[n.name] = n, slot
	}
	if fresh || labels != n.labels {
		n.labels = labels
		n.equip(b.inventories[n.name], b.servesPlugins)
	}
	n.allocatable = allocatableOf(facts.Allocatable)
	for kind := range model.DeviceKinds {
		_, n.offersParts[kind] = facts.Allocatable[kind.ShareName()]
	}
	b.recount(slot)
}

// RemoveNode forgets the node in a slot and its pods, but not its inventory.
func (b *Books) RemoveNode(slot int) {
	n := b.nodes[slot]
	for uid := range n.pods {
		b.Remove(slot, uid)
	}
	b.nodes[slot] = nil
	b.recount(slot)
	delete(b.slots, n.name)
	b.changed.Delete(slot)
}

// SetInventory adds or replaces the cards of a node, which need not exist yet.
func (b *Books) SetInventory(inventory *model.DeviceInventory) {
	old := b.inventories[inventory.Name]
	b.inventories[inventory.Name] = inventory
	if old == nil || !reflect.DeepEqual(old, inventory) {
		b.refit(inventory.Name)
	}
}

// RemoveInventory forgets the cards of a node.
func (b *Books) RemoveInventory(name string) {
	if b.inventories[name] != nil {
		delete(b.inventories, name)
		b.refit(name)
	}
}

func (b *Books) refit(name string) {
	if slot, found := b.slots[name]; found {
		b.nodes[slot].equip(b.inventories[name], b.servesPlugins)
		b.recount(slot)
		b.changed.Insert(slot)
	}
}

// TakeChanged returns, in order, the slots whose cards have come, gone or changed
// since the last call.
func (b *Books) TakeChanged() []int {
	if len(b.changed) == 0 {
		return nil
	}
	slots := sets.List(b.changed)
	b.changed = sets.New[int]()
	return slots
}

// Add counts a pod or a Reservation's stand-in that is on the node in a slot, or
// on its way there, in place of any earlier version. It takes every pod, since
// those without cards use the cpu and memory that cards need. drawsOn names the
// Reservation that the pod uses, if any, which may be added before or after it.
func (b *Books) Add(slot int, pod *model.Pod, drawsOn types.UID) {
	b.Remove(slot, pod.UID)
	n := b.nodes[slot]
	n.admit(occupant{pod: pod, drawsOn: drawsOn, host: needsOf(pod)})
	if len(pod.Devices.Granted) > 0 {
		b.grants++
	}
	b.touch(slot)
}

// Remove undoes [Books.Add].
func (b *Books) Remove(slot int, uid types.UID) {
	n := b.nodes[slot]
	if t, found := n.pods[uid]; found {
		n.dismiss(t)
		if len(t.pod.Devices.Granted) > 0 {
			b.grants--
		}
		b.touch(slot)
	}
}

func (b *Books) touch(slot int) {
	if n := b.nodes[slot]; n != nil {
		n.settled, b.stocks[slot].cards = false, 0
	}
}
