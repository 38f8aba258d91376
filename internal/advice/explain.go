package advice

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// State is where something stands.
type State string

// The states.
const (
	// Waiting means that the scheduler cannot place it.
	Waiting State = "Waiting"
	// Fits means that it waits although the scheduler could place it now.
	Fits State = "Fits"
	// Placed means that it has its nodes.
	Placed State = "Placed"
	// Booked means that it has its nodes from a time to come.
	Booked State = "Booked"
	// Finished means that it needs none any more.
	Finished State = "Finished"
)

// Explanation says why something waits, and what would let it run.
type Explanation struct {
	Object Object `json:"object"`
	State  State  `json:"state"`
	// Job is the one that is explained: the first of the object's that waits.
	// OtherJobs counts the rest.
	Job       *Job `json:"job,omitempty"`
	OtherJobs int  `json:"otherJobs,omitempty"`
	// Backlog is set if there are such.
	Backlog *Backlog `json:"backlog,omitempty"`
	// Broken has those of its gangs that run in part.
	Broken []BrokenGang `json:"broken,omitempty"`
	// History is set if it has ended, or pods of it were evicted.
	History *History `json:"history,omitempty"`
	// Outcome is where it is, or would go.
	Outcome *Outcome `json:"outcome,omitempty"`
	// Reported is the reason that a scheduler has written on the job's first pod.
	Reported string `json:"reported,omitempty"`

	// Mislabelled has its running pods that may not use the quota that they name.
	Mislabelled []Problem `json:"mislabelled,omitempty"`

	// Obstacles come in the order in which the scheduler meets them.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	// NodesHaveRoom says that none of the obstacles is a lack of room.
	NodesHaveRoom bool `json:"nodesHaveRoom,omitempty"`
	// Suggestions are alternatives: any one will do.
	Suggestions []Suggestion `json:"suggestions,omitempty"`
	// Incomplete says that the search for them ran out of time.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Explain looks for suggestions for no longer than searchTime.
func (a *Advisor) Explain(ctx context.Context, object Object, searchTime time.Duration) (*Explanation, error) {
	object, err := a.qualified(object)
	if err != nil {
		return nil, err
	}
	members, jobs := a.membersOf(object), a.jobsOf(object)
	history := a.historyOf(object, members, jobs)
	if len(members) == 0 && history == nil && len(jobs) == 0 && !a.exists(object) {
		return nil, a.notFound(object)
	}
	if err := a.settle(ctx); err != nil {
		return nil, err
	}
	e := &Explanation{Object: object, State: Finished, History: history, Mislabelled: a.mislabelled(maps.Values(members))}
	if history != nil && history.Ending != "" {
		return e, nil
	}
	e.Broken = a.broken.of(maps.Values(members))
	job, found := a.pickJob(e, members)
	if !found {
		e.describeSettled(members, jobs)
		return e, nil
	}
	if e.describeBooked(job) {
		return e, nil
	}
	var refused []engine.WaitingJob
	if e.OtherJobs > 0 {
		e.Backlog, refused = a.backlogOf(object, members)
	}
	if e.Reported = reportedOn(job.Members[0]); e.State == Fits {
		if e.Outcome = new(a.due.outcomeOf(job)); len(e.Outcome.Placements) == 0 {
			e.State, e.Outcome, e.Obstacles = Waiting, nil, []Obstacle{evictedAtOnce()}
		}
		return e, nil
	}

	s := a.newSearch(ctx, job)
	if t := s.try(nil); t.runs {
		e.State, e.Outcome = Fits, &t.outcome
		return e, nil
	}
	var stop func()
	s.ctx, stop = context.WithTimeout(ctx, searchTime)
	defer stop()
	if s.explain(e); s.err == nil && len(refused) > 1 {
		s = a.newSearch(s.ctx, refused...)
		e.Backlog.Suggestions = s.suggestForAll()
	}
	if len(e.Obstacles) > 0 {
		a.addEarliest(ctx, &e.Obstacles[0], job)
	}
	if e.Incomplete = ctx.Err() == nil && errors.Is(s.err, context.DeadlineExceeded); s.err != nil && !e.Incomplete {
		return nil, s.err
	}
	return e, nil
}

func reportedOn(pod *model.Pod) string {
	for _, condition := range pod.Object.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition.Message
		}
	}
	return ""
}

// pickJob prefers a job that cannot be placed to one that can.
func (a *Advisor) pickJob(e *Explanation, members map[Object]*model.Pod) (picked engine.WaitingJob, found bool) {
	position := 0
	for _, job := range a.waiting {
		if !job.Foreign {
			position++
		}
		i := slices.IndexFunc(job.Members, func(pod *model.Pod) bool { return members[replica.KeyFor(pod.Ref)] != nil })
		if i < 0 {
			continue
		}
		if found {
			e.OtherJobs++
		}
		still, waits := a.stillWaiting(job, members)
		if !found || waits && e.State == Fits {
			if picked, found, e.State = job, true, Fits; waits {
				picked, e.State = still, Waiting
			}
			e.Job = new(a.describeJob(picked, position))
		}
	}
	return picked, found
}

// stillWaiting returns the job in which one of those members waits once all that is
// due has been done. It is another than before if a gang has started without it.
func (a *Advisor) stillWaiting(job engine.WaitingJob, members map[Object]*model.Pod) (engine.WaitingJob, bool) {
	for _, pod := range job.Members {
		if still, waits := a.refused[pod.UID]; waits && members[replica.KeyFor(pod.Ref)] != nil {
			return still, true
		}
	}
	return engine.WaitingJob{}, false
}

func (e *Explanation) describeSettled(members map[Object]*model.Pod, jobs []*batchv1.Job) {
	var outcome Outcome
	for key, pod := range members {
		if pod.NodeName != "" && !pod.Finished {
			outcome.Placements = append(outcome.Placements, Placement{Object: key, Node: pod.NodeName})
		}
	}
	slices.SortFunc(outcome.Placements, func(x, y Placement) int { return x.Object.Compare(y.Object) })
	if e.State = Finished; len(outcome.Placements) > 0 {
		e.State, e.Outcome = Placed, &outcome
	} else if len(members) == 0 || len(jobs) > 0 && jobs[0].Status.StartTime != nil {
		// A Job that has started would say so if it had ended.
		e.State, e.Obstacles = Waiting, []Obstacle{whyNoMembers(e.Object, jobs)}
	}
}

// whyNoMembers is for an object that has not ended, and has no pod that runs or waits.
func whyNoMembers(object Object, jobs []*batchv1.Job) Obstacle {
	for _, job := range jobs {
		if ptr.Deref(job.Spec.Suspend, false) {
			return Obstacle{Kind: ByOperator, Summary: fmt.Sprintf("%s is suspended, so it has no pods", replica.KeyOf(job))}
		}
	}
	if IsWorkload(object.Kind) {
		return Obstacle{Kind: ByOperator, Summary: "its controller has created no pods that could run; kubectl describe shows whether it has tried"}
	}
	return Obstacle{Kind: ByGang, Summary: "no pod or Reservation is a member of it yet"}
}
