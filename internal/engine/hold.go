package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/preempt"
)

// hold is a promise of the room that running work will free by itself.
type hold struct {
	formed, progressed time.Time
	// awaited is what is left of the fewest pods that have been in its way. Those
	// that come and go meanwhile must not keep it alive.
	awaited []*model.Pod
	// ready is when that work will have ended, or zero if some of it does not say.
	ready time.Time
	// borrows is set unless the holder is within its quota's min.
	borrows bool
}

// patience is how long a NonStrict gang holds room. It is zero for other jobs.
func (a *attempt) patience() (longest time.Duration) {
	for _, share := range a.job.shares {
		longest = max(longest, a.gangs.Patience(share.ID))
	}
	return longest
}

func (a *attempt) lapseOf(h *hold) time.Time {
	return policy.HoldLapses(h.formed, h.progressed, a.patience())
}

func (a *attempt) heldBefore() *promise {
	if len(a.had) == 0 || a.had[0].promise.hold == nil {
		return nil
	}
	return a.had[0].promise
}

// holdIsDue reports whether the job has waited long enough to hold room. It ends a
// hold that has lapsed, and makes the job wait longer each time for the next.
func (a *attempt) holdIsDue(o *outcome) bool {
	after, now := a.settings.Preemption.HoldAfter, a.clock.Now()
	if after == 0 {
		return false
	}
	if p := a.heldBefore(); p != nil {
		if a.lapseOf(p.hold).After(now) {
			return true
		}
		const maxDoublings = 4
		for _, m := range a.job.members {
			m.noHoldUntil = now.Add(after << min(m.lapses, maxDoublings))
			m.lapses++
		}
	}

	due := now
	if a.patience() == 0 {
		due = a.waitedSince().Add(after)
	}
	for _, m := range a.job.members {
		if m.noHoldUntil.After(due) {
			due = m.noHoldUntil
		}
	}
	if due.After(now) {
		o.retryNoLaterThan(due)
	}
	return !due.After(now)
}

// holdRoom picks the nodes on which the job will fit soonest. A node serves one
// holder, so that no two can each wait for the other.
func (a *attempt) holdRoom(ctx context.Context, o outcome) outcome {
	var firm []*ledger.Claim
	standing := a.standingOf(a.job)
	for uid, other := range a.promised {
		if other.promise.hold != nil && !standing.supersedes(other.promise) {
			firm = append(firm, a.ledger.Claim(uid))
		}
	}
	plan := a.search(ctx, preempt.Goal{Waits: true, Closed: onNodesOf(firm)}, &o)
	if plan == nil {
		a.job.behindPromise = a.job.behindPromise || len(firm) > 0
		return o
	}
	inTheWay := plan.InTheWay()
	if len(inTheWay) == 0 && a.placeAsPlanned(ctx, plan, &o) {
		return o
	}

	now := a.clock.Now()
	if o.promise = a.heldBefore(); o.promise == nil {
		o.promise = &promise{hold: &hold{formed: now, progressed: now, awaited: inTheWay}}
	}
	a.noteProgressOf(o.promise.hold, inTheWay)
	if h := o.promise.hold; !h.ready.Equal(plan.Ready) {
		// Jobs that are short enough may now use the room in the meantime.
		h.ready, a.waking.changes.Topics = plan.Ready, a.waking.changes.Topics|backfillTopic
	}
	o.promise.priority, o.promise.hold.borrows, o.seats = standing.priority, !standing.withinMin, plan.Seats
	o.retryNoLaterThan(a.lapseOf(o.promise.hold))
	a.displaceHolds(plan.Seats)
	return o
}

func (a *attempt) noteProgressOf(h *hold, inTheWay []*model.Pod) {
	before := len(h.awaited)
	h.awaited = slices.DeleteFunc(h.awaited, func(pod *model.Pod) bool { return a.ledger.Claim(pod.UID) == nil })
	if len(inTheWay) < len(h.awaited) {
		h.awaited = inTheWay
	}
	if len(h.awaited) < before {
		h.progressed = a.clock.Now()
	}
}

// holdsBeyond returns the claims of all holds but the given ones.
func (a *attempt) holdsBeyond(yields []*ledger.Claim) (holds []*ledger.Claim) {
	ignored := sets.New(yields...)
	for uid, other := range a.promised {
		if claim := a.ledger.Claim(uid); other.promise.hold != nil && !ignored.Has(claim) && claim.Node.Facts != nil {
			holds = append(holds, claim)
		}
	}
	return holds
}

func onNodesOf(claims []*ledger.Claim) func(*ledger.Node) bool {
	nodes := sets.New[*ledger.Node]()
	for _, claim := range claims {
		nodes.Insert(claim.Node)
	}
	return nodes.Has
}

// displaceHolds ends the lesser holds on the nodes that the job now holds.
func (a *attempt) displaceHolds(seats []preempt.Seat) {
	for _, seat := range seats {
		for _, claim := range slices.Collect(seat.Node.Claims()) {
			if other := a.promised[claim.Pod.UID]; other != nil && other.promise.hold != nil {
				a.displaced = append(a.displaced, other.promise)
			}
		}
	}
}

// endsBefore reports whether every member has declared that it will be over by then.
func (a *attempt) endsBefore(deadline time.Time) bool {
	return !slices.ContainsFunc(a.job.members, func(m *member) bool {
		runTime, declared := m.pod.RunTime()
		return !declared || a.clock.Now().Add(runTime).After(deadline)
	})
}
