package device

import (
	"math"

	"github.com/berth/berth/internal/model"
)

// MaxPackingScore is what a preferred node affinity earns, so that packing alone never
// overrules one.
const MaxPackingScore = 200

// What a placement costs, in cards.
const (
	// openingCost is for the first pod on a node whose GPUs are all idle.
	openingCost = 0.25
	// gapCost is for the idle cards that a pod leaves beside it. It is less than
	// openingCost, and half of it is reached at typicalGap cards.
	gapCost, typicalGap = 0.2, 4
	// richnessCost is for taking whole cards on a node with many cpus for each, which
	// more pods could use than a poorer one. Half of it is reached at typicalCPU.
	richnessCost, typicalCPU = 1, 16_000
	// nearnessCost settles ties for a pod without GPUs, by the free cards that it is beside.
	nearnessCost = 0.01
	// sliverWeight multiplies what is wasted of a card. That loss is certain, where
	// the others are only risks.
	sliverWeight = 8
	// lastCardCost is for leaving too little cpu or memory for even one more pod.
	lastCardCost = 2
	// cardsShare is the part of a node's cpu and memory that its GPUs are taken to
	// need, in equal parts. The rest is for DaemonSets and other small pods.
	cardsShare = 0.9
)

// Packing is how LeastStranded scores one pod at present. While it stays equal, a
// node's score depends only on that node and on the pod's requests.
type Packing struct {
	// Scored is false if the strategy is another, if no node has GPUs, or if the pod
	// asks for nothing that they need.
	Scored bool
	// TakesGPUs is set if the pod asks for some, in any way.
	TakesGPUs bool

	claimed int64
	epoch   uint64
}

// Packs reports whether [Books.Packing] may score the pod.
func (b *Books) Packs(d *Demand) bool {
	return b.gpuNodes > 0 && d.scored && d.strategy == model.LeastStranded
}

// TakesGPUs reports whether the pod requests some by any name, even under a profile
// that does not share devices. It leaves resource claims aside.
func (d *Demand) TakesGPUs() bool { return d.takesGPUs }

// Packing is for a pod whose resource claims ask for some number of GPUs. It is valid
// until the books see or forget a pod.
func (b *Books) Packing(d *Demand, claimed int64) Packing {
	takesGPUs := d.TakesGPUs()
	if takesGPUs {
		claimed = 0
	}
	if takesGPUs = takesGPUs || claimed > 0; !b.Packs(d) || !takesGPUs && d.host.cpu == 0 && d.host.memory == 0 {
		return Packing{}
	}
	b.mix.refresh()
	return Packing{Scored: true, TakesGPUs: takesGPUs, claimed: claimed, epoch: b.mix.epoch}
}

// PackingScore rates a node that passes [Books.Judge], from 0 to [MaxPackingScore].
func (b *Books) PackingScore(slot int, d *Demand, p *Packing, scope Scope) float64 {
	switch {
	case b.hasGPUs[slot]:
	case p.TakesGPUs:
		return 0
	default:
		return MaxPackingScore
	}
	before := b.stockOf(slot, d, scope)
	if !p.TakesGPUs {
		return MaxPackingScore * (1 - squashed(before.costOfHosting(&d.host)))
	}
	var cost float64
	switch request := d.gpus(); {
	case before.listed && request.Cards > 0 && request.Shared():
		cost = b.costOfSharing(slot, before, d, scope)
	case p.claimed > 0 && !before.claimable:
		return 0
	default:
		cards := max(p.claimed, request.Cards, (d.host.gpus+model.WholeCard-1)/model.WholeCard)
		// Whether a claim can be met is asked in order of score, so such nodes go last.
		if cards > before.idle && before.claimable && !before.divisible {
			return 0
		}
		cards = min(cards, before.idle)
		cost = before.costOfTaking(&d.host, before.idle-cards, before.usable-float64(cards)) + before.richness
	}
	// A pod can also gain, by using cards that others could not.
	return MaxPackingScore / 2 * (1 - squashed(cost))
}

// squashed lies between -1 and 1, and keeps the order of all costs.
func squashed(cost float64) float64 { return cost / (1 + math.Abs(cost)) }

// costOfHosting is for a pod without GPUs.
func (s *stock) costOfHosting(pod *host) float64 {
	had, has := s.spare(&host{}), s.spare(pod)
	cost := s.starved(s.usable, has) - s.starved(s.usable, had) + nearnessCost*s.usable/(s.usable+typicalGap)
	if s.idle == s.cards {
		cost += wholeness(had) - wholeness(has)
	}
	return cost
}

// costOfTaking is for a pod with GPUs, which leaves some cards idle and some usable.
func (s *stock) costOfTaking(pod *host, idle int64, usable float64) float64 {
	had, has := s.spare(&host{}), s.spare(pod)
	cost := s.starved(usable, has) - s.starved(s.usable, had) + gapCost*float64(idle)/float64(idle+typicalGap)
	if s.idle == s.cards {
		cost += wholeness(had)
	}
	return cost
}

// costOfSharing is for a pod that takes parts of the cards in a node's inventory.
func (b *Books) costOfSharing(slot int, before *stock, d *Demand, scope Scope) float64 {
	v, request := b.look(b.nodes[slot], model.GPU, d, scope), d.gpus()
	o := b.mix.outlookFor(v.cardList)
	var chosen cardSet
	if v.own != nil {
		chosen = b.take(v, d, request, v.fitting(request), cardsOf(request))
	} else {
		// Topology only picks among cards that lose alike, so it can be left out.
		chosen = v.fitting(request).best(cardsOf(request), func(i int) int64 { return o.cardScore(v, request, i) })
	}
	after, wasted := *before, 0.0
	for i := range chosen.all() {
		had, has := v.freePercent(i, model.CardAmounts{}), v.freePercent(i, request.Each)
		after.addCard(o, had, -1)
		after.addCard(o, has, +1)
		wasted += o.worth[had] - o.worth[has] - float64(had-has)/model.WholeCard
	}
	return sliverWeight*wasted + before.costOfTaking(&d.host, after.idle, after.usable)
}

// starved is how many of the usable cards are likely to stay unused, with only a share
// of the node to spare. It grows with the square of the shortfall, as modest pods can
// make up for a small one.
func (s *stock) starved(usable, spare float64) float64 {
	served := spare * float64(s.cards) * (1 / cardsShare)
	if served >= usable {
		return 0
	}
	cards := (usable - served) * (usable - served) / usable
	if usable < 1 {
		served /= usable
	}
	if served < 1 {
		cards += lastCardCost * min(usable, 1) * (1 - served) * (1 - served)
	}
	return cards
}

// wholeness is what a node with only idle GPUs is worth to a pod that needs all of it.
// It falls fastest at first, so that small pods gather on few such nodes.
func wholeness(spare float64) float64 { return openingCost * spare * spare * spare * spare }
