package engine

import (
	"time"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
)

// watchBroken lets other jobs have the room of a group that has long been short of members,
// whether those wait for room, are gated or do not exist.
func (e *Engine) watchBroken(group gang.Group) {
	abandoned, running := e.abandonedFrom(group)
	due := !abandoned.After(e.clock.Now())
	for _, part := range group.Gangs {
		if running == nil {
			delete(e.abandoned, part.ID)
		} else {
			e.abandoned[part.ID] = abandoned
		}
		if running == nil || !due {
			e.evictions.Guard(part.ID)
		} else if e.evictions.Abandon(part.ID) {
			e.SearchAgain()
		}
	}
	if running != nil && !due {
		e.timers.Set(timer{abandonGang, running.UID}, abandoned)
	}
}

// abandonedFrom returns when the group's timeout ends, and a member that runs. That is nil if
// no timeout applies.
func (e *Engine) abandonedFrom(group gang.Group) (abandoned time.Time, running *model.Pod) {
	timeout, id := e.settings.Preemption.BrokenGangTimeout, group.Gangs[0].ID
	if !group.Broken || timeout == 0 {
		return abandoned, nil
	}
	since, missing := e.gangs.BrokenSince(id, e.clock.Now())
	known := e.abandoned[id]
	if !missing && known.IsZero() {
		return abandoned, nil
	}
	abandoned = model.Earlier(known, since.Add(timeout))
	for pod := range e.gangs.Bound(id) {
		if !e.owns(pod) || !e.inGang(pod) {
			return abandoned, nil
		}
		// A gang that is cut off between its binds has been broken since the last of them.
		abandoned, running = model.Later(abandoned, pod.Started().Add(timeout)), pod
	}
	return abandoned, running
}

// abandonedAt is zero unless the job is for a broken gang that gets no room by this decision.
func (e *Engine) abandonedAt(j *job, decision *planner.Decision) time.Time {
	if !j.broken || len(decision.Placed) > 0 || decision.Keep != nil && decision.Keep.State == ledger.Nominated {
		return time.Time{}
	}
	return e.abandoned[j.members[0].pod.Gang.ID]
}
