package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// allowed returns the nodes that the bond's next member may have. It needs a level.
func (b *bond) allowed() *domain.Domain { return cmp.Or(b.chosen, &b.Level.Covered) }

func (b *bond) allows(node *ledger.Node) bool {
	if b.Level == nil {
		return true
	}
	d := b.Level.Of(node)
	return d != nil && (b.chosen == nil || d == b.chosen)
}

// allowedNodes returns those of the nodes that are inside the member's required domains.
func (a *allocator) allowedNodes(m *member, nodes []*ledger.Node) ([]*ledger.Node, model.Reason) {
	for _, b := range m.bonds {
		switch {
		case b.lacks() > 0:
			return nil, incompleteSlice{size: b.Size, lacks: b.lacks()}
		case b.optional && !a.gathering:
			// Only gathering places a slice whole.
			a.topics |= placement.Room | placement.Load
			return []*ledger.Node{}, nil
		}
		if b.Fixed != nil && m.Pod.Gang.ID == "" {
			// The choice of domain is free again once the last sibling has left.
			a.topics |= placement.Anything
		}
	}
	return a.goal.network.narrow(nodes, m.bonds), nil
}

// narrowing names a list of nodes by its place in memory, and a domain to keep it to.
type narrowing struct {
	first **ledger.Node
	nodes int
	to    *domain.Domain
}

// narrow returns the same list each time, since what is known of a list is kept by its address.
func (n *network) narrow(nodes []*ledger.Node, bonds []*bond) []*ledger.Node {
	for _, b := range bonds {
		switch {
		case b.Level == nil || len(nodes) == 0 || len(nodes) == 1 && b.allows(nodes[0]):
			continue
		case len(nodes) == 1:
			return []*ledger.Node{}
		}
		key := narrowing{&nodes[0], len(nodes), b.allowed()}
		if n.narrowed[key] == nil {
			n.narrowed[key] = b.among(nodes)
		}
		nodes = n.narrowed[key]
	}
	return nodes
}

// among goes through the shorter of the two lists.
func (b *bond) among(nodes []*ledger.Node) []*ledger.Node {
	list, keeps := nodes, b.allows
	if allowed := b.allowed().Nodes; len(allowed) < len(nodes) {
		list, keeps = allowed, func(node *ledger.Node) bool {
			_, found := indexOf(nodes, node)
			return found
		}
	}
	kept := make([]*ledger.Node, 0, len(list))
	for _, node := range list {
		if keeps(node) {
			kept = append(kept, node)
		}
	}
	if len(kept) == len(nodes) {
		return nodes
	}
	return kept
}

// chooseDomains has a member's node choose the domains of its bonds. It returns where else the
// member could go.
func (a *allocator) chooseDomains(m *member, node *ledger.Node) *domain.Domain {
	if len(m.bonds) == 0 {
		return m.scope
	}
	for _, b := range m.bonds {
		if b.Level != nil && b.chosen == nil {
			b.chosen = b.Level.Of(node)
			a.tx.OnRollback(func() { b.chosen = nil })
		}
	}
	if nodes := a.goal.network.narrow(m.scope.Nodes, m.bonds); len(nodes) < len(m.scope.Nodes) {
		return &domain.Domain{Path: m.scope.Path, Nodes: nodes}
	}
	return m.scope
}

// rulesOut reports whether a group's siblings have chosen another domain than this.
func (g *goal) rulesOut(group *domain.Group, d *domain.Domain) bool {
	b := g.members[group.Members[0]].settledIn(group)
	return b != nil && !b.allows(d.Nodes[0])
}

// settledIn returns the member's bond at one of the group's levels, if that has its domain already.
func (m *member) settledIn(group *domain.Group) *bond {
	for _, b := range slices.Backward(m.bonds) {
		if b.chosen != nil && slices.Contains(group.Keys, domain.Key(b.Level)) {
			return b
		}
	}
	return nil
}

// incompleteSlice is the reason of a member that podCountMultiple, or its subgroup's size, leaves over.
type incompleteSlice struct{ size, lacks int }

func (incompleteSlice) Code() model.ReasonCode { return model.WaitingForGang }

func (s incompleteSlice) String() string {
	return fmt.Sprintf("its network topology lets members start only %d at a time, so it waits for %d more", s.size, s.lacks)
}

// domainRoom is what a domain has free for a bond's members.
type domainRoom struct {
	*domain.Domain
	placement.DomainRoom
	enough bool
}

