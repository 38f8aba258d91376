package engine

import (
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/planner"
)

// watchBroken lets other jobs have the room of a gang whose missing members have long found
// none. It returns when that is or was, or zero if it does not apply.
func (e *Engine) watchBroken(j *job, decision *planner.Decision) (abandoned time.Time) {
	timeout, first := e.settings.Preemption.BrokenGangTimeout, j.members[0].pod
	if !j.broken || timeout == 0 {
		return abandoned
	}
	if len(decision.Placed) > 0 || decision.Keep != nil && decision.Keep.State == ledger.Nominated {
		e.evictions.Guard(first.UID)
		return abandoned
	}
	// A gang that is cut off between its binds has been broken since the last of them.
	since := j.asked.WaitingSince
	_, gangs := e.gangs.Running(first.Gang.ID)
	for _, g := range gangs {
		for _, pod := range g.Members {
			if pod.Started().After(since) {
				since = pod.Started()
			}
		}
	}
	if abandoned = since.Add(timeout); abandoned.After(e.clock.Now()) {
		e.retryAt(j, abandoned)
	} else if e.evictions.Abandon(first) {
		e.SearchAgain()
	}
	return abandoned
}
