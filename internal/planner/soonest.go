package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/timeline"
)

// preferSoonest has the members prefer the nodes on which the job could start first, and of those
// the ones that fall free last: what is free before then is left to other jobs. It reports false,
// and leaves them no preference, where the sums cannot tell.
func (a *attempt) preferSoonest(ctx context.Context, rules victimPolicy, nodes []*ledger.Node) bool {
	g, p := a.goal, a.planner
	a.prefer(nil)
	if !p.ledger.RunsTimed() || g.sharesDomains() || g.network != nil && g.network.asked {
		return false
	}
	members := g.commonest()
	d := p.demandOf(ctx, members[0])
	if len(d.reservedNodes) > 0 || d.reservedOnly || len(members) <= g.optional() {
		return false
	}
	r, each := p.sizeOf(p.placer.Needs(members[0].Subject))
	finder, selects := a.newVictimFinder(g, rules), p.placer.Selects(ctx, members[0].Subject)
	var usable []*ledger.Node
	var lines []*timeline.Line
	for _, node := range nodes {
		if (d.fits(node) || node.Timed+len(node.Kept) > 0 && d.fitsEmpty(node)) && selects(node) {
			usable, lines = append(usable, node), append(lines, finder.lineToHold(d, node, &r))
		}
	}
	need := timeline.Need{Each: each, Count: len(members) - g.optional()}
	start, found := timeline.Earliest(need, lines, nil)
	if !found {
		return false
	}
	places := a.inOrderOfThrift(timeline.Places(need, start, lines), usable, need.Count)
	wanted := map[*ledger.Node]int{}
	for i, missing := 0, need.Count; missing > 0; i++ {
		wanted[usable[places[i].Node]] = min(places[i].Pods, missing)
		missing -= places[i].Pods
	}

	// As few members as can be get another node, since each such change is written.
	a.prefer(a.had)
	members = slices.DeleteFunc(members, func(m *member) bool {
		if wanted[m.preferred] == 0 {
			m.preferred, m.planned = nil, nil
			return false
		}
		wanted[m.preferred]--
		return true
	})
	for _, place := range places {
		for node := usable[place.Node]; wanted[node] > 0; wanted[node]-- {
			members[0].preferred, members = node, members[1:]
		}
	}
	return true
}

// inOrderOfThrift leaves out the places behind other holds if the job can do without them, and
// puts the nodes that it has first among equals.
func (a *attempt) inOrderOfThrift(places []timeline.Place, nodes []*ledger.Node, needed int) []timeline.Place {
	c := &a.contender
	unheld := slices.DeleteFunc(slices.Clone(places), func(place timeline.Place) bool { return c.isBehind(nodes[place.Node]) })
	for _, place := range unheld {
		needed -= place.Pods
	}
	if needed <= 0 {
		places = unheld
	}
	slices.SortStableFunc(places, func(x, y timeline.Place) int {
		return cmp.Or(y.Since.Compare(x.Since), trueFirst(c.ownNodes.Has(nodes[x.Node]), c.ownNodes.Has(nodes[y.Node])))
	})
	return places
}

// commonest returns the members of the kind that has the most. Of several, it takes the hardest.
func (g *goal) commonest() (members []*member) {
	byKind := map[*kind][]*member{}
	for _, m := range g.members {
		if byKind[m.kind] = append(byKind[m.kind], m); len(byKind[m.kind]) > len(members) {
			members = byKind[m.kind]
		}
	}
	return members
}
