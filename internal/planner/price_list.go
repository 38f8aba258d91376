package planner

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

const maxPriceLists = 16

// priceList is estimates for all nodes that outlive their job. The next job on the same
// terms prices only the nodes that have changed, or whose [inputs] have.
type priceList struct {
	estimates
	terms  terms
	inputs inputs
	// recurs is set once its terms have come up again. Until then, nothing is stamped.
	recurs bool
}

// terms is all that an estimate reads of the job.
type terms struct {
	shape placement.Shape
	// needs tells whether some requests are left to devices.
	needs int
	// claimant has no Home, so that jobs of different quotas share a list.
	claimant                          policy.Claimant
	vantage                           quota.Vantage
	keepsBudgets, waits, likeUpstream bool
	// sharers is how many members a victim's room may serve.
	sharers int
}

// stamp says for which state of a node its entry was made. The zero stamp fits none.
type stamp struct {
	facts   *model.Node
	version uint64
	// remarks is nil for most nodes.
	remarks *remarks
	work    int32
	// blank says that the entry is empty, because the node was out of scope.
	blank     bool
	amortized bool
}

// remarks is what pricing a node found besides its price.
type remarks struct {
	obstacles Obstacles
	// expires is when time alone could change the price, or zero.
	expires time.Time
}

func (s *stamp) fits(node *ledger.Node, now time.Time) bool {
	return s.facts == node.Facts && s.version == node.Version && (s.remarks == nil || s.remarks.expires.IsZero() || now.Before(s.remarks.expires))
}

// priceLists has the most recently used first.
type priceLists struct {
	lists []*priceList
	// All are for these nodes, quotas and selectors of budgets.
	nodes   []*ledger.Node
	epoch   quota.Epoch
	budgets uint64
}

func (p *Planner) priceListFor(t terms) *priceList {
	all := &p.priceLists
	nodes, epoch, budgets := p.placer.Nodes(), p.ledger.Quotas.Epoch(), p.evictions.budgets.Version()
	if !sameList(all.nodes, nodes) || all.epoch != epoch || all.budgets != budgets {
		*all = priceLists{nodes: nodes, epoch: epoch, budgets: budgets}
	}

	at := slices.IndexFunc(all.lists, func(l *priceList) bool { return l.terms == t })
	known := at >= 0
	if !known {
		if len(all.lists) < maxPriceLists {
			l := &priceList{estimates: estimates{stamps: make([]stamp, len(nodes))}}
			l.fill(nodes, func(*ledger.Node) nodeEstimate { return nodeEstimate{} })
			all.lists = append(all.lists, l)
		}
		at = len(all.lists) - 1
		clear(all.lists[at].stamps)
		all.lists[at].terms, all.lists[at].inputs = t, inputs{}
	}
	l := all.lists[at]
	copy(all.lists[1:], all.lists[:at])
	all.lists[0], l.recurs = l, known
	return l
}

// mayUsePriceList is false where prices depend on the search so far, or on more of the
// member than its terms. A small domain is quicker priced by itself.
func (f *victimFinder) mayUsePriceList(m *member) bool {
	d := m.kind.demand
	return m.scope.Path == "" && len(f.taken) == 0 && f.limits.none() && m.kind.reachable == nil && len(d.reservedNodes) == 0 && !d.reservedOnly
}

func (f *victimFinder) termsOf(m *member) terms {
	d := m.kind.demand
	t := terms{
		shape: m.Shape(), needs: len(d.needs), claimant: f.policy.claimant, vantage: d.home.Vantage(),
		keepsBudgets: f.policy.keepsBudgets, waits: f.policy.waits, likeUpstream: f.likeUpstream, sharers: 1,
	}
	if t.claimant.Home = (quota.Home{}); f.amortizes {
		t.sharers = max(f.remaining, 1)
	}
	return t
}

// listPrices brings the member's price list up to date for some nodes. The outcome, and
// the work that is counted, do not depend on how much of it could be kept.
func (f *victimFinder) listPrices(m *member, scope []*ledger.Node, selects func(*ledger.Node) bool) *estimates {
	l := f.planner.priceListFor(f.termsOf(m))
	f.unstampOutdated(l, m.kind.demand.home)
	began, work := f.work.spent(), 0
	for i, node := range l.nodes {
		s, inScope := &l.stamps[i], len(scope) > 0 && scope[0] == node
		if inScope {
			scope = scope[1:]
		}
		switch {
		case inScope && s.fits(node, f.now):
		case inScope && selects(node):
			f.listPrice(l, i, m)
		default:
			if !s.blank {
				l.set(i, nodeEstimate{})
				s.blank = true
			}
			continue
		}
		if work, f.amortized = work+int(s.work), f.amortized || s.amortized; s.remarks != nil {
			f.obstacles.include(&s.remarks.obstacles)
		}
	}
	// Which groups have been priced depends on what was kept.
	clear(f.groupCosts)
	f.work.add(work - (f.work.spent() - began))
	return &l.estimates
}

func (f *victimFinder) listPrice(l *priceList, i int, m *member) {
	node, amortized := l.nodes[i], f.amortized
	var entry nodeEstimate
	f.amortized = false
	obstacles := f.obstaclesOf(func() { entry.cost, entry.possible = f.estimate(m, node) })
	l.set(i, entry)

	s, expires := &l.stamps[i], obstacles.RetryAt
	s.amortized, f.amortized = f.amortized, amortized
	if d := m.kind.demand; d.fitsEmpty(node) {
		occupants := f.planner.occupantsOf(node)
		if s.work = int32(len(occupants) + 1); !f.oneQuota && !f.policy.waits {
			s.work += int32(workPerReclaim * len(occupants))
		}
		// Where the sums are enough, the price depends on load, hardware and neighbours.
		if l.recurs && !d.fits(node) && !slices.ContainsFunc(occupants, f.hasOwnPrice) {
			s.facts, s.version, expires = node.Facts, node.Version, model.Earlier(expires, f.firstOverstay(occupants))
			f.noteInputs(l, i, occupants, d.home)
		}
	} else {
		s.facts, s.version = node.Facts, node.Version
	}
	if !expires.IsZero() || obstacles.Budget != nil {
		s.remarks = &remarks{obstacles: obstacles, expires: expires}
	}
}

// hasOwnPrice reports whether an occupant may cost this job something else than the next
// on the same terms.
func (f *victimFinder) hasOwnPrice(o occupant) bool {
	switch {
	case f.policy.waits && (!o.bound || o.Pod.Lifetime.Timed()), f.yields(&o):
		// What it costs depends on the time.
		return true
	case o.Keep != nil:
		return f.ignored.Has(o.Pod.UID)
	}
	return f.protectionVaries(&o)
}

// protectionVaries is true of a pod that is safe only while a min covers it, which
// depends on all the others.
func (f *victimFinder) protectionVaries(o *occupant) bool {
	return f.policy.claimant.Right != quota.NoRight && !o.ordinary && o.Pod.Reservation == nil
}

// firstOverstay is when the first pod that is still expected to leave no longer will be, or zero.
func (f *victimFinder) firstOverstay(occupants []occupant) (first time.Time) {
	for i := range occupants {
		if by := occupants[i].leavesBy; !by.IsZero() && by.Add(overstay).After(f.now) {
			first = model.Earlier(first, by.Add(overstay))
		}
	}
	return first
}
