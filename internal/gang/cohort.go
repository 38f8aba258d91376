package gang

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/model"
)

// cohort is the gangs that are linked, directly or through others. So each gang
// is in exactly one, even if lists disagree.
type cohort struct {
	// id names the awaited gangs too, so it stays the same as they come and go.
	id GroupID
	// gangs is sorted by id.
	gangs []*gang
	// awaited are listed by the cohort's gangs, but do not list them in return.
	// They have no part in it, and nothing that it does affects them.
	awaited []model.GangID
	progress
}

// linked reports whether two gangs list each other. One gang's word is not enough,
// or anyone could block another namespace's gang, or share its fate as a victim.
func linked(a, b *gang) bool { return a.lists(b.id) && b.lists(a.id) }

// regroup forms anew the cohorts that a change to g's list can affect.
func (r *Registry) regroup(g *gang) []*cohort {
	old := map[GroupID]*cohort{g.cohort.id: g.cohort}
	affected := slices.Clone(g.cohort.gangs)
	for _, id := range g.list {
		if other := r.gangs[id]; other != nil && old[other.cohort.id] == nil && linked(g, other) {
			old[other.cohort.id] = other.cohort
			affected = append(affected, other.cohort.gangs...)
		}
	}

	var cohorts []*cohort
	for _, gangs := range connected(affected) {
		c := newCohort(gangs)
		if before := old[c.id]; before != nil && c.continues(before) {
			c.progress = before.progress
		} else {
			c.startOver()
		}
		cohorts = append(cohorts, c)
	}
	for _, c := range old {
		r.stopAwaiting(c)
	}
	for _, c := range cohorts {
		r.startAwaiting(c)
		for _, g := range c.gangs {
			g.cohort = c
		}
	}
	return cohorts
}

func newCohort(gangs []*gang) *cohort {
	c := &cohort{gangs: gangs}
	ids := make([]model.GangID, len(gangs))
	for i, g := range gangs {
		ids[i] = g.id
	}
	if at := slices.IndexFunc(gangs, func(g *gang) bool { return g.spec != nil }); at >= 0 && c.dissenter(gangs[at]) == nil {
		ids = gangs[at].spec.Group
	}
	c.id = groupID(ids)
	for _, id := range ids {
		if !c.has(id) {
			c.awaited = append(c.awaited, id)
		}
	}
	return c
}

func (c *cohort) has(id model.GangID) bool {
	_, found := slices.BinarySearchFunc(c.gangs, id, func(g *gang, id model.GangID) int { return cmp.Compare(g.id, id) })
	return found
}

// continues reports whether the history of a cohort of the same id still holds:
// no gang has taken members out of it, and none has brought bound ones in.
func (c *cohort) continues(before *cohort) bool {
	return !slices.ContainsFunc(before.gangs, func(g *gang) bool { return !c.has(g.id) && len(g.members) > 0 }) &&
		!slices.ContainsFunc(c.gangs, func(g *gang) bool { return !before.has(g.id) && g.count[bound] > 0 })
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

// dissenter returns the first gang whose list differs from that of g, if any.
func (c *cohort) dissenter(g *gang) *gang {
	for _, other := range c.gangs {
		if other != g && other.spec != nil && !slices.Equal(other.spec.Group, g.spec.Group) {
			return other
		}
	}
	return nil
}
