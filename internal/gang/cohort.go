package gang

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/model"
)

// cohort is the gangs that group lists connect, directly or through others and
// in either direction. So each gang is in exactly one, even if lists disagree.
type cohort struct {
	id GroupID
	// gangs is sorted by id.
	gangs []*gang
	progress
}

// regroup forms anew the cohorts that a change to g's list can affect.
func (r *Registry) regroup(g *gang) []*cohort {
	old := map[GroupID]*cohort{g.cohort.id: g.cohort}
	affected := slices.Clone(g.cohort.gangs)
	for _, id := range g.ties() {
		if c := r.gang(id).cohort; old[c.id] == nil {
			old[c.id] = c
			affected = append(affected, c.gangs...)
		}
	}
	slices.SortFunc(affected, func(a, b *gang) int { return cmp.Compare(a.id, b.id) })

	var cohorts []*cohort
	for _, gangs := range connected(affected) {
		ids := make([]model.GangID, len(gangs))
		for i, g := range gangs {
			ids[i] = g.id
		}
		id := groupID(ids)
		c := old[id]
		if c == nil {
			c = newCohort(id, gangs)
		}
		cohorts = append(cohorts, c)
	}
	return cohorts
}

func newCohort(id GroupID, gangs []*gang) *cohort {
	c := &cohort{id: id, gangs: gangs}
	for _, g := range gangs {
		g.cohort = c
	}
	c.startOver()
	return c
}

// connected splits gangs, which list none but each other, into the sets that
// their lists connect. It keeps their order.
func connected(gangs []*gang) [][]*gang {
	parent := make(map[model.GangID]model.GangID, len(gangs))
	for _, g := range gangs {
		parent[g.id] = g.id
	}
	root := func(id model.GangID) model.GangID {
		for parent[id] != id {
			parent[id] = parent[parent[id]]
			id = parent[id]
		}
		return id
	}
	var previous []model.GangID
	for _, g := range gangs {
		if ties := g.ties(); !slices.Equal(ties, previous) {
			for _, id := range ties {
				parent[root(id)] = root(g.id)
			}
			previous = ties
		}
	}

	var sets [][]*gang
	position := map[model.GangID]int{}
	for _, g := range gangs {
		at, found := position[root(g.id)]
		if !found {
			at = len(sets)
			position[root(g.id)] = at
			sets = append(sets, nil)
		}
		sets[at] = append(sets[at], g)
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
