package device

import (
	"cmp"
	"math/bits"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

const (
	// sizeBits and countBits are the binary digits kept of a pod's cpu and memory,
	// and of the number of pods in a class. Rounding keeps the classes few, and
	// lets most pods come and go without changing any score.
	sizeBits  = 5
	countBits = 3
	// maxOutlooks bounds the sizes of card for which an outlook is kept.
	maxOutlooks = 64
)

// class is GPU pods that are alike.
type class struct {
	gpus model.DeviceRequest
	host host
}

func compareClasses(a, b class) int {
	key := func(c class) []int64 {
		return []int64{c.gpus.Cards, c.gpus.Each.Share, c.gpus.Each.Core, c.gpus.Each.Memory, c.host.cpu, c.host.memory}
	}
	return slices.Compare(key(a), key(b))
}

// mix is the GPU pods that the cluster has, waiting or bound. They stand for
// those to come.
type mix struct {
	classOf map[types.UID]class
	counts  map[class]int64
	// outlooks is keyed by a card's memory, on which the size of a request in
	// bytes depends. epoch changes whenever they are dropped.
	outlooks map[int64]*outlook
	epoch    uint64
}

func newMix() mix {
	return mix{classOf: map[types.UID]class{}, counts: map[class]int64{}, outlooks: map[int64]*outlook{}}
}

// See counts a pod, waiting or bound, in the mix that LeastStranded judges by, in
// place of any earlier version. Pods without GPUs play no part.
func (b *Books) See(pod *model.Pod) {
	request, found := pod.Devices.Request(model.GPU)
	if !found || request.Cards > model.MaxCards {
		b.Forget(pod)
		return
	}
	needs := hostOf(pod.Requests)
	request.Each.Memory = roundDown(request.Each.Memory, sizeBits)
	c := class{gpus: request, host: host{roundDown(needs.cpu, sizeBits), roundDown(needs.memory, sizeBits)}}
	if old, seen := b.mix.classOf[pod.UID]; !seen || old != c {
		b.Forget(pod)
		b.mix.classOf[pod.UID] = c
		b.mix.count(c, +1)
	}
}

// Forget undoes [Books.See].
func (b *Books) Forget(pod *model.Pod) {
	if c, seen := b.mix.classOf[pod.UID]; seen {
		delete(b.mix.classOf, pod.UID)
		b.mix.count(c, -1)
	}
}

func (m *mix) empty() bool { return len(m.counts) == 0 }

func (m *mix) count(c class, change int64) {
	before := m.counts[c]
	if m.counts[c] += change; before+change == 0 {
		delete(m.counts, c)
	}
	if roundDown(before, countBits) != roundDown(before+change, countBits) {
		clear(m.outlooks)
		m.epoch++
	}
}

// roundDown keeps the leading binary digits of an amount.
func roundDown(amount int64, digits int) int64 {
	dropped := max(bits.Len64(uint64(amount))-digits, 0)
	return amount >> dropped << dropped
}

// outlookFor takes a node's first healthy GPU to be like its others.
func (m *mix) outlookFor(gpus *rack) *outlook {
	memory := gpus.cards[gpus.healthy.first()].Capacity.Memory
	o := m.outlooks[memory]
	if o == nil {
		if len(m.outlooks) == maxOutlooks {
			clear(m.outlooks)
		}
		o = newOutlook(m.prospects(memory))
		m.outlooks[memory] = o
	}
	return o
}

// prospects lists the classes that fit on cards with that much memory, those that
// ask for the most in all first.
func (m *mix) prospects(memory int64) []prospect {
	prospects := make([]prospect, 0, len(m.counts))
	for c, count := range m.counts {
		each := c.gpus.Each.On(model.CardAmounts{Memory: memory})
		if each.Memory <= memory {
			size := max(each.Share, each.Core, 1)
			prospects = append(prospects, prospect{class: c, size: size, pods: roundDown(count, countBits)})
		}
	}
	slices.SortFunc(prospects, func(a, b prospect) int {
		if order := cmp.Compare(b.volume(), a.volume()); order != 0 {
			return order
		}
		return compareClasses(a.class, b.class)
	})
	return prospects
}
