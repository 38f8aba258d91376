package proposal

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

const kindVolumeClaim model.Kind = "PersistentVolumeClaim"

// mountClaim gives a pod the claim that its controller names after a template and a
// suffix, and makes the claim unless it exists.
func (b *builder) mountClaim(pod *corev1.Pod, template corev1.PersistentVolumeClaim, suffix string) {
	name := template.Name + "-" + suffix
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == template.Name })
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name: template.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
	})
	if b.known[replica.Key{Kind: kindVolumeClaim, Namespace: pod.Namespace, Name: name}] == nil {
		b.addVolumeClaim(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name}, Spec: *template.Spec.DeepCopy()})
	}
}

// addClaims makes the claims that controllers would make for a pod. It drops the
// volumes that would be provisioned before the pod is scheduled, as nobody knows where.
func (b *builder) addClaims(pod *corev1.Pod) error {
	pod.UID = types.UID("proposed/" + pod.Namespace + "/" + pod.Name)
	ownedAs := func(name string) metav1.ObjectMeta {
		owner := metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))
		return metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name + "-" + name, OwnerReferences: []metav1.OwnerReference{*owner}}
	}
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		var claim *corev1.PersistentVolumeClaim
		if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			claim = &corev1.PersistentVolumeClaim{ObjectMeta: ownedAs(v.Name), Spec: v.Ephemeral.VolumeClaimTemplate.Spec}
			b.addVolumeClaim(claim)
		} else if v.PersistentVolumeClaim != nil {
			claim, _ = b.known[replica.Key{Kind: kindVolumeClaim, Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName}].(*corev1.PersistentVolumeClaim)
		}
		return claim != nil && claim.UID == "" && b.bindsAtOnce(claim)
	})

	for _, wanted := range pod.Spec.ResourceClaims {
		if wanted.ResourceClaimTemplateName == nil {
			continue
		}
		key := replica.Key{Kind: "ResourceClaimTemplate", Namespace: pod.Namespace, Name: *wanted.ResourceClaimTemplateName}
		template, found := b.known[key].(*resourcev1.ResourceClaimTemplate)
		if !found {
			return fmt.Errorf("%s does not exist", key)
		}
		claim := &resourcev1.ResourceClaim{ObjectMeta: ownedAs(wanted.Name), Spec: *template.Spec.Spec.DeepCopy()}
		pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, corev1.PodResourceClaimStatus{Name: wanted.Name, ResourceClaimName: &claim.Name})
		b.Objects = append(b.Objects, claim)
	}
	return nil
}

func (b *builder) addVolumeClaim(claim *corev1.PersistentVolumeClaim) {
	b.known[replica.KeyOf(claim)], b.Objects = claim, append(b.Objects, claim)
}

// bindsAtOnce also gives a new claim the default class, as a server does.
func (b *builder) bindsAtOnce(claim *corev1.PersistentVolumeClaim) bool {
	if claim.Spec.StorageClassName == nil && b.defaultClass != "" {
		claim.Spec.StorageClassName = &b.defaultClass
	}
	class, found := b.known[replica.Key{Kind: "StorageClass", Name: ptr.Deref(claim.Spec.StorageClassName, "")}].(*storagev1.StorageClass)
	atOnce := claim.Spec.VolumeName != "" || found && ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer
	if atOnce {
		b.note("New volume claims that are bound at once are taken to be reachable from every node.")
	}
	return atOnce
}

// defaultClassAmong picks as a server does if several classes are marked: the newest, and
// then the first by name. One from a manifest has no time yet, and is the newest.
func defaultClassAmong(objects map[replica.Key]replica.Object) string {
	var marked []*storagev1.StorageClass
	for _, object := range objects {
		if class, isClass := object.(*storagev1.StorageClass); isClass && class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			marked = append(marked, class)
		}
	}
	if len(marked) == 0 {
		return ""
	}
	created := func(class *storagev1.StorageClass) int64 {
		if class.CreationTimestamp.IsZero() {
			return math.MaxInt64
		}
		return class.CreationTimestamp.Unix()
	}
	return slices.MaxFunc(marked, func(x, y *storagev1.StorageClass) int {
		return cmp.Or(cmp.Compare(created(x), created(y)), cmp.Compare(y.Name, x.Name))
	}).Name
}
