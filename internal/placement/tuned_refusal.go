package placement

import (
	"context"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
)

// explainTuned gives each node the reason of the first filter that objects.
func (q *query) explainTuned(ctx context.Context, rules *tunedRules) *Refusal {
	refusal, class, shape := q.newRefusal(), rules.class, rules.shape
	// samples has a node for each objection of DynamicResources.
	samples := map[string]int32{}
	byClass, lacking := make([][causeCordon + 1]int, len(class.objections)), make([]int, len(q.fit.needs))
	for _, slot := range q.candidates() {
		switch refused := verdict(-q.outcome(ctx, class, shape, slot)); refused {
		case refusedByClass:
			cell := &class.cells[slot]
			byClass[cell.objection][causeOfClass(class.objections[cell.objection], cell.selected, cell.tolerated)]++
		case refusedByPorts:
			refusal.refuse(causePorts, Ports, nodeports.ErrReason)
		case refusedByRoom:
			offer := q.offers.on(slot)
			for i := range q.fit.needs {
				if need := &q.fit.needs[i]; need.shortfall(int(slot)) > offer.gives(need.name) {
					lacking[i]++
				}
			}
			q.noteShortage(refusal, slot, func() bool { return rules.claims.objection(ctx, slot, reachPlugins...).IsRejected() })
		default:
			if status := rules.claims.objection(ctx, slot, names.VolumeRestrictions, names.NodeVolumeLimits, names.VolumeBinding, names.VolumeZone); status != nil {
				refusal.countStatus(status)
			} else if objection := rules.neighbours.objection(slot); objection != "" {
				refusal.refuse(causeOfNeighbours(objection), Neighbours|Selectors, objection)
			} else if status := rules.claims.objection(ctx, slot, names.DynamicResources); status != nil {
				refusal.countStatus(status)
				samples[status.Message()] = slot
			} else if status := rules.claims.objection(ctx, slot, names.NodeDeclaredFeatures); status != nil {
				refusal.countStatus(status)
			} else {
				q.countLastObjection(refusal, slot, refused)
			}
		}
	}
	for i, byCause := range byClass {
		for why, nodes := range byCause {
			refusal.exclude(cause(why), nodes, class.objections[i])
		}
	}
	for i, nodes := range lacking {
		refusal.count(Room, nodes, q.fit.needs[i].objection())
	}
	if len(samples) > 0 && !q.sharesAllocation() {
		refusal.Cleanup = q.cleanupFor(rules.claims.stateOfRefusal(ctx, samples))
	}
	return q.finishRefusal(refusal)
}

// countLastObjection is for a node that upstream's plugins would take.
func (q *query) countLastObjection(refusal *Refusal, slot int32, refused verdict) {
	switch {
	case !q.sharedVolumesReach(slot):
		refusal.refuse(causeVolumeReach, Storage, sharedVolumeObjection)
	case refused <= 0:
		refusal.refuse(causeExtender, Anything, q.extendersObjection(slot))
	default:
		q.countOwnRule(refusal, slot, refused)
	}
}
