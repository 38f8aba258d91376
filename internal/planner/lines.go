package planner

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/timeline"
)

// This file turns the ledger into the lines of package timeline.

// ruler measures room in some resources. It is valid until the ledger gains a node or a resource.
type ruler struct {
	axes    timeline.Axes
	columns []ledger.Column
}

func (p *Planner) rulerFor(axes timeline.Axes) ruler {
	r := ruler{axes: axes, columns: make([]ledger.Column, len(axes))}
	for i, name := range axes {
		r.columns[i] = p.ledger.Column(name)
	}
	return r
}

// free writes to room what a node has beside all its claims, kept ones too.
func (r *ruler) free(node *ledger.Node, room timeline.Room) timeline.Room {
	room = room[:0]
	for i := range r.columns {
		room = append(room, r.columns[i].Free(node.Slot))
	}
	return room
}

// add adds a claim's room to room.
func (r *ruler) add(room timeline.Room, claim *ledger.Claim) timeline.Room {
	for i, name := range r.axes {
		if room[i] += claim.Held[name]; name == corev1.ResourcePods {
			room[i] += claim.PodSlots
		}
	}
	return room
}

func (r *ruler) of(claim *ledger.Claim) timeline.Room {
	return r.add(make(timeline.Room, len(r.axes)), claim)
}

// inWholeSeconds rounds a start up, so that a message gives it exactly and never too early.
func inWholeSeconds(at time.Time) time.Time {
	return at.Add(time.Second - 1).Truncate(time.Second).UTC()
}

// startOf is when a claim's pod has started or will, which is zero for a holder that cannot say.
func startOf(claim *ledger.Claim, now time.Time) time.Time {
	switch claim.State() {
	case ledger.Bound:
		return claim.Pod.Started()
	case ledger.Held, ledger.Booked:
		return model.Later(claim.Keep.Start.At, now)
	}
	return now
}

// lineOf is a node as a contender finds it that starts now: each pod stays for as long as it
// may, and each hold that it must respect takes its room from its start on.
func (c *contender) lineOf(node *ledger.Node, r *ruler) *timeline.Line {
	line := timeline.NewLine(c.now, r.free(node, make(timeline.Room, len(r.axes))))
	for claim := range node.Claims() {
		if claim.Keep != nil && (claim.Keep == c.own || c.ignores(claim, backfilling)) {
			line.Give(timeline.Span{}, r.of(claim))
			continue
		}
		start := startOf(claim, c.now)
		if start.After(c.now) && claim.Keep != nil {
			line.Give(timeline.Span{Until: start}, r.of(claim))
		}
		// What an owner gives up goes back to its Reservation.
		if start.IsZero() || claim.Reservation != "" {
			continue
		}
		if end := c.vacates(claim, start); end.After(c.now) {
			line.Give(timeline.Span{From: end}, r.of(claim))
		}
	}
	return line
}

// vacates allows for a grace period on a node that has a booking, which must not wait for one.
func (c *contender) vacates(claim *ledger.Claim, start time.Time) time.Time {
	if claim.Pod.Reservation != nil {
		return claim.Pod.Span().Until
	}
	end := policy.Vacates(&c.planner.settings.Preemption, claim.Pod, start)
	if end.After(c.now) && hasBooking(claim.Node) {
		// An eviction that is about to fall due takes a moment to decide.
		return model.Earlier(claim.Pod.Lifetime.ForcedEnd(start), model.Later(end, c.now.Add(evictionLead))).Add(gracePeriodOf(claim.Pod))
	}
	return end
}

func hasBooking(node *ledger.Node) bool {
	return slices.ContainsFunc(node.Kept, func(claim *ledger.Claim) bool { return claim.State() == ledger.Booked })
}

// stayOn is for how long the job needs its room on a node, likewise.
func (c *contender) stayOn(node *ledger.Node) timeline.Span {
	if hasBooking(node) {
		return timeline.Span{Until: model.Later(c.stay.Until, c.leaves)}
	}
	return timeline.Span{Until: c.stay.Until}
}

// lineToHold is a node as a hold finds it. It comes after all else that is there or to come,
// so its room only ever grows.
func (f *victimFinder) lineToHold(d *demand, node *ledger.Node, r *ruler) *timeline.Line {
	line := timeline.NewLine(f.now, r.free(node, make(timeline.Room, len(r.axes))))
	if node.Timed+len(node.Kept) == 0 {
		return line
	}
	f.scratch.candidates = f.appendCandidates(f.scratch.candidates[:0], d, node)
	for i := range f.scratch.candidates {
		c := &f.scratch.candidates[i]
		if end := f.endOf(c); !end.IsZero() {
			line.Give(timeline.Span{From: end}, r.of(c.Claim))
		}
	}
	return line
}

// sizeOf returns a member's needs as a ruler and a room.
func (p *Planner) sizeOf(needs model.Resources) (ruler, timeline.Room) {
	axes := timeline.Axes(needs.Names())
	return p.rulerFor(axes), axes.Of(needs)
}
