package gang

import (
	"github.com/berth/berth/internal/model"
)

// progress is how far a group has got with starting. It is the only history
// that the registry keeps, and it ends when no member is left bound.
type progress struct {
	// satisfied is set once the group has started, and until a minimum rises.
	satisfied bool
	// minimums outlives the gangs, so that one that returns unchanged has not grown.
	minimums map[model.GangID]int
	// unbound counts, by the size of a release, its members that were never seen
	// bound. It tells binds that were cut short from members that left later.
	unbound map[int]int
	// lostMember is set from the loss of a running member until the minimums are met again.
	lostMember bool
}

// startOver rebuilds the progress from the bound members' annotations.
func (gs *groupState) startOver() {
	gs.progress = progress{}
	for _, g := range gs.gangs {
		for release, members := range g.releases {
			for range members {
				gs.foundBound(release)
			}
		}
	}
}

// foundBound notes a member that was already bound when it was first seen.
func (gs *groupState) foundBound(release model.GangRelease) {
	if size := gs.sizeOf(release); size > 1 {
		if gs.unbound == nil {
			gs.unbound = map[int]int{}
		}
		if gs.unbound[size] == 0 {
			gs.unbound[size] = size
		}
		gs.countBound(size)
	}
}

// sawBind notes that a waiting member was bound. It also takes the place of
// one that an earlier release left behind.
func (gs *groupState) sawBind(release model.GangRelease) {
	for size := range gs.unbound {
		if size != gs.sizeOf(release) {
			gs.countBound(size)
		}
	}
	gs.foundBound(release)
}

func (gs *groupState) countBound(size int) {
	if gs.unbound[size]--; gs.unbound[size] == 0 {
		delete(gs.unbound, size)
	}
}

// sizeOf is zero for a release of some other group.
func (gs *groupState) sizeOf(release model.GangRelease) int {
	if GroupID(release.Group) != gs.id {
		return 0
	}
	return release.Size
}

func (gs *groupState) cutShort() bool { return len(gs.unbound) > 0 }

// advance updates the progress after any change.
func (gs *groupState) advance() {
	if !gs.anyBound() {
		gs.progress = progress{}
		return
	}
	gs.noteMinimums()
	succeededIn := func(g *gang) int { return g.count[succeeded] }
	if gs.lostMember = gs.lostMember && !gs.started(0, succeededIn); gs.satisfied {
		return
	}
	largest := 0
	for _, g := range gs.gangs {
		for release := range g.releases {
			largest = max(largest, gs.sizeOf(release))
		}
	}
	// The counters include earlier runs, so a yes is checked against the current one.
	if gs.started(largest, succeededIn) {
		gs.satisfied = gs.started(largest, gs.currentRun().doneIn)
	}
}

func (gs *groupState) noteMinimums() {
	if gs.minimums == nil {
		gs.minimums = make(map[model.GangID]int, len(gs.gangs))
	}
	for _, g := range gs.gangs {
		if g.spec != nil {
			gs.satisfied = gs.satisfied && g.spec.Min <= gs.minimums[g.id]
			gs.minimums[g.id] = g.spec.Min
		}
	}
}

// started reports whether every gang's bound and done members reach its
// minimum, or else a release was large enough for all the minimums together.
func (gs *groupState) started(largestRelease int, done func(*gang) int) bool {
	reached, total := len(gs.awaited) == 0, 0
	for _, g := range gs.gangs {
		if g.spec == nil {
			// A gang without a PodGroup loses its definition when it completes.
			reached = reached && done(g) > 0
			continue
		}
		reached = reached && g.count[bound]+done(g) >= g.spec.Min
		total += g.spec.Min
	}
	return reached || largestRelease >= max(total, 1)
}

func (gs *groupState) anyBound() bool {
	for _, g := range gs.gangs {
		if g.count[bound] > 0 {
			return true
		}
	}
	return false
}
