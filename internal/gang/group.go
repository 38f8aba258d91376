package gang

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/model"
)

// GroupID is the ids of a group's gangs, sorted and joined by commas.
type GroupID string

// Group is the gangs that are placed in one decision. It is a snapshot, which
// later changes to the registry leave as it is.
type Group struct {
	ID GroupID
	// Gangs is sorted by id, and has those that are linked by listing each other.
	// ID also names those that are listed and have yet to list the others.
	Gangs []Part
	// Blocked is set if no member may be tried.
	Blocked model.Reason
	// Broken means that a gang is below its minimum while members of the group
	// are bound.
	Broken bool
}

// Part is what one gang of a group needs now. A gang with minimums for roles has a part
// for each of those that are not met, and one for the rest.
type Part struct {
	ID  model.GangID
	Min int
	// Need is how many of Pending must be placed in one go for any member of
	// the group to be bound. If it is 0 for every gang, members go one by one.
	Need int
	// Pending holds the members, of any scheduler, that are ready to be placed:
	// oldest first, then by name.
	Pending []*model.Pod
	// MinResources is the room that must be there for it to start. It is nil once it has.
	MinResources model.Resources
}

func groupID(sorted []model.GangID) GroupID {
	var id strings.Builder
	for i, gang := range sorted {
		if i > 0 {
			id.WriteByte(',')
		}
		id.WriteString(string(gang))
	}
	return GroupID(id.String())
}

// Group returns the group that a gang belongs to. An unknown gang is a blocked
// group of one, with nothing pending.
func (r *Registry) Group(id model.GangID) Group {
	g, known := r.gangs[id]
	if !known {
		g = newGang(id)
	}
	gs := g.group
	current := gs.currentRun()
	exempt := r.exempt(gs, current)
	anyBound := gs.anyBound()

	group := Group{ID: gs.id, Gangs: make([]Part, 0, len(gs.gangs)), Blocked: gs.misdefined()}
	if group.Blocked == nil && len(gs.awaited) > 0 && slices.Contains(exempt, false) {
		group.Blocked = r.whyAwaited(gs.gangs[0], gs.awaited[0])
	}
	for i, g := range gs.gangs {
		done := current.doneIn(g)
		part := Part{ID: g.id, Min: g.min(), Pending: g.pending()}
		if !exempt[i] {
			part.Need = r.need(g, done)
			if group.Blocked == nil {
				group.Blocked = g.lacks(part.Need, done)
			}
		}
		if g.spec != nil && g.count[bound]+done == 0 {
			part.MinResources = g.spec.MinResources
		}
		group.Broken = group.Broken || anyBound && g.count[bound]+done < part.Min
		if roles := g.rolesToFill(current); len(roles) > 0 && !exempt[i] {
			parts, lacking := g.splitByRole(part, roles)
			group.Gangs, group.Blocked, group.Broken = append(group.Gangs, parts...), cmp.Or(group.Blocked, lacking), group.Broken || anyBound
		} else {
			group.Gangs = append(group.Gangs, part)
		}
	}
	return group
}

// OneByOne reports, at no cost for each member, that a gang's members go one by one and
// that nothing keeps them from it. It may say no where [Registry.Group] would say so too.
func (r *Registry) OneByOne(id model.GangID) bool {
	g, known := r.gangs[id]
	return known && g.spec != nil && g.count[bound] >= g.spec.Min && g.list == nil && g.parent() == "" &&
		len(g.spec.Blocking)+len(g.spec.Roles) == 0 && r.policy(g) != model.MatchOnlyWaiting && !r.AsksOfNetwork(id)
}

// exempt says which gangs demand nothing because the group has started: those
// under once-satisfied, and all of them while only such gangs have members to
// place.
func (r *Registry) exempt(gs *groupState, current run) []bool {
	exempt := make([]bool, len(gs.gangs))
	carriesOn := len(current.done) > 0 && gs.started(current.largestRelease, current.doneIn)
	if !gs.satisfied && !carriesOn {
		return exempt
	}
	othersWait := false
	for i, g := range gs.gangs {
		exempt[i] = r.policy(g) == model.MatchOnceSatisfied
		othersWait = othersWait || !exempt[i] && g.count[pending] > 0
	}
	if !othersWait && slices.Contains(exempt, true) {
		return slices.Repeat([]bool{true}, len(gs.gangs))
	}
	return exempt
}

// policy is empty for an undefined gang.
func (r *Registry) policy(g *gang) model.MatchPolicy {
	if g.spec == nil {
		return ""
	}
	return cmp.Or(g.spec.Policy, r.settings.DefaultMatchPolicy)
}

// need is how many members must be placed at once, given how many are done.
func (r *Registry) need(g *gang, done int) int {
	if r.policy(g) == model.MatchOnlyWaiting && !g.group.cutShort() {
		// The last wave of a job may be smaller than the minimum.
		return min(max(g.count[pending], g.min()-done), g.min())
	}
	return max(g.min()-g.count[bound]-done, 0)
}