// nearestDomains returns the domains that a bond may have, with the most room first, and
// how many members they must hold.
func (a *allocator) nearestDomains(ctx context.Context, b *bond) (nearest []domainRoom, members int) {
	bound := a.goal.at(b.Members)
	leftOut := a.mayLeaveOut(batch{members: bound, later: a.goal.countOthers(bound)})
	if b.Size > 1 {
		leftOut = 0
	}
	least := a.leastRoomFor(ctx, bound, min(leftOut, len(bound)-1))
	gauge, domains := a.gaugeFor(ctx, least), b.Level.Domains
	if b.Fixed != nil {
		domains = []*domain.Domain{b.Fixed}
	}
	gauge.perNode = int64(cmp.Or(a.goal.network.perNode[least.common.Shape()], maxCopies))
	for _, d := range domains {
		room := domainRoom{Domain: d}
		room.Fit, room.enough = gauge.measure(d.Nodes)
		room.Short = gauge.shortage()
		// The others are taken to fit, so that the figure is out of all members.
		if room.Fit > 0 {
			room.Fit += len(bound) - least.allCommon
		}
		nearest = append(nearest, room)
	}
	slices.SortStableFunc(nearest, func(x, y domainRoom) int { return cmp.Or(trueFirst(x.enough, y.enough), cmp.Compare(y.Fit, x.Fit)) })
	return nearest, max(len(bound)-leftOut, 1, b.Size)
}

// countOthers returns how many members each gang has besides some.
func (g *goal) countOthers(members []*member) []int {
	counts := g.count(g.members)
	for _, m := range members {
		counts[m.gang]--
	}
	return counts
}

// keepToNearest has the pass that says why a job waits look where the job comes nearest to fitting.
func (a *allocator) keepToNearest(ctx context.Context, cluster *domain.Domain) {
	n := a.goal.network
	if n == nil || len(n.bonds) == 0 {
		return
	}
	if b := n.bonds[0]; b.Level != nil && b.chosen == nil && len(b.Members) > 1 {
		if nearest, _ := a.nearestDomains(ctx, b); len(nearest) > 0 {
			there := &bond{Bond: b.Bond, chosen: nearest[0].Domain}
			confine(a.goal.at(b.Members), &domain.Domain{Path: nearest[0].Path, Nodes: there.among(cluster.Nodes)})
		}
	}
}

// maxNamedDomains is how many domains a reason lists.
const maxNamedDomains = 5

// withDomains adds to a refusal the figures of the member's widest bond that no domain
// holds, or else of its narrowest.
func (a *allocator) withDomains(ctx context.Context, r refusal) model.Reason {
	byNodes, isByNodes := r.reason.(*placement.Refusal)
	var figures *placement.DomainFigures
	for _, b := range r.member.bonds {
		if !isByNodes || b.Level == nil {
			continue
		}
		nearest, members := a.nearestDomains(ctx, b)
		figures = &placement.DomainFigures{
			Level: b.Level.Name, Members: members, Fixed: b.Fixed != nil, Domains: len(b.Level.Domains), Multiples: a.goal.network.multiples,
		}
		selects := a.planner.placer.Selects(ctx, r.member.Subject)
		for _, room := range nearest[:min(len(nearest), maxNamedDomains)] {
			if !slices.ContainsFunc(room.Nodes, selects) {
				// However many of the others would fit, this member does not.
				room.Fit = min(room.Fit, members-1)
			}
			room.DomainRoom.Name, room.Node = room.Domain.Name, a.exampleNode(ctx, r.member, room.Nodes).Name
			figures.Nearest = append(figures.Nearest, room.DomainRoom)
		}
		if len(nearest) == 0 || !nearest[0].enough {
			break
		}
		if sets, fit := a.goal.network.setsLike(b, nearest, members); fit < sets {
			figures.Sets, figures.SetsFit = sets, fit
			break
		}
	}
	if figures == nil {
		return r.reason
	}
	return byNodes.InDomains(figures)
}

// setsLike counts the needed bonds of the same level and size, and those that the domains have room for.
func (n *network) setsLike(b *bond, domains []domainRoom, members int) (sets, fit int) {
	for _, other := range n.bonds {
		if other.Level == b.Level && other.Fixed == b.Fixed && len(other.Members) == len(b.Members) && !other.optional {
			sets++
		}
	}
	for _, d := range domains {
		fit += d.Fit / members
	}
	return sets, fit
}

// exampleNode prefers one that could take the member if it were empty.
func (a *allocator) exampleNode(ctx context.Context, m *member, nodes []*ledger.Node) *ledger.Node {
	d, selects := a.planner.demandOf(ctx, m), a.planner.placer.Selects(ctx, m.Subject)
	return nodes[max(slices.IndexFunc(nodes, func(node *ledger.Node) bool { return d.fitsEmpty(node) && selects(node) }), 0)]
}
