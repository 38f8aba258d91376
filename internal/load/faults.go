package load

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/model"
)

// Faults returns a node's NodeMetric and all that is wrong with it now, what
// parsing found included. The wording stays the same while the state does.
// Both are zero if there is no NodeMetric: a report from the metrics API has no
// object to warn about.
func (b *Books) Faults(nodeName string) (model.Ref, model.Faults) {
	r, found := b.reports[nodeName]
	if !found {
		return model.Ref{}, nil
	}
	faults := slices.Clone(r.Faults)
	switch {
	case r.freshness != fresh:
		faults = append(faults, model.Fault{
			Field:   "status.updateTime",
			Problem: b.dateProblem(r.freshness) + "; " + b.expiryEffect(r),
		})
	case r.empty():
		faults = append(faults, model.Fault{Field: "status.nodeMetric.nodeUsage", Problem: "is empty; " + uncheckedEffect})
	default:
		faults = append(faults, b.windowFaults(r)...)
	}
	return r.Ref, faults
}

const uncheckedEffect = "the node's load is not checked and it scores 0"

func (b *Books) dateProblem(f freshness) string {
	switch f {
	case undated:
		return "is not set, so there is no report yet"
	case fromFuture:
		return fmt.Sprintf("is more than %s in the future, so a clock is wrong", maxClockSkew)
	}
	return fmt.Sprintf("is at least %s old, so the report is stale", b.settings.Expiry)
}

func (b *Books) expiryEffect(r *report) string {
	switch {
	case b.settings.FilterExpired && !b.settings.ScheduleWhenExpired:
		return "the node refuses pods that have a usage threshold to meet"
	case !b.settings.FilterExpired && !r.empty():
		return "thresholds are still checked against it, but the node scores 0"
	}
	return uncheckedEffect
}

// windowFaults names the durations that are asked for but not reported.
func (b *Books) windowFaults(r *report) model.Faults {
	windows := []model.UsageWindow{b.settings.ScoreWindow}
	if n := b.named(r.Name); n != nil && n.checks[otherPods].enabled() {
		windows = append(windows, n.checks[otherPods].window)
	}
	var faults model.Faults
	for _, window := range slices.Compact(windows) {
		if _, found := r.UsageOver(window); !found && window.Duration > 0 {
			faults = append(faults, model.Fault{
				Field:   "status.nodeMetric.aggregatedNodeUsages",
				Problem: fmt.Sprintf("has no %s over %s; nodeUsage is used in its place", window.Aggregation, window.Duration),
			})
		}
	}
	return faults
}
