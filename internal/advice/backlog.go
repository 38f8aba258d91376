package advice

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// Backlog is all that an object has waiting, if that is more than one job.
type Backlog struct {
	Jobs int `json:"jobs"`
	// Members counts those that wait, and Requests is their sum. Fit of them could start now.
	Members  int                 `json:"members"`
	Requests corev1.ResourceList `json:"requests"`
	Fit      int                 `json:"fit,omitempty"`
	// Running counts its other pods, and NotCreated those that a Job creates as others end.
	Running    int `json:"running,omitempty"`
	NotCreated int `json:"notCreated,omitempty"`
	// LastStart is when the last of those that wait will start.
	LastStart *Start `json:"lastStart,omitempty"`
	// Suggestions would each let all that wait run at once.
	Suggestions []Suggestion `json:"suggestions,omitempty"`
}

// backlogOf also returns the jobs that still wait once all that is due has been done.
func (a *Advisor) backlogOf(object Object, members map[Object]*model.Pod) (backlog *Backlog, refused []engine.WaitingJob) {
	backlog = &Backlog{}
	requests := model.Resources{}
	for _, job := range a.waiting {
		before := backlog.Members
		for _, pod := range job.Members {
			if members[replica.KeyFor(pod.Ref)] == nil {
				continue
			}
			backlog.Members++
			requests.Add(pod.Requests)
			if _, waits := a.refused[pod.UID]; !waits {
				backlog.Fit++
			}
		}
		if backlog.Members > before {
			backlog.Jobs++
		}
		if still, waits := a.stillWaiting(job, members); waits {
			refused = append(refused, still)
		}
	}
	for _, pod := range members {
		if runs(pod) {
			backlog.Running++
		}
	}
	if job, is := a.replica.Object(object).(*batchv1.Job); is && job.Spec.Completions != nil {
		backlog.NotCreated = max(int(*job.Spec.Completions-job.Status.Succeeded)-backlog.Running-backlog.Members, 0)
	}
	backlog.Requests, backlog.LastStart = requests.List(), lastStartOf(refused)
	return backlog, refused
}

// suggestForAll looks only for more room: to ask for less, or to wait, is advice for one pod.
func (s *search) suggestForAll() []Suggestion {
	var found Explanation
	lifted, dryRuns := s.pursue(nil, s.enable, s.raiseLimit)
	s.suggestMoreRoom(&found, lifted, dryRuns[len(dryRuns)-1])
	slices.SortStableFunc(found.Suggestions, fewerChanges)
	return found.Suggestions
}
