package writer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// Evict implements [engine.Writer].
func (w *Writer) Evict(eviction *engine.Eviction) { w.evictions.Add(eviction) }

func (w *Writer) serveEvictions(ctx context.Context) {
	for {
		eviction, closed := w.evictions.Get()
		if closed {
			return
		}
		w.inbox.Add(w.carryOut(ctx, eviction))
		w.evictions.Done(eviction)
	}
}

// carryOut stops at the first lasting refusal. So that this costs as few pods as can be,
// it tries every eviction dry first, and comes last to those that cannot be refused.
func (w *Writer) carryOut(ctx context.Context, eviction *engine.Eviction) engine.EvictionEnded {
	var evicted, preempted []*model.Pod
	causes := make(map[types.UID]policy.Cause, len(eviction.Victims))
	for _, victim := range eviction.Victims {
		if causes[victim.Pod.UID] = victim.Cause; victim.Cause.KeepsBudgets() {
			evicted = append(evicted, victim.Pod)
		} else {
			preempted = append(preempted, victim.Pod)
		}
	}

	run := evictionRun{writer: w, Eviction: eviction, left: map[types.UID]bool{}}
	if len(eviction.Victims) > 1 {
		run.each(ctx, evicted, func(pod *model.Pod) error { return w.tryEviction(ctx, pod) })
	}
	// The pauses add up to under a minute.
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 9}
	for !w.calledOff(eviction.Withdrawn()) {
		run.each(ctx, evicted, func(pod *model.Pod) error { return run.evict(ctx, pod, causes[pod.UID]) })
		run.each(ctx, preempted, func(pod *model.Pod) error { return run.preempt(ctx, pod) })
		// To give up over a passing error now would waste the victims that have gone.
		if run.refused == "" || run.forGood || len(run.left) == 0 || backoff.Steps == 0 || !w.pause(ctx, backoff.Step()) {
			break
		}
		run.refused = ""
	}

	ended := engine.EvictionEnded{Eviction: eviction, Refused: run.refused}
	for _, pod := range slices.Concat(evicted, preempted) {
		if !run.left[pod.UID] {
			ended.Stay = append(ended.Stay, pod.UID)
		}
	}
	return ended
}

// pause reports false if ctx ends first.
func (w *Writer) pause(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-w.clock.After(delay):
		return true
	}
}

func refusedForGood(err error) bool {
	return apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) || errors.Is(err, errMayNotEvict) ||
		refusedOutright(err) && !apierrors.IsTooManyRequests(err)
}

type evictionRun struct {
	*engine.Eviction
	writer *Writer

	mu      sync.Mutex
	left    map[types.UID]bool
	refused types.UID
	// forGood says that another try would be refused too.
	forGood bool
}

// each does nothing more once a victim has been refused.
func (r *evictionRun) each(ctx context.Context, victims []*model.Pod, do func(*model.Pod) error) {
	inParallel(len(victims), func(i int) {
		r.mu.Lock()
		skip := r.refused != "" || r.left[victims[i].UID]
		r.mu.Unlock()
		if skip {
			return
		}
		err := do(victims[i])
		if err == nil {
			return
		}
		// The error does not say whether the pod has gone, is going, or stays.
		stored, whereabouts := r.writer.readPod(ctx, victims[i])

		r.mu.Lock()
		defer r.mu.Unlock()
		if errors.Is(whereabouts, errGone) || stored.DeletionTimestamp != nil {
			r.left[victims[i].UID] = true
		} else {
			r.refused, r.forGood = victims[i].UID, r.forGood || refusedForGood(err)
			if !errors.Is(err, errMayNotEvict) {
				klog.FromContext(ctx).Info("Could not evict a pod", "pod", victims[i].Ref, "for", r.For, "err", err)
			}
		}
	})
}

// evict goes through the Eviction API, which keeps disruption budgets.
func (r *evictionRun) evict(ctx context.Context, pod *model.Pod, cause policy.Cause) error {
	if err := r.writer.requestEviction(ctx, pod, nil); err != nil {
		return err
	}
	message := fmt.Sprintf("Evicted from node %s %s", pod.NodeName, cause.Purpose(r.For))
	r.evicted(pod, message)
	// Newer servers have set the condition themselves, but do not say for whom.
	if err := r.markDisrupted(ctx, pod, message); err != nil && !apierrors.IsNotFound(err) {
		klog.FromContext(ctx).V(2).Info("Could not mark an evicted pod", "pod", pod.Ref, "err", err)
	}
	return nil
}

// preempt marks the pod first, so that its controller can tell why it went.
func (r *evictionRun) preempt(ctx context.Context, pod *model.Pod) error {
	message := fmt.Sprintf("Preempted by %s on node %s", r.For, pod.NodeName)
	if err := r.markDisrupted(ctx, pod, message); err != nil {
		return err
	}
	err := r.writer.onPod(http.MethodDelete, pod).Body(metav1.NewPreconditionDeleteOptions(string(pod.UID))).Do(ctx).Error()
	if err == nil {
		r.evicted(pod, message)
	}
	return err
}

func (r *evictionRun) evicted(pod *model.Pod, message string) {
	r.writer.record(pod.Ref, r.Profile, "Preempting", model.Event{Reason: "Preempted", Message: message})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.left[pod.UID] = true
}

func (r *evictionRun) markDisrupted(ctx context.Context, pod *model.Pod, message string) error {
	return r.writer.patchPodStatus(ctx, pod, patch[podStatus]{
		Metadata: patchMetadata{UID: pod.UID},
		Status: &podStatus{Conditions: []corev1.PodCondition{{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
			Message: r.Profile + ": " + message, ObservedGeneration: pod.Object.Generation, LastTransitionTime: metav1.NewTime(r.writer.clock.Now()),
		}}},
	})
}
