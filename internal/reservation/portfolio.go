package reservation

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/model"
)

// Portfolio is the bookings that some pods own and may use, whether or not they fit. It
// is current until the books next change. A nil portfolio is empty.
type Portfolio struct {
	// pod stands for all pods of the portfolio. See [index.essence].
	pod      *model.Pod
	bookings shelf
	// nodes only grows, so that callers can keep something for each.
	nodes  []PortfolioNode
	bySlot map[int]int
	// expires is no later than the first expiry, and zero only if there is none.
	expires time.Time
	// seen is how many changes the books had had when it was last current.
	seen int
}

// PortfolioNode is a portfolio's bookings on one node, in order of name. There may be none left.
type PortfolioNode struct {
	Slot     int
	Bookings []*Booking
}

func (x *index) newPortfolio(pod *model.Pod) *Portfolio {
	p := &Portfolio{pod: x.essence(pod), bySlot: map[int]int{}}
	if pod.Reservations.Ignored {
		p.bookings = slices.DeleteFunc(slices.Clone(x.all), (*Booking).Placeholder)
	} else {
		candidates, shared := x.candidates(pod)
		p.bookings = candidates.collect(nil, func(k *Booking) bool { return x.owns(pod, k) && k.judge(pod, shared) == matched })
	}
	for _, k := range p.bookings {
		node := p.nodeOf(k)
		node.Bookings = append(node.Bookings, k)
		p.noteExpiry(k)
	}
	return p
}

func (p *Portfolio) nodeOf(k *Booking) *PortfolioNode {
	i, found := p.bySlot[k.Slot]
	if !found {
		i = len(p.nodes)
		p.bySlot[k.Slot], p.nodes = i, append(p.nodes, PortfolioNode{Slot: k.Slot})
	}
	return &p.nodes[i]
}

func (p *Portfolio) noteExpiry(k *Booking) {
	if !k.expires.IsZero() && (p.expires.IsZero() || k.expires.Before(p.expires)) {
		p.expires = k.expires
	}
}

// follow takes in the bookings that have changed, oldest change first.
func (p *Portfolio) follow(changed []*Booking, booked func(*Booking) bool) {
	copied := false
	for _, k := range changed {
		_, had := slices.BinarySearchFunc(p.bookings, k, byName)
		if had == (booked(k) && p.takes(k)) {
			continue
		}
		// Callers keep the old list.
		if !copied {
			p.bookings, copied = slices.Clone(p.bookings), true
		}
		change := shelf.without
		if !had {
			change = shelf.with
			p.noteExpiry(k)
		}
		node := p.nodeOf(k)
		p.bookings, node.Bookings = change(p.bookings, k), change(node.Bookings, k)
	}
}

func (p *Portfolio) takes(k *Booking) bool {
	if p.pod.Reservations.Ignored {
		return !k.Placeholder()
	}
	return k.rule.owners.Match(p.pod) && k.judge(p.pod, fact{}) == matched
}

// Bookings returns them in order of name. The list never changes, so the caller may
// keep it, but must not modify it.
func (p *Portfolio) Bookings() []*Booking {
	if p == nil {
		return nil
	}
	return p.bookings
}

// Unexpired is [Portfolio.Bookings] without those whose time is up, whatever their status says.
func (p *Portfolio) Unexpired(now time.Time) []*Booking {
	if p == nil || p.expires.IsZero() || p.expires.After(now) {
		return p.Bookings()
	}
	p.expires = time.Time{}
	for _, k := range p.bookings {
		p.noteExpiry(k)
	}
	return slices.DeleteFunc(slices.Clone(p.bookings), func(k *Booking) bool { return k.ExpiredBy(now) })
}

// Is reports whether bookings is the very list that [Portfolio.Bookings] returns now, and not empty.
func (p *Portfolio) Is(bookings []*Booking) bool {
	return len(bookings) > 0 && len(bookings) == len(p.Bookings()) && &bookings[0] == &p.bookings[0]
}

// Nodes returns the bookings by node. A node keeps its place for as long as the portfolio lasts.
func (p *Portfolio) Nodes() []PortfolioNode { return p.nodes }

// On returns the bookings on one node.
func (p *Portfolio) On(slot int) []*Booking {
	if i, found := p.bySlot[slot]; found {
		return p.nodes[i].Bookings
	}
	return nil
}
