package planner

import (
	"context"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/timeline"
)

// maxBookingTries bounds the times that are tried in full, after the sums have allowed them.
const maxBookingTries = 100

// EarliestBooking returns the first time, from the one that it asks for on, at which a
// booking without nodes could have some for as long as it asks. It is zero if none is found.
// It changes nothing.
func (p *Planner) EarliestBooking(ctx context.Context, job Job) time.Time {
	// The answer must still hold when someone has acted on it.
	const timeToApply = 5 * time.Minute
	span, now := job.span(), p.clock.Now().Add(timeToApply)
	g, invalid := p.goalOf(ctx, &job)
	if !span.Exists() || invalid != nil {
		return time.Time{}
	}
	c, members := &calendar{planner: p, now: now}, g.commonest()
	r, each := p.sizeOf(p.placer.Needs(members[0].Subject))
	need := timeline.Need{Each: each, Count: max(len(members)-g.optional(), 1), NotBefore: model.Later(span.From, now)}
	if !span.Until.IsZero() {
		need.Length = span.Until.Sub(span.From)
	}
	var domains [][]*timeline.Line
	for _, nodes := range (&forecast{planner: p}).domainsFor(ctx, g, members) {
		lines := make([]*timeline.Line, len(nodes))
		for i, node := range nodes {
			lines[i] = c.lineOf(node, &r).Barring(p.placer.Closed(members[0].Subject, node))
		}
		domains = append(domains, lines)
	}
	for range maxBookingTries {
		var start time.Time
		for _, lines := range domains {
			at, _ := timeline.Earliest(need, lines, nil)
			start = model.Earlier(start, at)
		}
		if start.IsZero() || ctx.Err() != nil {
			break
		}
		start = inWholeSeconds(start)
		decision := p.tryBooking(ctx, job, start.Sub(span.From))
		if decision.Keep != nil {
			return start
		}
		if need.NotBefore = c.nextChange(start, &decision); need.NotBefore.IsZero() {
			break
		}
	}
	return time.Time{}
}

// tryBooking decides about the job as if it asked for a later time.
func (p *Planner) tryBooking(ctx context.Context, job Job, later time.Duration) Decision {
	tx := p.ledger.Begin()
	defer tx.Abort()
	asked := job.Members
	job.Members, job.Progress, job.Consultation = make([]*placement.Subject, len(asked)), Progress{}, nil
	for i, s := range asked {
		job.Members[i] = p.placer.Prepare(s.Pod.Postponed(later))
	}
	if pools := job.Pools; pools != nil {
		job.Pools = &Pools{}
		for _, option := range pools.options {
			job.Pools.options = append(job.Pools.options, &poolOption{name: option.name})
		}
	}
	return p.Decide(ctx, tx, &job)
}

// nextChange returns the first time after another at which what refused a booking may have eased, or zero.
func (c *calendar) nextChange(after time.Time, refused *Decision) (next time.Time) {
	books := c.planner.ledger
	note := func(at time.Time) {
		if at.After(after) {
			next = model.Earlier(next, at)
		}
	}
	quotas := refused.Obstacles.Quotas
	for node := range books.Nodes() {
		note(node.Facts.Maintenance.Until)
		for claim := range node.Claims() {
			if len(quotas) == 0 || claim.State() == ledger.Booked || books.Quotas.Eases(quotas[0], claim.Pod) {
				note(c.endOf(claim))
			}
		}
	}
	return next
}
