package advice

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

// Forecast is what the scheduler would do in a scenario.
type Forecast struct {
	// AllPlaced says that no member of Workloads waits.
	AllPlaced bool `json:"allPlaced"`
	// Workloads is what the scenario needs placed: its own objects, and the pods of
	// each removed node. If it has neither, it is the jobs that wait already.
	Workloads []Workload `json:"workloads"`
	Evictions []Eviction `json:"evictions,omitempty"`
	// AlsoPlaced is what waits already, and would start thanks to the scenario.
	AlsoPlaced []Placement `json:"alsoPlaced,omitempty"`
	// Broken has the gangs that would run in part.
	Broken []BrokenGang `json:"broken,omitempty"`
	// Risks are the limits that it lowers below what their quotas use.
	Risks []Risk `json:"risks,omitempty"`
	// Problems is what is wrong with the scenario's objects, and what they ask for without effect.
	Problems []Problem `json:"problems,omitempty"`
	// Notes are the assumptions that were made.
	Notes []string `json:"notes,omitempty"`
}

// Workload is an object, and what becomes of its pods.
type Workload struct {
	Object Object `json:"object"`
	// PartOf is set if the object is itself a pod or a Reservation, and has a gang or an owner.
	PartOf  Object `json:"partOf,omitzero"`
	Members []Fate `json:"members"`
}

// Fate is what becomes of one pod or Reservation. It has a node or an obstacle.
type Fate struct {
	Object      Object    `json:"object"`
	Node        string    `json:"node,omitempty"`
	Reservation string    `json:"reservation,omitempty"`
	Adopts      []Object  `json:"adopts,omitempty"`
	Obstacle    *Obstacle `json:"obstacle,omitempty"`
	// Behind is set if the obstacle is a quota that counts waiting pods, and some of those
	// are of its own workload. It is why the nodes do not take them.
	Behind *Obstacle `json:"behind,omitempty"`
	// From is set for a booking that would get its node.
	From time.Time `json:"from,omitzero"`
	// Workload is set for a pod of a removed node: its gang, its owner, or else itself.
	Workload Object `json:"workload,omitzero"`
	Outlook
}

// waitingWorkloads returns the jobs that still wait once all that is due has been done.
func (a *Advisor) waitingWorkloads() []Workload {
	workloads := []Workload{}
	for _, job := range a.waiting {
		workload := Workload{Object: a.describeJob(job, 0).Object}
		for _, pod := range job.Members {
			if still, waits := a.refused[pod.UID]; waits && !job.Foreign && still.Booked[pod.UID] == "" {
				workload.Members = append(workload.Members, Fate{Object: replica.KeyFor(pod.Ref)})
			}
		}
		if len(workload.Members) > 0 {
			workloads = append(workloads, workload)
		}
	}
	return workloads
}

// decideFates is given, for each pod that was never created, why not.
func (sim *simulation) decideFates(ctx context.Context, uncreated map[Object]*Obstacle) {
	a, forecast, done := sim.advisor, sim.forecast, sim.done
	forecast.AllPlaced, forecast.Evictions = true, done.evictions
	waiting, obstacles := a.refusedJobs(), map[types.UID]*Obstacle{}
	byNodes := sync.OnceValue(a.nodeObstaclesByWorkload)
	for w := range forecast.Workloads {
		workload := &forecast.Workloads[w]
		for i := range workload.Members {
			fate := &workload.Members[i]
			switch pod := a.replica.Member(fate.Object); {
			case pod == nil:
			case workload.Object.Kind == model.KindNode:
				fate.Workload = WorkloadOf(pod)
			case workload.Object == fate.Object && WorkloadOf(pod) != fate.Object:
				workload.PartOf = WorkloadOf(pod)
			}
			if fate.Obstacle = uncreated[fate.Object]; fate.Obstacle == nil {
				sim.decideFate(ctx, fate, waiting, obstacles)
			}
			if fate.Obstacle != nil && fate.Obstacle.CountsWaiting() {
				fate.Behind = byNodes()[WorkloadOf(a.replica.Member(fate.Object))]
			}
			forecast.AllPlaced = forecast.AllPlaced && fate.Node != ""
		}
	}
	for _, placement := range done.placed {
		forecast.AlsoPlaced = append(forecast.AlsoPlaced, placement)
	}
	slices.SortFunc(forecast.AlsoPlaced, func(x, y Placement) int { return x.Object.Compare(y.Object) })
}

// decideFate takes the member's placement out of done. obstacles remembers each job's, by its first member.
func (sim *simulation) decideFate(ctx context.Context, fate *Fate, waiting map[types.UID]engine.WaitingJob, obstacles map[types.UID]*Obstacle) {
	a, done := sim.advisor, sim.done
	pod := a.replica.Member(fate.Object)
	if pod == nil {
		fate.Obstacle = new(evictedAtOnce())
		return
	}
	placement := done.placed[pod.UID]
	delete(done.placed, pod.UID)
	fate.Adopts = placement.Adopts
	job, waits := waiting[pod.UID]
	if node := job.Booked[pod.UID]; node != "" {
		fate.Node, fate.From = node, pod.Span().From
		return
	}
	// A nominated pod gets its node once the pods that are leaving it have gone.
	if fate.Node, fate.Reservation = cmp.Or(placement.Node, pod.NodeName, job.Nominated[pod.UID]), placement.Reservation; fate.Node != "" {
		return
	}
	if !waits {
		fate.Obstacle = &Obstacle{Kind: ByFault, Summary: "it has expired already"}
		return
	}
	first := job.Members[0].UID
	if obstacles[first] == nil {
		obstacles[first] = new(a.obstacleOf(job))
		a.addEarliest(ctx, obstacles[first], job)
	}
	fate.Obstacle = obstacles[first]
}

// problemsOf leaves out the faults that make a pod wait, since its fate names them.
func (a *Advisor) problemsOf(p *proposal.Proposal, workloads []Workload) problems {
	found := problems{}
	for _, workload := range workloads {
		for _, fate := range workload.Members {
			if pod := a.replica.Member(fate.Object); pod != nil {
				found.add(pod.Ref, slices.DeleteFunc(slices.Concat(pod.Faults, a.quotaFaultsOf(pod)), func(f model.Fault) bool { return f.Blocking }))
			}
		}
	}
	for ref, faults := range a.engine.Ledger().Quotas.Faults() {
		if slices.ContainsFunc(p.Objects, func(object replica.Object) bool { return replica.KeyOf(object) == replica.KeyFor(ref) }) {
			found.add(ref, faults)
		}
	}
	return found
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

// addOutlooks says when the members that wait would start.
func (sim *simulation) addOutlooks(ctx context.Context) {
	a, forecast := sim.advisor, sim.forecast
	if forecast.AllPlaced {
		return
	}
	a.engine.Forecast(ctx)
	waiting := a.refusedJobs()
	for _, workload := range forecast.Workloads {
		for i, fate := range workload.Members {
			if pod := a.replica.Member(fate.Object); pod != nil && fate.Obstacle != nil {
				workload.Members[i].Outlook = outlookOf(waiting[pod.UID])
			}
		}
	}
}
