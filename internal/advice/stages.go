package advice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

// stage is pods that a workload's operator has yet to create.
type stage struct {
	proposal.Stage
	workload Object
}

// run runs the engine and plays the controllers in turn, until neither has anything
// left to do. The stages that remain are never created.
func (sim *simulation) run(ctx context.Context) error {
	a, reached := sim.advisor, map[*proposal.Milestone]bool{}
	isAhead := func(m *proposal.Milestone) bool {
		if _, known := reached[m]; !known {
			reached[m] = a.reach(m)
		}
		return !reached[m]
	}
	roll := func() (moved bool) {
		for _, r := range sim.rollouts {
			moved = r.step(sim) || moved
		}
		return moved
	}
	roll()
	for {
		if err := a.run(ctx, sim.done); err != nil {
			return err
		}
		maps.DeleteFunc(reached, func(_ *proposal.Milestone, is bool) bool { return !is })
		var left []stage
		for _, s := range sim.stages {
			if slices.ContainsFunc(s.After, isAhead) {
				left = append(left, s)
				continue
			}
			for _, pod := range s.Pods {
				sim.create(pod)
			}
		}
		if !roll() && len(left) == len(sim.stages) {
			return nil
		}
		sim.stages = left
	}
}

// reach reports whether a milestone's pods all have nodes, and ends them if it waits for that.
func (a *Advisor) reach(m *proposal.Milestone) bool {
	for _, pod := range m.Pods {
		if member := a.replica.Member(replica.KeyOf(pod)); member == nil || member.NodeName == "" {
			return false
		}
	}
	if m.Succeeded {
		for _, pod := range m.Pods {
			edit(a, replica.KeyOf(pod), func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
		}
	}
	return true
}

// obstaclesOf says of each pod of the stages why it does not exist.
func obstaclesOf(stages []stage) map[Object]*Obstacle {
	obstacles := map[Object]*Obstacle{}
	for _, s := range stages {
		obstacle := &Obstacle{Kind: ByOperator, Summary: "it is created only once " + s.When}
		for _, pod := range s.Pods {
			obstacles[replica.KeyOf(pod)] = obstacle
		}
	}
	return obstacles
}

// addDeadlocks finds the gangs that wait for members which are created only once others
// of them run. It reports one for each workload, and none that the engine finds invalid.
func (a *Advisor) addDeadlocks(found problems, stages []stage) {
	reported, judged := map[Object]bool{}, map[model.GangID]bool{}
	for _, s := range stages {
		id := a.config.Settings.ParsePod(s.Pods[0]).Gang.ID
		awaitsGang := func(m *proposal.Milestone) bool {
			return slices.ContainsFunc(m.Pods, func(pod *corev1.Pod) bool {
				member := a.replica.Member(replica.KeyOf(pod))
				return member != nil && member.Pending() && member.Gang.ID == id
			})
		}
		if id == "" || reported[s.workload] || judged[id] || !slices.ContainsFunc(s.After, awaitsGang) {
			continue
		}
		judged[id] = true
		gang, _ := a.engine.ViewGang(id)
		if gang.Spec == nil || len(gang.Spec.Blocking) > 0 || gang.Spec.Min <= len(gang.Members) {
			continue
		}
		reported[s.workload] = true
		fault := model.Fault{Blocking: true, Problem: fmt.Sprintf(
			"it would never start, since its minimum of %d includes pods that are created only once %s; %s",
			gang.Spec.Min, s.When, cmp.Or(s.Remedy, fmt.Sprintf("lower the minimum to %d", len(gang.Members))),
		)}
		found[fault] = append(found[fault], s.workload)
	}
}
