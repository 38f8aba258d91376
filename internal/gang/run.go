package gang

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// run is the work that a group's current job has already done. Succeeded pods
// outlive their job, and must not count for the next one of the same name.
type run struct {
	// done counts the succeeded members of each gang.
	done           map[model.GangID]int
	largestRelease int
	// first is its oldest member. It is nil if none has succeeded.
	first *member
}

func (r run) hasDone(m *member) bool { return m.state == succeeded && byAge(m, r.first) >= 0 }

func (r run) doneIn(g *gang) int { return r.done[g.id] }

// currentRun finds the succeeded members that belong with the unfinished ones.
func (gs *groupState) currentRun() run {
	if !slices.ContainsFunc(gs.gangs, func(g *gang) bool { return g.count[succeeded] > 0 }) {
		return run{}
	}
	var members []*member
	for _, g := range gs.gangs {
		members = append(members, g.members...)
	}
	members = slices.DeleteFunc(members, func(m *member) bool { return m.state == failed })
	if len(gs.gangs) > 1 {
		slices.SortFunc(members, byAge)
	}

	members = members[lastRunStart(members):]
	current := run{done: make(map[model.GangID]int, len(gs.gangs)), first: members[0]}
	for _, m := range members {
		if m.state == succeeded {
			current.done[m.pod.Gang.ID]++
			current.largestRelease = max(current.largestRelease, gs.sizeOf(m.pod.Gang.Release))
		}
	}
	return current
}

// lastRunStart takes members in order of age. A run begins with a member that
// was created when all before it had succeeded, unless the controller of one of
// those went on to create more.
func lastRunStart(members []*member) int {
	youngest := map[types.UID]int{}
	for i, m := range members {
		if m.pod.ControllerUID() != "" {
			youngest[m.pod.ControllerUID()] = i
		}
	}
	var (
		start, reach int
		busyUntil    time.Time
	)
	for i, m := range members {
		if i > reach && m.pod.Created.After(members[i-1].pod.Created) && !m.pod.Created.Before(busyUntil) {
			start = i
		}
		if !m.finished() {
			break
		}
		reach = max(reach, youngest[m.pod.ControllerUID()])
		busyUntil = later(busyUntil, m.ended)
	}
	return start
}
