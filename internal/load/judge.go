package load

import "math"

const (
	maxScore  = 100
	unlimited = math.MaxInt64
)

// table holds what one audience needs to know of every node.
type table struct {
	// cells has a row for each slot, with a cell for each resource.
	cells []cell
	// refusals is each slot's verdict on a pod that does not fit the first
	// cell. Later cells have the verdicts that follow.
	refusals []Verdict
}

// cell is one resource of one node. Two fill a cache line.
type cell struct {
	// room is the largest estimate that passes.
	room int64
	// free is capacity less the load that scoring sees.
	free int64
	// capacity is zero if the resource is not scored.
	capacity int64
	// perUnit is maxScore divided by capacity.
	perUnit float64
}

func (t *table) grow(slots, width int) {
	t.cells = append(t.cells, make([]cell, slots*width)...)
	t.refusals = append(t.refusals, make([]Verdict, slots)...)
}

func (t *table) row(slot, width int) []cell { return t.cells[slot*width:][:width] }

// Judge says whether the node in a slot can take a pod, and scores it from 0
// (full, or load unknown) to 100 (unused) whatever the verdict.
func (b *Books) Judge(slot int, d *Demand) (score int64, verdict Verdict) {
	t := &b.tables[d.audience]
	estimates := d.estimates
	row, weights := t.row(slot, len(estimates)), b.weights[:len(estimates)]

	weighted, lowest := int64(0), int64(unlimited)
	for i, estimate := range estimates {
		c := &row[i]
		if estimate > c.room && verdict == Passes && !d.exempt {
			verdict = t.refusals[slot] + Verdict(min(i, namedResources))
		}
		if c.capacity > 0 {
			share := c.percent(max(c.free-estimate, 0))
			weighted += weights[i] * share
			lowest = min(lowest, share)
		}
	}
	if verdict != Passes && b.IdleForGang(slot, d) {
		verdict = Passes
	}
	if lowest != unlimited {
		weighted += b.settings.DominantWeight * lowest
	}
	return int64(uint32(weighted) / b.totalWeight), verdict
}

// percent is maxScore*amount/capacity, rounded down, without the cost of a
// 64-bit division. The float is off by at most one, which the remainder shows.
func (c *cell) percent(amount int64) int64 {
	guess := int64(float64(amount) * c.perUnit)
	switch remainder := maxScore*amount - guess*c.capacity; {
	case remainder < 0:
		return guess - 1
	case remainder >= c.capacity:
		return guess + 1
	}
	return guess
}

// publish rewrites a node's rows.
func (b *Books) publish(n *node) {
	for pods := range audiences {
		t := &b.tables[pods]
		row := t.row(n.slot, len(b.weights))
		for i := range row {
			row[i] = cell{room: unlimited}
		}
		t.refusals[n.slot] = Passes
		b.setIdleFor(n, pods, "")
		if n.report != nil {
			t.refusals[n.slot] = b.fillRoom(row, n, pods)
			b.fillFree(row, n, b.scoreView(pods))
		}
	}
}

// fillRoom applies an audience's check to its row, and returns the row's refusal.
func (b *Books) fillRoom(row []cell, n *node, pods audience) Verdict {
	c := n.checks[pods]
	expired := n.report.freshness != fresh && b.settings.FilterExpired
	switch {
	case !c.appliesTo(n.report), expired && b.settings.ScheduleWhenExpired:
		return Passes
	case expired:
		row[0].room = -1
		return expiryVerdict(n.report.freshness)
	case n.report.empty(), n.workloads == 0 && b.underHalf(n, c):
		return Passes
	}
	b.setIdleFor(n, pods, b.idleGang(n, c))
	for i, threshold := range c.thresholds {
		if threshold > 0 && n.capacity[i] > 0 {
			row[i].room = ceiling(n.capacity[i], threshold) - b.load(n, c.view, i)
		}
	}
	return thresholdVerdict(c.kind)
}

// ceiling is the highest load whose percentage of capacity rounds to threshold
// or less.
func ceiling(capacity, threshold int64) int64 {
	return (capacity*(2*threshold+1) - 1) / 200
}

func (b *Books) fillFree(row []cell, n *node, v view) {
	if n.report.freshness != fresh || n.report.empty() {
		return
	}
	for i, capacity := range n.capacity {
		if capacity > 0 {
			c := &row[i]
			c.free, c.capacity, c.perUnit = capacity-b.load(n, v, i), capacity, maxScore/float64(capacity)
		}
	}
}
