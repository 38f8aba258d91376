package preempt

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// seeker looks for room for one member.
//
// It first prices every node by arithmetic on requests alone, which is quick and
// nearly always right, and then proves the cheapest with all the rules.
type seeker struct {
	*search
	Member
	home     quota.Home
	needs    []need
	bookings []*reservation.Booking
	// onlyRoom says that no port, volume or neighbour can be in the member's way.
	onlyRoom bool
	// quotes holds each suitable node, in name order, once they have been priced.
	quotes []quote

	// These are used again for each node.
	buffer  []candidate
	short   []int64
	lacking []corev1.ResourceName
	tab     tab
}

type need struct {
	name   corev1.ResourceName
	amount int64
	ledger.Column
}

// quote is the least that room on a node could cost, at one version of it.
type quote struct {
	node     *ledger.Node
	version  uint64
	priced   bool
	possible bool
	cost     cost
}

func (s *search) seekerFor(ctx context.Context, m Member) *seeker {
	k := &seeker{search: s, Member: m, home: s.ledger.Quotas.HomeOf(m.Pod), bookings: slices.Clone(s.request(m, nil).Bookings)}
	s.Home = k.home
	clear(s.crews)
	k.onlyRoom = s.placer.NeedsOnlyRoom(ctx, m.Subject)
	needs := s.placer.Needs(m.Subject)
	for _, name := range needs.Names() {
		k.needs = append(k.needs, need{name: name, amount: needs[name], Column: s.ledger.Column(name)})
	}
	if last := s.last; last != nil && last.Alike(m.Subject) && last.home == k.home && len(last.bookings)+len(k.bookings) == 0 {
		k.quotes = last.quotes
	}
	s.last = k
	return k
}

func (k *seeker) mayDrawOn(uid types.UID) bool {
	return slices.ContainsFunc(k.bookings, func(b *reservation.Booking) bool { return b.StandIn.UID == uid })
}

func (k *seeker) hasBookingOn(node *ledger.Node) bool {
	return slices.ContainsFunc(k.bookings, func(b *reservation.Booking) bool { return b.Slot == node.Slot })
}

// findNode takes the victims that the member needs off one node.
func (k *seeker) findNode(ctx context.Context) (placement.Choice, bool) {
	// A job keeps the nodes that it has, as long as that takes no new victim.
	if k.Kept != nil {
		if t, found := k.prove(ctx, k.Kept); found && (k.Waits || t.victims == 0) {
			k.take(t.units)
			return k.fit(ctx, k.Member, k.Kept)
		}
	}
	if choice, found := k.fit(ctx, k.Member, nil); found {
		return choice, true
	}
	node, t := k.cheapestNode(ctx)
	if node == nil {
		return placement.Choice{}, false
	}
	k.take(t.units)
	return k.fit(ctx, k.Member, node)
}

func (k *seeker) cheapestNode(ctx context.Context) (best *ledger.Node, cheapest tab) {
	k.quoteAll(ctx)
	// The first quote nearly always holds, so only its failure is worth a sort.
	var untried []*quote
	for i := range k.quotes {
		if q := &k.quotes[i]; q.possible {
			if untried = append(untried, q); q.cost.compare(&untried[0].cost) < 0 {
				untried[0], untried[len(untried)-1] = q, untried[0]
			}
		}
	}
	for i := 0; i < len(untried) && !k.exhausted(); i++ {
		q := untried[i]
		if best != nil && cheapest.compare(&q.cost) <= 0 {
			break
		}
		t, found := k.prove(ctx, q.node)
		if found && (best == nil || t.compare(&cheapest.cost) < 0) {
			best, cheapest = q.node, t
		}
		if found && t.compare(&q.cost) <= 0 {
			break
		}
		q.version, q.possible, q.cost = q.node.Version, found, t.cost
		if i == 0 {
			slices.SortStableFunc(untried[1:], func(a, b *quote) int { return a.cost.compare(&b.cost) })
		}
	}
	return best, cheapest
}

func (k *seeker) quoteAll(ctx context.Context) {
	if k.quotes == nil {
		nodes := k.placer.Suitable(ctx, k.Subject)
		k.quotes = k.spareQuotes[:0]
		for _, node := range nodes {
			k.quotes = append(k.quotes, quote{node: node})
		}
		k.spareQuotes = k.quotes
	}
	k.work += len(k.quotes) / 2
	for i := range k.quotes {
		q := &k.quotes[i]
		if q.priced && q.version == q.node.Version {
			continue
		}
		*q = quote{node: q.node, version: q.node.Version, priced: true}
		switch {
		case k.Closed != nil && k.Closed(q.node):
		case k.hasBookingOn(q.node):
			// Room in a Reservation is beyond arithmetic, so it always gets a trial.
			q.possible = true
		case !k.Pod.Reservations.Required:
			q.cost, q.possible = k.estimate(q.node)
		}
	}
}
