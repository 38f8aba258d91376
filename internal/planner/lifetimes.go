package planner

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// A pod's owner writes what it says of its lifetime. It gets kept room only for the part that
// it can be held to.

// slowestInterruption is the longest grace period for which a holder will wait.
const slowestInterruption = 10 * time.Minute

// enforceable returns a pod that would start now with the lifetime that can be enforced.
func (p *Planner) enforceable(pod *model.Pod, now time.Time) *model.Pod {
	l := pod.Lifetime
	if l.Declared == 0 && l.Deadline.IsZero() && !l.Interruptible {
		return pod
	}
	// A Job's deadline can be extended, and one that has passed stops no further pod.
	if !l.Yields || anySpent(p.evictions.budgets.Selecting(pod), now) {
		l = model.Lifetime{Limit: l.Limit}
	} else if !l.Deadline.After(now) {
		l.Deadline = time.Time{}
	}
	return pod.WithLifetime(l)
}

// stayOf also counts what the pods' grace periods have beyond the usual.
func (p *Planner) stayOf(job *Job, now time.Time) policy.Stay {
	const usual = corev1.DefaultTerminationGracePeriodSeconds * time.Second
	grace := usual
	pods := func(yield func(*model.Pod) bool) {
		for pod := range job.pods {
			if grace = max(grace, gracePeriodOf(pod)); !yield(p.enforceable(pod, now)) {
				return
			}
		}
	}
	stay := policy.StayOf(&p.settings.Preemption, pods, now)
	if !stay.Until.IsZero() {
		stay.Until = stay.Until.Add(grace - usual)
	}
	if grace > slowestInterruption {
		stay.Interruptible = time.Time{}
	}
	return stay
}

// pinDeadlines gives a run time to the members that start in kept room for their Job's deadline.
// It is written with the bind, and stands if the deadline moves.
func (a *attempt) pinDeadlines() {
	for i := range a.decision.Placed {
		choice := &a.decision.Placed[i]
		l := a.planner.enforceable(choice.Pod, a.now).Lifetime
		if l.Deadline.IsZero() || l.End(a.now).Before(l.Deadline) {
			continue
		}
		l.Declared = max(l.Deadline.Sub(a.now).Truncate(time.Second), time.Second)
		choice.Pod = choice.Pod.WithLifetime(l)
		a.tx.Replace(choice.Pod)
	}
}
