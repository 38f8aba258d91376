package planner

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
)

// Gathering gives up after so much work, and that again for every so many members.
const (
	gatherWork       = 4 * polishWork
	membersPerGather = 1_000
)

// gathering places members in free room, as close together as they fit and in order of rank.
type gathering struct {
	allocator *allocator
	room      *treeRoom
	untilWork int
	// halted is set once something other than the nodes has refused a member.
	halted bool
	// before has the moment before each of the allocator's assignments.
	before map[int]ledger.Checkpoint
}

// allocateClose is allocate in free room, for a goal that cares about the network.
func (a *allocator) allocateClose(ctx context.Context, cluster *domain.Domain) bool {
	// Pods have been evicted for a nominee's nodes, so it takes those. A holder has nothing to lose.
	if a.trustsLoad && a.stayPut(ctx, cluster) {
		return true
	}
	if a.gathered = a.gather(ctx, cluster, func(*member) bool { return true }); a.gathered {
		return true
	}
	mark := a.tx.Checkpoint()
	if !a.allocateByDomains(ctx, cluster) {
		return false
	}
	dealt := a.goal.network.inRankOrder(a.assignments)
	if dealt == nil || slices.ContainsFunc(a.goal.members, adopts) {
		return true
	}
	a.tx.Rollback(mark)
	return a.replay(ctx, &plan{assignments: dealt}) || a.allocateByDomains(ctx, cluster)
}

// gather places all the wanted members in the tightest domain that holds them. Failing
// that, it places as many as fit in the one with the most room, if that is enough.
func (a *allocator) gather(ctx context.Context, cluster *domain.Domain, wanted func(*member) bool) bool {
	n := a.goal.network
	if n == nil || slices.ContainsFunc(a.goal.members, adopts) {
		return false
	}
	// Optional slices are placed in no other way.
	whole := a.goal.wholePiece(func(m *member) bool {
		return wanted(m) && (n.gathers || slices.ContainsFunc(m.bonds, isOptional)) && !slices.ContainsFunc(m.bonds, func(b *bond) bool { return b.lacks() > 0 })
	})
	if whole == nil {
		return false
	}
	g := &gathering{
		allocator: a, room: a.newTreeRoom(cluster.Nodes), before: map[int]ledger.Checkpoint{},
		untilWork: a.work.spent() + gatherWork + gatherWork*whole.members/membersPerGather,
	}
	confine(a.goal.members, cluster)
	a.gathering = true
	defer func() { a.gathering = false }()

	mark := a.tx.Checkpoint()
	awaited, waitsForRoom := g.lookAhead(whole)
	placeAll := func() bool {
		return g.placeWhole(ctx, n.tree.Root(), whole, awaited) || !waitsForRoom && g.placeNearAwaited(ctx, whole, awaited)
	}
	if (g.room.sparingGPUs(whole, placeAll) || placeAll()) && a.suffices(batch{}) {
		return true
	}
	a.tx.Rollback(mark)
	return !waitsForRoom && (awaited > 0 || a.goal.optional() > 0 || len(n.perNode) > 0) && g.placeMost(ctx, whole)
}

// lookAhead returns how many siblings the piece must leave room for, since they will have
// to join it. With required set, it may not start without that room.
func (g *gathering) lookAhead(whole *piece) (awaited int, required bool) {
	n := g.allocator.goal.network
	if len(n.siblings)+len(g.allocator.assignments) == 0 {
		awaited = n.awaited
	}
	if len(g.allocator.goal.members) > 1 {
		return awaited, false
	}
	// A member by itself is in no group, so a bond that has yet to choose its domain stands for one.
	open := slices.DeleteFunc(slices.Clone(whole.bonds), func(b *bond) bool { return b.chosen != nil || b.Level == nil && !b.optional })
	if len(open) == 0 {
		if awaited == unknownSize {
			whole.levels = n.levels
		}
		return awaited, false
	}
	b := open[max(slices.IndexFunc(open, isOptional), 0)]
	if b.Level != nil {
		whole.levels = []*domain.Level{b.Level}
	}
	switch {
	case b.optional:
		return b.Size - 1, true
	case n.awaited == unknownSize:
		return unknownSize, false
	}
	return max(awaited, b.Awaited), false
}

