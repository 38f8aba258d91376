package reservation

import (
	"slices"

	"github.com/berth/berth/internal/model"
)

const (
	// maxKept bounds the memory of all portfolios, in bookings. A portfolio itself counts as portfolioOverhead.
	maxKept, portfolioOverhead = 1 << 19, 256
	// maxChanges is how many changes are kept for portfolios to follow.
	maxChanges = 4096
)

// portfolios keeps the portfolios of recent pods, so that one more of their like visits no booking.
type portfolios struct {
	// byKey is keyed by [index.portfolioKey].
	byKey map[string]*Portfolio
	size  int
	// changed has the latest Available bookings that came, went, or gained or lost
	// their single owner. forgotten counts those before them.
	changed   []*Booking
	forgotten int
	// last is the portfolio of lastPod, which one decision asks for many times.
	last    *Portfolio
	lastPod *model.Pod
}

func (ps *portfolios) noteChange(k *Booking) {
	if len(ps.changed) == maxChanges {
		ps.changed = slices.Delete(ps.changed, 0, maxChanges/2)
		ps.forgotten += maxChanges / 2
	}
	ps.changed, ps.lastPod = append(ps.changed, k), nil
}

func (ps *portfolios) keep(key string, p *Portfolio) {
	if ps.byKey == nil || ps.size > maxKept {
		ps.byKey, ps.size = map[string]*Portfolio{}, 0
	}
	ps.byKey[key] = p
	ps.size += portfolioOverhead + len(p.bookings)
}

// Portfolio returns the bookings that pod owns and may use. A pod that ignores
// Reservations gets all that are Available, but no placeholder, whose room is in use.
func (b *Books) Portfolio(pod *model.Pod) *Portfolio {
	if len(b.index.all) == 0 || pod.Reserves() {
		return nil
	}
	ps := &b.portfolios
	if pod == ps.lastPod {
		return ps.last
	}
	key, changes := b.index.portfolioKey(pod), ps.forgotten+len(ps.changed)
	p := ps.byKey[string(key)]
	// Starting anew costs about as much as following this many changes more than it has bookings.
	const worthFollowing = 16
	if p != nil && p.seen >= ps.forgotten && changes-p.seen <= len(p.bookings)+worthFollowing {
		p.follow(ps.changed[p.seen-ps.forgotten:], func(k *Booking) bool { return b.bookings[k.StandIn.UID] == k })
	} else {
		p = b.index.newPortfolio(pod)
		ps.keep(string(key), p)
	}
	p.seen, ps.last, ps.lastPod = changes, p, pod
	return p
}

// Matching returns the bookings of the pod's [Portfolio].
func (b *Books) Matching(pod *model.Pod) []*Booking { return b.Portfolio(pod).Bookings() }
