package advice

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/replica"
)

// Outcome is how a job would start.
type Outcome struct {
	Placements []Placement `json:"placements"`
	Evictions  []Eviction  `json:"evictions,omitempty"`
}

// Placement is a pod or a Reservation, and its node.
type Placement struct {
	Object Object `json:"object"`
	Node   string `json:"node"`
	// From is set for a booking.
	From time.Time `json:"from,omitzero"`
	// Reservation is the one that the pod draws on, if any.
	Reservation string `json:"reservation,omitempty"`
	// Adopts is the running pods whose room a Reservation takes over.
	Adopts []Object `json:"adopts,omitempty"`
}

// Eviction is a pod that has to leave.
type Eviction struct {
	Object   Object       `json:"object"`
	Node     string       `json:"node"`
	Priority int32        `json:"priority"`
	Cause    policy.Cause `json:"cause"`
	// For names the job that gets the room.
	For string `json:"for"`

	nominees []types.UID
}

// record is what the engine did in one run.
type record struct {
	placed    map[types.UID]Placement
	evictions []Eviction
}

func newRecord() *record { return &record{placed: map[types.UID]Placement{}} }

func (a *Advisor) bind(request *engine.BindRequest) {
	for _, b := range request.Bindings {
		placement := Placement{Object: replica.KeyFor(b.Pod.Ref), Node: b.Node}
		if drawn := a.engine.Ledger().Claim(a.engine.Ledger().Claim(b.Pod.UID).Reservation); drawn != nil {
			placement.Reservation = drawn.Pod.Name
		}
		if b.Pod.Adopts() {
			for _, pod := range b.Pod.Reservation.Adopted {
				placement.Adopts = append(placement.Adopts, replica.KeyFor(pod))
			}
		}
		a.current.placed[b.Pod.UID] = placement
	}
	a.replica.AnswerBindRequest(request, nil)
}

func (a *Advisor) evict(eviction *engine.Eviction) {
	for _, victim := range eviction.Victims {
		pod := victim.Pod
		a.current.evictions = append(a.current.evictions, Eviction{
			Object: replica.KeyFor(pod.Ref), Node: pod.NodeName, Priority: pod.Priority, Cause: victim.Cause, For: eviction.For, nominees: eviction.Nominees,
		})
		delete(a.current.placed, pod.UID)
	}
	a.replica.AnswerEviction(eviction, func(pod *model.Pod) bool {
		a.replica.Delete(replica.KeyFor(pod.Ref))
		return true
	})
}

func (r *record) placedAny(members []*model.Pod) bool {
	return slices.ContainsFunc(members, func(pod *model.Pod) bool {
		_, placed := r.placed[pod.UID]
		return placed
	})
}

// outcomeOf leaves out what was done for other jobs.
func (r *record) outcomeOf(job engine.WaitingJob) Outcome {
	var outcome Outcome
	members := map[types.UID]bool{}
	for _, pod := range job.Members {
		members[pod.UID] = true
		if placement, placed := r.placed[pod.UID]; placed {
			outcome.Placements = append(outcome.Placements, placement)
		}
	}
	for _, eviction := range r.evictions {
		if slices.ContainsFunc(eviction.nominees, func(uid types.UID) bool { return members[uid] }) {
			outcome.Evictions = append(outcome.Evictions, eviction)
		}
	}
	return outcome
}
