package device

import (
	"math/bits"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

const (
	// sizeBits and countBits are the binary digits kept of a pod's cpu and memory,
	// and of the number of pods in a class. Rounding keeps the classes few, and
	// lets most pods come and go without changing any score.
	sizeBits  = 4
	countBits = 3
	// gpuMemoryBits is the same for GPU memory, where a percentage matters.
	gpuMemoryBits = 6
)

// class is GPU pods that are alike.
type class struct {
	gpus model.DeviceRequest
	host host
}

// mix is the GPU pods that the cluster has, waiting or bound. They stand for
// those to come.
type mix struct {
	classOf map[types.UID]class
	counts  map[class]int64
	// inBytes counts the pods whose size depends on the memory of the card.
	inBytes int64

	// outlooks is keyed by a card's rounded memory, or zero if that is of no account.
	outlooks map[int64]*outlook
	// stirred is set if they may be out of date. epoch changes when they prove to be.
	stirred bool
	epoch   uint64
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
	request.Each.Memory = roundDown(request.Each.Memory, gpuMemoryBits)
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
	if c.gpus.Each.Memory > 0 {
		m.inBytes += change
	}
	if roundDown(before, countBits) != roundDown(before+change, countBits) {
		m.stirred = true
	}
}

// roundDown keeps the leading binary digits of an amount.
func roundDown(amount int64, digits int) int64 {
	dropped := max(bits.Len64(uint64(amount))-digits, 0)
	return amount >> dropped << dropped
}

// refresh drops the outlooks if the mix has moved away from them.
func (m *mix) refresh() {
	if !m.stirred {
		return
	}
	m.stirred = false
	for cardMemory, o := range m.outlooks {
		// While any request is in bytes, cards use other keys.
		if now := m.forecast(cardMemory); !now.equal(&o.forecast) || (cardMemory > 0) != (m.inBytes > 0) {
			clear(m.outlooks)
			m.epoch++
		}
	}
}

// outlookFor takes a node's first healthy GPU to be like its others.
func (m *mix) outlookFor(gpus *rack) *outlook {
	m.refresh()
	var cardMemory int64
	if m.inBytes > 0 {
		cardMemory = max(roundDown(gpus.cards[gpus.healthy.first()].Capacity.Memory, gpuMemoryBits), 1)
	}
	o := m.outlooks[cardMemory]
	if o == nil {
		o = newOutlook(m.forecast(cardMemory))
		m.outlooks[cardMemory] = o
	}
	return o
}
