package gang

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/model"
)

// groupState is a group as the registry keeps it: the gangs that are linked, directly or
// through others. Each gang is in exactly one, even if lists disagree.
type groupState struct {
	// id names the awaited gangs too, so it stays the same as they come and go.
	id GroupID
	// gangs is sorted by id.
	gangs []*gang
	// awaited are listed by the group's gangs, but do not list them in return.
	// They have no part in it, and nothing that it does affects them.
	awaited []model.GangID
	progress
}

// linked reports whether two gangs list each other. If one list were enough, anyone
// could block another namespace's gang, or be evicted together with it.
func linked(a, b *gang) bool { return a.lists(b.id) && b.lists(a.id) }

// regroup forms anew the groups that a change to g's list can affect.
func (r *Registry) regroup(g *gang) []*groupState {
	old := map[GroupID]*groupState{g.group.id: g.group}
	affected := slices.Clone(g.group.gangs)
	for _, id := range g.list {
		if other := r.gangs[id]; other != nil && old[other.group.id] == nil && linked(g, other) {
			old[other.group.id] = other.group
			affected = append(affected, other.group.gangs...)
		}
	}

	var groups []*groupState
	for _, gangs := range connected(affected) {
		gs := newGroupState(gangs)
		if before := old[gs.id]; before != nil && gs.continues(before) {
			gs.progress = before.progress
		} else {
			gs.startOver()
		}
		groups = append(groups, gs)
	}
	for _, gs := range old {
		r.stopAwaiting(gs)
	}
	for _, gs := range groups {
		r.startAwaiting(gs)
		for _, g := range gs.gangs {
			g.group = gs
		}
	}
	return groups
}

func newGroupState(gangs []*gang) *groupState {
	gs := &groupState{gangs: gangs}
	ids := make([]model.GangID, len(gangs))
	for i, g := range gangs {
		ids[i] = g.id
	}
	if at := slices.IndexFunc(gangs, func(g *gang) bool { return g.spec != nil }); at >= 0 && gs.firstWithOtherList(gangs[at]) == nil {
		ids = gangs[at].spec.Group
	}
	gs.id = groupID(ids)
	for _, id := range ids {
		if !gs.has(id) {
			gs.awaited = append(gs.awaited, id)
		}
	}
	return gs
}

func (gs *groupState) has(id model.GangID) bool {
	_, found := slices.BinarySearchFunc(gs.gangs, id, func(g *gang, id model.GangID) int { return cmp.Compare(g.id, id) })
	return found
}

// continues reports whether the history of a group of the same id still holds:
// no gang has taken members out of it, and none has brought bound ones in.
func (gs *groupState) continues(before *groupState) bool {
	return !slices.ContainsFunc(before.gangs, func(g *gang) bool { return !gs.has(g.id) && len(g.members) > 0 }) &&
		!slices.ContainsFunc(gs.gangs, func(g *gang) bool { return !before.has(g.id) && g.count[bound] > 0 })
}

// connected splits gangs into the sets that their links connect, each sorted by id.
func connected(gangs []*gang) [][]*gang {
	unreached := make(map[model.GangID]*gang, len(gangs))
	for _, g := range gangs {
		unreached[g.id] = g
	}
	var sets [][]*gang
	for _, first := range gangs {
		if unreached[first.id] == nil {
			continue
		}
		delete(unreached, first.id)
		set := []*gang{first}
		for i := 0; i < len(set) && len(unreached) > 0; i++ {
			for _, id := range set[i].list {
				if other := unreached[id]; other != nil && linked(set[i], other) {
					delete(unreached, id)
					set = append(set, other)
				}
			}
		}
		slices.SortFunc(set, func(a, b *gang) int { return cmp.Compare(a.id, b.id) })
		sets = append(sets, set)
	}
	return sets
}

// firstWithOtherList returns the first gang whose list differs from that of g, if any.
func (gs *groupState) firstWithOtherList(g *gang) *gang {
	for _, other := range gs.gangs {
		if other != g && other.spec != nil && !slices.Equal(other.spec.Group, g.spec.Group) {
			return other
		}
	}
	return nil
}
