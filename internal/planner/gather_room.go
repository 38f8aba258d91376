package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
)

// treeRoom counts, for each branch of the network, what would fit there and who is there.
// The counts only order the branches: the filters decide.
type treeRoom struct {
	allocator *allocator
	network   *network
	// among says, by branch, which nodes the allocation may use. It is nil for all.
	among []bool
	// open has, by slot, the nodes that would take a member of each shape.
	open map[placement.Shape][]bool
	// spared has, by slot, nodes that have no places for now. It is nil if there are none.
	spared []bool
	// These are indexed by branch. places is for the piece that was last counted there.
	places, siblings, samePodSet []int
}

func (a *allocator) newTreeRoom(nodes []*ledger.Node) *treeRoom {
	n := a.goal.network
	branches := len(n.tree.Branches)
	r := &treeRoom{
		allocator: a, network: n, open: map[placement.Shape][]bool{},
		places: make([]int, branches), siblings: make([]int, branches), samePodSet: make([]int, branches),
	}
	if all := n.tree.Root().Nodes; len(nodes) < len(all) {
		r.among = make([]bool, branches)
		for _, node := range nodes {
			r.among[n.tree.Leaf(node).Index] = true
		}
	}
	for _, node := range n.siblings {
		r.add(r.siblings, node, +1)
	}
	for _, assigned := range a.assignments {
		r.add(r.siblings, assigned.Node, +1)
	}
	for _, node := range n.samePodSet {
		r.add(r.samePodSet, node, +1)
	}
	return r
}

func (r *treeRoom) add(counts []int, node *ledger.Node, delta int) {
	for b := r.network.tree.Leaf(node); b != nil; b = b.Parent {
		counts[b.Index] += delta
	}
}

// below returns a branch and all inside it, depth first.
func (r *treeRoom) below(b *domain.Branch) []*domain.Branch {
	return r.network.tree.Branches[b.Index:b.End]
}

// countMembers sets the places, in and below a branch, for a piece's commonest members.
func (r *treeRoom) countMembers(ctx context.Context, top *domain.Branch, p *piece) {
	planner, m := r.allocator.planner, p.common
	d, shape := planner.demandOf(ctx, m), m.Shape()
	if r.open[shape] == nil {
		r.open[shape] = planner.placer.Open(ctx, placement.Request{Subject: m.Subject, Shared: r.allocator.shared, DryRun: true})
	}
	open, perNode := r.open[shape], cmp.Or(r.network.perNode[shape], maxCopies)
	r.allocator.work.add(top.End - top.Index)
	clear(r.places[top.Index:top.End])
	for _, b := range slices.Backward(r.below(top)) {
		if node := b.Node; node != nil && open[node.Slot] && (r.among == nil || r.among[b.Index]) && (r.network.asked || !m.Shuns(node)) &&
			(r.spared == nil || !r.spared[node.Slot]) && !slices.ContainsFunc(p.bonds, func(bond *bond) bool { return !bond.allows(node) }) {
			r.places[b.Index] = min(d.copiesOn(node), perNode)
		}
		if b != top {
			r.places[b.Parent.Index] += r.places[b.Index]
		}
	}
}

// sparingGPUs makes a try that keeps a piece off the nodes with GPUs, if none of it uses any.
func (r *treeRoom) sparingGPUs(p *piece, try func() bool) (succeeded bool) {
	if p.usesGPUs || r.spared != nil {
		return false
	}
	r.spared = r.allocator.planner.placer.NodesToSpare(p.common.Subject)
	defer func() { r.spared = nil }()
	return r.spared != nil && try()
}

// copiesOn is how many members the node's free room would hold, by their requests.
func (d *demand) copiesOn(node *ledger.Node) int {
	copies := int64(maxCopies)
	for i := range d.needs {
		if need := &d.needs[i]; need.amount > 0 {
			copies = min(copies, need.column.Free(node.Slot)/need.amount)
		}
	}
	return int(max(copies, 0))
}

// countPieces sets the places, in and below a branch, for pieces like p.
func (r *treeRoom) countPieces(ctx context.Context, top *domain.Branch, p *piece) {
	parts := p.commons
	if len(p.runs) == 1 {
		r.countPieces(ctx, top, p.runs[0][0])
		parts = len(p.runs[0])
	} else if r.countMembers(ctx, top, p); p.runs == nil {
		return
	}
	confines := r.confines(p)
	for _, b := range slices.Backward(r.below(top)) {
		if r.places[b.Index] /= parts; !confines(b) {
			r.places[b.Index] = 0
			for _, child := range b.Children {
				r.places[b.Index] += r.places[child.Index]
			}
		}
	}
}