func (g *gathering) stopped() bool { return g.halted || g.allocator.work.spent() > g.untilWork }

// placeWhole tries the branches, in or below one, from the tightest on. If too many of one
// level prove smaller than they look, it goes on to the next.
func (g *gathering) placeWhole(ctx context.Context, top *domain.Branch, p *piece, awaited int) bool {
	a := g.allocator
	mark, tried, wasted := a.tx.Checkpoint(), sets.New[*domain.Branch](), map[int]int{}
	for !g.stopped() {
		began := a.work.spent()
		holders := slices.DeleteFunc(g.room.holders(ctx, top, p, awaited), func(b *domain.Branch) bool { return tried.Has(b) || wasted[b.Depth] > polishWork/2 })
		if len(holders) == 0 {
			break
		}
		a.work.add(len(holders))
		best := slices.MinFunc(holders, g.room.tighter)
		if !slices.ContainsFunc(p.runs, func(run []*piece) bool { return len(g.place(ctx, best, run)) > 0 }) {
			return true
		}
		a.tx.Rollback(mark)
		tried.Insert(best)
		wasted[best.Depth] += a.work.spent() - began
	}
	return false
}

// placeNearAwaited is for a piece that has a narrow domain to itself, and shares only a wider
// one with the awaited siblings. Room is left for them in the wider one.
func (g *gathering) placeNearAwaited(ctx context.Context, p *piece, awaited int) bool {
	wide := *p
	wide.levels = nil
	for _, b := range p.bonds {
		if b.Level != nil && b.Awaited > 0 {
			wide.levels = append(wide.levels, b.Level)
		}
	}
	if len(wide.levels) == 0 || len(wide.levels) >= len(p.levels) {
		return false
	}
	holders := g.room.holders(ctx, g.room.network.tree.Root(), &wide, awaited)
	slices.SortFunc(holders, g.room.tighter)
	return slices.ContainsFunc(holders, func(b *domain.Branch) bool { return g.placeWhole(ctx, b, p, 0) })
}

// placeMost tries the widest branches that the piece's levels allow, from the roomiest on.
func (g *gathering) placeMost(ctx context.Context, p *piece) bool {
	a, root, confines := g.allocator, g.room.network.tree.Root(), g.room.confines(p)
	g.halted = false
	g.room.countMembers(ctx, root, p)
	least := p.commons - a.goal.optional()
	if len(g.room.network.perNode) > 0 {
		least = 1
	}
	widest := slices.DeleteFunc(g.room.withPlaces(nil, root, max(least, 1)), func(b *domain.Branch) bool {
		return !confines(b) || b != root && confines(b.Parent)
	})
	slices.SortFunc(widest, g.room.roomier)
	mark := a.tx.Checkpoint()
	for _, b := range widest {
		for _, run := range p.runs {
			g.place(ctx, b, run)
		}
		if a.suffices(batch{}) {
			return true
		}
		if a.tx.Rollback(mark); g.stopped() {
			break
		}
	}
	return false
}

// place puts the first pieces of a run in a branch, as many as fit, and returns the rest.
func (g *gathering) place(ctx context.Context, b *domain.Branch, run []*piece) (rest []*piece) {
	if g.stopped() {
		return run
	}
	placeAll := func() bool {
		g.room.countPieces(ctx, b, run[0])
		run = g.fill(ctx, b, run, g.room.confines(run[0]))
		return len(run) == 0
	}
	if !g.room.sparingGPUs(run[0], placeAll) {
		placeAll()
	}
	return run
}

