package gang

import (
	"time"

	"github.com/berth/berth/internal/model"
)

// BrokenSince is for a group that [Group.Broken] marks. It returns the earliest time from which
// the objects show that a member has been missing, or else now.
//
// It returns false for a group that has started whole and shows no loss. Members that have
// succeeded may have been deleted since, and the rest are then doing useful work.
func (r *Registry) BrokenSince(id model.GangID, now time.Time) (since time.Time, missing bool) {
	gs := r.gangs[id].group
	if gs.lostMember {
		return now, true
	}
	since, missing = now, !gs.satisfied
	for _, g := range gs.gangs {
		for _, m := range g.members {
			if !m.pod.Pending() {
				continue
			}
			if since, missing = model.Earlier(since, model.WhyWaiting(m.pod.Object).LastTransitionTime.Time), true; m.state == gated {
				since = model.Earlier(since, m.pod.Created)
			}
		}
	}
	return since, missing
}
