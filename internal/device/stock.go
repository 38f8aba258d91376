package device

import "github.com/berth/berth/internal/model"

// Claimable is the GPUs that a node offers to resource claims.
type Claimable struct {
	// Idle counts the Cards of which no claim has any part.
	Cards, Idle int64
	// Divisible says that a card which is in use may serve another claim.
	Divisible bool
}

// SetClaimable replaces what a node, which need not exist yet, offers to resource
// claims. It reports whether that has changed.
func (b *Books) SetClaimable(name string, gpus Claimable) bool {
	if b.claimable[name] == gpus {
		return false
	}
	if b.claimable[name] = gpus; gpus == (Claimable{}) {
		delete(b.claimable, name)
	}
	if slot, found := b.slots[name]; found {
		b.nodes[slot].claimable = gpus
		b.recount(slot)
	}
	return true
}

// Claimable returns what a node offers to resource claims.
func (b *Books) Claimable(name string) Claimable { return b.claimable[name] }

// HasGPUs says, by slot, which nodes offer GPUs in any way. The result is shared, and
// valid until the books change.
func (b *Books) HasGPUs() []bool { return b.hasGPUs }

// AllIdle reports whether no pod has any part of the GPUs of a node that has some.
func (b *Books) AllIdle(slot int) bool {
	s := b.stockOf(slot, &Demand{}, Scope{})
	return s.idle == s.cards
}

// recount follows a change in what the node in a slot offers.
func (b *Books) recount(slot int) {
	n := b.nodes[slot]
	if has := n != nil && n.gpus() > 0; has != b.hasGPUs[slot] {
		if b.hasGPUs[slot] = has; has {
			b.gpuNodes++
		} else {
			b.gpuNodes--
		}
	}
	b.touch(slot)
}

// gpus counts the node's cards by the most exact account that it has.
func (n *node) gpus() int64 {
	switch {
	case len(n.byKind[model.GPU].cards) > 0:
		return int64(n.byKind[model.GPU].healthy.len())
	case n.allocatable.gpus >= model.WholeCard:
		return n.allocatable.gpus / model.WholeCard
	}
	return n.claimable.Cards
}

// stock is all that packing reads of a node with GPUs, unless a pod takes part of a card.
type stock struct {
	// cards is zero while the stock is out of date. idle counts those that are all free.
	cards, idle int64
	// usable counts the cards that more pods could use, so that they need cpu and memory.
	usable float64
	used   host
	// perCPU, perMemory and perPod turn amounts into shares of the node.
	perCPU, perMemory, perPod float64
	// richness is the node's part of richnessCost.
	richness float64
	// listed is set if the node has an inventory of GPUs. epoch is then that of the mix.
	listed               bool
	claimable, divisible bool
	epoch                uint64
}

// stockOf is for a node with GPUs. The result is valid until the next call.
func (b *Books) stockOf(slot int, d *Demand, scope Scope) *stock {
	s := &b.stocks[slot]
	if scope != (Scope{}) {
		s = &b.scopedStock
	} else if s.cards > 0 && (!s.listed || s.epoch == b.mix.epoch) {
		return s
	}
	n := b.nodes[slot]
	v := b.look(n, model.GPU, d, scope)
	*s = stock{
		cards: n.gpus(), used: n.allocatable.minus(v.host),
		perCPU: inverse(n.allocatable.cpu), perMemory: inverse(n.allocatable.memory), perPod: inverse(n.allocatable.pods),
		listed: len(v.cards) > 0, claimable: n.claimable.Cards > 0, divisible: n.claimable.Divisible,
	}
	s.richness = richnessCost / (1 + typicalCPU*float64(s.cards)*s.perCPU)
	switch {
	case s.listed:
		o := b.mix.outlookFor(v.cardList)
		for i := range v.healthy.all() {
			s.addCard(o, v.freePercent(i, model.CardAmounts{}), +1)
		}
		s.epoch = b.mix.epoch
	case n.allocatable.gpus >= model.WholeCard:
		free := max(v.host.gpus-(n.claimable.Cards-n.claimable.Idle)*model.WholeCard, 0)
		s.idle, s.usable = free/model.WholeCard, float64(free)/model.WholeCard
	default:
		s.idle, s.usable = n.claimable.Idle, float64(n.claimable.Idle)
	}
	return s
}

func inverse(amount int64) float64 {
	if amount <= 0 {
		return 0
	}
	return 1 / float64(amount)
}

// addCard counts a card with some percentage free, or with a negative sign takes it out.
// A pod of half a card needs about as much of the node as one of a whole card.
func (s *stock) addCard(o *outlook, free, sign int64) {
	s.usable += float64(sign) * min(2*o.worth[free], 1)
	if free == model.WholeCard {
		s.idle += sign
	}
}

// spare is the share that is free of the scarcest of cpu, memory and pod slots, once a
// pod has more. Cards need few slots, so only the second half of those counts.
func (s *stock) spare(more *host) float64 {
	fullest := larger(float64(s.used.cpu+more.cpu)*s.perCPU, float64(s.used.memory+more.memory)*s.perMemory)
	return larger(1-larger(fullest, 2*float64(s.used.pods+more.pods)*s.perPod-1), 0)
}

// larger is several times quicker than max, which must mind NaN and the sign of zero.
func larger(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}
