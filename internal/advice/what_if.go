package advice

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/proposal"
)

// Scenario is changes that are made together.
type Scenario struct {
	// Proposal is objects to apply. It may be nil.
	Proposal *proposal.Proposal
	AddNodes []NodeCopies
	// RemoveNodes takes nodes away. Their pods need a place again, but for those that come with a node.
	RemoveNodes []string
}

// WhatIf runs the scheduler on the scenario until it has nothing left to do.
func (a *Advisor) WhatIf(ctx context.Context, scenario Scenario) (_ *Forecast, err error) {
	if err := a.checkScenario(scenario); err != nil {
		return nil, err
	}
	if err := a.settle(ctx); err != nil {
		return nil, err
	}
	// A Deployment that looks unchanged is rolled all the same. If it hangs, the scenario is played again without that.
	for unchanged := (unchangedDeployments{}); ; {
		known := len(unchanged)
		sim := &simulation{advisor: a, unchanged: unchanged, done: newRecord(), forecast: &Forecast{Workloads: []Workload{}}}
		a.replica.DryRun(func() { err = sim.play(ctx, scenario) })
		if err != nil || len(unchanged) == known {
			return sim.forecast, err
		}
	}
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

// simulation is one dry run of a scenario.
type simulation struct {
	advisor *Advisor
	// unchanged is kept from one simulation of a scenario to the next.
	unchanged unchangedDeployments
	// stages and rollouts have the pods that controllers have yet to create.
	stages   []stage
	rollouts []*rollout
	done     *record
	forecast *Forecast
}

func (sim *simulation) play(ctx context.Context, scenario Scenario) error {
	a, forecast, p := sim.advisor, sim.forecast, cmp.Or(scenario.Proposal, &proposal.Proposal{})
	var quotas []engine.QuotaView
	if changesQuotas(p) {
		quotas = a.engine.ViewQuotas(false)
	}
	sim.addNodes(scenario.AddNodes)
	sim.propose(p)
	sim.removeNodes(scenario.RemoveNodes)
	if len(forecast.Workloads) == 0 {
		forecast.Workloads = a.waitingWorkloads()
	}
	if err := sim.run(ctx); err != nil {
		return err
	}

	uncreated, found := obstaclesOf(sim.stages), a.problemsOf(p, forecast.Workloads)
	for _, r := range sim.rollouts {
		r.conclude(uncreated, found, sim.unchanged)
	}
	sim.unchanged.warn(found)
	sim.decideFates(ctx, uncreated)
	a.addDeadlocks(found, sim.stages)
	a.addTraps(found, p)
	forecast.Problems, forecast.Notes, forecast.Broken = found.list(), withoutRepeats(forecast.Notes), a.brokenGangs().list()
	sim.addOutlooks(ctx)
	if quotas != nil {
		forecast.Risks = a.risksSince(quotas)
	}
	return nil
}

func (sim *simulation) note(notes ...string) {
	sim.forecast.Notes = append(sim.forecast.Notes, notes...)
}

func withoutRepeats(notes []string) []string {
	seen := sets.New[string]()
	return slices.DeleteFunc(notes, func(note string) bool {
		repeated := seen.Has(note)
		seen.Insert(note)
		return repeated
	})
}
