package placement

import "k8s.io/apimachinery/pkg/util/sets"

// maxTouched bounds what piles up while no pod asks.
const maxTouched = 4096

// stamps tells when something near a node has changed. A result that was made at
// the node's present stamp is current.
type stamps struct {
	mirror *mirror
	bySlot []uint32
	// everywhere moves all of them.
	everywhere uint32
	// touched is not in bySlot yet, as finding a label's nodes takes a look at each.
	touched map[string]sets.Set[string]
	backlog int
}

func newStamps(m *mirror) *stamps { return &stamps{mirror: m, touched: map[string]sets.Set[string]{}} }

func (s *stamps) touch(nodeLabels ...nodeLabel) {
	for _, a := range nodeLabels {
		if s.backlog++; a.key != "" && s.backlog <= maxTouched {
			insertAt(s.touched, a.key, a.value)
		} else {
			s.everywhere, s.backlog = s.everywhere+1, 0
			clear(s.touched)
		}
	}
}

func (s *stamps) touchSlot(slot int32) {
	s.bySlot = padded(s.bySlot, int(slot)+1)
	s.bySlot[slot]++
}

// settle must come before at.
func (s *stamps) settle() {
	s.bySlot = padded(s.bySlot, len(s.mirror.nodes))
	for name := range s.touched[nodeNameKey] {
		if node := s.mirror.ledger.Node(name); node != nil {
			s.bySlot[node.Slot]++
		}
	}
	delete(s.touched, nodeNameKey)
	for key, values := range s.touched {
		d := s.mirror.topology.domains(key)
		touched := make([]bool, d.count)
		for value := range values {
			touched[d.numbers[value]] = true
		}
		for slot, domain := range d.of {
			if touched[domain] {
				s.bySlot[slot]++
			}
		}
	}
	s.backlog = 0
	clear(s.touched)
}

// at is never zero for a slot with a node.
func (s *stamps) at(slot int32) uint32 {
	return s.mirror.nodeStamps[slot] + s.bySlot[slot] + s.everywhere
}
