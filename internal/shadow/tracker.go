package shadow

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// finding is one round's difference about one pod.
type finding struct {
	pod *model.Pod
	// reason is why Berth would refuse the pod, and evictions how many it would evict to start its job.
	reason    model.Reason
	evictions int
}

// tracker follows one kind of finding from round to round, and counts those that last.
type tracker struct {
	minDuration time.Duration
	// streaks has the pods of the last round's findings.
	streaks map[types.UID]streak
	ongoing map[replica.Key]*Job
	past    []Job
	totals  Differences
}

// streak is the rounds in a row that have had a finding about a pod.
type streak struct {
	since time.Time
	// counted is how far it is in the totals. It is zero until the streak has lasted.
	counted time.Time
}

func newTracker(minDuration time.Duration) *tracker {
	return &tracker{minDuration: minDuration, ongoing: map[replica.Key]*Job{}, totals: Differences{PodsByReason: map[model.ReasonCode]int{}}}
}

// update takes all of a round's findings, and returns the jobs that begin to count.
func (t *tracker) update(now time.Time, findings []finding) (news []Job) {
	streaks, ongoing := map[types.UID]streak{}, map[replica.Key]*Job{}
	t.totals.PodsNow = 0
	for _, f := range findings {
		s, goesOn := t.streaks[f.pod.UID]
		if !goesOn {
			s.since = now
		}
		if now.Sub(s.since) >= t.minDuration {
			key := advice.WorkloadOf(f.pod)
			if ongoing[key] == nil {
				ongoing[key] = cmp.Or(t.ongoing[key], &Job{Object: key, Scheduler: f.pod.Profile, From: s.since.UTC(), Ongoing: true})
				ongoing[key].describe(f, now)
			}
			t.count(f, ongoing[key], s, now)
			s.counted = now
		}
		streaks[f.pod.UID] = s
	}

	var ended []Job
	for key, job := range t.ongoing {
		if ongoing[key] == nil {
			job.Ongoing = false
			ended = append(ended, *job)
		}
	}
	for key, job := range ongoing {
		if t.ongoing[key] == nil {
			news = append(news, *job)
		}
	}
	t.streaks, t.ongoing, t.past = streaks, ongoing, latest(append(t.past, oldestFirst(ended)...))
	return oldestFirst(news)
}

func (t *tracker) count(f finding, job *Job, s streak, now time.Time) {
	if s.counted.IsZero() {
		s.counted = s.since
		job.Pods++
		t.totals.Pods++
		if f.reason != nil {
			t.totals.PodsByReason[f.reason.Code()]++
		}
	}
	t.totals.PodsNow++
	t.totals.PodSeconds += now.Sub(s.counted).Seconds()
}

func (j *Job) describe(f finding, now time.Time) {
	j.Until, j.Evictions = now.UTC(), f.evictions
	if f.reason != nil {
		j.Reason, j.Message = f.reason.Code(), model.Summary(f.reason)
	}
}

func (t *tracker) differences() Differences {
	d := t.totals
	d.PodSeconds = math.Round(d.PodSeconds)
	d.PodsByReason, d.Jobs = maps.Clone(d.PodsByReason), append([]Job{}, t.past...)
	for _, job := range t.ongoing {
		d.Jobs = append(d.Jobs, *job)
	}
	oldestFirst(d.Jobs)
	return d
}

func oldestFirst(jobs []Job) []Job {
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Or(a.From.Compare(b.From), a.Object.Compare(b.Object)) })
	return jobs
}
