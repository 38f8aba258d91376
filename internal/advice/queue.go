package advice

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// Job is what the scheduler places in one decision: a pod, a Reservation, or a group of gangs.
type Job struct {
	// Object is, for a gang, its PodGroup whether or not it has one, or the owner that
	// sizes it. For a group it is the first member's.
	Object Object `json:"object"`
	// Workload is what it is part of: its gang, its owner, or else itself.
	Workload Object `json:"workload"`
	// Gangs lists the gangs of a group, as namespace/name, after the API unless that is Koordinator's.
	Gangs []string `json:"gangs,omitempty"`
	// Position counts from one. It is zero for another scheduler's job.
	Position int   `json:"position"`
	Priority int32 `json:"priority"`
	// Unranked is set for a Reservation that was given no priority. Whatever Priority says,
	// it only goes first in the queue, and takes room from nobody.
	Unranked bool      `json:"unranked,omitempty"`
	Created  time.Time `json:"created"`
	Quota    string    `json:"quota,omitempty"`
	// Pools are those in which it may run. Quota is its quota in the first.
	Pools []model.PoolName `json:"pools,omitempty"`
	// Members counts those that wait, and Requests is their sum.
	Members  int                 `json:"members"`
	Requests corev1.ResourceList `json:"requests"`
	// Broken has those of its gangs that run in part.
	Broken []BrokenGang `json:"broken,omitempty"`
	Outlook
}

// QueuedJob is a job and why it waits.
type QueuedJob struct {
	Job
	// State is [Waiting] or [Fits].
	State State `json:"state"`
	// Obstacle is the first that a waiting job meets.
	Obstacle *Obstacle `json:"obstacle,omitempty"`
	// Evictions counts the pods that must go for a job that fits.
	Evictions int `json:"evictions,omitempty"`
}

// Queue is what waits for the scheduler.
type Queue struct {
	// Jobs are in the order in which it takes them.
	Jobs []QueuedJob `json:"jobs"`
	// Workloads are the same jobs, summed up.
	Workloads []QueuedWorkload `json:"workloads"`
	// Broken has all gangs that run in part, whether or not a member waits.
	Broken []BrokenGang `json:"broken,omitempty"`
	// OtherSchedulers counts the waiting jobs that are not its own.
	OtherSchedulers int `json:"otherSchedulers,omitempty"`
	// Mislabelled has the running pods that may not use the quota that they name.
	Mislabelled []Problem `json:"mislabelled,omitempty"`
}

// Queue returns the jobs of all namespaces.
func (a *Advisor) Queue(ctx context.Context) (*Queue, error) {
	if err := a.settle(ctx); err != nil {
		return nil, err
	}
	queue := &Queue{Jobs: []QueuedJob{}, Mislabelled: a.mislabelled(slices.Values(a.members))}
	for _, job := range a.waiting {
		if job.Foreign {
			queue.OtherSchedulers++
			continue
		}
		queued := QueuedJob{Job: a.describeJob(job, len(queue.Jobs)+1), State: Fits}
		if still, waits := a.refused[job.Members[0].UID]; waits && !a.due.placedAny(job.Members) {
			queued.State, queued.Obstacle = Waiting, new(a.obstacleOf(still))
		} else {
			queued.Evictions = len(a.due.outcomeOf(job).Evictions)
		}
		queue.Jobs = append(queue.Jobs, queued)
	}
	queue.Workloads, queue.Broken = byWorkload(queue.Jobs), a.broken.list()
	return queue, nil
}

// refusedJobs maps each member that waits at present to its job.
func (a *Advisor) refusedJobs() map[types.UID]engine.WaitingJob {
	jobs := map[types.UID]engine.WaitingJob{}
	for _, job := range a.engine.WaitingJobs() {
		for _, pod := range job.Members {
			jobs[pod.UID] = job
		}
	}
	return jobs
}

func (a *Advisor) describeJob(job engine.WaitingJob, position int) Job {
	first, requests := job.Members[0], model.Resources{}
	for _, pod := range job.Members {
		requests.Add(pod.Requests)
	}
	described := Job{
		Object: replica.KeyFor(first.Ref), Position: position, Priority: job.Rank.Priority, Created: job.Rank.Created.UTC(),
		Members: len(job.Members), Requests: requests.List(), Pools: job.Pools, Unranked: !first.Ranked(),
		Workload: WorkloadOf(first), Broken: a.broken.of(slices.Values(job.Members)),
	}
	described.Outlook = outlookOf(a.refused[first.UID])
	if job.Foreign {
		described.Position = 0
	}
	if quotas := a.engine.Ledger().Quotas; !quotas.OnlyBuiltIn() {
		described.Quota = quotas.HomeOf(first).String()
	}
	if job.Group != "" {
		described.Object = replica.KeyFor(first.Gang.ID.Object())
		described.Gangs = strings.Split(string(job.Group), ",")
	}
	return described
}

// QueuedWorkload sums up the waiting jobs of one workload, such as the pods of a sweep.
// Its position, and all else that does not add up, is that of the first. Its obstacle and start
// are those of the first that has one.
type QueuedWorkload struct {
	QueuedJob
	Jobs int `json:"jobs"`
	// Fit counts the members that could start now.
	Fit int `json:"fit,omitempty"`
}

func byWorkload(jobs []QueuedJob) []QueuedWorkload {
	all, index := []QueuedWorkload{}, map[Object]int{}
	var requests []model.Resources
	for _, job := range jobs {
		i, known := index[job.Workload]
		if !known {
			i, index[job.Workload] = len(all), len(all)
			all, requests = append(all, QueuedWorkload{QueuedJob: job}), append(requests, model.Resources{})
			all[i].Object, all[i].Members, all[i].Evictions, all[i].HeldOn = job.Workload, 0, 0, nil
		}
		w := &all[i]
		w.Jobs, w.Members, w.Evictions = w.Jobs+1, w.Members+job.Members, w.Evictions+job.Evictions
		requests[i].Add(model.ResourcesOf(job.Requests))
		if job.State == Fits {
			w.Fit += job.Members
		} else if w.State == Fits {
			w.State, w.Obstacle, w.Start = Waiting, job.Obstacle, job.Start
		}
		w.HeldOn = append(w.HeldOn, job.HeldOn...)
	}
	for i := range all {
		slices.Sort(all[i].HeldOn)
		all[i].Requests, all[i].HeldOn = requests[i].List(), slices.Compact(all[i].HeldOn)
	}
	return all
}
