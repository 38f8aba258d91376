package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

// Scenario is changes that are made together.
type Scenario struct {
	// Proposal is objects to apply. It may be nil.
	Proposal *proposal.Proposal
	AddNodes []NodeCopies
	// RemoveNodes takes nodes away. Their pods need a place again, but for those that come with a node.
	RemoveNodes []string
}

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

// WhatIf runs the scheduler on the scenario until it has nothing left to do.
func (a *Advisor) WhatIf(ctx context.Context, scenario Scenario) (forecast *Forecast, err error) {
	if err := a.checkScenario(scenario); err != nil {
		return nil, err
	}
	if err := a.settle(ctx); err != nil {
		return nil, err
	}
	// A Deployment that looks unchanged is rolled all the same. If it hangs, the scenario is played again without that.
	for unchanged := (unrolled{}); ; {
		known := len(unchanged)
		forecast = &Forecast{Workloads: []Workload{}}
		a.replica.DryRun(func() { err = a.play(ctx, scenario, unchanged, forecast) })
		if err != nil || len(unchanged) == known {
			return forecast, err
		}
	}
}

func (a *Advisor) play(ctx context.Context, scenario Scenario, unchanged unrolled, forecast *Forecast) error {
	p := cmp.Or(scenario.Proposal, &proposal.Proposal{})
	var quotas []engine.QuotaView
	if changesQuotas(p) {
		quotas = a.engine.ViewQuotas(false)
	}
	added := map[string]int{}
	for _, copies := range scenario.AddNodes {
		forecast.Notes = append(forecast.Notes, a.notesOnDomain(copies.Domain)...)
		a.addNodes(copies, added[copies.Like])
		added[copies.Like] += copies.Count
	}
	stages, rollouts := a.propose(p, unchanged, forecast)
	a.removeNodes(scenario.RemoveNodes, forecast)
	if len(forecast.Workloads) == 0 {
		forecast.Workloads = a.backlog()
	}

	done := newRecord()
	stages, err := a.runStages(ctx, stages, rollouts, forecast, done)
	if err != nil {
		return err
	}

	uncreated, found := obstaclesOf(stages), a.problemsOf(p, forecast.Workloads)
	for _, r := range rollouts {
		r.conclude(uncreated, found, unchanged)
	}
	unchanged.warn(found)
	a.conclude(ctx, forecast, done, uncreated)
	a.addDeadlocks(found, stages)
	a.addTraps(found, p)
	forecast.Problems, forecast.Notes, forecast.Broken = found.list(), withoutRepeats(forecast.Notes), a.brokenGangs().list()
	a.addOutlooks(ctx, forecast)
	if quotas != nil {
		forecast.Risks = a.risksSince(quotas)
	}
	return nil
}

func (a *Advisor) checkScenario(scenario Scenario) error {
	names, total := slices.Clone(scenario.RemoveNodes), 0
	for _, copies := range scenario.AddNodes {
		if total += copies.Count; copies.Count < 0 || copies.Count > MaxAddedNodes || total > MaxAddedNodes {
			return fmt.Errorf("cannot add %d nodes: the limit is %d in all", copies.Count, MaxAddedNodes)
		}
		if errs := metav1validation.ValidateLabels(copies.Domain, field.NewPath("domain")); len(errs) > 0 {
			return errs.ToAggregate()
		}
		names = append(names, copies.Like)
	}
	for _, name := range names {
		if a.replica.Object(nodeKey(name)) == nil {
			return fmt.Errorf("%s does not exist", nodeKey(name))
		}
	}
	return nil
}

// propose applies what would exist at once, and returns the rest.
func (a *Advisor) propose(p *proposal.Proposal, unchanged unrolled, forecast *Forecast) (stages []stage, rollouts []*rollout) {
	forecast.Notes = append(forecast.Notes, p.Notes...)
	for _, object := range p.Objects {
		if object.GetUID() != "" {
			a.replica.Delete(replica.KeyOf(object))
		}
		a.replica.Apply(object.DeepCopyObject().(replica.Object))
	}
	note := func(w proposal.Workload, format string, args ...any) {
		forecast.Notes = append(forecast.Notes, fmt.Sprintf("%s exists: %s.", w.Object, fmt.Sprintf(format, args...)))
	}
	for _, w := range p.Workloads {
		later := sets.New[replica.Object]()
		switch old := a.presentPods(w.Object); {
		case len(old) == 0:
		case unchanged[w.Object] != "":
			note(w, "it is taken to be unchanged, since its pods look the same")
			w.Members = nil
		case len(w.Members) != len(old) && a.looksSame(w, old):
			note(w, "it is taken to be scaled from %d to %d, since its pods look the same", len(old), len(w.Members))
			kept := min(len(old), len(w.Members))
			a.deleteAll(old[kept:])
			w.Members = w.Members[kept:]
		case w.Rollout != nil:
			note(w, "it is rolled, with maxSurge %d and maxUnavailable %d", w.Rollout.MaxSurge, w.Rollout.MaxUnavailable)
			rollouts = append(rollouts, newRollout(w, old, a.looksSame(w, old)))
			later.Insert(w.Members...)
		default:
			note(w, "what it has now is taken to be deleted first")
			a.deleteAll(old)
		}
		for _, s := range w.Stages {
			stages = append(stages, stage{Stage: s, workload: w.Object})
			for _, pod := range s.Pods {
				later.Insert(pod)
			}
		}
		forecast.submit(a, w.Object, w.Members, later)
	}
	return stages, rollouts
}

