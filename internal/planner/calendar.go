package planner

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/timeline"
)

// outlook is what a job may count on to be gone at a time to come.
type outlook uint8

const (
	// planning counts on all that is sure to have left. It is for new bookings, and for other jobs.
	planning outlook = iota
	// confirming is for a booking on the nodes that it has. It gives the pods that were let in
	// for the meantime the benefit of the doubt, and goes ahead of all other kept room.
	confirming
	// clearing counts only on the pods that will be gone in time with no eviction now.
	clearing
	// clearingLate is confirming, less the pods whose eviction is due.
	clearingLate
	// starting counts on no pod to leave.
	starting
)

// calendar is the times to come, as one decision sees them.
type calendar struct {
	planner *Planner
	now     time.Time
	// start is when the job is taken to start, and books says that it is a booking.
	start   time.Time
	books   bool
	outlook outlook
	// booked has the other bookings, by their start. It is not affected by lifting their claims.
	booked []*booked
	// passing is nil until it is needed. It has the claims that may leave a quota.
	passing []*ledger.Claim
	// interruptible remembers which gangs are so in all their members.
	interruptible map[model.GangID]bool
}

// booked is the bookings of one span.
type booked struct {
	span    timeline.Span
	charges quota.Booked
}

// calendarFor returns nil for most jobs. The job's own kept room must have been released.
func (p *Planner) calendarFor(job *Job, had []*ledger.Claim, now time.Time) *calendar {
	span := job.span()
	books := span.From.After(now) || len(had) > 0 && had[0].State() == ledger.Booked
	if !books && (!p.ledger.HasBookings() || !p.ledger.Quotas.HomeOf(job.Members[0].Pod).Real()) {
		return nil
	}
	c := &calendar{planner: p, now: now, start: now, books: books}
	if books {
		c.start = model.Later(span.From, now)
	}
	bySpan := map[[2]int64]*booked{}
	for claim := range p.ledger.Booked() {
		theirs := claim.Pod.Span()
		key := [2]int64{theirs.From.Unix(), theirs.Until.Unix()}
		if bySpan[key] == nil {
			bySpan[key] = &booked{span: timeline.Span(theirs)}
			c.booked = append(c.booked, bySpan[key])
		}
		p.ledger.Quotas.AddBooking(&bySpan[key].charges, claim.Node.Pool, claim.Pod)
	}
	slices.SortFunc(c.booked, func(a, b *booked) int {
		return cmp.Or(a.span.From.Compare(b.span.From), a.span.Until.Compare(b.span.Until))
	})
	return c
}

// endOf is when a claim's room is sure to be free, or zero.
func (c *calendar) endOf(claim *ledger.Claim) time.Time {
	p, pod := c.planner, claim.Pod
	if claim.State() == ledger.Held && !claim.Keep.Start.Promised {
		return c.now
	}
	if pod.Lifetime.Interruptible && !c.mayInterrupt(pod.Gang.ID) {
		steady := pod.Lifetime
		steady.Interruptible = false
		pod = pod.WithLifetime(steady)
	}
	end := p.clears(pod, startOf(claim, c.now), c.now)
	if by := p.evictions.leavesBy(pod); !by.IsZero() && by.Add(overstay).After(c.now) {
		end = model.Earlier(end, by)
	}
	// What an owner gives up goes back to its Reservation.
	if drawn := p.ledger.Claim(claim.Reservation); drawn != nil {
		end = model.Later(end, drawn.Pod.Span().Until)
	}
	return end
}

// mayInterrupt is false for a gang that would have to go whole, and may not.
func (c *calendar) mayInterrupt(id model.GangID) bool {
	if id == "" {
		return true
	}
	may, known := c.interruptible[id]
	if !known {
		may = !slices.ContainsFunc(c.planner.gangs.Members(id), func(pod *model.Pod) bool { return !pod.Finished && !pod.Lifetime.Interruptible })
		if c.interruptible == nil {
			c.interruptible = map[model.GangID]bool{}
		}
		c.interruptible[id] = may
	}
	return may
}

