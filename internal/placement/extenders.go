package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
)

type extender struct {
	fwk.Extender
	// wholeNodes says that it is sent node objects, which are costly to encode, and not names.
	wholeNodes bool
}

func (e extender) judgesNodes() bool { return e.IsFilter() || e.IsPrioritizer() }

func (e extender) mayRefuse() bool { return e.IsFilter() || e.SupportsPreemption() }

// decides is false of one that only binds.
func (e extender) decides() bool { return e.judgesNodes() || e.SupportsPreemption() }

const (
	// shortlist is how many of the best nodes an extender that only filters is sent at first.
	shortlist = 100
	// fewNames is how many names cost too little to shorten. kube-scheduler sends as many of 5,000.
	fewNames = 500
)

// shortlistSuffices is false if an extender scores, since the best node may then be any.
func shortlistSuffices(extenders []extender, nodes int) bool {
	return nodes > shortlist && !slices.ContainsFunc(extenders, extender.IsPrioritizer) &&
		(nodes > fewNames || slices.ContainsFunc(extenders, func(e extender) bool { return e.IsFilter() && e.wholeNodes }))
}

// newExtenders puts the ignorable extenders last.
func newExtenders(configs []schedulerconfig.Extender) ([]extender, error) {
	var required, ignorable []extender
	for i, config := range configs {
		client, err := scheduler.NewHTTPExtender(&config)
		if err != nil {
			return nil, fmt.Errorf("extenders[%d]: %w", i, err)
		}
		if e := (extender{Extender: client, wholeNodes: !config.NodeCacheCapable}); e.IsIgnorable() {
			ignorable = append(ignorable, e)
		} else {
			required = append(required, e)
		}
	}
	return append(required, ignorable...), nil
}

// leftToExtenders lists the resources whose fit only an extender can judge.
func leftToExtenders(configs []schedulerconfig.Extender) []string {
	var resources []string
	for _, config := range configs {
		for _, resource := range config.ManagedResources {
			if resource.IgnoredByScheduler {
				resources = append(resources, resource.Name)
			}
		}
	}
	return resources
}

func (p *Placer) extendersFor(pod *corev1.Pod) []extender {
	var interested []extender
	for _, e := range p.extenders {
		if e.IsInterested(pod) {
			interested = append(interested, e)
		}
	}
	return interested
}

// Binder is an extender that binds pods in the scheduler's place.
type Binder interface {
	Bind(*corev1.Binding) error
	IsIgnorable() bool
}

// Binder returns the extender that binds this pod, or nil.
func (s *Subject) Binder() Binder {
	for _, e := range s.extenders {
		if e.IsBinder() {
			return e
		}
	}
	return nil
}
