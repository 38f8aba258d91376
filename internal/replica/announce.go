package replica

import (
	"context"
	"runtime"

	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/client-go/util/workqueue"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
)

// observe stands in for the controller that keeps a budget's status up to date.
func observe(object Object) {
	if budget, isBudget := object.(*policyv1.PodDisruptionBudget); isBudget {
		budget.Status.ObservedGeneration = budget.Generation
	}
}

func (r *Replica) parse(e entry) kinds.Changes {
	if e.kind.Parse == nil {
		return kinds.Changes{}
	}
	return e.kind.Parse(kinds.Env{Settings: &r.config.Scheduler.Settings, PriorityOf: r.priorityOf}, kinds.Decoded{Object: e.object, Unread: e.unread})
}

func (r *Replica) priorityOf(name string) (int32, bool) {
	if class := Get[*schedulingv1.PriorityClass](r, "", name); class != nil {
		return class.Value, true
	}
	return 0, false
}

// announceAll parses stored objects side by side, and announces them in order.
func (r *Replica) announceAll(keys []Key) {
	const batch = 256
	entries := make([]entry, len(keys))
	workqueue.ParallelizeUntil(context.WithoutCancel(r.ctx), runtime.GOMAXPROCS(0), len(keys), func(i int) {
		entries[i] = r.entries[keys[i]]
		entries[i].changes = r.parse(entries[i])
	}, workqueue.WithChunkSize(batch))
	for i, e := range entries {
		r.entries[keys[i]] = e
		r.announce(e)
	}
}

func (r *Replica) announce(e entry)     { r.deliver(e, e.changes.Seen, (*informer).seen) }
func (r *Replica) announceGone(e entry) { r.deliver(e, e.changes.Gone, (*informer).gone) }

// deliver tells whoever reads the object's kind: the plugins, or the engine.
func (r *Replica) deliver(e entry, change engine.Change, inform func(*informer, Object)) {
	if e.kind.Has(kinds.ForPlugins) {
		inform(r.caches[e.kind], e.object)
	} else if change != nil {
		r.Send(change)
	}
	r.unpolled = r.unpolled || e.kind.Has(kinds.Sampled)
}

// pollUsage announces the samples of the metrics API, which go together.
func (r *Replica) pollUsage() {
	if !r.unpolled || !r.config.Scheduler.Settings.Load.FromMetricsAPI {
		return
	}
	r.unpolled = false
	nodes, pods := values(All[*metricsv1beta1.NodeMetrics](r)), values(All[*metricsv1beta1.PodMetrics](r))
	r.Send(engine.UsagePolled{Reports: load.FromMetricsAPI(nodes, pods, func(namespace, name string) (*model.Pod, bool) {
		pod := r.Member(Key{model.KindPod, namespace, name})
		return pod, pod != nil
	})})
}

func values[T any](pointers []*T) []T {
	all := make([]T, len(pointers))
	for i, pointer := range pointers {
		all[i] = *pointer
	}
	return all
}
