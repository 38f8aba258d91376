package device

import (
	"math"

	"github.com/berth/berth/internal/model"
)

const (
	// softness is the difference in price, in cards, below which two ways to fill
	// a card count as about equal. It is the step in which sizes are given.
	softness = 1.0 / model.WholeCard
	// biddingRounds brings prices close enough to rank cards by.
	biddingRounds = 60
)

// bySize has a figure for each percentage of a card.
type bySize [model.WholeCard + 1]float64

// worthOfRoom says what the free part of a card is worth, by its size, when pods
// of each size come in the given numbers. A whole card is worth 1.
//
// Room is worth the cards that it saves, which is not the same as what fits in
// it. If pods of 80% are common and pods of 20% rare, most slivers of 20% will
// stay empty, and one more is worth nothing; with the numbers reversed it is
// worth a fifth of a card. These are the shadow prices of packing the pods on the
// fewest cards, smoothed so that a few rounds of bidding find them: cards are
// filled in every possible way, each with a weight that grows exponentially with
// the prices of its pods, and a size's price rises while too few of it are placed.
func worthOfRoom(pods *bySize) (worth bySize) {
	var sizes []int
	var bids bySize // exp(price/softness)
	var cards float64
	for size, count := range pods {
		if count > 0 {
			share := float64(size) / model.WholeCard
			sizes, bids[size], cards = append(sizes, size), math.Exp(share/softness), cards+count*share
		}
	}
	if len(sizes) == 0 {
		return worth
	}

	cardPrice := math.Exp(1 / softness)
	exactly, within := fillings(sizes, &bids)
	for range biddingRounds {
		for _, size := range sizes {
			var placed float64
			for before := 0; before+size <= model.WholeCard; before++ {
				placed += exactly[before] * within[model.WholeCard-before-size]
			}
			placed *= bids[size] / cardPrice
			// A small pod's bid counts many times on one card, so it moves by less.
			bids[size] *= math.Pow(pods[size]/cards/placed, float64(size)/model.WholeCard)
		}
		exactly, within = fillings(sizes, &bids)
	}
	for room := range worth {
		worth[room] = math.Log(within[room]) / math.Log(within[model.WholeCard])
	}
	return worth
}

// fillings sums the weights of all the sequences of pods that take exactly, or at
// most, each amount of room. sizes is in ascending order.
func fillings(sizes []int, bids *bySize) (exactly, within bySize) {
	exactly[0], within[0] = 1, 1
	for room := 1; room <= model.WholeCard; room++ {
		for _, size := range sizes {
			if size > room {
				break
			}
			exactly[room] += bids[size] * exactly[room-size]
		}
		within[room] = within[room-1] + exactly[room]
	}
	return exactly, within
}
