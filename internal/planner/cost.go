package planner

import (
	"cmp"
	"math"
	"time"
)

// cost is the harm that victims do. Its fields count in the order in which they are listed.
type cost struct {
	// protected counts the victims that go in spite of a label, and budgets those past a
	// disruption budget.
	protected, budgets int
	// shares counts the quotas that are taken below their share, and gangs the gangs
	// that are taken below their minimum.
	shares, gangs int
	// unknownEnds and lastEnd are about the pods that a hold waits for.
	unknownEnds int
	lastEnd     int64

	// tiers has the highest priority first. The last also takes all lower priorities.
	tiers [4]tier
	// started is the earliest start among the victims of the first tier. Later is better.
	started int64
}

// tier is how much is taken from the pods of one priority. The zero value is nothing.
type tier struct {
	// level is the priority, shifted to be positive.
	level int64
	size  int64
}

func levelOf(priority int32) int64 { return int64(priority) - math.MinInt32 + 1 }

func (c *cost) compare(other *cost) int {
	if order := cmp.Or(c.protected-other.protected, c.budgets-other.budgets, c.shares-other.shares, c.gangs-other.gangs); order != 0 {
		return order
	}
	if order := cmp.Or(c.unknownEnds-other.unknownEnds, cmp.Compare(c.lastEnd, other.lastEnd)); order != 0 {
		return order
	}
	for i := range c.tiers {
		if mine, theirs := &c.tiers[i], &other.tiers[i]; *mine != *theirs {
			return cmp.Or(cmp.Compare(mine.level, theirs.level), cmp.Compare(mine.size, theirs.size))
		}
	}
	return cmp.Compare(other.started, c.started)
}

// addVictim counts a victim's size under its priority.
func (c *cost) addVictim(priority int32, size int64, started time.Time) {
	c.noteStart(levelOf(priority), started.UnixNano())
	c.addTier(tier{level: levelOf(priority), size: size})
}

// addVictimLikeUpstream weighs as kube-scheduler does: by the highest priority, then by
// the sum of all, which so also counts the victims.
func (c *cost) addVictimLikeUpstream(priority int32, started time.Time) {
	level := levelOf(priority)
	c.noteStart(level, started.UnixNano())
	c.tiers[0] = tier{level: max(c.tiers[0].level, level), size: c.tiers[0].size + level}
}

// await counts a pod that a hold waits for. ends is zero if it does not say.
func (c *cost) await(ends time.Time) {
	if ends.IsZero() {
		c.unknownEnds++
	} else {
		c.lastEnd = max(c.lastEnd, ends.Unix())
	}
}

func (c *cost) noteStart(level, started int64) {
	if top := c.tiers[0].level; level > top || level == top && started < c.started {
		c.started = started
	}
}

func (c *cost) addTier(t tier) {
	last := len(c.tiers) - 1
	for i := range c.tiers {
		switch held := &c.tiers[i]; {
		case held.level == t.level || i == last:
			*held = tier{level: max(held.level, t.level), size: saturatingAdd(held.size, t.size)}
			return
		case held.level < t.level:
			*held, t = t, *held
		}
	}
}

func (c *cost) add(other *cost) {
	c.protected, c.budgets = c.protected+other.protected, c.budgets+other.budgets
	c.shares, c.gangs = c.shares+other.shares, c.gangs+other.gangs
	c.unknownEnds, c.lastEnd = c.unknownEnds+other.unknownEnds, max(c.lastEnd, other.lastEnd)
	c.noteStart(other.tiers[0].level, other.started)
	for _, t := range other.tiers {
		c.addTier(t)
	}
}

// saturatingAdd is for amounts that are not negative.
func saturatingAdd(a, b int64) int64 { return min(a, math.MaxInt64-b) + b }

// trueFirst compares booleans.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
