package replica

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// AnswerBindRequest makes a request's bindings, but for those on which fail, which may be
// nil, returns an error. It takes volumes and devices to be ready at once.
func (r *Replica) AnswerBindRequest(request *engine.BindRequest, fail func(engine.Binding) error) {
	lost, hopeless := map[model.GangID]int{}, false
	for _, binding := range request.Bindings {
		if id := binding.Pod.Gang.ID; isClosed(binding.Withdrawn()) {
			lost[id]++
			hopeless = hopeless || lost[id] > request.Spare[id]
		}
	}
	for _, binding := range request.Bindings {
		var err error
		if hopeless || isClosed(binding.Withdrawn()) {
			err = engine.ErrWithdrawn
		} else if fail != nil {
			err = fail(binding)
		}
		if err == nil {
			r.bind(binding)
		} else if binding.Setup != nil {
			binding.Setup.Undo(r.ctx)
		}
		r.reply(engine.BindEnded{Request: request, UID: binding.Pod.UID, Err: err})
	}
}

func (r *Replica) bind(b engine.Binding) {
	if r.dryRun != nil && b.Setup != nil {
		r.dryRun.setups = append(r.dryRun.setups, b.Setup)
	}
	if b.Pod.Reservation != nil {
		key, value := reservation.AllocatedAnnotation(b.Pod)
		for _, ref := range b.Disown {
			update(r, ref, "", nil, func(pod *corev1.Pod) { annotate(pod, nil, key) })
		}
		for _, ref := range b.Pod.Reservation.Adopted {
			update(r, ref, "", nil, func(pod *corev1.Pod) { annotate(pod, map[string]string{key: value}) })
		}
		update(r, b.Pod.Ref, "", nil, func(placed *schedulingv1alpha1.Reservation) {
			annotate(placed, b.Annotate, b.Unannotate...)
			placed.Status = reservation.Placed(b.Pod, b.Node, r.config.Clock.Now())
		})
		return
	}
	update(r, b.Pod.Ref, "", nil, func(pod *corev1.Pod) {
		annotate(pod, b.Annotate, b.Unannotate...)
		if len(b.Label) > 0 {
			pod.Labels = labels.Merge(pod.Labels, b.Label)
		}
		pod.Spec.NodeName = b.Node
		r.setScheduled(pod, corev1.PodCondition{Status: corev1.ConditionTrue})
	})
}

// AnswerEviction calls evict for each victim, until it refuses one.
func (r *Replica) AnswerEviction(eviction *engine.Eviction, evict func(*model.Pod) (accepted bool)) {
	r.evictions++
	ended := engine.EvictionEnded{Eviction: eviction}
	stopped := isClosed(eviction.Withdrawn())
	for _, victim := range eviction.Victims {
		if !stopped && !evict(victim.Pod) {
			stopped, ended.Refused = true, victim.Pod.UID
		}
		if stopped {
			ended.Stay = append(ended.Stay, victim.Pod.UID)
		}
	}
	r.reply(ended)
}

func (r *Replica) reply(outcome engine.Change) {
	if carry := r.config.Hooks.Carry; carry != nil {
		carry("", func() { r.Send(outcome) })
	} else {
		r.Send(outcome)
	}
}

// Terminate begins the deletion of a pod, which then has so long to leave.
func (r *Replica) Terminate(pod *model.Pod, grace time.Duration) {
	update(r, pod.Ref, "", nil, func(pod *corev1.Pod) {
		pod.DeletionTimestamp = ptr.To(metav1.NewTime(r.config.Clock.Now().Add(grace)))
	})
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
