package engine

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/policy"
)

// holdHistory is what decides when a hold lapses. The holder's members share one.
type holdHistory struct {
	formed, progressed time.Time
	// awaited is the smallest set of pods that it has waited for, less those that have
	// ended. Only their ending is progress, or pods that come and go would renew the hold.
	awaited []*model.Pod
	// keep is its room as it was last planned. It is nil for the hold of an earlier leader.
	keep *ledger.Keep
}

func (h *holdHistory) changesTo(keep *ledger.Keep) bool {
	return h.keep == nil || h.keep.Start != keep.Start || h.keep.Borrows != keep.Borrows
}

func (j *job) hold() *holdHistory {
	for _, m := range j.members {
		if m.hold != nil {
			return m.hold
		}
	}
	return nil
}

// setHold lets the next job in line know when a hold has ended.
func (e *Engine) setHold(m *member, hold *holdHistory) {
	if m.hold != nil && hold == nil {
		m.start, e.waking.changes.Topics = model.Start{}, e.waking.changes.Topics|holdTopic
	}
	m.hold = hold
}

// heldFor returns nil unless room is held for the job.
func (e *Engine) heldFor(j *job) *ledger.Keep {
	for _, m := range j.members {
		if m.hold != nil {
			if keep := e.keepOf(m.pod.UID); keep != nil && keep.State == ledger.Held {
				return keep
			}
		}
	}
	return nil
}

// waitTime is the longest wait time of the job's NonStrict gangs, or zero if it has none.
func (e *Engine) waitTime(j *job) (longest time.Duration) {
	for _, part := range j.parts {
		longest = max(longest, e.gangs.WaitTime(part.ID))
	}
	return longest
}

func (e *Engine) lapseOf(j *job, hold *holdHistory) time.Time {
	progressed := hold.progressed
	if hold.keep != nil && hold.keep.Start.At.After(progressed) {
		progressed = hold.keep.Start.At
	}
	return policy.HoldLapses(j.waitingSince(hold.formed), hold.formed, progressed, e.waitTime(j))
}

// holdDue is when the job has waited long enough for its first hold.
func (e *Engine) holdDue(j *job) time.Time {
	if e.waitTime(j) > 0 {
		return j.asked.WaitingSince
	}
	return j.asked.WaitingSince.Add(e.settings.Preemption.HoldAfter)
}

// firstHeld returns zero for a job that has had no hold. An earlier leader's is taken to have begun when it was due.
func (e *Engine) firstHeld(j *job) (first time.Time) {
	for _, m := range j.members {
		if m.hold != nil && m.firstHeld.IsZero() {
			if m.firstHeld = m.hold.formed; m.hold.keep == nil {
				m.firstHeld = model.Earlier(m.firstHeld, e.holdDue(j))
			}
		}
		first = model.Earlier(first, m.firstHeld)
	}
	return first
}

// holdFrom returns when the job may hold room, or zero for not now. After a hold has
// lapsed, the job waits longer each time for the next.
func (e *Engine) holdFrom(ctx context.Context, j *job) time.Time {
	after, now := e.settings.Preemption.HoldAfter, e.clock.Now()
	seeking := j.seeksHold
	if j.behindHolders, j.seeksHold = false, false; after == 0 {
		return time.Time{}
	}
	if hold := j.hold(); hold != nil {
		if e.lapseOf(j, hold).After(now) {
			return now
		}
		const maxDoublings = 4
		for _, m := range j.members {
			e.setHold(m, nil)
			m.noHoldUntil = now.Add(after << min(m.lapses, maxDoublings))
			m.lapses++
		}
	}
	from := e.holdDue(j)
	for _, m := range j.members {
		if m.noHoldUntil.After(from) {
			from = m.noHoldUntil
		}
	}
	if from.After(now) {
		return from
	}
	if from = e.holdAllowedFrom(ctx, j, now); !from.Equal(now) {
		j.behindHolders = true
		return from
	}
	// Jobs have come in order of run time, but holds are given by age, in a later turn.
	if j.seeksHold = !seeking && j.asked.RunTime() > 0 && e.queue.HasReady(); j.seeksHold {
		return time.Time{}
	}
	return now
}

// holdAllowedFrom returns when the holders ahead of a job let it have a hold, which may be now, or
// zero until one of them has gone.
func (e *Engine) holdAllowedFrom(ctx context.Context, j *job, now time.Time) time.Time {
	switch dated, full := e.planner.HoldersAhead(ctx, j.asked); {
	case full:
		return time.Time{}
	case dated && e.waitTime(j) == 0:
		return model.Later(now, j.asked.WaitingSince.Add(policy.HoldBehindOthers(j.asked.RunTime())))
	}
	return now
}

// trackHold follows the job's hold, if it has one, from one decision to the next.
func (e *Engine) trackHold(j *job, decision *planner.Decision, quiet bool) {
	hold, now := j.hold(), e.clock.Now()
	switch {
	case decision.Keep == nil && hold != nil && len(decision.Placed) == 0:
		e.pauseHolds(j, hold.formed.Add(holdPace))
		hold = nil
	case decision.Keep == nil || decision.Keep.State != ledger.Held:
		hold = nil
	case hold == nil || hold.keep == nil:
		hold = &holdHistory{formed: now, progressed: now, awaited: decision.Awaited}
		if len(decision.Obstacles.Quotas) > 0 && e.ledger.KeptCount() > len(decision.Keep.Members) {
			// The holds that come after its own no longer count against it.
			e.wake(j.members[0].pod.UID)
		}
	}
	for _, m := range j.members {
		e.setHold(m, hold)
	}
	if hold == nil {
		return
	}
	before := len(hold.awaited)
	hold.awaited = slices.DeleteFunc(hold.awaited, func(pod *model.Pod) bool { return e.ledger.Claim(pod.UID) == nil })
	if decision.Requeue == planner.WhenWoken && len(decision.Awaited) < len(hold.awaited) {
		hold.awaited = decision.Awaited
	}
	if len(hold.awaited) < before {
		hold.progressed = now
	}
	if hold.changesTo(decision.Keep) {
		for _, m := range j.members {
			if m.start = decision.Keep.Start; !quiet && e.keepOf(m.pod.UID) != nil {
				// Other jobs may now use the room in the meantime.
				e.waking.changes.Topics |= backfillTopic
				e.waking.noteKept(e.ledger.Claim(m.pod.UID).Node)
			}
		}
	}
	hold.keep = decision.Keep
	e.retryAt(j, e.lapseOf(j, hold))
}

// holdPace is the least time from one of a job's holds to the next. The end of a hold wakes
// the jobs behind it, so jobs that get one and cannot keep it could take turns without end.
const holdPace = time.Minute

func (e *Engine) pauseHolds(j *job, until time.Time) {
	if !until.After(e.clock.Now()) {
		return
	}
	for _, m := range j.members {
		m.noHoldUntil = until
	}
	e.retryAt(j, until)
}

// adoptHold keeps the room that an earlier leader held for a member, and the start that it gave.
func (e *Engine) adoptHold(m *member, node string) {
	why := model.WhyWaiting(m.pod.Object)
	if m.refusedSince = why.LastTransitionTime.Time; m.refusedSince.IsZero() {
		m.refusedSince = e.clock.Now()
	}
	m.start, m.hold = model.StartIn(why.Message), &holdHistory{formed: e.clock.Now(), progressed: e.clock.Now()}
	e.ledger.Hold(m.pod, node, ledger.Turn{Created: m.pod.Created, Arrival: m.arrival}, m.start)
}
