package engine

import (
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
	// start is when the job was last expected to start.
	start time.Time
}

func (j *job) hold() *holdHistory {
	for _, m := range j.members {
		if m.hold != nil {
			return m.hold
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
	return policy.HoldLapses(hold.formed, hold.progressed, e.waitTime(j))
}

// holdFrom returns when the job may hold room, or zero for never. After a hold has
// lapsed, the job waits longer each time for the next.
func (e *Engine) holdFrom(j *job, waitingSince time.Time) time.Time {
	after, now := e.settings.Preemption.HoldAfter, e.clock.Now()
	if after == 0 {
		return time.Time{}
	}
	if hold := j.hold(); hold != nil {
		if e.lapseOf(j, hold).After(now) {
			return now
		}
		const maxDoublings = 4
		for _, m := range j.members {
			m.hold, m.noHoldUntil = nil, now.Add(after<<min(m.lapses, maxDoublings))
			m.lapses++
		}
	}

	from := now
	if e.waitTime(j) == 0 {
		from = waitingSince.Add(after)
	}
	for _, m := range j.members {
		if m.noHoldUntil.After(from) {
			from = m.noHoldUntil
		}
	}
	return from
}

// trackHold follows the job's hold, if it has one, from one decision to the next.
func (e *Engine) trackHold(j *job, decision *planner.Decision) {
	hold, now := j.hold(), e.clock.Now()
	switch {
	case decision.Keep == nil || decision.Keep.State != ledger.Held:
		hold = nil
	case hold == nil:
		hold = &holdHistory{formed: now, progressed: now, awaited: decision.Awaited}
	}
	for _, m := range j.members {
		m.hold = hold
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
	if !hold.start.Equal(decision.Keep.Start) {
		// Jobs that are short enough may now use the room in the meantime.
		hold.start, e.waking.changes.Topics = decision.Keep.Start, e.waking.changes.Topics|backfillTopic
	}
	e.retryAt(j, e.lapseOf(j, hold))
}
