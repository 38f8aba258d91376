package replica

import (
	"context"
	"runtime"
	"slices"
	"sync"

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
	settings := &r.config.Scheduler.Settings
	if e.kind.Parse == nil || e.kind.SwitchedOff(settings) {
		return kinds.Changes{}
	}
	return e.kind.Parse(kinds.Env{Settings: settings, ClassNamed: r.classNamed}, kinds.Decoded{Object: e.object, Unread: e.unread})
}

func (r *Replica) classNamed(name string) *schedulingv1.PriorityClass {
	return Get[*schedulingv1.PriorityClass](r, "", name)
}

// announceAll parses the stored entries side by side, and announces them in order. It calls
// announced after each batch, while later ones are being parsed.
func (r *Replica) announceAll(entries []entry, announced func()) {
	const batchSize = 256
	batches := slices.Collect(slices.Chunk(entries, batchSize))
	parsed := make([]sync.Once, len(batches))
	parse := func(i int) {
		parsed[i].Do(func() {
			for j := range batches[i] {
				batches[i][j].changes = r.parse(batches[i][j])
			}
		})
	}
	var parsers sync.WaitGroup
	parsers.Go(func() {
		workqueue.ParallelizeUntil(context.WithoutCancel(r.ctx), max(runtime.GOMAXPROCS(0)-1, 1), len(batches), parse)
	})
	for i, batch := range batches {
		parse(i)
		for _, e := range batch {
			r.announce(e)
		}
		announced()
	}
	// Parsing reads the stored entries.
	parsers.Wait()
	for _, e := range entries {
		r.entries[KeyOf(e.object)] = e
	}
}

func (r *Replica) announce(e entry)     { r.deliver(e, e.changes.Seen, (*informer).seen) }
func (r *Replica) announceGone(e entry) { r.deliver(e, e.changes.Gone, (*informer).gone) }

func (r *Replica) deliver(e entry, change engine.Change, inform func(*informer, Object)) {
	if carry := r.config.Hooks.Carry; carry != nil {
		carried := e // So that only this path puts an entry on the heap.
		carry(e.kind.Name, func() { r.tell(carried, change, inform) })
	} else {
		r.tell(e, change, inform)
	}
}

// tell reaches whoever reads the object's kind: the plugins, or the engine.
func (r *Replica) tell(e entry, change engine.Change, inform func(*informer, Object)) {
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
