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
	// owed counts, by the size of a release, its members that were never seen
	// bound. It tells binds that were cut short from members that left later.
	owed map[int]int
}

// startOver keeps only what the bound members themselves tell.
func (c *cohort) startOver() {
	c.progress = progress{}
	for _, g := range c.gangs {
		for release, members := range g.releases {
			for range members {
				c.foundBound(release)
			}
		}
	}
}

// foundBound notes a member that was already bound when it was first seen.
func (c *cohort) foundBound(release model.GangRelease) {
	if size := c.sizeOf(release); size > 1 {
		if c.owed == nil {
			c.owed = map[int]int{}
		}
		if c.owed[size] == 0 {
			c.owed[size] = size
		}
		c.repay(size)
	}
}

// sawBind notes that a waiting member was bound. It also takes the place of
// one that an earlier release left behind.
func (c *cohort) sawBind(release model.GangRelease) {
	for size := range c.owed {
		if size != c.sizeOf(release) {
			c.repay(size)
		}
	}
	c.foundBound(release)
}

func (c *cohort) repay(size int) {
	if c.owed[size]--; c.owed[size] == 0 {
		delete(c.owed, size)
	}
}

// sizeOf gives no credit for a release of some other group.
func (c *cohort) sizeOf(release model.GangRelease) int {
	if GroupID(release.Group) != c.id {
		return 0
	}
	return release.Size
}

func (c *cohort) cutShort() bool { return len(c.owed) > 0 }

// advance updates the progress after any change.
func (c *cohort) advance() {
	if !c.anyBound() {
		c.progress = progress{}
		return
	}
	c.noteMinimums()
	if c.satisfied {
		return
	}
	largest := 0
	for _, g := range c.gangs {
		for release := range g.releases {
			largest = max(largest, c.sizeOf(release))
		}
	}
	// Counters settle the usual case. Only a yes needs the scan for the current run.
	if c.started(largest, func(g *gang) int { return g.count[succeeded] }) {
		c.satisfied = c.started(largest, c.currentRun().doneIn)
	}
}

func (c *cohort) noteMinimums() {
	if c.minimums == nil {
		c.minimums = make(map[model.GangID]int, len(c.gangs))
	}
	for _, g := range c.gangs {
		if g.spec != nil {
			c.satisfied = c.satisfied && g.spec.Min <= c.minimums[g.id]
			c.minimums[g.id] = g.spec.Min
		}
	}
}

// started reports whether every gang's bound and done members reach its
// minimum, or else a release was large enough for all the minimums together.
func (c *cohort) started(largestRelease int, done func(*gang) int) bool {
	reached, total := len(c.awaited) == 0, 0
	for _, g := range c.gangs {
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

func (c *cohort) anyBound() bool {
	for _, g := range c.gangs {
		if g.count[bound] > 0 {
			return true
		}
	}
	return false
}
