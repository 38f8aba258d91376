package planner

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/placement"
)

// together ties members that belong close to each other, at no level in particular.
const together = domain.Label("")

// piece is what gathering places whole: one member, or a group of pieces.
type piece struct {
	// runs is nil for a single member. Each has pieces that are alike, in order of rank.
	runs [][]*piece
	// levels are those at which the piece must lie in one domain.
	levels []*domain.Level
	// common is a member of the piece's commonest shape. It has so many of those, and of all members.
	common           *member
	commons, members int
	// usesGPUs is set if any member does.
	usesGPUs bool
	// bonds are those that all its members have.
	bonds []*bond
	// first is the lowest index of a member in the goal, and rank the lowest rank.
	first, rank int
}

// likeness is equal for pieces that take the same room, on the same nodes.
type likeness struct {
	shape                  placement.Shape
	commons, members, runs int
	follows                bool
	// inner is the size of the pieces in its first run.
	inner        int
	level, bound *domain.Level
	chosen       *domain.Domain
}

func (p *piece) likeness() likeness {
	l := likeness{shape: p.common.Shape(), commons: p.commons, members: p.members, runs: len(p.runs), follows: p.common.leader != nil}
	if len(p.runs) > 0 {
		l.inner = p.runs[0][0].members
	}
	if len(p.levels) > 0 {
		l.level = p.levels[0]
	}
	for _, b := range p.bonds {
		l.bound, l.chosen = cmp.Or(b.Level, l.bound), cmp.Or(b.chosen, l.chosen)
	}
	return l
}

// wholePiece returns the wanted members as one piece, or nil if there are none.
func (g *goal) wholePiece(wanted func(*member) bool) *piece {
	ties := g.requiredTies()
	for _, b := range g.network.bonds {
		if b.Level == nil || b.Size > 1 {
			ties = append(ties, domain.Tie{Key: together, Members: b.Members})
		}
	}
	root := domain.Nest(len(g.members), ties)
	if len(root.Subgroups) == 1 && len(root.Subgroups[0].Members) == len(root.Members) {
		root = root.Subgroups[0]
	}
	return g.pieceOf(root, wanted)
}

func (g *goal) pieceOf(group *domain.Group, wanted func(*member) bool) *piece {
	var parts []*piece
	for _, i := range group.Loose() {
		if m := g.members[i]; wanted(m) {
			parts = append(parts, &piece{common: m, commons: 1, members: 1, usesGPUs: m.UsesGPUs(), bonds: m.bonds, first: i, rank: m.rank})
		}
	}
	for _, subgroup := range group.Subgroups {
		if part := g.pieceOf(subgroup, wanted); part != nil {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return nil
	}
	// The goal has the hardest first, and leaders before their followers.
	slices.SortFunc(parts, func(x, y *piece) int { return cmp.Compare(x.first, y.first) })
	whole := &piece{bonds: slices.Clone(parts[0].bonds), first: parts[0].first, rank: parts[0].rank}
	for _, key := range group.Keys {
		if level := g.network.levelOf(key); level != nil {
			whole.levels = append(whole.levels, level)
		}
	}
	runOf, commons := map[likeness]int{}, map[placement.Shape]int{}
	for _, part := range parts {
		like := part.likeness()
		if _, known := runOf[like]; !known {
			runOf[like], whole.runs = len(whole.runs), append(whole.runs, nil)
		}
		whole.runs[runOf[like]] = append(whole.runs[runOf[like]], part)
		if commons[like.shape] += part.commons; commons[like.shape] > whole.commons {
			whole.common, whole.commons = part.common, commons[like.shape]
		}
		whole.members, whole.rank = whole.members+part.members, min(whole.rank, part.rank)
		whole.usesGPUs = whole.usesGPUs || part.usesGPUs
		whole.bonds = slices.DeleteFunc(whole.bonds, func(b *bond) bool { return !slices.Contains(part.bonds, b) })
	}
	for _, run := range whole.runs {
		slices.SortFunc(run, func(x, y *piece) int { return cmp.Compare(x.rank, y.rank) })
	}
	return whole
}
