package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// Job is what one decision places: a pod, a Reservation, or a group of gangs. Its pods
// must be set as demand in their quotas.
type Job struct {
	Members []*placement.Subject
	// Gangs is set if some members may not run without others, and Group then names them.
	Gangs []gang.Part
	Group gang.GroupID
	// Least is the smallest pods with which it could start: see [LeastNeeded].
	Least []*model.Pod
	// Pools is nil unless it may choose among several.
	Pools *Pools
	// Peers, if set, returns the other waiting pods of a single pod's controller, in turn.
	Peers func() []*placement.Subject

	// WaitingSince is when it was first refused room, which may be now.
	WaitingSince time.Time
	// Turn is its place among the holders of equal standing.
	Turn ledger.Turn
	// FirstHeld is when room was first held for it, though that hold may have lapsed, or zero.
	FirstHeld time.Time
	// HoldFrom is when it may begin to hold room, or zero for never.
	HoldFrom time.Time
	// Borrows lets it go past its quota's share. Jobs within theirs must have had their turn.
	Borrows bool
	// SearchLater puts off any search for victims, because other jobs have waited for too many.
	SearchLater bool
	// EvictionFailed says that some victims of its nomination have stayed.
	EvictionFailed bool
	// Consultation has what extenders have said so far. It may be nil if there are none.
	Consultation *placement.Consultation
	// Progress is updated by each decision.
	Progress Progress
}

func (j *Job) String() string {
	if len(j.Gangs) > 0 {
		return fmt.Sprintf("gang %s", j.Group)
	}
	first := j.Members[0].Pod
	return fmt.Sprintf("%s %s", first.Kind, first.Ref)
}

func (j *Job) pods(yield func(*model.Pod) bool) {
	for _, member := range j.Members {
		if !yield(member.Pod) {
			return
		}
	}
}

// RunTime is the longest that the job's members say they will run, or zero if one does not say.
func (j *Job) RunTime() time.Duration { return model.RunTimeOf(j.pods) }

// end is the declared end of the job if it starts at that time, or zero.
func (j *Job) end(start time.Time) time.Time {
	end := start
	for pod := range j.pods {
		end = model.Later(end, pod.Lifetime.End(start))
	}
	return end
}

// needOf is how many members of one gang must start.
func (j *Job) needOf(id model.GangID) (need int) {
	for _, part := range j.Gangs {
		if part.ID == id {
			need += part.Need
		}
	}
	return need
}

// LeastNeeded returns the smallest members with which some gangs could start.
func LeastNeeded(gangs []gang.Part) (needed []*model.Pod) {
	for _, part := range gangs {
		pods := part.Pending
		if len(pods) > part.Need {
			pods = slices.Clone(pods)
			sizes := relativeSizes(pods)
			slices.SortStableFunc(pods, func(a, b *model.Pod) int { return cmp.Compare(sizes[a.UID], sizes[b.UID]) })
			pods = pods[:part.Need]
		}
		needed = append(needed, pods...)
	}
	return needed
}
