package planner

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// waiter says when the room of a pod comes to a job that waits for it.
type waiter struct {
	settings *model.PreemptionSettings
	now      time.Time
	priority int32
	yielding yielding
}

func (a *attempt) waiterUnder(rules victimPolicy) waiter {
	return waiter{settings: &a.planner.settings.Preemption, now: a.now, priority: rules.claimant.Priority, yielding: rules.yielding}
}

// endOf is zero if that is not known. It may be past, for a pod that can be evicted at once or is
// about to be stopped.
func (w *waiter) endOf(c *candidate) time.Time {
	switch {
	case !c.leavesBy.IsZero():
		return c.leavesBy
	case c.free:
		return w.now
	case w.yielding[c.Pod.UID].Cause == policy.ByInterruption:
		return c.started.Add(w.settings.MinRunTime)
	case !c.Pod.Lifetime.Timed():
		return time.Time{}
	}
	start := startOf(c.Claim, w.now)
	if start.IsZero() {
		return start
	}
	end := c.Pod.Lifetime.End(start)
	if _, evictable := w.meansOf(c); evictable {
		return policy.Vacates(w.settings, c.Pod, start)
	}
	if end.Before(w.now) {
		if end = c.Pod.Lifetime.ForcedEnd(start); end.Add(gracePeriodOf(c.Pod) + overstay).Before(w.now) {
			return time.Time{}
		}
	}
	return end
}

// meansOf says what holds a pod to its end: Kubernetes, or an eviction for the waiting job.
func (w *waiter) meansOf(c *candidate) (forced, evictable bool) {
	if c.free {
		return true, false
	}
	if c.State() == ledger.Held {
		return false, false
	}
	l, start := &c.Pod.Lifetime, startOf(c.Claim, w.now)
	if w.yielding[c.Pod.UID].Cause == policy.ByInterruption {
		return false, true
	}
	if forcedEnd := l.ForcedEnd(start); forcedEnd.Equal(l.End(start)) || forcedEnd.Equal(policy.Vacates(w.settings, c.Pod, start)) {
		return forcedEnd.Equal(l.End(start)), false
	}
	return false, c.priority <= w.priority && !c.resistsEviction(w.now)
}

func gracePeriodOf(pod *model.Pod) time.Duration {
	return time.Duration(min(ptr.Deref(pod.Object.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds), math.MaxInt32)) * time.Second
}
