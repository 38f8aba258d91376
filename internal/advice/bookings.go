package advice

import (
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// noteBooked counts as placed the bookings that a dry run has given nodes, or other nodes.
func (a *Advisor) noteBooked(into *record) {
	if a.refused == nil {
		return
	}
	for claim := range a.engine.Ledger().Booked() {
		if pod := claim.Pod; a.refused[pod.UID].Booked[pod.UID] != claim.Node.Name {
			into.placed[pod.UID] = Placement{Object: replica.KeyFor(pod.Ref), Node: claim.Node.Name, From: pod.Span().From}
		}
	}
}

// describeBooked reports false unless the job waits only for its start time.
func (e *Explanation) describeBooked(job engine.WaitingJob) bool {
	if job.Reason == nil || job.Reason.Code() != model.Booked {
		return false
	}
	e.State, e.Outcome, e.Reported = Booked, &Outcome{}, strings.Join(slices.Concat([]string{job.Reason.String()}, job.Notes), " ")
	for _, pod := range job.Members {
		if node := job.Booked[pod.UID]; node != "" {
			e.Outcome.Placements = append(e.Outcome.Placements, Placement{Object: replica.KeyFor(pod.Ref), Node: node, From: pod.Span().From})
		}
	}
	return true
}

// addEarliest tells a booking that has been refused the first time that it could have.
func (a *Advisor) addEarliest(ctx context.Context, o *Obstacle, job engine.WaitingJob) {
	first := job.Members[0]
	if !first.Span().Exists() || o.Kind != ByNodes && o.Kind != ByQuota {
		return
	}
	note := "No later time was found either: pods with no declared end, or limits that do not change, are in its way."
	if o.EarliestStart = a.engine.EarliestBooking(ctx, first.UID); !o.EarliestStart.IsZero() {
		note = "The earliest start time that it could have instead is " + model.FormatTime(o.EarliestStart) + "."
	}
	o.Notes = append(o.Notes, note)
}
