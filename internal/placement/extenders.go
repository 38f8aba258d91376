package placement

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
)

// newExtenders puts the ignorable extenders last.
func newExtenders(configs []schedulerconfig.Extender) ([]fwk.Extender, error) {
	var required, ignorable []fwk.Extender
	for i, config := range configs {
		extender, err := scheduler.NewHTTPExtender(&config)
		if err != nil {
			return nil, fmt.Errorf("extenders[%d]: %w", i, err)
		}
		if extender.IsIgnorable() {
			ignorable = append(ignorable, extender)
		} else {
			required = append(required, extender)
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

func (p *Placer) extendersFor(pod *corev1.Pod) []fwk.Extender {
	var interested []fwk.Extender
	for _, extender := range p.extenders {
		if extender.IsInterested(pod) {
			interested = append(interested, extender)
		}
	}
	return interested
}

func (q *query) filterByExtenders(ctx context.Context, refusal *Refusal) error {
	for _, extender := range q.Subject.extenders {
		if len(q.feasible.slots) == 0 || q.SkipExtenders {
			break
		}
		passed, failed, unresolvable, err := extender.Filter(q.Subject.object, q.infosOf(q.feasible.slots))
		if err != nil && extender.IsIgnorable() {
			klog.FromContext(ctx).Info("Skipping an ignorable extender that failed", "extender", extender.Name(), "err", err)
			continue
		} else if err != nil {
			return fmt.Errorf("extender %s: %w", extender.Name(), err)
		}
		kept := make(map[string]bool, len(passed))
		for _, info := range passed {
			if info != nil && info.Node() != nil {
				kept[info.Node().Name] = true
			}
		}
		q.feasible.keep(func(slot int32) bool {
			name := q.mirror.nodes[slot].entry.Name
			if !kept[name] {
				refusal.count(Anything, 1, cmp.Or(unresolvable[name], failed[name], "node(s) were refused by an extender"))
			}
			return kept[name]
		})
	}
	return nil
}

// scoreByExtenders ignores an extender that fails, as upstream does.
func (q *query) scoreByExtenders(ctx context.Context, infos []fwk.NodeInfo) {
	if q.SkipExtenders {
		return
	}
	for _, extender := range q.Subject.extenders {
		priorities, weight, err := extender.Prioritize(q.Subject.object, infos)
		if err != nil {
			klog.FromContext(ctx).Info("An extender failed to score", "extender", extender.Name(), "err", err)
			continue
		}
		scores := make(map[string]int64, len(*priorities))
		for _, priority := range *priorities {
			scores[priority.Host] += priority.Score
		}
		for i, info := range infos {
			q.feasible.totals[i] += scores[info.Node().Name] * weight * (fwk.MaxScore / extenderv1.MaxExtenderPriority)
		}
	}
}

// Binder is an extender that binds pods in the scheduler's place.
type Binder interface {
	Bind(*corev1.Binding) error
	IsIgnorable() bool
}

// Binder returns the extender that binds this pod, or nil.
func (s *Subject) Binder() Binder {
	for _, extender := range s.extenders {
		if extender.IsBinder() {
			return extender
		}
	}
	return nil
}
