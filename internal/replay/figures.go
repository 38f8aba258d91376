package replay

import (
	"cmp"
	"slices"
	"time"
)

// Span is a stretch of time, counted from the log's first job.
type Span struct{ From, To time.Duration }

// Outcome is what became of one job.
type Outcome struct {
	// Runs has one span, and one more for each eviction that it came back from.
	Runs     []Span
	Finished bool
	// Nodes is where its last run was. The baselines do not say.
	Nodes []string
	// Reason says why a job that did not finish still waits.
	Reason string
}

// Wait is all the time from a finished job's submission to its end but its run time.
// So it includes the waits after evictions, and work that had to be done again.
func (o *Outcome) Wait(job *Job) time.Duration {
	return o.Runs[len(o.Runs)-1].To - job.Submitted - job.RunTime
}

// Figures sum up a replay. Slowdown and the waits are those of the jobs that finished.
type Figures struct {
	// Slowdown is the mean of (wait + run time) / max(run time, 10 s), each at least 1.
	Slowdown    float64 `json:"slowdown"`
	MeanWait    Seconds `json:"meanWaitSeconds"`
	LongestWait Seconds `json:"longestWaitSeconds"`
	// LargeMeanWait is that of the jobs with at least half the size of the largest.
	LargeMeanWait Seconds `json:"largeJobsMeanWaitSeconds"`
	// Use is the part of the cluster that jobs held, from the first submission to the last end.
	Use        float64 `json:"use"`
	Evictions  int     `json:"evictions"`
	Unfinished int     `json:"unfinished"`
	// Quotas is empty unless jobs name their quota or namespace.
	Quotas []QuotaFigures `json:"quotas,omitempty"`
}

// QuotaFigures are the waits of the finished jobs that name one quota, or else one namespace.
type QuotaFigures struct {
	Name        string  `json:"name"`
	Jobs        int     `json:"jobs"`
	MeanWait    Seconds `json:"meanWaitSeconds"`
	LongestWait Seconds `json:"longestWaitSeconds"`
}

// Seconds is a length of time. A sum of waits can be too long for a [time.Duration].
type Seconds float64

// Hours converts it.
func (s Seconds) Hours() float64 { return float64(s) / time.Hour.Seconds() }

// tally gathers waits.
type tally struct {
	jobs         int
	sum, longest Seconds
}

func (t tally) with(wait time.Duration) tally {
	return tally{t.jobs + 1, t.sum + Seconds(wait.Seconds()), max(t.longest, Seconds(wait.Seconds()))}
}

func (t tally) mean() Seconds { return t.sum / Seconds(max(t.jobs, 1)) }

// Measure takes an outcome for each of the log's jobs.
func Measure(log *Log, cluster *Cluster, outcomes []Outcome) (f Figures) {
	// Without this floor, the jobs that fail at once would decide the slowdown.
	const shortest = 10 * time.Second
	largest := slices.MaxFunc(log.Jobs, func(a, b Job) int { return cmp.Compare(a.Size, b.Size) }).Size
	var all, large tally
	var held float64
	var end time.Duration
	quotas := map[string]tally{}
	for i := range log.Jobs {
		job, outcome := &log.Jobs[i], &outcomes[i]
		for _, run := range outcome.Runs {
			held, end = held+float64(job.Size)*(run.To-run.From).Seconds(), max(end, run.To)
		}
		if f.Evictions += len(outcome.Runs); !outcome.Finished {
			f.Unfinished++
			continue
		}
		f.Evictions--
		wait := outcome.Wait(job)
		f.Slowdown += max((wait+job.RunTime).Seconds()/max(job.RunTime, shortest).Seconds(), 1)
		if all = all.with(wait); 2*job.Size >= largest {
			large = large.with(wait)
		}
		if name := cmp.Or(job.Quota, job.Namespace); name != "" {
			quotas[name] = quotas[name].with(wait)
		}
	}
	f.Slowdown /= float64(max(all.jobs, 1))
	f.MeanWait, f.LongestWait, f.LargeMeanWait = all.mean(), all.longest, large.mean()
	if span := end - log.Jobs[0].Submitted; span > 0 {
		f.Use = held / span.Seconds() / float64(cluster.Capacity())
	}
	for name, t := range quotas {
		f.Quotas = append(f.Quotas, QuotaFigures{name, t.jobs, t.mean(), t.longest})
	}
	slices.SortFunc(f.Quotas, func(a, b QuotaFigures) int { return cmp.Compare(a.Name, b.Name) })
	return f
}
