package advice

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// Suggestion is changes that together let a job run, as a dry run has shown. Further
// dry runs have shown that it does not run if any of them is one [Step] smaller.
type Suggestion struct {
	Changes []Change `json:"changes"`
	Outcome Outcome  `json:"outcome"`
}

// newSearch takes jobs in the order of the queue.
func (a *Advisor) newSearch(ctx context.Context, jobs ...engine.WaitingJob) *search {
	last := jobs[len(jobs)-1]
	s := &search{advisor: a, ctx: ctx, jobs: jobs, rivals: a.rivalsOf(last), dryRuns: map[string]*dryRun{}, offered: map[corev1.ResourceName]bool{}}
	for _, job := range jobs {
		s.members = append(s.members, job.Members...)
	}
	for _, member := range s.members {
		for name := range member.Requests {
			if _, known := s.offered[name]; known {
				continue
			}
			s.offered[name] = slices.ContainsFunc(a.engine.Ledger().Column(name).Allocatable, func(amount int64) bool { return amount > 0 })
		}
	}
	return s
}

// explain first removes the obstacles that have only one remedy, to find those behind them.
func (s *search) explain(e *Explanation) {
	lifted, dryRuns := s.pursue(nil, s.enable, s.raiseLimit)
	for _, run := range dryRuns {
		if run.obstacle.Kind != "" && !slices.ContainsFunc(e.Obstacles, run.obstacle.sameAs) {
			e.Obstacles = append(e.Obstacles, run.obstacle)
		}
	}
	last := dryRuns[len(dryRuns)-1]
	e.NodesHaveRoom = last.runs && len(last.outcome.Evictions) == 0

	// Evictions are under way, so nothing else is called for.
	if len(dryRuns[0].job.Nominated) == 0 {
		s.suggestMoreRoom(e, lifted, last)
		s.suggestAskingForLess(e, lifted, s.reduceRequest)
		s.suggestAskingForLess(e, lifted, s.lowerGangMin)
		s.suggestAskingForLess(e, lifted, s.raisePriority)
		s.suggest(e, nil, s.enable, s.joinReservationsQuota)
	}
	s.waits = true
	s.suggestAskingForLess(e, lifted, s.awaitPods)
	slices.SortStableFunc(e.Suggestions, fewerChanges)
}

func fewerChanges(x, y Suggestion) int { return len(x.Changes) - len(y.Changes) }

func (s *search) suggestMoreRoom(e *Explanation, lifted changeSet, last *dryRun) {
	s.suggest(e, lifted, s.raiseLimit, s.raiseShare)
	added := s.suggestNodes(e, lifted, last)
	for _, opening := range s.openings(last) {
		opened, _ := lifted.with(opening)
		if !s.suggest(e, opened, s.raiseLimit) && !added {
			added = s.suggestNodes(e, opened, s.try(opened))
		}
	}
}

func (s *search) suggestNodes(e *Explanation, set changeSet, run *dryRun) bool {
	return slices.ContainsFunc(s.modelNodes(run), func(like string) bool { return s.suggest(e, set, s.raiseLimit, s.addNodesLike(like)) })
}

// suggestAskingForLess does without a larger quota if it can.
func (s *search) suggestAskingForLess(e *Explanation, lifted changeSet, less remedy) {
	if !s.suggest(e, nil, s.enable, less) {
		s.suggest(e, lifted, s.raiseLimit, less)
	}
}

// suggest reports whether the remedies let the job run.
func (s *search) suggest(e *Explanation, from changeSet, remedies ...remedy) bool {
	set, dryRuns := s.pursue(from, remedies...)
	if !dryRuns[len(dryRuns)-1].runs {
		return false
	}
	waits := s.waits
	s.waits = false
	set = s.minimise(set)
	s.waits = waits

	suggestion := Suggestion{Changes: set.changes(), Outcome: s.try(set).outcome}
	for i, change := range suggestion.Changes {
		suggestion.Changes[i].Summary = change.describe(s.advisor.Now()) + s.followers(change, suggestion.Outcome)
	}
	if s.err == nil && !slices.ContainsFunc(e.Suggestions, suggestion.sameAs) {
		e.Suggestions = append(e.Suggestions, suggestion)
	}
	return true
}

// followers accounts for the members beyond a lowered minimum that get a node too. They do
// so one by one, where they could not as a gang.
func (s *search) followers(change Change, outcome Outcome) string {
	if change.Action != LowerGangMin {
		return ""
	}
	ofGang, more := sets.New[Object](), -change.Count
	for _, pod := range s.advisor.members {
		if pod.Gang.ID == model.GangID(change.Name) {
			if ofGang.Insert(replica.KeyFor(pod.Ref)); runs(pod) {
				more++
			}
		}
	}
	for _, placement := range outcome.Placements {
		if ofGang.Has(placement.Object) {
			more++
		}
	}
	if more <= 0 {
		return ""
	}
	return fmt.Sprintf(" (%d more would then follow, one at a time)", more)
}

func (s Suggestion) sameAs(other Suggestion) bool {
	return slices.EqualFunc(s.Changes, other.Changes, func(x, y Change) bool { return x.Summary == y.Summary })
}
