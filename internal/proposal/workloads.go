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
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/kinds"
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
	case batchv1.SchemeGroupVersion.WithKind("CronJob"):
		return kinds.Declare[batchv1.CronJob](kind.GroupVersion(), "cronjobs", kinds.Namespaced)
	}
	return nil
}

// revision stands for the hash of a template.
const revision = "what-if"

// addController adds the pods of one of Kubernetes' own workloads.
func (b *builder) addController(workload *Workload, object replica.Object) error {
	if job, isJob := object.(*batchv1.Job); isJob {
		b.noteSuspended(workload, job.Spec.Suspend)
		if err := b.addPodGroupOf(job); err != nil {
			return fmt.Errorf("%s: spec.scheduling: %w", workload.Object, err)
		}
	}
	var err error
	if d, is := object.(*appsv1.Deployment); is && ptr.Deref(d.Spec.Replicas, 1) >= 0 {
		if workload.Rollout, err = rolloutOf(d); err != nil {
			return fmt.Errorf("%s: spec.strategy: %w", workload.Object, err)
		}
	}
	_, err = b.addReplicas(workload, b.replicasOf(object))
	return err
}

func (b *builder) noteSuspended(workload *Workload, suspend *bool) {
	if ptr.Deref(suspend, false) {
		b.note(fmt.Sprintf("A suspended %s is shown as if it were resumed.", workload.Object.Kind))
	}
}

// replicasOf also adds the owner that default spreading looks for.
func (b *builder) replicasOf(object replica.Object) replicas {
	switch o := object.(type) {
	case *appsv1.Deployment:
		set := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name + "-" + revision},
			Spec:       appsv1.ReplicaSetSpec{Replicas: o.Spec.Replicas, Template: o.Spec.Template},
		}
		set.Spec.Selector = metav1.CloneSelectorAndAddLabel(o.Spec.Selector, appsv1.DefaultDeploymentUniqueLabelKey, revision)
		r := b.replicasOf(set)
		r.labels, r.identify = labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: revision}, generatedNames(o.Name)
		return r
	case *appsv1.ReplicaSet:
		b.Objects = append(b.Objects, o)
		return replicas{
			count: ptr.Deref(o.Spec.Replicas, 1), template: o.Spec.Template, selector: o.Spec.Selector,
			owner: metav1.NewControllerRef(o, appsv1.SchemeGroupVersion.WithKind("ReplicaSet")), identify: generatedNames(o.Name),
		}
	case *appsv1.StatefulSet:
		b.Objects = append(b.Objects, o)
		return replicas{
			count: ptr.Deref(o.Spec.Replicas, 1), template: o.Spec.Template, selector: o.Spec.Selector,
			owner: metav1.NewControllerRef(o, appsv1.SchemeGroupVersion.WithKind("StatefulSet")),
			identify: func(pod *corev1.Pod, index int) {
				pod.Name = fmt.Sprintf("%s-%d", o.Name, int(ptr.Deref(o.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)+index)
				for _, claim := range o.Spec.VolumeClaimTemplates {
					b.mountClaim(pod, claim, pod.Name)
				}
			},
		}
	case *corev1.ReplicationController:
		b.Objects = append(b.Objects, o)
		return replicas{
			count: ptr.Deref(o.Spec.Replicas, 1), template: ptr.Deref(o.Spec.Template, corev1.PodTemplateSpec{}),
			owner: metav1.NewControllerRef(o, corev1.SchemeGroupVersion.WithKind("ReplicationController")), identify: generatedNames(o.Name),
		}
	case *batchv1.CronJob:
		return b.jobReplicas(&batchv1.Job{ObjectMeta: ownedMeta(o.Name, o, batchv1.SchemeGroupVersion.WithKind("CronJob")), Spec: o.Spec.JobTemplate.Spec})
	default:
		return b.jobReplicas(object.(*batchv1.Job))
	}
}
