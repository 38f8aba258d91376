package advice

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/workloads"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/replica"
)

// WorkloadOf names what people think of a pod as part of: its gang, or else its owner.
func WorkloadOf(pod *model.Pod) Object {
	if pod.Gang.ID != "" {
		return replica.KeyFor(pod.Gang.ID.Object())
	}
	if owner, owned := ownerOf(pod); owned {
		return owner
	}
	return replica.KeyFor(pod.Ref)
}

// ownerOf returns the outermost owner that the pod tells of.
func ownerOf(pod *model.Pod) (Object, bool) {
	controller, given := pod.Controller, pod.Object.Labels
	if controller == nil || pod.Reservation != nil {
		return Object{}, false
	}
	owner := Object{Kind: model.Kind(controller.Kind), Namespace: pod.Namespace, Name: controller.Name}
	switch deployment, rolled := strings.CutSuffix(controller.Name, "-"+given[appsv1.DefaultDeploymentUniqueLabelKey]); {
	case given[workloads.LabelJobSetName] != "":
		owner.Kind, owner.Name = model.KindJobSet, given[workloads.LabelJobSetName]
	case given[workloads.LabelLWSName] != "":
		owner.Kind, owner.Name = model.KindLeaderWorkerSet, given[workloads.LabelLWSName]
	case rolled && controller.Kind == "ReplicaSet":
		owner.Kind, owner.Name = KindDeployment, deployment
	}
	return owner, true
}

// nodeObstaclesByWorkload has, for each workload, the obstacle of its first job that waits for nodes.
func (a *Advisor) nodeObstaclesByWorkload() map[Object]*Obstacle {
	obstacles := map[Object]*Obstacle{}
	for _, job := range a.engine.WaitingJobs() {
		_, byNodes := causeOf(job.Reason).(*placement.Refusal)
		if workload := WorkloadOf(job.Members[0]); byNodes && obstacles[workload] == nil {
			obstacles[workload] = new(a.obstacleOf(job))
		}
	}
	return obstacles
}

// BrokenGang is a gang that runs in part. Its running members hold room that they cannot use.
type BrokenGang struct {
	Object Object       `json:"object"`
	Name   model.GangID `json:"name"`
	// Running members have a node, and Needed is the gang's minimum.
	Running int `json:"running"`
	Needed  int `json:"needed"`
}

func (g BrokenGang) String() string {
	return fmt.Sprintf("gang %q is broken: it runs with %d of the %s that it needs", g.Name, g.Running, Count(g.Needed, "member"))
}

type brokenGangs map[model.GangID]BrokenGang

// brokenGangs returns those that are broken at present.
func (a *Advisor) brokenGangs() brokenGangs {
	broken := brokenGangs{}
	for _, view := range a.engine.ViewGangs() {
		if !view.Group.Broken || view.Spec == nil {
			continue
		}
		g := BrokenGang{Object: replica.KeyFor(view.ID.Object()), Name: view.ID, Needed: view.Spec.Min}
		for _, pod := range view.Members {
			if runs(pod) {
				g.Running++
			}
		}
		if g.Running < g.Needed {
			broken[view.ID] = g
		}
	}
	return broken
}

func runs(pod *model.Pod) bool {
	return pod != nil && pod.NodeName != "" && !pod.Finished && !pod.Terminating
}

// of returns the gangs of some pods.
func (b brokenGangs) of(pods iter.Seq[*model.Pod]) []BrokenGang {
	if len(b) == 0 {
		return nil
	}
	theirs := brokenGangs{}
	for pod := range pods {
		if g, is := b[pod.Gang.ID]; is {
			theirs[g.Name] = g
		}
	}
	return theirs.list()
}

func (b brokenGangs) list() []BrokenGang {
	return slices.SortedFunc(maps.Values(b), func(x, y BrokenGang) int { return cmp.Compare(x.Name, y.Name) })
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
