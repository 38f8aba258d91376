package device

import (
	"fmt"

	"github.com/berth/berth/internal/model"
)

// Snapshot is a copy of the books. Books that hold the same objects give deeply
// equal snapshots, whatever their slots and history.
type Snapshot struct {
	// Nodes has the nodes that exist, and Inventories the cards of any node, by name.
	Nodes       map[string]Figures
	Inventories map[string][model.DeviceKinds][]model.Card
	Grants      int
	// Mix counts the pods seen, by a description of their request.
	Mix map[string]int64
}

// Figures is what the books hold on one node.
type Figures struct {
	Pods                int
	FreeCPU, FreeMemory int64
	Cards               []CardFigures
}

// CardFigures is the use of one card.
type CardFigures struct {
	Kind  model.DeviceKind
	Minor int32
	// Free is negative if the card is overfull. Reserved is what Reservations hold
	// of it beyond their owners' use.
	Free, Reserved model.CardAmounts
}

// Snapshot copies the books.
func (b *Books) Snapshot() Snapshot {
	s := Snapshot{
		Nodes:       make(map[string]Figures, len(b.slots)),
		Inventories: make(map[string][model.DeviceKinds][]model.Card, len(b.inventories)),
		Grants:      b.grants,
		Mix:         make(map[string]int64, len(b.mix.counts)),
	}
	for name, slot := range b.slots {
		s.Nodes[name] = b.nodes[slot].figures()
	}
	for name, inventory := range b.inventories {
		s.Inventories[name] = inventory.Cards
	}
	for request, count := range b.mix.counts {
		s.Mix[fmt.Sprintf("%+v", request)] = count
	}
	return s
}

func (n *node) figures() Figures {
	n.settle()
	figures := Figures{Pods: len(n.pods), FreeCPU: n.free.cpu, FreeMemory: n.free.memory}
	for kind := range model.DeviceKinds {
		for i, card := range n.byKind[kind].cards {
			use := CardFigures{Kind: kind, Minor: card.Minor, Free: n.byKind[kind].free[i]}
			for k := range n.reservations {
				use.Reserved = use.Reserved.Plus(n.reservations[k].left[kind][i])
			}
			figures.Cards = append(figures.Cards, use)
		}
	}
	return figures
}
