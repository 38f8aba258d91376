package planner

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// maxCopies stands for a node's room where a profile counts no resource at all.
const maxCopies = 1 << 20

// leastRoom is what some members need at the least, whichever of them are left out.
type leastRoom struct {
	total []need
	// common is a member of the commonest shape. There are allCommon of those, and
	// neededCommon must be placed.
	common                  *member
	allCommon, neededCommon int
	// claimants has a member of each quota, and reserving those that have Reservations.
	claimants []*member
	reserving []*demand
}

func (a *allocator) leastRoomFor(ctx context.Context, members []*member, leftOut int) (least leastRoom) {
	amounts, shapes, kinds := map[corev1.ResourceName][]int64{}, map[placement.Shape]int{}, map[*kind]placement.Shape{}
	for _, m := range members {
		d := a.planner.demandOf(ctx, m)
		for _, need := range d.needs {
			amounts[need.name] = append(amounts[need.name], need.amount)
		}
		if _, known := kinds[m.kind]; !known {
			if kinds[m.kind] = m.Shape(); len(d.reservedNodes) > 0 {
				least.reserving = append(least.reserving, d)
			}
			if !slices.ContainsFunc(least.claimants, func(other *member) bool { return other.kind.demand.home == d.home }) {
				least.claimants = append(least.claimants, m)
			}
		}
		if shapes[kinds[m.kind]]++; shapes[kinds[m.kind]] > least.allCommon {
			least.common, least.allCommon = m, shapes[kinds[m.kind]]
		}
	}
	least.neededCommon = least.allCommon - leftOut

	for name, each := range amounts {
		slices.Sort(each)
		total := need{name: name, column: a.planner.ledger.Column(name)}
		for _, amount := range each[:max(len(each)-leftOut, 0)] {
			total.amount = saturatingAdd(total.amount, amount)
		}
		least.total = append(least.total, total)
	}
	slices.SortFunc(least.total, func(x, y need) int { return cmp.Compare(x.name, y.name) })
	return least
}

// gauge adds up what is free on some nodes and what could be evicted there.
type gauge struct {
	least   leastRoom
	work    *meter
	victims *victimFinder
	selects func(*ledger.Node) bool
	// These have an amount for each of the least room's needs. each is what one of the
	// commonest members asks, which may be nothing.
	each, onNode, total []int64
	places              int
	// perNode is the most members that one node is taken to hold.
	perNode int64
}

func (a *allocator) gaugeFor(ctx context.Context, least leastRoom) *gauge {
	needs := len(least.total)
	g := &gauge{
		least: least, work: a.work, victims: a.victims, selects: a.planner.placer.Selects(ctx, least.common.Subject),
		each: make([]int64, needs), onNode: make([]int64, needs), total: make([]int64, needs), perNode: maxCopies,
	}
	for _, own := range least.common.kind.demand.needs {
		g.each[slices.IndexFunc(least.total, func(n need) bool { return n.name == own.name })] = own.amount
	}
	return g
}

// measure returns how many of the commonest members the nodes could hold, and whether
// they could be enough.
func (g *gauge) measure(nodes []*ledger.Node) (places int, enough bool) {
	g.reset()
	for _, node := range nodes {
		g.add(node)
	}
	return g.places, g.enough()
}

// suffices is measure, but it stops counting once there is enough.
func (g *gauge) suffices(nodes []*ledger.Node) (places int, enough bool) {
	g.reset()
	for i := 0; i < len(nodes) && !g.enough(); i++ {
		g.add(nodes[i])
	}
	return g.places, g.enough()
}

func (g *gauge) reset() {
	g.places = 0
	clear(g.total)
}

func (g *gauge) add(node *ledger.Node) {
	needs := g.least.total
	g.work.add(1)
	reserved := slices.ContainsFunc(g.least.reserving, func(d *demand) bool { return d.reserved(node) })
	for i := range needs {
		column := &needs[i].column
		if g.onNode[i] = column.Allocatable[node.Slot]; !reserved {
			g.onNode[i] -= column.Requested[node.Slot]
		}
	}
	if g.victims != nil && !reserved {
		g.victims.addEvictable(g.onNode, needs, g.least.claimants, node)
	}

	copies := g.perNode
	for i, amount := range g.onNode {
		amount = max(amount, 0)
		g.total[i] = saturatingAdd(g.total[i], amount)
		if g.each[i] > 0 && copies > 0 {
			copies = min(copies, amount/g.each[i])
		}
	}
	if copies > 0 && g.selects(node) {
		g.places += int(copies)
	}
}

func (g *gauge) enough() bool {
	for i, amount := range g.total {
		if amount < g.least.total[i].amount {
			return false
		}
	}
	return g.places >= g.least.neededCommon
}

// shortage is what the nodes that were last measured lack between them.
func (g *gauge) shortage() model.Resources {
	short := model.Resources{}
	for i, need := range g.least.total {
		if need.amount > g.total[i] {
			short[need.name] = need.amount - g.total[i]
		}
	}
	return short
}
