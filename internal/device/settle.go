package device

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// reservation is what a Reservation holds on top of its owners.
type reservation struct {
	uid  types.UID
	host host
	// inUse is set for a placeholder, which runs on its cards.
	inUse bool
	// whole is what it has reserved on each card, and left what its owners have not taken.
	whole, left [model.DeviceKinds][]model.CardAmounts
}

// guess is a card that an occupant without a grant is counted on.
type guess struct {
	pod     *model.Pod
	kind    model.DeviceKind
	index   int
	amounts model.CardAmounts
}

// settle works out what is free. It reuses its slices.
func (n *node) settle() {
	if n.settled {
		return
	}
	n.settled, n.reservations, n.guesses = true, n.reservations[:0], n.guesses[:0]
	n.free = n.allocatable.minus(n.plain)
	for _, t := range n.holders {
		n.free = n.free.minus(t.host)
		if t.reserves() {
			n.openReservation(t)
		} else if k := n.reservation(t.drawsOn); k != nil {
			left := k.host.beyond(t.host)
			n.free, k.host = n.free.plus(k.host.minus(left)), left
		}
	}
	for kind := range n.byKind {
		if r := &n.byKind[kind]; len(r.cards) > 0 {
			n.settleCards(r)
			n.vacant[kind] = r.vacant()
		}
	}
}

func (n *node) openReservation(t occupant) {
	n.reservations = slices.Grow(n.reservations, 1)[:len(n.reservations)+1]
	k := &n.reservations[len(n.reservations)-1]
	k.uid, k.host, k.inUse = t.pod.UID, t.host, t.pod.Placeholder != nil
	for kind := range n.byKind {
		cards := len(n.byKind[kind].cards)
		k.whole[kind], k.left[kind] = zeroed(k.whole[kind], cards), zeroed(k.left[kind], cards)
	}
}

func zeroed(amounts []model.CardAmounts, length int) []model.CardAmounts {
	amounts = slices.Grow(amounts[:0], length)[:length]
	clear(amounts)
	return amounts
}

func (n *node) reservation(uid types.UID) *reservation {
	for i := range n.reservations {
		if n.reservations[i].uid == uid {
			return &n.reservations[i]
		}
	}
	return nil
}

// settleCards counts what is certain first, and fits the guesses round it.
func (n *node) settleCards(r *cardList) {
	clear(r.free)
	for _, t := range n.holders {
		if !t.reserves() {
			r.addGrant(r.free, t.pod.Devices.Granted)
		}
	}
	for i, used := range r.free {
		r.free[i] = r.capacity[i].Minus(used)
	}
	for _, t := range n.holders[:len(n.reservations)] {
		if t.pod.Devices.Granted.Has(r.kind) {
			n.reserve(r, t.pod)
		}
	}
	for _, t := range n.holders {
		request, asks := t.pod.Devices.Request(r.kind)
		switch {
		case !asks || t.pod.Devices.Granted.Has(r.kind):
		case t.reserves():
			n.reserve(r, t.pod)
		default:
			n.countUngranted(r, t, request)
		}
	}
}

// reserve holds what a Reservation's owners have left of its cards.
func (n *node) reserve(r *cardList, standIn *model.Pod) {
	k := n.reservation(standIn.UID)
	whole, left := k.whole[r.kind], k.left[r.kind]
	var taken [model.MaxCards]model.CardAmounts
	for _, t := range n.holders {
		if t.drawsOn == k.uid {
			r.addGrant(taken[:], t.pod.Devices.Granted)
		}
	}
	if granted := standIn.Devices.Granted; granted.Has(r.kind) {
		r.addGrant(whole, granted)
	} else {
		request, _ := standIn.Devices.Request(r.kind)
		for _, g := range n.guessCards(r, standIn, request, taken[:len(r.cards)]) {
			whole[g.index] = g.amounts
		}
	}
	for i := range r.cards {
		left[i] = whole[i].Beyond(taken[i])
		r.free[i] = r.free[i].Minus(left[i])
	}
}

// countUngranted counts a pod that was bound without a word on which cards it has.
func (n *node) countUngranted(r *cardList, t occupant, request model.DeviceRequest) {
	var nothing [model.MaxCards]model.CardAmounts
	left := nothing[:len(r.cards)]
	if k := n.reservation(t.drawsOn); k != nil {
		left = k.left[r.kind]
	}
	for _, g := range n.guessCards(r, t.pod, request, left) {
		r.free[g.index] = r.free[g.index].Minus(g.amounts.Beyond(left[g.index]))
		left[g.index] = left[g.index].Beyond(g.amounts)
	}
}

// guessCards picks the first cards that fit, since then a grant of the room that
// remains does not move the guess. own is room that the occupant has besides what
// is free. What fits nowhere overfills the emptiest cards.
func (n *node) guessCards(r *cardList, pod *model.Pod, request model.DeviceRequest, own []model.CardAmounts) []guess {
	var room [model.MaxCards]model.CardAmounts
	for i := range r.cards {
		room[i] = r.free[i].Plus(own[i])
	}
	count, fitting := cardsOf(request), r.healthy&r.holding(room[:], request.Each)
	chosen := (fitting & nonZero(own)).lowest(count)
	chosen |= (fitting &^ chosen).lowest(count - chosen.len())
	chosen |= (r.healthy &^ chosen).best(count-chosen.len(), func(i int) int64 { return room[i].Share })

	start := len(n.guesses)
	for i := range chosen.all() {
		capacity := r.capacity[i]
		amounts := request.Each.Min(capacity).On(capacity)
		n.guesses = append(n.guesses, guess{pod: pod, kind: r.kind, index: i, amounts: amounts})
	}
	return n.guesses[start:]
}

// cardsOf is the number of cards requested, or one more than any node has.
func cardsOf(request model.DeviceRequest) int { return int(min(request.Cards, model.MaxCards+1)) }
