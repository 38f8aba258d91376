package placement

import (
	"context"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"

	"github.com/berth/berth/internal/model"
)

const maxShapes = 128

// shape caches, for each node, all that depends on the pod and that node alone.
type shape struct {
	cells []shapeCell
	// refusal stands for every pod of the shape while the mirror's version does.
	refusal   *Refusal
	refusedAt uint64
}

type shapeCell struct {
	stamp uint32
	// outcome is the score, or a negated verdict.
	outcome int32
}

func (d *decision) shapeFor() *shape {
	s := d.shapes.get(d.Subject.shape, func(evicted *shape) *shape {
		if evicted == nil {
			return &shape{}
		}
		clear(evicted.cells)
		return &shape{cells: evicted.cells}
	})
	s.cells = lengthened(s.cells, len(d.mirror.nodes))
	return s
}

// tunedClass returns the pod's class, or nil if it must take the plain path.
func (d *decision) tunedClass(ctx context.Context) *class {
	// Cached cells count the ports of all Reservations as taken.
	ownsPorts := len(d.Bookings) > 0 && len(d.Subject.ports) > 0
	if d.profile.plainOnly || ownsPorts {
		return nil
	}
	return d.coveredClass(ctx)
}

func (d *decision) coveredClass(ctx context.Context) *class {
	if !d.Subject.tunable || d.fit.wantsDevices {
		return nil
	}
	return d.classOf(ctx, d.Subject)
}

func (d *decision) chooseTuned(ctx context.Context, class *class) (Choice, model.Reason) {
	rules, err := d.neighbourRules(ctx, class)
	if err != nil {
		return d.choosePlain(ctx)
	}
	// A look at a few nodes is not worth a row of cells.
	var shape *shape
	if d.Only == nil && !d.ReservedOnly {
		shape = d.shapeFor()
	}
	shareable := shape != nil && len(rules.filters) == 0 && !d.confined() && d.Subject.hint.nodes == nil &&
		!d.mentionsReservations() && !d.ledger.Load.AnyIdleForGang(&d.demand)
	if shareable && shape.refusal != nil && shape.refusedAt == d.mirror.version {
		return Choice{}, shape.refusal
	}

	d.screen(ctx, class, shape)
	if len(rules.filters) > 0 {
		d.ballot.keep(func(slot int32) bool { return rules.objection(slot) == "" })
	}
	if len(d.ballot.slots) == 0 {
		refusal := d.explainTuned(ctx, class, shape, rules)
		if shareable {
			shape.refusal, shape.refusedAt = refusal, d.mirror.version
		}
		return Choice{}, refusal
	}

	if len(d.ballot.slots) > 1 {
		d.scoreClass(class)
		d.scoreImages(ctx)
		d.scoreSpread(ctx, class, rules.softSpread)
		d.scoreAffinity(rules.preferences)
	}
	return d.elect(), nil
}

// screen puts the candidates that suit the pod by themselves on the ballot.
func (d *decision) screen(ctx context.Context, class *class, shape *shape) {
	candidates := d.candidates()
	d.visited += int64(len(candidates))
	if shape == nil || len(d.offers.list) > 0 || d.ledger.Load.AnyIdleForGang(&d.demand) {
		for _, slot := range candidates {
			if outcome := d.outcome(ctx, class, shape, slot); outcome >= 0 {
				d.ballot.add(slot, int64(outcome))
			}
		}
		return
	}
	for fresh := 0; fresh < len(candidates); {
		if fresh += d.ballot.addFresh(candidates[fresh:], shape.cells, d.mirror.stateStamps); fresh < len(candidates) {
			d.outcome(ctx, class, shape, candidates[fresh])
		}
	}
}

// outcome is the cell's, brought up to date. An offer is for one pod only, and a
// node may be idle for one gang only, so the outcomes that those give are not cached.
func (d *decision) outcome(ctx context.Context, class *class, shape *shape, slot int32) int32 {
	if offer := d.offers.on(slot); offer != nil || shape == nil || d.ledger.Load.IdleForGang(int(slot), &d.demand) {
		d.fit.credit(offer)
		outcome := d.judge(ctx, class, slot)
		d.fit.credit(nil)
		return outcome
	}
	cell := &shape.cells[slot]
	if stamp := d.mirror.stateStamps[slot]; cell.stamp != stamp {
		*cell = shapeCell{stamp: stamp, outcome: d.judge(ctx, class, slot)}
	}
	return cell.outcome
}

func (d *decision) judge(ctx context.Context, class *class, slot int32) int32 {
	switch {
	case class.on(ctx, d.mirror, slot).objection != 0:
		return -int32(refusedByClass)
	case len(d.Subject.ports) > 0 && d.portsTaken(slot):
		return -int32(refusedByPorts)
	case !d.fit.fits(int(slot)):
		return -int32(refusedByRoom)
	}
	score, refused := d.judgeOwnRules(int(slot))
	if refused != 0 {
		return -int32(refused)
	}
	return int32(score + d.fit.score(int(slot)))
}

func (d *decision) portsTaken(slot int32) bool {
	if d.profile.filters[names.NodePorts] == nil {
		return false
	}
	for _, port := range d.Subject.ports {
		if d.mirror.nodes[slot].info.UsedPorts.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
			return true
		}
	}
	return false
}

// explainTuned gives each node the reason of the first filter that objects.
func (d *decision) explainTuned(ctx context.Context, class *class, shape *shape, rules neighbourRules) *Refusal {
	refusal := d.newRefusal()
	byClass, lacking := make([]int, len(class.objections)), make([]int, len(d.fit.needs))
	for _, slot := range d.candidates() {
		switch refused := verdict(-d.outcome(ctx, class, shape, slot)); refused {
		case refusedByClass:
			byClass[class.cells[slot].objection]++
		case refusedByPorts:
			refusal.count(Ports, 1, nodeports.ErrReason)
		case refusedByRoom:
			offer := d.offers.on(slot)
			for i := range d.fit.needs {
				if need := &d.fit.needs[i]; need.shortfall(int(slot)) > offer.gives(need.name) {
					lacking[i]++
				}
			}
			d.noteShortage(refusal, slot)
		default:
			if objection := rules.objection(slot); objection != "" {
				refusal.count(Neighbours|Selectors, 1, objection)
			} else {
				d.countOwnRule(refusal, slot, refused)
			}
		}
	}
	for i, nodes := range byClass {
		refusal.count(0, nodes, class.objections[i])
	}
	for i, nodes := range lacking {
		refusal.count(Room, nodes, d.fit.needs[i].objection())
	}
	return d.finishRefusal(refusal)
}
