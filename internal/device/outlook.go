package device

import "github.com/berth/berth/internal/model"

const (
	// maxProspects bounds the classes that a node is tried against.
	maxProspects = 32
	// percent is one hundredth of a card, in the units of an outlook.
	percent = 1 << 10
)

// prospect is a class of pod, as one size of card sees it.
type prospect struct {
	class
	// size is the percentage that a pod takes of each of its cards.
	size int64
	pods int64
}

// volume is the GPU capacity that the whole class asks for.
func (p *prospect) volume() int64 { return p.pods * p.gpus.Cards * p.size }

// outlook estimates how much of a node's free GPU capacity the pods to come will use.
type outlook struct {
	prospects []prospect
	volume    int64
	// worth is what will be used of a card, by the percentage of it that is free.
	worth [model.WholeCard + 1]int64
}

func newOutlook(prospects []prospect) *outlook {
	o := &outlook{prospects: prospects[:min(len(prospects), maxProspects)]}
	for i := range o.prospects {
		o.volume += o.prospects[i].volume()
	}
	var pods [model.WholeCard + 1]int64
	for _, p := range prospects {
		pods[p.size] += p.pods * p.gpus.Cards
	}
	for free := range o.worth {
		var sum, count int64
		for size := 1; size <= free; size++ {
			sum, count = sum+pods[size]*(int64(size)*percent+o.worth[free-size]), count+pods[size]
		}
		o.worth[free] = sum / max(count, 1)
	}
	return o
}

// stock is what is free on a node.
type stock struct {
	host host
	// worth sums the worth of the cards, and whole counts those that are idle.
	worth, whole int64
}

func (s *stock) add(o *outlook, free, sign int64) {
	s.worth += sign * o.worth[free]
	if free == model.WholeCard {
		s.whole += sign
	}
}

// usable is the mean, over the classes, of what the node has the cpu and memory
// to put to work.
func (o *outlook) usable(s stock) int64 {
	var sum int64
	for i := range o.prospects {
		p := &o.prospects[i]
		if p.gpus.Cards > 1 && p.size == model.WholeCard && s.whole < p.gpus.Cards {
			continue
		}
		pods := int64(model.MaxCards * model.WholeCard)
		if p.host.cpu > 0 {
			pods = min(pods, s.host.cpu/p.host.cpu)
		}
		if p.host.memory > 0 {
			pods = min(pods, s.host.memory/p.host.memory)
		}
		sum += p.volume() * min(s.worth, max(pods, 0)*p.gpus.Cards*p.size*percent)
	}
	return sum / max(o.volume, 1)
}

// cardScore is highest for the card that loses the least worth, and then the fullest.
func (o *outlook) cardScore(v *view, request model.DeviceRequest, index int) int64 {
	before, after := v.freePercent(index, model.CardAmounts{}), v.freePercent(index, request.Each)
	return (o.worth[after]-o.worth[before])*(model.WholeCard+1) - after
}

// freePercent is what would be left of a card's scarcest amount.
func (v *view) freePercent(index int, taken model.CardAmounts) int64 {
	capacity := v.cards[index].Capacity
	left := v.room[index].Minus(taken.On(capacity))
	free := left.Share
	if capacity.Core > 0 {
		free = min(free, left.Core)
	}
	return min(max(free, 0), model.WholeCard)
}
