package restore

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

const (
	// ManagedBy keeps the Job controller away from a restored Job, of which too little is known to carry it on.
	ManagedBy = "sandbox.berth.dev/snapshot"
	// labelOwner is the selector of a workload that is known only by its pods.
	labelOwner = "sandbox.berth.dev/owner"
)

// withOwners makes the cluster one that its controllers would leave as it is. A snapshot
// lacks some owners, whose pods would be collected as garbage, and the templates of the rest.
func withOwners(objects []replica.Object) []replica.Object {
	byKey := map[replica.Key]replica.Object{}
	for _, object := range objects {
		byKey[replica.KeyOf(object)] = object
	}
	podsOf := map[replica.Object][]*corev1.Pod{}
	for _, object := range objects {
		pod, isPod := object.(*corev1.Pod)
		var kept []metav1.OwnerReference
		for _, ref := range object.GetOwnerReferences() {
			key := replica.Key{Kind: model.Kind(ref.Kind), Namespace: object.GetNamespace(), Name: ref.Name}
			owner := cmp.Or(byKey[key], byKey[replica.Key{Kind: key.Kind, Name: key.Name}])
			if owner == nil && isPod {
				if owner = standInFor(ref, pod); owner != nil {
					byKey[key], objects = owner, append(objects, owner)
				}
			}
			switch kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind); {
			case owner != nil:
				if ref.UID = owner.GetUID(); isPod && pod.DeletionTimestamp == nil && !podutil.IsPodTerminal(pod) {
					podsOf[owner] = append(podsOf[owner], pod)
				}
			case !document.IsCustom(kind) || kinds.For(kind) != nil:
				// The garbage collector would find that it is missing. Of other kinds it cannot tell.
				continue
			}
			kept = append(kept, ref)
		}
		object.SetOwnerReferences(kept)
	}
	for _, object := range objects {
		rebuild(object, podsOf[object], byKey)
	}
	return objects
}

// standInFor returns nil for a kind of owner that is not Kubernetes' own.
func standInFor(ref metav1.OwnerReference, pod *corev1.Pod) replica.Object {
	kind := metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Name: ref.Name, UID: cmp.Or(ref.UID, uuid.NewUUID()), CreationTimestamp: pod.CreationTimestamp}
	switch ref.APIVersion + " " + ref.Kind {
	case "apps/v1 DaemonSet":
		return &appsv1.DaemonSet{TypeMeta: kind, ObjectMeta: meta}
	case "apps/v1 ReplicaSet":
		return &appsv1.ReplicaSet{TypeMeta: kind, ObjectMeta: meta}
	case "apps/v1 StatefulSet":
		return &appsv1.StatefulSet{TypeMeta: kind, ObjectMeta: meta}
	case "batch/v1 Job":
		return &batchv1.Job{TypeMeta: kind, ObjectMeta: meta}
	}
	return nil
}

// rebuild has a workload ask for just the pods that it has, and replace one that goes by its like.
func rebuild(object replica.Object, pods []*corev1.Pod, byKey map[replica.Key]replica.Object) {
	replicas := int32(len(pods))
	switch o := object.(type) {
	case *batchv1.Job:
		o.Spec.ManagedBy = new(ManagedBy)
	case *corev1.ReplicationController:
		o.Spec.Replicas, o.Spec.Template = &replicas, new(templateOf(pods))
	case *appsv1.ReplicaSet:
		o.Spec.Selector = selectorOf(o, o.Spec.Selector, pods)
		o.Spec.Replicas, o.Spec.Template = &replicas, templateOf(pods)
		// By these a Deployment that is applied later knows it as its own.
		o.Labels = o.Spec.Template.Labels
	case *appsv1.StatefulSet:
		o.Spec.Selector = selectorOf(o, o.Spec.Selector, pods)
		o.Spec.Replicas, o.Spec.Template = &replicas, templateOf(pods)
		// Its pods are of no revision that it knows, and must not be rolled for that.
		o.Spec.PodManagementPolicy, o.Spec.UpdateStrategy.Type = appsv1.ParallelPodManagement, appsv1.OnDeleteStatefulSetStrategyType
		if len(pods) > 0 {
			setOrdinals(o, pods)
			setClaimTemplates(o, pods[0], byKey)
		}
	}
}

func selectorOf(owner metav1.Object, given *metav1.LabelSelector, pods []*corev1.Pod) *metav1.LabelSelector {
	if given != nil {
		return given
	}
	for _, pod := range pods {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, labelOwner, string(owner.GetUID()))
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{labelOwner: string(owner.GetUID())}}
}

// templateOf leaves out what admission and the scheduler have added to a pod.
func templateOf(pods []*corev1.Pod) corev1.PodTemplateSpec {
	if len(pods) == 0 {
		return corev1.PodTemplateSpec{}
	}
	pod := pods[0].DeepCopy()
	for _, key := range []string{
		keys.AnnotationReservationAllocated, keys.AnnotationReservationCharged, keys.AnnotationDeviceAllocated, keys.AnnotationResourceStatus,
		keys.AnnotationBindGangGroupID, keys.AnnotationBindGangMemberCount, keys.AnnotationLegacyBindGangGroupID, keys.AnnotationLegacyBindGangMemberCount,
	} {
		delete(pod.Annotations, key)
	}
	pod.Spec.NodeName, pod.Spec.Priority, pod.Spec.PreemptionPolicy, pod.Spec.Overhead = "", nil, nil, nil
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
}

func setOrdinals(set *appsv1.StatefulSet, pods []*corev1.Pod) {
	var ordinals []int32
	for _, pod := range pods {
		if ordinal, err := strconv.ParseUint(strings.TrimPrefix(pod.Name, set.Name+"-"), 10, 24); err == nil {
			ordinals = append(ordinals, int32(ordinal))
		}
	}
	if len(ordinals) > 0 {
		first := slices.Min(ordinals)
		set.Spec.Ordinals, set.Spec.Replicas = &appsv1.StatefulSetOrdinals{Start: first}, new(slices.Max(ordinals)-first+1)
	}
}

func setClaimTemplates(set *appsv1.StatefulSet, pod *corev1.Pod, byKey map[replica.Key]replica.Object) {
	for _, volume := range pod.Spec.Volumes {
		name := volume.Name + "-" + pod.Name
		claim, found := byKey[replica.Key{Kind: "PersistentVolumeClaim", Namespace: pod.Namespace, Name: name}].(*corev1.PersistentVolumeClaim)
		if found && volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == name {
			template := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: volume.Name}, Spec: claim.Spec}
			template.Spec.VolumeName = ""
			set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, template)
		}
	}
}