// goneBy reports whether the job may count on a claim to have left at that time.
func (c *calendar) goneBy(claim *ledger.Claim, at time.Time) bool {
	switch {
	case c.outlook != planning && claim.Keep != nil && claim.State() != ledger.Booked:
		return true
	case c.outlook == starting:
		return false
	case c.outlook == planning || claim.Pod.Reservation != nil:
		return reached(c.endOf(claim), at)
	case !c.planner.evictions.leavesBy(claim.Pod).IsZero():
		return true
	}
	if claim.State() == ledger.Bound {
		if evicted, _ := c.planner.MakesWay(claim.Pod, at); reached(evicted, at) {
			inTime := c.outlook == clearingLate || reached(evicted.Add(gracePeriodOf(claim.Pod)), at)
			return c.outlook == confirming || evicted.After(c.now) && inTime
		}
	}
	if c.outlook == clearing {
		return reached(c.endOf(claim), at)
	}
	return reached(c.endOf(claim), at.Add(startDrift))
}

// lineOf is a node as a new booking finds it.
func (c *calendar) lineOf(node *ledger.Node, r *ruler) *timeline.Line {
	line := timeline.NewLine(c.now, r.free(node, nil))
	for claim := range node.Claims() {
		if claim.State() == ledger.Booked {
			line.Give(timeline.Span{Until: claim.Keep.Start.At}, r.of(claim))
		}
		if end := c.endOf(claim); !end.IsZero() {
			line.Give(timeline.Span{From: end}, r.of(claim))
		}
	}
	return line
}

// admit returns nil if the pod's quotas would have it beside each booking that it would meet.
// A booking that has its nodes is checked for its start alone, as each later one is for its own.
func (c *calendar) admit(pod *model.Pod, draw *quota.Draw) *quota.Refusal {
	if c.books {
		if refusal := c.admitAt(pod, draw, c.start); refusal != nil || c.outlook != planning {
			return refusal
		}
	}
	stay := timeline.Span{From: c.start, Until: c.planner.clears(pod, c.start, c.start)}
	var all quota.Moment
	for _, b := range c.booked {
		if b.span.Overlaps(stay) {
			all.Booked = append(all.Booked, &b.charges)
		}
	}
	if len(all.Booked) == 0 || c.planner.ledger.Quotas.AdmitAt(pod, draw, &all) == nil {
		return nil
	}
	for _, b := range c.booked {
		if b.span.Overlaps(stay) {
			if refusal := c.admitAt(pod, draw, model.Later(b.span.From, c.start)); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func (c *calendar) admitAt(pod *model.Pod, draw *quota.Draw, at time.Time) *quota.Refusal {
	quotas, then := c.planner.ledger.Quotas, quota.Moment{At: at}
	for _, b := range c.booked {
		if model.Window(b.span).Covers(at) {
			then.Booked = append(then.Booked, &b.charges)
		}
	}
	if quotas.AdmitAt(pod, draw, &then) == nil {
		return nil
	}
	then.Gone = c.gone(at)
	refusal := quotas.AdmitAt(pod, draw, &then)
	// What counts against a min rises whenever an owner leaves its Reservation, which must not undo a booking.
	if refusal != nil && c.outlook != planning && refusal.Excess().Limit == quota.LimitMin {
		return nil
	}
	return refusal
}

func (c *calendar) gone(at time.Time) (gone []types.UID) {
	if c.passing == nil {
		c.passing = []*ledger.Claim{}
		for node := range c.planner.ledger.Nodes() {
			for claim := range node.Claims() {
				if claim.State() != ledger.Booked && !c.stays(claim) {
					c.passing = append(c.passing, claim)
				}
			}
		}
	}
	for _, claim := range c.passing {
		if c.goneBy(claim, at) {
			gone = append(gone, claim.Pod.UID)
		}
	}
	return gone
}

// stays is true of most claims, and quick to tell.
func (c *calendar) stays(claim *ledger.Claim) bool {
	pod := claim.Pod
	return claim.Keep == nil && !pod.Lifetime.Timed() && !pod.Lifetime.Interruptible && !pod.Span().Exists() && c.planner.evictions.leavesBy(pod).IsZero()
}
