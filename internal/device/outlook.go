package device

import (
	"math"

	"github.com/berth/berth/internal/model"
)

// outlook says what the free part of a card is worth to the pods to come.
type outlook struct {
	// parts is what it was made from.
	parts bySize
	// worth is in cards, and goes by the percentage that is free.
	worth bySize
}

// unforeseen is the share of the pods to come that is taken to be of any size at
// all. Without it, a cluster that has seen only halves would have no reason to
// keep a card whole.
const unforeseen = 0.05

func newOutlook(parts bySize) *outlook {
	o := &outlook{parts: parts, worth: worthOfRoom(&parts)}
	o.worth[model.WholeCard] = 1
	for free, worth := range o.worth {
		// The room, times the chance that a pod of any size fits in it.
		room := float64(free) / model.WholeCard
		o.worth[free] = (1-unforeseen)*worth + unforeseen*room*room
	}
	return o
}

// cardScore is highest for the card that loses the least worth, to a thousandth,
// and then for the fullest.
func (o *outlook) cardScore(v *view, request model.DeviceRequest, index int) int64 {
	had, has := v.freePercent(index, model.CardAmounts{}), v.freePercent(index, request.Each)
	lost := int64(math.Round((o.worth[had] - o.worth[has]) * 1000))
	return -lost*(model.WholeCard+1) - has
}

// freePercent is what would be left of a card's scarcest amount.
func (v *view) freePercent(index int, taken model.CardAmounts) int64 {
	capacity := v.capacity[index]
	left := v.room[index].Minus(taken.On(capacity))
	free := left.Share
	if capacity.Core > 0 {
		free = min(free, left.Core)
	}
	return min(max(free, 0), model.WholeCard)
}
