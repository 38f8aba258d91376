package ledger

import (
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// Node is a node's entry in the ledger.
type Node struct {
	Name string
	// Slot is a small index, unique among the nodes that the ledger knows now.
	Slot int
	// Facts is nil while pods name a node that does not exist.
	Facts *model.Node
	// Pool is empty if the cluster has no pools, or Facts is nil.
	Pool model.PoolName
	// Version moves whenever the claims on it do.
	Version uint64
	// Kept has its nominated and held claims, in no order. Timed counts the others that have a declared end.
	Kept  []*Claim
	Timed int

	claims map[types.UID]*Claim
	// adopters are its Reservations with preAllocation.
	adopters []*model.Reservation
}

// Claims yields what is on the node, in no order.
func (n *Node) Claims() iter.Seq[*Claim] { return maps.Values(n.claims) }

// FreeFor reports whether the room that is kept on the node for a job is free already.
func (n *Node) FreeFor(keep *Keep) bool {
	wanted, taken := model.Resources{}, model.Resources{}
	for _, claim := range n.claims {
		switch claim.Keep {
		case keep:
			wanted.Add(claim.Held)
		case nil:
			taken.Add(claim.Held)
		}
	}
	for name, amount := range wanted {
		if n.Facts == nil || taken[name]+amount > n.Facts.Allocatable[name] {
			return false
		}
	}
	return true
}

// Node returns the node of that name, or nil if it does not exist.
func (l *Ledger) Node(name string) *Node {
	if node := l.nodes[name]; node != nil && node.Facts != nil {
		return node
	}
	return nil
}

// Nodes yields the nodes that exist, by slot.
func (l *Ledger) Nodes() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, node := range l.bySlot {
			if node != nil && node.Facts != nil && !yield(node) {
				return
			}
		}
	}
}

// SetNode adds or updates a node.
func (l *Ledger) SetNode(facts *model.Node) {
	node := l.entryFor(facts.Name)
	before, pool := node.Facts, node.Pool
	// Reservations are matched by their node's labels too, so they are added anew.
	affected := func(claim *Claim) bool { return before == nil || claim.Pod.Reserves() }

	l.whileLifted(node, affected, func() {
		if before == nil || !maps.Equal(before.Allocatable, facts.Allocatable) {
			l.withdrawCapacity(node)
			l.room.offer(node.Slot, facts.Allocatable, +1)
			l.Quotas.AddCapacity(facts.Allocatable)
		}
		node.Facts, node.Pool = facts, l.Quotas.SetNode(facts)
		l.Load.SetNode(node.Slot, facts)
		l.Devices.SetNode(node.Slot, facts)
		l.CPUs.SetNode(node.Slot, facts)
		l.observer.NodeChanged(node)
	})
	if before != nil && node.Pool != pool {
		l.rechargeAll(node)
	}
}

// RemoveNode deletes a node. Its claims stay until their own objects go.
func (l *Ledger) RemoveNode(name string) {
	node := l.Node(name)
	if node == nil {
		return
	}
	l.whileLifted(node, func(*Claim) bool { return true }, func() {
		l.withdrawCapacity(node)
		node.Facts, node.Pool = nil, ""
		l.Quotas.RemoveNode(name)
		l.Load.RemoveNode(node.Slot)
		l.Devices.RemoveNode(node.Slot)
		l.CPUs.RemoveNode(node.Slot)
		l.observer.NodeChanged(node)
	})
	l.dropIfUnused(node)
}

func (l *Ledger) withdrawCapacity(node *Node) {
	if node.Facts != nil {
		l.room.offer(node.Slot, node.Facts.Allocatable, -1)
		l.Quotas.RemoveCapacity(node.Facts.Allocatable)
	}
}

// whileLifted runs change with some of the node's claims off the node.
func (l *Ledger) whileLifted(node *Node, affected func(*Claim) bool, change func()) {
	var lifted []*Claim
	for _, claim := range node.claims {
		if affected(claim) {
			l.lift(claim)
			lifted = append(lifted, claim)
		}
	}
	change()
	for _, claim := range lifted {
		l.lay(claim)
	}
}

func (l *Ledger) entryFor(name string) *Node {
	node, found := l.nodes[name]
	if !found {
		node = &Node{Name: name, claims: map[types.UID]*Claim{}}
		if last := len(l.freeSlots) - 1; last >= 0 {
			node.Slot, l.freeSlots = l.freeSlots[last], l.freeSlots[:last]
		} else {
			node.Slot, l.bySlot = len(l.bySlot), append(l.bySlot, nil)
			l.room.addSlot()
		}
		l.nodes[name], l.bySlot[node.Slot] = node, node
	}
	return node
}

func (l *Ledger) dropIfUnused(node *Node) {
	if node.Facts == nil && len(node.claims) == 0 {
		delete(l.nodes, node.Name)
		l.bySlot[node.Slot] = nil
		l.freeSlots = append(l.freeSlots, node.Slot)
	}
}