// confines reports whether a branch lies in one domain of each of the piece's levels.
func (r *treeRoom) confines(p *piece) func(*domain.Branch) bool {
	inside := make([][]bool, len(p.levels))
	for i, level := range p.levels {
		inside[i] = r.network.tree.Inside(level)
	}
	return func(b *domain.Branch) bool {
		return !slices.ContainsFunc(inside, func(inside []bool) bool { return !inside[b.Index] })
	}
}

// withPlaces returns a branch and those inside it, as far as they have so many places. Only
// a job that asks gets a node to itself for closeness: the others fill gaps.
func (r *treeRoom) withPlaces(into []*domain.Branch, b *domain.Branch, places int) []*domain.Branch {
	if r.places[b.Index] < places || b.Node != nil && !r.network.asked {
		return into
	}
	into = append(into, b)
	for _, child := range b.Children {
		into = r.withPlaces(into, child, places)
	}
	return into
}

// holders returns the branches, in or below one, that may hold a piece and some more of its members.
func (r *treeRoom) holders(ctx context.Context, top *domain.Branch, p *piece, more int) []*domain.Branch {
	const maxRunsCounted = 4
	r.countMembers(ctx, top, p)
	confines := r.confines(p)
	holders := slices.DeleteFunc(r.withPlaces(nil, top, p.commons+more), func(b *domain.Branch) bool { return !confines(b) })
	if len(holders) == 0 || len(p.runs) == 1 && p.runs[0][0].runs == nil {
		return holders
	}
	for _, run := range p.runs[:min(len(p.runs), maxRunsCounted)] {
		r.countPieces(ctx, top, run[0])
		holders = slices.DeleteFunc(holders, func(b *domain.Branch) bool { return r.places[b.Index] < len(run) })
	}
	r.countMembers(ctx, top, p)
	return holders
}

// tighter orders branches that each hold a piece:
//
//  1. Nearest to the siblings that have room already.
//  2. At the narrowest level.
//  3. With the most siblings, and then the most pods of the same selector.
//  4. With the least room to spare, which leaves the larger gaps to larger jobs.
func (r *treeRoom) tighter(x, y *domain.Branch) int {
	if order := cmp.Or(cmp.Compare(r.meetsSiblings(y), r.meetsSiblings(x)), cmp.Compare(y.Depth, x.Depth)); order != 0 {
		return order
	}
	for _, counts := range [...][]int{r.siblings, r.samePodSet} {
		if counts[0] > 0 {
			if order := compareUpwards(counts, y, x); order != 0 {
				return order
			}
		}
	}
	return cmp.Or(compareUpwards(r.places, x, y), cmp.Compare(x.Index, y.Index))
}

// meetsSiblings is the depth of the narrowest branch around b that has a sibling.
func (r *treeRoom) meetsSiblings(b *domain.Branch) int {
	if r.siblings[0] == 0 {
		return 0
	}
	for r.siblings[b.Index] == 0 {
		b = b.Parent
	}
	return b.Depth
}

// compareUpwards compares two branches' counts, then their parents', until the two meet.
func compareUpwards(counts []int, x, y *domain.Branch) int {
	for x != y {
		switch {
		case x.Depth > y.Depth:
			x = x.Parent
		case y.Depth > x.Depth:
			y = y.Parent
		case counts[x.Index] != counts[y.Index]:
			return cmp.Compare(counts[x.Index], counts[y.Index])
		default:
			x, y = x.Parent, y.Parent
		}
	}
	return 0
}

// roomier orders branches that are filled one after another.
func (r *treeRoom) roomier(x, y *domain.Branch) int {
	return cmp.Or(
		cmp.Compare(r.samePodSet[y.Index], r.samePodSet[x.Index]), trueFirst(r.siblings[x.Index] > 0, r.siblings[y.Index] > 0),
		cmp.Compare(r.places[y.Index], r.places[x.Index]), cmp.Compare(x.Index, y.Index),
	)
}

// fuller orders nodes so that gaps are filled first.
func (r *treeRoom) fuller(x, y *domain.Branch) int {
	return cmp.Or(cmp.Compare(r.places[x.Index], r.places[y.Index]), cmp.Compare(x.Index, y.Index))
}
