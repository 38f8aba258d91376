package engine

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

type (
	// PodGroupSeen is a new or updated PodGroup, of any API.
	PodGroupSeen struct{ PodGroup *model.PodGroup }
	// PodGroupGone is a deleted PodGroup.
	PodGroupGone struct{ PodGroup *model.PodGroup }

	// CompositeSeen is a new or updated CompositePodGroup.
	CompositeSeen struct{ Group *model.CompositeGroup }
	// CompositeGone is a deleted CompositePodGroup.
	CompositeGone struct{ Group *model.CompositeGroup }

	// GangOwnerSeen is a new or updated Job, JobSet or LeaderWorkerSet.
	GangOwnerSeen struct{ Owner *model.GangOwner }
	// GangOwnerGone is a deleted one.
	GangOwnerGone struct{ Owner *model.GangOwner }
)

func (c PodGroupSeen) applyTo(e *Engine) {
	rank := e.gangs.RankOf(c.PodGroup.ID)
	e.gangs.SetPodGroup(c.PodGroup)
	e.status.SetPodGroup(c.PodGroup)
	e.rankAgain(c.PodGroup.ID, rank)
}

func (c PodGroupGone) applyTo(e *Engine) {
	rank := e.gangs.RankOf(c.PodGroup.ID)
	e.gangs.RemovePodGroup(c.PodGroup)
	e.status.RemovePodGroup(c.PodGroup)
	// Members that still wait for their volumes give their room back.
	for _, part := range e.gangs.Group(c.PodGroup.ID).Gangs {
		for _, pod := range part.Pending {
			e.pending[pod.UID].withdrawBinding()
		}
	}
	e.rankAgain(c.PodGroup.ID, rank)
}

// rankAgain reads a gang's members anew, if its PodGroup no longer says what it did of them.
func (e *Engine) rankAgain(id model.GangID, before model.GangRank) {
	if e.gangs.RankOf(id) == before {
		return
	}
	for _, pod := range e.gangs.Members(id) {
		PodSeen{Pod: e.members[pod.UID].stored}.applyTo(e)
	}
	e.searchAgainSoon()
}

func (c CompositeSeen) applyTo(e *Engine) { e.gangs.SetComposite(c.Group) }
func (c CompositeGone) applyTo(e *Engine) { e.gangs.RemoveComposite(c.Group) }
func (c GangOwnerSeen) applyTo(e *Engine) {
	e.gangs.SetOwner(c.Owner)
	e.setTerms(c.Owner, terms{deadline: c.Owner.Deadline, fragile: c.Owner.Fragile})
}

func (c GangOwnerGone) applyTo(e *Engine) {
	e.gangs.RemoveOwner(c.Owner)
	e.setTerms(c.Owner, terms{})
	e.status.ForgetWarnings(c.Owner.UID)
}

// Ranked returns a pod with what its PodGroup says of its standing.
func (e *Engine) Ranked(pod *model.Pod) *model.Pod {
	if pod.Gang.ID == "" {
		return pod
	}
	return e.gangs.RankOf(pod.Gang.ID).Of(pod)
}

func (e *Engine) reasonOf(uid types.UID) model.Reason {
	if m := e.pending[uid]; m != nil {
		return m.reason
	}
	return nil
}
