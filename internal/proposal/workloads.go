package proposal

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	podutil "k8s.io/kubernetes/pkg/api/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconversion "k8s.io/kubernetes/pkg/apis/core/v1"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/replica"
)

func makesPods(kind string) bool {
	return slices.Contains([]string{"Deployment", "ReplicaSet", "StatefulSet", "Job", "CronJob", "DaemonSet", "ReplicationController"}, kind)
}

// workloadKind is nil for the kinds that the scheduler reads itself.
func workloadKind(kind schema.GroupVersionKind) *kinds.Kind {
	switch kind {
	case appsv1.SchemeGroupVersion.WithKind("Deployment"):
		return kinds.Declare[appsv1.Deployment](kind.GroupVersion(), "deployments", kinds.Namespaced)
	case batchv1.SchemeGroupVersion.WithKind("Job"):
		return kinds.Declare[batchv1.Job](kind.GroupVersion(), "jobs", kinds.Namespaced)
	case batchv1.SchemeGroupVersion.WithKind("CronJob"):
		return kinds.Declare[batchv1.CronJob](kind.GroupVersion(), "cronjobs", kinds.Namespaced)
	}
	return nil
}

// replicas is what a controller makes.
type replicas struct {
	count    int32
	template corev1.PodTemplateSpec
	selector *metav1.LabelSelector
	owner    *metav1.OwnerReference
	// labels are added to the template's.
	labels labels.Set
	claims []corev1.PersistentVolumeClaim
}

// podName keeps clear of the pods that exist, where a controller would pick a random name.
func podName(owner replica.Object, index int32) string {
	if _, ordered := owner.(*appsv1.StatefulSet); ordered {
		return fmt.Sprintf("%s-%d", owner.GetName(), index)
	}
	return fmt.Sprintf("%s-new-%d", owner.GetName(), index+1)
}

// replicasOf also adds the owner that default spreading looks for.
func (b *builder) replicasOf(object replica.Object) replicas {
	ownedBy := func(version schema.GroupVersion, kind string) *metav1.OwnerReference {
		return metav1.NewControllerRef(object, version.WithKind(kind))
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		const revision = "what-if"
		set := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name + "-" + revision},
			Spec:       appsv1.ReplicaSetSpec{Replicas: o.Spec.Replicas, Template: o.Spec.Template},
		}
		set.Spec.Selector = metav1.CloneSelectorAndAddLabel(o.Spec.Selector, appsv1.DefaultDeploymentUniqueLabelKey, revision)
		r := b.replicasOf(set)
		r.labels = labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: revision}
		return r
	case *appsv1.ReplicaSet:
		b.Objects = append(b.Objects, o)
		return replicas{
			count: ptr.Deref(o.Spec.Replicas, 1), template: o.Spec.Template, selector: o.Spec.Selector,
			owner: ownedBy(appsv1.SchemeGroupVersion, "ReplicaSet"),
		}
	case *appsv1.StatefulSet:
		b.Objects = append(b.Objects, o)
		return replicas{
			count: ptr.Deref(o.Spec.Replicas, 1), template: o.Spec.Template, selector: o.Spec.Selector,
			owner: ownedBy(appsv1.SchemeGroupVersion, "StatefulSet"), claims: o.Spec.VolumeClaimTemplates,
		}
	case *corev1.ReplicationController:
		b.Objects = append(b.Objects, o)
		return replicas{
			count: ptr.Deref(o.Spec.Replicas, 1), template: ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{}),
			owner: ownedBy(corev1.SchemeGroupVersion, "ReplicationController"),
		}
	case *batchv1.CronJob:
		return b.replicasOf(&batchv1.Job{ObjectMeta: o.ObjectMeta, Spec: o.Spec.JobTemplate.Spec})
	default:
		spec := object.(*batchv1.Job).Spec
		if ptr.Deref(spec.Suspend, false) {
			b.note("A suspended Job is shown as if it were resumed.")
		}
		parallelism := ptr.Deref(spec.Parallelism, 1)
		return replicas{
			count: min(parallelism, ptr.Deref(spec.Completions, parallelism)), template: spec.Template, owner: ownedBy(batchv1.SchemeGroupVersion, "Job"),
			labels: labels.Set{batchv1.JobNameLabel: object.GetName(), "job-name": object.GetName()},
		}
	}
}

func (b *builder) addReplicas(workload *Workload, object replica.Object) error {
	r := b.replicasOf(object)
	if selector, err := metav1.LabelSelectorAsSelector(r.selector); r.selector != nil && (err != nil || !selector.Matches(labels.Merge(r.template.Labels, r.labels))) {
		return fmt.Errorf("%s: spec.selector does not match the template's labels", workload.Object)
	}
	if r.count < 0 || len(b.made)+int(r.count) > MaxPods {
		return fmt.Errorf("%s asks for %d pods: all manifests together may have from 0 to %d", workload.Object, r.count, MaxPods)
	}
	for i := range r.count {
		template := r.template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace, pod.Name = object.GetNamespace(), podName(object, i)
		pod.Labels, pod.OwnerReferences = labels.Merge(pod.Labels, r.labels), []metav1.OwnerReference{*r.owner}
		for _, claim := range r.claims {
			b.mountOwnClaim(pod, claim)
		}
		if err := b.addPod(workload, pod); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addPod(workload *Workload, pod *corev1.Pod) error {
	if err := b.admission.Admit(pod); err != nil {
		return err
	}
	kube.TrimPod(pod)
	if len(workload.Members) == 0 {
		if err := validate(pod); err != nil {
			return fmt.Errorf("the pods of %s are invalid: %w", workload.Object, err)
		}
	}
	if first, taken := b.made[replica.KeyOf(pod)]; taken {
		return fmt.Errorf("%s and %s would both be shown with a pod named %s: rename one", first, workload.Object, pod.Name)
	}
	b.made[replica.KeyOf(pod)] = workload.Object
	workload.Members = append(workload.Members, pod)
	return b.addClaims(pod)
}

// validate finds what the API server would refuse, in the fields that scheduling reads.
func validate(pod *corev1.Pod) error {
	var internal core.Pod
	if err := coreconversion.Convert_v1_Pod_To_core_Pod(pod.DeepCopy(), &internal, nil); err != nil {
		return err
	}
	options := podutil.GetValidationOptionsFromPodSpecAndMeta(&internal.Spec, nil, &internal.ObjectMeta, nil)
	options.ResourceIsPod = true
	return corevalidation.ValidatePodSpec(&internal.Spec, &internal.ObjectMeta, field.NewPath("spec"), options).ToAggregate()
}
