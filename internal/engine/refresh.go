package engine

import (
	"fmt"
	"slices"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
)

// staleJobs lists what has changed since the jobs were last made.
type staleJobs struct {
	members []*member
	gangs   []model.GangID
	// demand says that what any job could ever be given may have changed.
	demand bool
}

func (e *Engine) markStale(m *member) {
	e.stale.members = append(e.stale.members, m)
	if m.pod.Gang.ID != "" {
		e.stale.gangs = append(e.stale.gangs, m.pod.Gang.ID)
	}
}

// refreshJobs makes the jobs of all that has changed anew, and queues them.
func (e *Engine) refreshJobs() {
	// Setting one member aside can give up kept room, which makes others stale.
	for again := true; again; again = len(e.stale.members) > 0 {
		e.refreshStale()
	}
}

func (e *Engine) refreshStale() {
	stale := e.stale
	e.stale = staleJobs{}
	if stale.demand {
		e.recountDemand()
	}
	for _, m := range stale.members {
		if m.waiting != nil {
			e.refreshMember(m)
		}
	}

	changed := e.gangs.TakeChanged()
	for _, id := range changed {
		e.status.GangChanged(id)
	}
	e.refreshGangs(append(changed, stale.gangs...))
}

// refreshMember makes a job of a member that goes by itself.
func (e *Engine) refreshMember(m *member) {
	e.dropJob(m.job)
	if m.bindRequest != nil {
		return
	}
	switch faults := m.pod.Faults.Blocking(); {
	case m.pod.Gated || e.expired(m.pod):
		e.exclude(m, nil)
	case len(faults) > 0:
		e.exclude(m, faults)
	case !e.inGang(m.pod):
		e.makeJobOf(m, gang.Group{})
	case e.staysOneByOne(m.pod.Gang.ID):
		e.makeJobOf(m, gang.Group{ID: gang.GroupID(m.pod.Gang.ID)})
	}
}

// staysOneByOne spares the members of a large sweep from being queued again whenever one of them changes.
func (e *Engine) staysOneByOne(id model.GangID) bool {
	return e.oneByOne.Has(id) && e.gangs.OneByOne(id)
}

func (e *Engine) makeJobOf(m *member, group gang.Group) {
	pods := []*model.Pod{m.pod}
	m.job = &job{pods: pods, least: pods, group: group.ID, broken: group.Broken}
	if e.owns(m.pod) {
		m.job.members = []*member{m}
	}
	e.peers.add(m.pod)
	e.adoptBookings(m.job)
	e.countDemand(m.job)
	e.enqueue(m.job)
}

// exclude sets aside a member that cannot be tried. It does not count towards its quota's share.
func (e *Engine) exclude(m *member, reason model.Reason) {
	e.giveUp(e.keepOf(m.pod.UID))
	m.consultation, m.start = nil, model.Start{}
	e.ledger.Quotas.StopAwaiting(m.pod.UID)
	e.ledger.Quotas.SetInactive(m.pod)
	if e.owns(m.pod) {
		e.explain(m, reason)
	}
}

func (e *Engine) refreshGangs(ids []model.GangID) {
	if len(ids) == 0 {
		return
	}
	for _, id := range ids {
		e.dropJob(e.gangJobs[id])
	}
	done := map[model.GangID]bool{}
	for _, id := range ids {
		if done[id] || e.staysOneByOne(id) {
			continue
		}
		group := e.gangs.Group(id)
		for _, part := range group.Gangs {
			done[part.ID] = true
			e.oneByOne.Delete(part.ID)
			e.dropJob(e.gangJobs[part.ID])
		}
		e.watchBroken(group)
		e.refreshGroup(group)
	}
}

func (e *Engine) refreshGroup(group gang.Group) {
	j := &job{group: group.ID, parts: group.Gangs, broken: group.Broken}
	blocked := group.Blocked
	together := slices.ContainsFunc(group.Gangs, func(part gang.Part) bool { return part.Need > 0 })
	binding := false
	var all []*member
	for i, part := range group.Gangs {
		ours := len(j.members)
		var pending []*model.Pod
		for _, pod := range part.Pending {
			switch m := e.pending[pod.UID]; {
			case m.bindRequest != nil:
				binding = binding || m.bindRequest.whole || together
			case e.inGang(m.pod) && !e.expired(m.pod):
				e.dropJob(m.job)
				all, pending = append(all, m), append(pending, m.pod)
				if e.owns(m.pod) {
					j.members = append(j.members, m)
				}
			}
		}
		j.parts[i].Pending, j.pods = pending, append(j.pods, pending...)
		if ours = len(j.members) - ours; blocked == nil && ours < part.Need {
			blocked = dividedGang{id: part.ID, ours: ours, need: part.Need}
		}
	}

	switch {
	case binding:
		// What the group needs is unknown until those binds have ended.
	case group.Blocked != nil || blocked != nil && len(j.members) > 0:
		for _, m := range all {
			e.exclude(m, blocked)
		}
	case !together:
		for _, m := range all {
			e.makeJobOf(m, group)
		}
		if id := group.Gangs[0].ID; e.gangs.OneByOne(id) {
			e.oneByOne.Insert(id)
		}
	case len(all) > 0:
		j.least = planner.LeastNeeded(j.parts)
		for _, part := range j.parts {
			e.gangJobs[part.ID] = j
		}
		e.adoptBookings(j)
		e.countDemand(j)
		e.enqueue(j)
	}
}

// dividedGang is the reason of a gang that has its members, but not all for us.
type dividedGang struct {
	id         model.GangID
	ours, need int
}

func (dividedGang) Code() model.ReasonCode { return model.WaitingForGang }

func (d dividedGang) String() string {
	return fmt.Sprintf("gang %q must start %d members together, but only %d can be placed by this scheduler: check the others' schedulerName",
		d.id, d.need, d.ours)
}
