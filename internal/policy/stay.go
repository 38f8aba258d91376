package policy

import (
	"iter"
	"time"

	"github.com/berth/berth/internal/model"
)

// Vacates returns by when a pod that starts at that time will have left, or may be evicted
// for a job that it delays. It is zero if no such time can be counted on.
func Vacates(settings *model.PreemptionSettings, pod *model.Pod, started time.Time) time.Time {
	l := &pod.Lifetime
	if l.Declared == 0 || !l.Yields || paused(settings) {
		return l.ForcedEnd(started)
	}
	return model.Earlier(l.ForcedEnd(started), started.Add(max(l.Declared, settings.MinRunTime)))
}

func paused(settings *model.PreemptionSettings) bool {
	return settings.MaxEvictionsPerMinute != nil && *settings.MaxEvictionsPerMinute == 0
}

// Stay is how long a job that starts now is sure to keep its room.
type Stay struct {
	// Until is when all its pods have vacated, or zero.
	Until time.Time
	// Interruptible is the time from which they may all be interrupted, or zero.
	Interruptible time.Time
}

// StayOf returns the stay of a job's pods.
func StayOf(settings *model.PreemptionSettings, pods iter.Seq[*model.Pod], now time.Time) Stay {
	stay := Stay{Until: now, Interruptible: now.Add(settings.MinRunTime)}
	for pod := range pods {
		if stay.Until = model.Later(stay.Until, Vacates(settings, pod, now)); !pod.Lifetime.Interruptible || paused(settings) {
			stay.Interruptible = time.Time{}
		}
		if !stay.Limited() {
			break
		}
	}
	return stay
}

// Limited reports whether the job could use any room that is needed later.
func (s Stay) Limited() bool { return !s.Until.IsZero() || !s.Interruptible.IsZero() }

// EndsBy reports whether the job cannot delay one that starts at that time. Only an
// interruptible job is sure of that when the time is zero, for unknown.
func (s Stay) EndsBy(start time.Time) bool {
	if start.IsZero() {
		return !s.Interruptible.IsZero()
	}
	leaves := model.Earlier(s.Until, s.Interruptible)
	return !leaves.IsZero() && !leaves.After(start)
}
