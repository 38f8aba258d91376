package engine

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// podGroups is what the engine needs to keep PodGroups' status.
type podGroups struct {
	existing sets.Set[model.GangID]
	members  map[model.GangID]memberCount
}

type memberCount struct{ all, ours, waiting int }

func newPodGroups() podGroups {
	return podGroups{existing: sets.New[model.GangID](), members: map[model.GangID]memberCount{}}
}

func (c PodGroupSeen) applyTo(e *Engine) {
	e.gangs.SetPodGroup(c.PodGroup)
	e.writer.Forget(c.PodGroup.UID)
	e.podGroups.existing.Insert(c.PodGroup.ID)
	e.warnings.note(c.PodGroup.Ref, ownFaults, c.PodGroup.Faults)
	e.planPodGroup(c.PodGroup.ID)
}

func (c PodGroupGone) applyTo(e *Engine) {
	e.gangs.RemovePodGroup(c.PodGroup)
	e.podGroups.existing.Delete(c.PodGroup.ID)
	e.chores.Stop(chore{keepPodGroup, string(c.PodGroup.ID)})
	e.warnings.forget(c.PodGroup.UID)
	e.writer.Forget(c.PodGroup.UID)

	// Members that still wait for their volumes give their room back.
	for _, share := range e.gangs.Group(c.PodGroup.ID).Gangs {
		for _, pod := range share.Pending {
			e.pending[pod.UID].withdrawFlight()
		}
	}
}

func (e *Engine) countGangMember(pod *model.Pod, delta int) {
	if pod == nil || pod.Gang.ID == "" {
		return
	}
	count := e.podGroups.members[pod.Gang.ID]
	count.all += delta
	if pod.Pending() {
		count.waiting += delta
	}
	if e.owns(pod) {
		count.ours += delta
	}
	if e.podGroups.members[pod.Gang.ID] = count; count.all == 0 {
		delete(e.podGroups.members, pod.Gang.ID)
	}
}

// foreign is true of a gang whose members are all another scheduler's.
func (e *Engine) foreign(id model.GangID) bool {
	count := e.podGroups.members[id]
	return count.all > 0 && count.ours == 0
}

func (e *Engine) noteGangChanged(id model.GangID) {
	if e.foreign(id) {
		return
	}
	ref, faults := e.gangs.Faults(id)
	e.warnings.note(ref, gangFaults, faults)
	e.planPodGroup(id)
}

func (e *Engine) planPodGroup(id model.GangID) {
	if e.podGroups.existing.Has(id) {
		e.chores.Set(chore{keepPodGroup, string(id)}, e.clock.Now().Add(settleTime))
	}
}

func (e *Engine) keepPodGroup(id model.GangID) {
	if group, status, differs := e.gangs.Status(id, e.clock.Now()); differs && !e.foreign(id) {
		e.writer.SetPodGroupStatus(group, status)
	}
}
