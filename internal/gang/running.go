package gang

import (
	"cmp"
	"time"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Running is the members of one gang that hold room.
type Running struct {
	ID model.GangID
	// Floor is how many of them it needs, after those that have done their part.
	Floor   int
	Members []*model.Pod
}

// Running returns every gang of the group that a gang belongs to.
func (r *Registry) Running(id model.GangID) (GroupID, []Running) {
	g, known := r.gangs[id]
	if !known {
		return GroupID(id), nil
	}
	current := g.group.currentRun()
	group := make([]Running, len(g.group.gangs))
	for i, g := range g.group.gangs {
		group[i] = Running{ID: g.id, Floor: max(g.min()-current.doneIn(g), 0)}
		for _, m := range g.members {
			if m.state == bound {
				group[i].Members = append(group[i].Members, m.pod)
			}
		}
	}
	return g.group.id, group
}

// WaitTime is how long a gang holds room from its first refusal on. It is zero
// unless the gang is NonStrict.
func (r *Registry) WaitTime(id model.GangID) time.Duration {
	g, known := r.gangs[id]
	if !known || g.spec == nil || g.spec.Mode != keys.GangModeNonStrict {
		return 0
	}
	return cmp.Or(g.spec.WaitTime, r.settings.DefaultTimeout)
}
