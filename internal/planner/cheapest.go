package planner

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/ledger"
)

// estimates has what room would cost on each of some nodes, and knows the cheapest.
// One member after another uses it, and only the nodes that change are priced again.
type estimates struct {
	// nodes is nil if the estimates are of no use.
	nodes []*ledger.Node
	// kind is nil unless all entries are for that one.
	kind    *kind
	entries []nodeEstimate
	// winners is a tournament: it has at i the cheaper of the entries that it has at 2i
	// and 2i+1, and the entries themselves in its second half.
	winners []int32
	changed []*ledger.Node
}

type nodeEstimate struct {
	cost     cost
	possible bool
	// member is the last for which it was priced. proven says that the filters were run.
	member *member
	proven bool
}

func (e *estimates) cheaper(i, j int32) int32 {
	a, b := &e.entries[i], &e.entries[j]
	order := trueFirst(a.possible, b.possible)
	if order == 0 && a.possible {
		order = a.cost.compare(&b.cost)
	}
	if order < 0 || order == 0 && i < j {
		return i
	}
	return j
}

func (e *estimates) set(i int, entry nodeEstimate) {
	e.entries[i] = entry
	for at := (i + len(e.entries)) / 2; at > 0; at /= 2 {
		e.winners[at] = e.cheaper(e.winners[2*at], e.winners[2*at+1])
	}
}

// cheapest returns the index of an entry. Ties go to the first node.
func (e *estimates) cheapest() int { return int(e.winners[1]) }

// forgetEstimates must follow a rollback. Like noteChanged, it does nothing in free room,
// where the finder is nil.
func (f *victimFinder) forgetEstimates() {
	if f != nil {
		f.planner.estimates.nodes, f.easing = nil, nil
	}
}

func (f *victimFinder) noteChanged(node *ledger.Node) {
	if f != nil && f.planner.estimates.nodes != nil {
		f.planner.estimates.changed = append(f.planner.estimates.changed, node)
	}
}

// clearCheapest takes the cheapest victims that make room for a member on one of the
// nodes, and returns that node, or nil.
func (f *victimFinder) clearCheapest(ctx context.Context, m *member, nodes []*ledger.Node) *ledger.Node {
	if len(nodes) == 0 {
		return nil
	}
	e, selects := &f.planner.estimates, f.planner.placer.Selects(ctx, m.Subject)
	estimate := func(node *ledger.Node) nodeEstimate {
		entry := nodeEstimate{member: m}
		if selects(node) && (m.kind.reachable == nil || m.kind.reachable.Has(node)) {
			entry.cost, entry.possible = f.estimate(m, node)
		}
		return entry
	}

	// In a large job of many kinds, one kind's order of nodes must do for the next.
	if sameNodes := len(e.nodes) == len(nodes) && &e.nodes[0] == &nodes[0]; !sameNodes || e.kind != m.kind && f.repricing < repricingWork {
		f.estimateAll(m, nodes, estimate)
	} else if e.kind != m.kind {
		e.kind = nil
	}
	for _, node := range e.changed {
		if i, found := indexOf(nodes, node); found {
			e.set(i, estimate(node))
		}
	}
	e.changed = e.changed[:0]

	node, victims := f.proveCheapest(ctx, m, estimate)
	if node == nil && e.kind != m.kind {
		f.estimateAll(m, nodes, estimate)
		node, victims = f.proveCheapest(ctx, m, estimate)
	}
	if node != nil {
		f.takeSelection(victims)
	}
	return node
}

func (f *victimFinder) estimateAll(m *member, nodes []*ledger.Node, estimate func(*ledger.Node) nodeEstimate) {
	e, count, began := &f.planner.estimates, len(nodes), f.work.spent()
	again := e.nodes != nil
	*e = estimates{nodes: nodes, kind: m.kind, entries: e.entries[:0], winners: slices.Grow(e.winners[:0], 2*count)[:2*count], changed: e.changed[:0]}
	for i, node := range nodes {
		e.entries, e.winners[count+i] = append(e.entries, estimate(node)), int32(i)
	}
	for at := count - 1; at > 0; at-- {
		e.winners[at] = e.cheaper(e.winners[2*at], e.winners[2*at+1])
	}
	if f.work.add(workPerEstimate * count); again {
		f.repricing += f.work.spent() - began
	} else {
		f.repricing = 0
	}
}

// proveCheapest runs the filters on one node after another, until the cheapest has passed them.
func (f *victimFinder) proveCheapest(ctx context.Context, m *member, estimate func(*ledger.Node) nodeEstimate) (best *ledger.Node, victims *selection) {
	e, foundAt := &f.planner.estimates, 0
	for i := e.cheapest(); e.entries[i].possible; i = e.cheapest() {
		entry, node := e.entries[i], e.nodes[i]
		switch {
		case entry.member == m && entry.proven, best != nil && f.work.spent()-foundAt > polishWork, best == nil && f.work.cutShort():
			return best, victims
		case entry.member != m && (!entry.proven || entry.member.kind != m.kind):
			// Earlier victims may have used up a budget, a loan or a gang's surplus.
			f.work.add(workPerEstimate)
			e.set(i, estimate(node))
			continue
		}
		s := f.prove(ctx, m, node)
		if s == nil {
			e.set(i, nodeEstimate{member: m, proven: true})
			continue
		}
		each := s.costEach()
		e.set(i, nodeEstimate{cost: each, possible: true, member: m, proven: true})
		if best == nil {
			foundAt = f.work.spent()
		}
		if best == nil || e.cheapest() == i || each.compare(new(victims.costEach())) < 0 {
			best, victims = node, s
		}
	}
	return best, victims
}

// runnersUp returns the next cheapest nodes of the last member that needed victims.
func (f *victimFinder) runnersUp(count int) (nodes []*ledger.Node) {
	e := &f.planner.estimates
	for e.nodes != nil && len(nodes) < count && e.entries[e.cheapest()].possible {
		nodes = append(nodes, e.nodes[e.cheapest()])
		e.set(e.cheapest(), nodeEstimate{})
	}
	f.forgetEstimates()
	return nodes
}
