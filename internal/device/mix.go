package device

import (
	"math/bits"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

const (
	// countBits is the binary digits kept of the number of pods of a size. Rounding
	// lets most pods come and go without changing any score.
	countBits = 3
	// gpuMemoryBits is the same for GPU memory, where a percentage matters.
	gpuMemoryBits = 6
)

// mix is the sizes of the GPU pods that the cluster has, waiting or bound. They stand
// for those to come.
type mix struct {
	requestOf map[types.UID]model.DeviceRequest
	counts    map[model.DeviceRequest]int64
	// inBytes counts the pods whose size depends on the memory of the card.
	inBytes int64

	// outlooks is keyed by a card's rounded memory, or zero if that is of no account.
	outlooks map[int64]*outlook
	// stirred is set if they may be out of date. epoch changes when they prove to be.
	stirred bool
	epoch   uint64
}

func newMix() mix {
	return mix{requestOf: map[types.UID]model.DeviceRequest{}, counts: map[model.DeviceRequest]int64{}, outlooks: map[int64]*outlook{}}
}

// See counts a pod, waiting or bound, in the mix that LeastStranded judges by, in
// place of any earlier version. Pods without GPUs play no part.
func (b *Books) See(pod *model.Pod) {
	request, found := pod.Devices.Request(model.GPU)
	if !found || request.Cards > model.MaxCards {
		b.Forget(pod)
		return
	}
	request.Each.Memory = roundDown(request.Each.Memory, gpuMemoryBits)
	if old, seen := b.mix.requestOf[pod.UID]; !seen || old != request {
		b.Forget(pod)
		b.mix.requestOf[pod.UID] = request
		b.mix.count(request, +1)
	}
}

// Forget undoes [Books.See].
func (b *Books) Forget(pod *model.Pod) {
	if request, seen := b.mix.requestOf[pod.UID]; seen {
		delete(b.mix.requestOf, pod.UID)
		b.mix.count(request, -1)
	}
}

func (m *mix) count(request model.DeviceRequest, change int64) {
	before := m.counts[request]
	if m.counts[request] += change; before+change == 0 {
		delete(m.counts, request)
	}
	if request.Each.Memory > 0 {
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

// sizesOn counts the parts that are asked of cards with that much memory. It leaves
// out the pods that need more.
func (m *mix) sizesOn(cardMemory int64) (parts bySize) {
	var counts [len(parts)]int64
	for request, count := range m.counts {
		if request.Each.Memory <= cardMemory {
			each := request.Each.On(model.CardAmounts{Memory: cardMemory})
			counts[max(each.Share, each.Core, 1)] += roundDown(count, countBits) * request.Cards
		}
	}
	for size, count := range counts {
		parts[size] = float64(roundDown(count, countBits+1))
	}
	return parts
}

// refresh brings the outlooks up to date.
func (m *mix) refresh() {
	if !m.stirred {
		return
	}
	m.stirred = false
	for cardMemory, o := range m.outlooks {
		// While any request is in bytes, cards use other keys.
		if (cardMemory > 0) != (m.inBytes > 0) {
			clear(m.outlooks)
			m.epoch++
		} else if parts := m.sizesOn(cardMemory); parts != o.parts {
			if m.outlooks[cardMemory] = newOutlook(parts); m.outlooks[cardMemory].worth != o.worth {
				m.epoch++
			}
		}
	}
}

// outlookFor takes a node's first healthy GPU to be like its others.
func (m *mix) outlookFor(gpus *cardList) *outlook {
	m.refresh()
	var cardMemory int64
	if m.inBytes > 0 {
		cardMemory = max(roundDown(gpus.cards[gpus.healthy.first()].Capacity.Memory, gpuMemoryBits), 1)
	}
	o := m.outlooks[cardMemory]
	if o == nil {
		o = newOutlook(m.sizesOn(cardMemory))
		m.outlooks[cardMemory] = o
	}
	return o
}