// fill is place, once the branch's places have been counted.
func (g *gathering) fill(ctx context.Context, b *domain.Branch, run []*piece, confines func(*domain.Branch) bool) (rest []*piece) {
	switch p := run[0]; {
	case p.runs == nil && b.Node != nil:
		return g.fillNode(ctx, b, run)
	case len(p.runs) == 1 && len(p.levels) > 0 && confines(b):
		return g.fillAsOne(ctx, b, run)
	}
	run = g.fillChildren(ctx, b, run, confines)
	for len(run) > 0 && run[0].runs != nil && confines(b) && g.placeWhole(ctx, b, run[0], 0) {
		run = run[1:]
	}
	return run
}

// fillChildren fills the roomiest child, until one can hold all that is left. That then
// goes to the tightest place there is for it.
func (g *gathering) fillChildren(ctx context.Context, b *domain.Branch, run []*piece, confines func(*domain.Branch) bool) (rest []*piece) {
	r, most := g.room, 0
	children := slices.DeleteFunc(slices.Clone(b.Children), func(child *domain.Branch) bool { return r.places[child.Index] == 0 })
	order := r.roomier
	if !r.network.asked && !slices.ContainsFunc(children, func(child *domain.Branch) bool { return child.Node == nil }) {
		order = r.fuller
	}
	slices.SortFunc(children, order)
	for _, child := range children {
		most = max(most, r.places[child.Index])
	}
	var holders []*domain.Branch
	for len(run) > 0 && len(children) > 0 && !g.stopped() {
		next := 0
		if holders = holders[:0]; most >= len(run) {
			for _, child := range children {
				if r.samePodSet[child.Index] == r.samePodSet[children[0].Index] {
					holders = r.withPlaces(holders, child, len(run))
				}
			}
			g.allocator.work.add(len(children)/nodesPerWork + len(holders))
		}
		if len(holders) > 0 {
			tightest := slices.MinFunc(holders, r.tighter)
			next = slices.IndexFunc(children, func(child *domain.Branch) bool { return child.Has(tightest) })
		}
		child := children[next]
		copy(children[1:], children[:next])
		children, run = children[1:], g.fill(ctx, child, run, confines)
	}
	return run
}

// fillAsOne is for slices in a branch that any of them may have. Their parts are placed as
// one run, so that they leave no gaps between them.
func (g *gathering) fillAsOne(ctx context.Context, b *domain.Branch, run []*piece) (rest []*piece) {
	a, each := g.allocator, run[0].members
	var parts []*piece
	for _, p := range run[:min(len(run), g.room.places[b.Index])] {
		parts = append(parts, p.runs[0]...)
	}
	if len(parts) == 0 {
		return run
	}
	start := len(a.assignments)
	g.place(ctx, b, parts)
	whole := (len(a.assignments) - start) / each
	if end := start + whole*each; end < len(a.assignments) {
		a.tx.Rollback(g.before[end])
	}
	return run[whole:]
}

func (g *gathering) fillNode(ctx context.Context, leaf *domain.Branch, run []*piece) (rest []*piece) {
	a, n := g.allocator, g.room.network
	for placed, p := range run {
		m := p.common
		if !a.planner.demandOf(ctx, m).fits(leaf.Node) {
			return run[placed:]
		}
		g.before[len(a.assignments)] = a.tx.Checkpoint()
		if reason := a.assign(ctx, m, leaf.Nodes, byScore); reason != nil {
			if _, byNodes := reason.(*placement.Refusal); !byNodes {
				g.halted = true
			} else if placed > 0 {
				n.perNode[m.Shape()] = max(n.perNode[m.Shape()], placed)
			}
			return run[placed:]
		}
		if known := n.perNode[m.Shape()]; known > 0 {
			n.perNode[m.Shape()] = max(known, placed+1)
		}
		a.assignments[len(a.assignments)-1].Why.Gathered = cmp.Or(leaf.Parent.Name, "the cluster")
		g.room.add(g.room.siblings, leaf.Node, +1)
		a.tx.OnRollback(func() { g.room.add(g.room.siblings, leaf.Node, -1) })
	}
	return nil
}
