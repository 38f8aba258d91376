package enginetest

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// Event is an event and its object.
type Event struct {
	About model.Ref
	engine.Event
}

// writer applies the engine's effects to the stored objects. It takes volumes
// and devices to be ready as soon as a plan is answered.
type writer struct{ *Cluster }

// update stores an edited shallow copy, unless the object has gone or has moved
// on from version. An empty version matches any.
func update[Kind any, Pointer interface {
	*Kind
	Object
}](c *Cluster, ref model.Ref, version string, events []engine.Event, edit func(Pointer)) {
	c.Writes++
	stored, found := c.objects[key{string(ref.Kind), ref.Namespace, ref.Name}]
	if !found || stored.GetUID() != ref.UID || version != "" && version != stored.GetResourceVersion() {
		return
	}
	edited := *stored.(Pointer)
	edit(&edited)
	c.store(Pointer(&edited))
	for _, event := range events {
		writer{c}.Record(ref, event)
	}
}

func annotate(object metav1.Object, set map[string]string, remove ...string) {
	if len(set)+len(remove) == 0 {
		return
	}
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	maps.Copy(annotations, set)
	for _, key := range remove {
		delete(annotations, key)
	}
	object.SetAnnotations(annotations)
}

func (c *Cluster) setScheduled(pod *corev1.Pod, condition corev1.PodCondition) {
	condition.Type, condition.LastTransitionTime = corev1.PodScheduled, metav1.NewTime(c.Clock.Now())
	for _, stored := range pod.Status.Conditions {
		if stored.Type == condition.Type && stored.Status == condition.Status {
			condition.LastTransitionTime = stored.LastTransitionTime
		}
	}
	others := slices.DeleteFunc(slices.Clone(pod.Status.Conditions), func(other corev1.PodCondition) bool { return other.Type == condition.Type })
	pod.Status.Conditions = slices.Concat(others, []corev1.PodCondition{condition})
}

func (w writer) Bind(plan *engine.Plan) {
	w.Plans, w.Held = append(w.Plans, plan), append(w.Held, plan)
}

func (c *Cluster) answerBinds() {
	plans := c.Held
	c.Held = nil
	for _, plan := range plans {
		for _, binding := range plan.Bindings {
			err := c.answer(plan, binding)
			if err != nil && binding.Setup != nil {
				binding.Setup.Undo(c.ctx)
			}
			c.send(engine.BindEnded{Plan: plan, UID: binding.Pod.UID, Err: err})
		}
	}
}

func (c *Cluster) answer(plan *engine.Plan, b engine.Binding) error {
	if isClosed(plan.Withdrawn()) {
		return engine.ErrWithdrawn
	}
	if c.OnBind != nil {
		if err := c.OnBind(b); err != nil {
			return err
		}
	}
	if b.Pod.Reservation != nil {
		update(c, b.Pod.Ref, "", nil, func(r *schedulingv1alpha1.Reservation) {
			annotate(r, b.Annotate, b.Unannotate...)
			r.Status = reservation.Placed(b.Pod, b.Node, c.Clock.Now())
		})
		return nil
	}
	update(c, b.Pod.Ref, "", nil, func(pod *corev1.Pod) {
		annotate(pod, b.Annotate, b.Unannotate...)
		pod.Spec.NodeName = b.Node
		c.setScheduled(pod, corev1.PodCondition{Status: corev1.ConditionTrue})
	})
	return nil
}

func (w writer) Evict(eviction *engine.Eviction) {
	w.Evictions, w.toEvict = append(w.Evictions, eviction), append(w.toEvict, eviction)
}

func (c *Cluster) answerEvictions() {
	evictions := c.toEvict
	c.toEvict = nil
	for _, eviction := range evictions {
		ended := engine.EvictionEnded{Eviction: eviction}
		stopped := isClosed(eviction.Withdrawn())
		for _, victim := range eviction.Victims {
			if !stopped && c.RefusesEviction != nil && c.RefusesEviction(victim.Pod.Object) {
				stopped, ended.Refused = true, victim.Pod.UID
			}
			if stopped {
				ended.Stay = append(ended.Stay, victim.Pod.UID)
			} else {
				c.evict(victim.Pod)
			}
		}
		c.send(ended)
	}
}

func (c *Cluster) evict(victim *model.Pod) {
	c.Evicted = append(c.Evicted, NameOf(victim.Object))
	update(c, victim.Ref, "", nil, func(pod *corev1.Pod) {
		pod.DeletionTimestamp = ptr.To(metav1.NewTime(c.Clock.Now().Add(GracePeriod)))
	})
	if !c.VictimsLinger {
		c.Delete(victim.Object)
	}
	if c.OnEvicted != nil {
		c.OnEvicted(victim.Object)
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func (w writer) SetWaiting(pod *model.Pod, wait engine.Wait, events []engine.Event) {
	update(w.Cluster, pod.Ref, pod.Object.ResourceVersion, events, func(pod *corev1.Pod) {
		w.setScheduled(pod, corev1.PodCondition{Status: corev1.ConditionFalse, Reason: string(wait.Code), Message: wait.Message})
		pod.Status.NominatedNodeName = wait.NominatedNode
	})
}

func (w writer) SetReservationStatus(r *model.Reservation, status schedulingv1alpha1.ReservationStatus, events []engine.Event) {
	update(w.Cluster, r.Ref, r.Object.ResourceVersion, events, func(r *schedulingv1alpha1.Reservation) { r.Status = status })
}

func (w writer) SetPodGroupStatus(group *model.PodGroup, status sigsv1alpha1.PodGroupStatus) {
	update(w.Cluster, group.Ref, group.Object.ResourceVersion, nil, func(group *sigsv1alpha1.PodGroup) { group.Status = status })
}

func (w writer) SetQuotaStatus(report quota.Report) {
	update(w.Cluster, report.Quota.Ref, report.Quota.Object.ResourceVersion, nil, func(q *sigsv1alpha1.ElasticQuota) {
		annotate(q, report.Annotations)
		q.Status.Used = report.Used
	})
}

func (w writer) DeleteReservation(r *model.Reservation) {
	w.Writes++
	w.Delete(r.Object)
}

func (w writer) RemoveAnnotation(pod *model.Pod, key string) {
	update(w.Cluster, pod.Ref, "", nil, func(pod *corev1.Pod) { annotate(pod, nil, key) })
}

func (w writer) CleanUp(_ *model.Pod, run func(context.Context)) { run(w.ctx) }

func (writer) Forget(types.UID) {}

func (w writer) Record(about model.Ref, event engine.Event) {
	w.Writes++
	w.Events = append(w.Events, Event{about, event})
}
