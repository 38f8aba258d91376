package placement

import (
	"context"
	"fmt"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

const maxShapes = 128

// shape caches, for each node, all that depends on the pod and that node alone.
type shape struct {
	cells []shapeCell
	// reused is set once a second query has had it.
	reused bool
	// refusal stands for every pod of the shape while the mirror's version does.
	refusal   *Refusal
	refusedAt uint64
}

type shapeCell struct {
	stamp uint32
	// outcome is the score, or a negated verdict.
	outcome int32
}

func (q *query) shapeKey() shapeKey {
	key := q.Subject.shape
	key.packing, key.closure = q.packing, q.closure
	return key
}

func (q *query) shapeFor() *shape {
	key := q.shapeKey()
	if q.fit.wantsDevices() {
		key.byDevices = fmt.Sprint(q.fit.byDevices)
	}
	reused := true
	s := q.placer.shapes.get(key, func(evicted *shape) *shape {
		reused = false
		if evicted == nil {
			return &shape{}
		}
		clear(evicted.cells)
		return &shape{cells: evicted.cells}
	})
	s.reused = reused
	s.cells, q.gangMatters = padded(s.cells, len(q.mirror.nodes)), q.ledger.Load.GangMatters(&q.demand)
	return s
}

// filterTuned finds the candidates that pass the filters which read only the pod and the node.
func (q *query) filterTuned(ctx context.Context, class *class, shape *shape) {
	candidates := q.candidates()
	q.placer.visited += int64(len(candidates))
	if shape == nil || len(q.offers.list) > 0 || q.gangMatters {
		for _, slot := range candidates {
			if outcome := q.outcome(ctx, class, shape, slot); outcome >= 0 {
				q.feasible.add(slot, int64(outcome))
			}
		}
		return
	}
	q.filterByCells(ctx, class, shape, candidates)
}

func (q *query) filterByCells(ctx context.Context, class *class, shape *shape, candidates []int32) {
	q.scratch.stale = q.feasible.addFromCells(candidates, shape.cells, q.mirror.stateStamps, q.scratch.stale[:0])
	q.refresh(ctx, class, shape, q.scratch.stale)
}

// refresh judges some of the feasible nodes, by their index, and drops those that are not.
func (q *query) refresh(ctx context.Context, class *class, shape *shape, indexes []int32) {
	passing, firstRefused := &q.scratch.passing, len(q.feasible.slots)
	passing.reset()
	passed := indexes[:0]
	for _, i := range indexes {
		slot := q.feasible.slots[i]
		if score, refused := q.filter(ctx, class, slot); refused != 0 {
			shape.cells[slot] = shapeCell{stamp: q.mirror.stateStamps[slot], outcome: -int32(refused)}
			q.feasible.totals[i], firstRefused = -1, min(firstRefused, int(i))
		} else {
			passing.add(slot, score)
			passed = append(passed, i)
		}
	}
	q.fit.addScores(passing.slots, passing.totals, &q.scratch.sums)
	for at, i := range passed {
		slot, total := passing.slots[at], passing.totals[at]
		shape.cells[slot], q.feasible.totals[i] = shapeCell{stamp: q.mirror.stateStamps[slot], outcome: int32(total)}, total
	}
	q.feasible.dropRefused(firstRefused)
}

// outcome is the cell's, brought up to date. An offer is for some pods only, and a
// node may be idle for one gang only, so the outcomes that those give are not in cells.
func (q *query) outcome(ctx context.Context, class *class, shape *shape, slot int32) int32 {
	if offer := q.offers.on(slot); offer != nil {
		return q.outcomeWith(ctx, class, offer)
	}
	if shape == nil || q.gangMatters && q.ledger.Load.IdleForGang(int(slot), &q.demand) {
		return q.judge(ctx, class, slot)
	}
	cell := &shape.cells[slot]
	if stamp := q.mirror.stateStamps[slot]; cell.stamp != stamp {
		*cell = shapeCell{stamp: stamp, outcome: q.judge(ctx, class, slot)}
	}
	return cell.outcome
}

func (q *query) judge(ctx context.Context, class *class, slot int32) int32 {
	score, refused := q.filter(ctx, class, slot)
	if refused != 0 {
		return -int32(refused)
	}
	total := [1]int64{score}
	q.fit.addScores([]int32{slot}, total[:], &q.scratch.sums)
	return int32(total[0])
}

// filter returns the score of Berth's own rules, for a node that passes.
func (q *query) filter(ctx context.Context, class *class, slot int32) (score int64, refused verdict) {
	switch {
	case class.on(ctx, q.mirror, slot).objection != 0:
		return 0, refusedByClass
	case len(q.Subject.ports) > 0 && q.portsTaken(slot):
		return 0, refusedByPorts
	case !q.fit.fits(int(slot)):
		return 0, refusedByRoom
	case !q.hasOwnRules:
		return 0, 0
	}
	return q.runOwnRules(int(slot))
}

func (q *query) portsTaken(slot int32) bool {
	if q.profile.filters[names.NodePorts] == nil {
		return false
	}
	for _, port := range q.Subject.ports {
		if q.mirror.nodes[slot].info.UsedPorts.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
			return true
		}
	}
	return false
}