// presentPods returns what a workload has that is unfinished. As a controller would delete
// them, those without a node and then the youngest come last.
func (a *Advisor) presentPods(workload Object) (pods []*model.Pod) {
	candidates := a.members
	// A file may list thousands of pods, each of which can replace only its namesake.
	if workload.Kind == model.KindPod || workload.Kind == model.KindReservation {
		candidates = []*model.Pod{a.replica.Member(workload)}
	}
	for _, pod := range candidates {
		if pod != nil && !pod.Finished && a.belongs(pod, workload) && (!pod.Terminating || workload.Kind != KindDeployment) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(x, y *model.Pod) int {
		if x.Pending() != y.Pending() {
			// No name sorts before any other.
			return cmp.Compare(y.NodeName, x.NodeName)
		}
		return cmp.Or(x.Created.Compare(y.Created), cmp.Compare(x.Name, y.Name))
	})
	return pods
}

func (a *Advisor) deleteAll(pods []*model.Pod) {
	for _, pod := range pods {
		a.replica.Delete(replica.KeyFor(pod.Ref))
	}
}

func (a *Advisor) removeNodes(names []string, forecast *Forecast) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		node, _ := a.engine.ViewNode(name)
		a.replica.Delete(nodeKey(name))
		var displaced []replica.Object
		for _, claim := range node.Claims {
			stored, isPod := a.replica.Object(replica.KeyFor(claim.Pod.Ref)).(*corev1.Pod)
			switch {
			case claim.Pod.Span().Exists() && claim.Kept:
				booking := claim.Pod.Reservation.Object.DeepCopy()
				booking.Status = schedulingv1alpha1.ReservationStatus{}
				displaced = append(displaced, booking)
			case claim.Pod.Reservation != nil && !claim.Kept:
				forecast.Notes = append(forecast.Notes, fmt.Sprintf("Reservation %s is lost with node %s.", claim.Pod.Name, name))
			case !isPod || stored.Spec.NodeName != name:
			case comesWithNode(claim.Pod) || claim.Pod.Terminating:
				a.replica.Delete(replica.KeyOf(stored))
			default:
				pod := stored.DeepCopy()
				pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses}
				displaced = append(displaced, pod)
			}
		}
		forecast.submit(a, nodeKey(name), displaced, nil)
	}
}

// submit adds a workload, and creates its members but for the later ones.
func (f *Forecast) submit(a *Advisor, object Object, members []replica.Object, later sets.Set[replica.Object]) {
	workload := Workload{Object: object, Members: []Fate{}}
	for _, member := range members {
		if !later.Has(member) {
			f.create(a, member)
		}
		workload.Members = append(workload.Members, Fate{Object: replica.KeyOf(member)})
	}
	f.Workloads = append(f.Workloads, workload)
}

// create makes a member that is younger than all that exists, and is Berth's.
func (f *Forecast) create(a *Advisor, member replica.Object) {
	created, key := member.DeepCopyObject().(replica.Object), replica.KeyOf(member)
	created.SetCreationTimestamp(metav1.NewTime(a.Now().Add(time.Nanosecond)))
	a.replica.Delete(key)
	a.replica.Apply(created)
	if pod := a.replica.Member(key); pod.Pending() && !a.answersTo(pod.Profile) {
		a.editMember(pod.Ref, Change{Action: SetSchedulerName, Name: a.ownName()}.editPod)
		f.Notes = append(f.Notes, fmt.Sprintf("Berth does not answer to the scheduler name %q. What gives that name is shown as if it gave %q.", pod.Profile, a.ownName()))
	} else if pod.NodeName != "" {
		f.Notes = append(f.Notes, "A pod with spec.nodeName does not go through the scheduler, so its node is not checked.")
	}
}

func withoutRepeats(notes []string) (kept []string) {
	seen := sets.New[string]()
	for _, note := range notes {
		if !seen.Has(note) {
			seen.Insert(note)
			kept = append(kept, note)
		}
	}
	return kept
}

func (a *Advisor) backlog() []Workload {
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

func (a *Advisor) conclude(ctx context.Context, forecast *Forecast, done *record, uncreated map[Object]*Obstacle) {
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
				a.decideFate(ctx, fate, done, waiting, obstacles)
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
func (a *Advisor) decideFate(ctx context.Context, fate *Fate, done *record, waiting map[types.UID]engine.WaitingJob, obstacles map[types.UID]*Obstacle) {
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
