package engine

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
	"github.com/berth/berth/internal/queue"
	"github.com/berth/berth/internal/status"
)

const (
	// forecastPausePerWork spaces the forecasts, so that they take a twentieth of the time at the most.
	forecastPausePerWork = time.Microsecond
	// estimateSlack is the part of the wait by which an estimate may move before it is written again.
	estimateSlack = 20
)

// forecasting is when the waiting jobs' starts are next worked out.
type forecasting struct {
	// due is set by a timer, which is not set to run before notBefore.
	due       bool
	notBefore time.Time
	// given says that some member has a start.
	given bool
}

// forecastSoon costs nothing while no pod has a declared end.
func (e *Engine) forecastSoon() {
	if !e.unobserved && (e.forecasting.given || e.ledger.RunsTimed()) && e.queue.ParkedCount() > 0 {
		now := e.clock.Now()
		e.timers.Set(timer{kind: forecast}, now.Add(max(status.SettleTime, e.forecasting.notBefore.Sub(now))))
	}
}

// Forecast brings the start of every waiting job up to date. A running engine does so by itself.
func (e *Engine) Forecast(ctx context.Context) {
	e.forecasting.due = false
	if !e.forecasting.given && !e.ledger.RunsTimed() {
		return
	}
	jobs := e.refusedJobs()
	asked := make([]*planner.Job, len(jobs))
	for i, j := range jobs {
		asked[i] = e.forPlanner(j)
	}
	starts, work := e.planner.Forecast(ctx, asked)
	now := e.clock.Now()
	e.forecasting = forecasting{notBefore: now.Add(time.Duration(work) * forecastPausePerWork), given: slices.ContainsFunc(starts, model.Start.Known)}
	for i, j := range jobs {
		for _, m := range j.members {
			if m.start != starts[i] && !nearly(m.start, starts[i], now) {
				m.start = starts[i]
				e.writeReasonWhenDue(m)
			}
		}
	}
}

// nearly reports whether one estimate is as good as the other.
func nearly(shown, current model.Start, now time.Time) bool {
	return shown.Known() && current.Known() && !shown.Promised && !current.Promised &&
		shown.At.Sub(current.At).Abs() < current.At.Sub(now)/estimateSlack
}

// refusedJobs returns those that have been refused room or quota, in the order in which they
// would get a hold.
func (e *Engine) refusedJobs() (jobs []*job) {
	ranks := map[*job]queue.Rank{}
	for _, m := range e.pending {
		j := e.jobOf(m)
		if _, seen := ranks[j]; seen || j == nil || len(j.members) == 0 || j.asked == nil || m.reason == nil || m.bindRequest != nil {
			continue
		}
		if code := m.reason.Code(); code == model.Unschedulable || code == model.WaitingForQuota {
			rank := e.rank(j)
			rank.Last, rank.RunTime = false, 0
			ranks[j], jobs = rank, append(jobs, j)
		}
	}
	slices.SortFunc(jobs, func(a, b *job) int {
		if ranks[a].Before(ranks[b]) {
			return -1
		}
		return 1
	})
	return jobs
}

// startOf leaves out a start that has passed. A promise stays a little longer, since the next
// leader must know of it while the last pods stop.
func (e *Engine) startOf(m *member) model.Start {
	const overdue = 5 * time.Minute
	until := m.start.At
	if m.start.Promised {
		until = until.Add(overdue)
	}
	if m.reason == nil || m.bindRequest != nil || !until.After(e.clock.Now()) {
		return model.Start{}
	}
	return m.start
}
