package placement

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

const maxRows = 128

// filterResult is what one of upstream's filters says of a node, with its raw score.
type filterResult struct {
	// stamp is zero until the filter has been asked.
	stamp     uint32
	score     int32
	objection *fwk.Status
}

// filterRun asks one of upstream's plugins about a pod, node by node.
type filterRun struct {
	query  *query
	filter fwk.FilterPlugin
	scorer fwk.ScorePlugin
	state  fwk.CycleState
	pod    *corev1.Pod
	// narrowed says that PreFilter sees only the objects near one node, and so is repeated for each.
	narrowed bool
	// last is the node that the state is for, and found what was found there.
	last  *corev1.Node
	found filterResult
}

// on notes a plugin's failure in the query, and refuses all nodes from then on.
func (r *filterRun) on(ctx context.Context, slot int32) *filterResult {
	q, info := r.query, r.query.mirror.nodes[slot].info
	if q.failure != nil {
		return &filterResult{objection: fwk.AsStatus(q.failure)}
	}
	if r.last == info.Node() {
		return &r.found
	}
	var status *fwk.Status
	if r.narrowed {
		defer q.placer.focusOn(r.pod, info.Node())()
		_, status = r.filter.(fwk.PreFilterPlugin).PreFilter(ctx, r.state, r.pod, nil)
	}
	if status.IsSuccess() {
		status = r.filter.Filter(ctx, r.state, r.pod, info)
	}
	var score int64
	if status.IsSuccess() && r.scorer != nil {
		score, status = r.scorer.Score(ctx, r.state, r.pod, info)
	}
	switch r.last = info.Node(); {
	case status.IsSuccess() || status.IsSkip():
		r.found = filterResult{stamp: 1, score: int32(score)}
	case status.IsRejected():
		r.found = filterResult{stamp: 1, objection: status.WithPlugin(r.filter.Name())}
	default:
		q.failure, r.found = fmt.Errorf("running %q filter plugin: %w", r.filter.Name(), status.AsError()), filterResult{objection: status}
	}
	return &r.found
}

// groups are nodes of which a filter says the same, for one query.
type groups struct {
	// of is nil if there are none, and negative for a node that is in none.
	of      func(slot int32) int
	results []filterResult
}

func (g *groups) at(slot int32) int {
	if g.of == nil {
		return -1
	}
	return g.of(slot)
}

// check is a filter that is asked as seldom as can be: once for a group of nodes, and
// not again for pods that are alike until something near the node has changed.
type check struct {
	*filterRun
	groups groups
	// row is nil, or the results by slot that outlive the query.
	row []filterResult
	// passes and refusals tell how long each kind of result holds.
	passes, refusals *stamps
	// unchanged, if set, reports whether the objects that the row's key was made of still
	// stand. The plugin reads them from informers, which do not wait for a query to end.
	unchanged func() bool
	// costly says that a node is best asked only once it would be chosen.
	costly bool
}

// rowKey has all that a plugin reads of the pods that share a row.
type rowKey struct {
	filter fwk.FilterPlugin
	reads  string
}

func (c *check) keepIn(reads []byte, stamps *stamps) {
	row := c.query.placer.rows.get(rowKey{c.filter, string(reads)}, func(evicted *[]filterResult) *[]filterResult {
		if evicted == nil {
			return new([]filterResult)
		}
		clear(*evicted)
		return evicted
	})
	*row = padded(*row, len(c.query.mirror.nodes))
	stamps.settle()
	c.row, c.passes, c.refusals = *row, stamps, stamps
}

func (c *check) stampFor(f *filterResult, slot int32) uint32 {
	if f.objection != nil {
		return c.refusals.at(slot)
	}
	return c.passes.at(slot)
}

// known returns nil if the row has nothing current.
func (c *check) known(slot int32) *filterResult {
	if c.row != nil && c.row[slot].stamp == c.stampFor(&c.row[slot], slot) {
		return &c.row[slot]
	}
	return nil
}

// on's result is valid until the next call.
func (c *check) on(ctx context.Context, slot int32) *filterResult {
	if known := c.known(slot); known != nil {
		return known
	}
	return c.find(ctx, slot)
}

func (c *check) find(ctx context.Context, slot int32) *filterResult {
	var found *filterResult
	if group := c.groups.at(slot); group < 0 {
		found = c.filterRun.on(ctx, slot)
	} else if found = &c.groups.results[group]; found.stamp == 0 {
		*found = *c.filterRun.on(ctx, slot)
	}
	if c.row != nil && found.stamp != 0 && (c.unchanged == nil || c.unchanged()) {
		c.row[slot] = filterResult{stamp: c.stampFor(found, slot), score: found.score, objection: found.objection}
	}
	return found
}

// keepPassing is keep with on, less the calls for the nodes whose result is at hand.
func (c *check) keepPassing(ctx context.Context, f *feasibleNodes) {
	slots, totals, kept := f.slots, f.totals, 0
	for i, slot := range slots {
		found := c.known(slot)
		if c.row == nil {
			if group := c.groups.at(slot); group >= 0 {
				found = &c.groups.results[group]
			}
		}
		if found == nil || found.stamp == 0 {
			found = c.find(ctx, slot)
		}
		if slots[kept], totals[kept] = slot, totals[i]; found.objection == nil {
			kept++
		}
	}
	f.slots, f.totals = slots[:kept], totals[:kept]
}

// passesAll is true if one answer shows that no node need be looked at.
func (c *check) passesAll(ctx context.Context, sample int32) bool {
	return len(c.groups.results) == 1 && c.on(ctx, sample).objection == nil
}
