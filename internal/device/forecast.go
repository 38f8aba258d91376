package device

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/model"
)

// maxAppetites bounds the classes of pod that a node is tried against.
const maxAppetites = 32

// forecast is the mix as one size of card sees it.
type forecast struct {
	// pods counts the parts of cards that are asked for.
	pods bySize
	// appetites has the classes that ask for the most GPU capacity in all.
	appetites []appetite
}

// appetite is what a class of pod needs of a node besides room on a card.
type appetite struct {
	// weight is its share of the GPU capacity that is asked for.
	weight float64
	// cpu and memory are for each card's worth of such pods.
	cpu, memory float64
	// idleCards is set for a pod that takes several whole cards.
	idleCards int64
}

func (f *forecast) equal(other *forecast) bool {
	return f.pods == other.pods && slices.Equal(f.appetites, other.appetites)
}

// forecast leaves out the pods that need more memory than such a card has.
func (m *mix) forecast(cardMemory int64) forecast {
	var f forecast
	var pods [len(f.pods)]int64
	appetites := make([]appetite, 0, len(m.counts))
	for c, count := range m.counts {
		if c.gpus.Each.Memory > cardMemory {
			continue
		}
		each := c.gpus.Each.On(model.CardAmounts{Memory: cardMemory})
		count, size := roundDown(count, countBits), max(each.Share, each.Core, 1)
		pods[size] += count * c.gpus.Cards
		cards := float64(c.gpus.Cards*size) / model.WholeCard
		a := appetite{weight: float64(count) * cards, cpu: float64(c.host.cpu) / cards, memory: float64(c.host.memory) / cards}
		if c.gpus.Cards > 1 && size == model.WholeCard {
			a.idleCards = c.gpus.Cards
		}
		appetites = append(appetites, a)
	}
	for size, count := range pods {
		f.pods[size] = float64(roundDown(count, countBits+1))
	}

	slices.SortFunc(appetites, func(a, b appetite) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.cpu, b.cpu), cmp.Compare(a.memory, b.memory), cmp.Compare(a.idleCards, b.idleCards))
	})
	f.appetites = slices.Clone(appetites[:min(len(appetites), maxAppetites)])
	var total float64
	for _, a := range f.appetites {
		total += a.weight
	}
	for i := range f.appetites {
		f.appetites[i].weight /= total
	}
	return f
}
