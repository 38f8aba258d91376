package advice

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/replica"
)

// apply makes a change in the replica. It reads nothing but the change, so what a
// dry run proves is what is printed.
func (a *Advisor) apply(c Change, members []*model.Pod) {
	switch c.Action {
	case RaiseQuotaMax:
		edit(a, *c.Object, func(q *sigsv1alpha1.ElasticQuota) { q.Spec.Max = withAmount(q.Spec.Max, c) })
		edit(a, *c.Object, func(q *schedulerplugins.ElasticQuota) { q.Spec.Max = withAmount(q.Spec.Max, c) })
	case RaiseQuotaMin:
		edit(a, *c.Object, func(q *sigsv1alpha1.ElasticQuota) { q.Spec.Min = withAmount(q.Spec.Min, c) })
		edit(a, *c.Object, func(q *schedulerplugins.ElasticQuota) { q.Spec.Min = withAmount(q.Spec.Min, c) })
	case AddNodes:
		a.addNodes(NodeCopies{Like: c.Object.Name, Count: c.Count}, 0)
	case Uncordon:
		edit(a, *c.Object, func(node *corev1.Node) {
			node.Spec.Unschedulable = false
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
		})
	case LowerGangMin:
		a.setGangMin(model.GangID(c.Name), c.Count)
	case WaitForPods:
		for _, pod := range c.Pods {
			a.replica.Delete(pod.Object)
		}
	default:
		for _, member := range members {
			a.editMember(member.Ref, c.editPod)
		}
	}
}

func withAmount(list corev1.ResourceList, c Change) corev1.ResourceList {
	if list == nil {
		list = corev1.ResourceList{}
	}
	list[c.Resource] = *c.To
	return list
}

// edit does nothing if there is no such object.
func edit[T replica.Object](a *Advisor, key Object, change func(T)) {
	if stored, found := a.replica.Object(key).(T); found {
		edited := stored.DeepCopyObject().(T)
		change(edited)
		a.replica.Apply(edited)
	}
}

// editMember edits a pod, or a Reservation's template.
func (a *Advisor) editMember(ref model.Ref, change func(*metav1.ObjectMeta, *corev1.PodSpec)) {
	edit(a, replica.KeyFor(ref), func(pod *corev1.Pod) { change(&pod.ObjectMeta, &pod.Spec) })
	edit(a, replica.KeyFor(ref), func(r *schedulingv1alpha1.Reservation) {
		if template := r.Spec.Template; template != nil {
			// Its own labels and annotations count as well as the template's.
			change(&r.ObjectMeta, &corev1.PodSpec{})
			change(&template.ObjectMeta, &template.Spec)
		}
	})
}

func (c Change) editPod(meta *metav1.ObjectMeta, spec *corev1.PodSpec) {
	switch c.Action {
	case ReduceRequest:
		capRequest(spec, c.Resource, model.AmountOf(c.Resource, *c.To))
	case Tolerate:
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: c.Taint.Key, Value: c.Taint.Value, Effect: c.Taint.Effect})
	case DropNodeSelector:
		delete(spec.NodeSelector, c.Name)
	case DropNodeAffinity:
		if requiresAffinity(spec) {
			spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
		}
	case RemoveGates:
		spec.SchedulingGates = nil
	case SetSchedulerName:
		spec.SchedulerName = c.Name
		delete(meta.Labels, keys.LabelSchedulerName)
	case SetPriority:
		spec.Priority = c.Priority
	case SetQuota:
		metav1.SetMetaDataLabel(meta, keys.LabelQuotaName, c.Name)
	default:
	}
}

func requiresAffinity(spec *corev1.PodSpec) bool {
	return spec.Affinity != nil && spec.Affinity.NodeAffinity != nil && spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
}

// capRequest lowers a pod's effective request to most, as far as its containers allow.
func capRequest(spec *corev1.PodSpec, name corev1.ResourceName, most int64) {
	var parts []*corev1.ResourceRequirements
	if spec.Resources != nil {
		parts = append(parts, spec.Resources)
	}
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			parts = append(parts, &containers[i].Resources)
		}
	}
	asked := func(part *corev1.ResourceRequirements) int64 {
		// A Reservation's template has not been given its default requests.
		if _, given := part.Requests[name]; !given {
			return model.AmountOf(name, part.Limits[name])
		}
		return model.AmountOf(name, part.Requests[name])
	}
	set := func(part *corev1.ResourceRequirements, amount int64) {
		if limit, limited := part.Limits[name]; limited && model.AmountOf(name, limit) == asked(part) {
			part.Limits[name] = model.Quantity(name, amount)
		}
		part.Requests = withAmount(part.Requests, Change{}.withAmounts(name, 0, amount))
	}
	for _, part := range parts {
		if asked(part) > 0 {
			set(part, min(asked(part), max(most-model.AmountOf(name, spec.Overhead[name]), 0)))
		}
	}
	for _, part := range parts {
		total := resourcehelper.PodRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
		if excess := model.AmountOf(name, total[name]) - most; excess > 0 && asked(part) > 0 {
			set(part, max(asked(part)-excess, 0))
		}
	}
}

func (a *Advisor) setGangMin(id model.GangID, minimum int) {
	gang, _ := a.engine.ViewGang(id)
	if source, count := replica.KeyFor(gang.Source), int32(minimum); slices.Contains(model.PodGroupKinds(), source.Kind) {
		edit(a, source, func(group *sigsv1alpha1.PodGroup) { group.Spec.MinMember = count })
		edit(a, source, func(group *schedulerplugins.PodGroup) { group.Spec.MinMember = count })
		edit(a, source, func(group *volcano.PodGroup) { group.Spec.MinMember = count })
		edit(a, source, func(group *schedulingv1beta1.PodGroup) {
			group.Spec.SchedulingPolicy = schedulingv1beta1.PodGroupSchedulingPolicy{Gang: &schedulingv1beta1.GangSchedulingPolicy{MinCount: count}}
		})
		return
	}
	for _, member := range gang.Members {
		a.editMember(member.Ref, func(meta *metav1.ObjectMeta, _ *corev1.PodSpec) {
			delete(meta.Labels, keys.LabelPodGroupMinAvailable)
			metav1.SetMetaDataAnnotation(meta, keys.AnnotationGangMinAvailable, strconv.Itoa(minimum))
		})
	}
}
