package shadow

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// cluster is every object that scheduling reads. They are shared: never modify one.
type cluster map[replica.Key]kinds.Decoded

// pod returns the present version of a pod, or nil if it has gone.
func (c cluster) pod(of *corev1.Pod) *corev1.Pod {
	if pod, found := c[replica.KeyOf(of)].Object.(*corev1.Pod); found && pod.UID == of.UID {
		return pod
	}
	return nil
}

func waits(pod *corev1.Pod) bool { return pod != nil && pod.Spec.NodeName == "" && alive(pod) }

func runs(pod *corev1.Pod) bool { return pod != nil && pod.Spec.NodeName != "" && alive(pod) }

func alive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// trial is Berth's engine on a copy of a cluster.
type trial struct {
	*replica.Replica
	clock *clocktesting.FakeClock
	last  *outcome
}

// outcome is what Berth does in one run.
type outcome struct {
	started sets.Set[types.UID]
	// evictionsFor has, for each pod, those that make room for it.
	evictionsFor map[types.UID][]*engine.Eviction
}

func newTrial(ctx context.Context, cfg *config.Config, objects cluster, now time.Time) (*trial, error) {
	t := &trial{clock: clocktesting.NewFakeClock(now)}
	var err error
	t.Replica, err = replica.New(klog.NewContext(ctx, logr.Discard()), replica.Config{
		Scheduler: cfg, Clock: t.clock, Hooks: replica.Hooks{Bind: t.bind, Evict: t.evict}, NoPodStatus: true,
	})
	if err != nil {
		return nil, err
	}
	t.load(objects)
	return t, nil
}

// load takes objects in the order of a snapshot.
func (t *trial) load(objects cluster) {
	byKind, unread := map[*kinds.Kind][]replica.Object{}, map[replica.Key]model.Faults{}
	for _, key := range slices.SortedFunc(maps.Keys(objects), replica.Key.Compare) {
		d := objects[key]
		byKind[kinds.Of(d.Object)] = append(byKind[kinds.Of(d.Object)], withoutNomination(d.Object))
		if len(d.Unread) > 0 {
			unread[key] = d.Unread
		}
	}
	var ordered []replica.Object
	for _, kind := range kinds.All() {
		ordered = append(ordered, byKind[kind]...)
	}
	t.Load(ordered, unread)
	t.CatchUp()
}

// withoutNomination keeps Berth from taking over the other scheduler's plan for a pod.
func withoutNomination(object replica.Object) replica.Object {
	pod, isPod := object.(*corev1.Pod)
	if !isPod || pod.Status.NominatedNodeName == "" {
		return object
	}
	copied := *pod
	copied.Status.NominatedNodeName = ""
	return &copied
}

// add creates a copy of a pod, on a node or, if that is empty, waiting.
func (t *trial) add(pod *corev1.Pod, node string) {
	copied := *pod
	copied.Spec.NodeName, copied.Status.NominatedNodeName = node, ""
	t.Apply(&copied)
}

func (t *trial) run(ctx context.Context) (*outcome, error) {
	t.last = &outcome{started: sets.New[types.UID](), evictionsFor: map[types.UID][]*engine.Eviction{}}
	return t.last, t.Settle(ctx)
}

func (t *trial) bind(request *engine.BindRequest) {
	for _, binding := range request.Bindings {
		t.last.started.Insert(binding.Pod.UID)
	}
	t.AnswerBindRequest(request, nil)
}

func (t *trial) evict(eviction *engine.Eviction) {
	for _, nominee := range eviction.Nominees {
		t.last.evictionsFor[nominee] = append(t.last.evictionsFor[nominee], eviction)
	}
	t.AnswerEviction(eviction, func(victim *model.Pod) bool {
		t.last.started.Delete(victim.UID)
		t.Delete(replica.KeyFor(victim.Ref))
		return true
	})
}

// refusals has the reason of each pod that waits after a run. One that waits only for pods
// which are leaving is not refused.
func (t *trial) refusals() map[types.UID]model.Reason {
	reasons := map[types.UID]model.Reason{}
	for _, job := range t.Engine.WaitingJobs() {
		for _, pod := range job.Members {
			if job.Reason != nil && job.Nominated[pod.UID] == "" {
				reasons[pod.UID] = job.Reason
			}
		}
	}
	return reasons
}

// victimsFor lists, in order of name, the pods that were evicted for a job.
func (o *outcome) victimsFor(members []*model.Pod) (victims []*model.Pod) {
	evictions := sets.New[*engine.Eviction]()
	for _, pod := range members {
		evictions.Insert(o.evictionsFor[pod.UID]...)
	}
	for eviction := range evictions {
		for _, victim := range eviction.Victims {
			victims = append(victims, victim.Pod)
		}
	}
	slices.SortFunc(victims, func(a, b *model.Pod) int { return replica.KeyFor(a.Ref).Compare(replica.KeyFor(b.Ref)) })
	return victims
}
