package planner

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

const (
	// evictionLead is how long before its grace period must begin a pod is evicted for a booking.
	evictionLead = 30 * time.Second
	// startDrift is how much later than planned a pod may end without costing a booking its
	// nodes. Its run time counts from when the kubelet starts it, not from its placement.
	startDrift = time.Minute
	// victimsLeaveIn is how late a job that evicts others is taken to start.
	victimsLeaveIn = 5 * time.Minute
)

// span is the time that the job is booked for. It is the zero Window for other jobs.
func (j *Job) span() (span model.Window) {
	for pod := range j.pods {
		switch own := pod.Span(); {
		case !own.Exists():
		case span.Exists():
			span = model.Window{From: model.Later(span.From, own.From), Until: model.Later(span.Until, own.Until)}
		default:
			span = own
		}
	}
	return span
}

// clears returns by when a booking can count on a pod to be gone, grace period and all, or zero.
func (p *Planner) clears(pod *model.Pod, started, now time.Time) (by time.Time) {
	if pod.Reservation != nil {
		return pod.Span().Until
	}
	if !pod.Lifetime.Timed() && !pod.Lifetime.Interruptible {
		return by
	}
	stay := policy.StayOf(&p.settings.Preemption, slices.Values([]*model.Pod{pod}), started)
	by = model.Earlier(pod.Lifetime.ForcedEnd(started), model.Later(stay.Until, now.Add(evictionLead)))
	// A second more, so that the replacement of a pod that has just been evicted stays out.
	if interrupted := model.Later(stay.Interruptible, now); !interrupted.IsZero() {
		by = model.Earlier(by, interrupted.Add(evictionLead+time.Second))
	}
	if by.IsZero() {
		return by
	}
	return by.Add(gracePeriodOf(pod))
}

// jobClears is clears for all pods of a job that has yet to start.
func (p *Planner) jobClears(job *Job, start time.Time) time.Time {
	by := start
	for pod := range job.pods {
		if by = model.Later(by, p.clears(p.enforceable(pod, start), start, start)); by.IsZero() {
			break
		}
	}
	return by
}

// MakesWay returns from when a running pod may be evicted for a booking that starts at that
// time, and why. The time is zero if it may not be, or need not be.
func (p *Planner) MakesWay(pod *model.Pod, start time.Time) (from time.Time, cause policy.Cause) {
	l := &pod.Lifetime
	if !l.Yields || l.Declared == 0 && !l.Interruptible {
		return from, ""
	}
	started, latest, least := pod.Started(), start.Add(-gracePeriodOf(pod)), p.settings.Preemption.MinRunTime
	switch overdue := started.Add(max(l.Declared, least)); {
	case reached(l.ForcedEnd(started), latest):
		return from, ""
	case l.Declared > 0 && (!l.Interruptible || reached(overdue, latest)):
		return model.Later(overdue, latest.Add(-evictionLead)), policy.ByOverrun
	}
	return model.Later(started.Add(least), latest.Add(-evictionLead)), policy.ByInterruption
}

// reached reports whether a time, which is zero for never, is no later than another.
func reached(at, by time.Time) bool { return !at.IsZero() && !at.After(by) }
