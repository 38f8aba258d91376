package snapshot

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/replica"
)

// trim drops, in place, what scheduling does not read. It goes further than the
// scheduler's own trimming, because snapshots are passed around.
func trim(object replica.Object) {
	trimMetadata(object)
	switch o := object.(type) {
	case *corev1.Pod:
		trimPod(o)
	case *corev1.Node:
		kube.TrimNode(o)
		o.Spec = corev1.NodeSpec{Unschedulable: o.Spec.Unschedulable, Taints: o.Spec.Taints}
	case *schedulingv1alpha1.Reservation:
		if template := o.Spec.Template; template != nil {
			pod := corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			trimMetadata(&pod)
			trimPod(&pod)
			template.ObjectMeta, template.Spec = pod.ObjectMeta, pod.Spec
		}
	case *corev1.Namespace:
		// Servers set this label from Kubernetes 1.21.
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *corev1.Service:
		o.Spec, o.Status, o.Annotations = corev1.ServiceSpec{Selector: o.Spec.Selector}, corev1.ServiceStatus{}, nil
	case *corev1.ReplicationController:
		o.Spec, o.Status = corev1.ReplicationControllerSpec{Selector: o.Spec.Selector}, corev1.ReplicationControllerStatus{}
	case *appsv1.ReplicaSet:
		o.Spec, o.Status = appsv1.ReplicaSetSpec{Selector: o.Spec.Selector}, appsv1.ReplicaSetStatus{}
	case *appsv1.StatefulSet:
		o.Spec, o.Status = appsv1.StatefulSetSpec{Selector: o.Spec.Selector}, appsv1.StatefulSetStatus{}
	case *policyv1.PodDisruptionBudget:
		o.Status.Conditions = nil
	case *corev1.PersistentVolume:
		if o.Spec.MountOptions = nil; o.Spec.CSI != nil {
			o.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: o.Spec.CSI.Driver, VolumeHandle: o.Spec.CSI.VolumeHandle}
		}
		if flex := o.Spec.FlexVolume; flex != nil {
			flex.Options = nil
		}
	case *storagev1.StorageClass:
		o.Parameters, o.MountOptions = nil, nil
	case *storagev1.VolumeAttachment:
		o.Status = storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached}
	case *resourcev1.DeviceClass:
		o.Spec.Config = nil
	case *resourcev1.ResourceClaimTemplate:
		o.Spec.Spec.Devices.Config = nil
	case *resourcev1.ResourceClaim:
		if o.Spec.Devices.Config = nil; o.Status.Allocation != nil {
			o.Status.Allocation.Devices.Config = nil
		}
	}
}

func trimPod(pod *corev1.Pod) {
	kube.TrimPod(pod)
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = "", ""
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Secret != nil || v.ConfigMap != nil || v.Projected != nil || v.DownwardAPI != nil ||
			v.EmptyDir != nil || v.HostPath != nil || v.CSI != nil || v.FlexVolume != nil || v.NFS != nil
	})
}

func trimMetadata(object metav1.Object) {
	object.SetManagedFields(nil)
	maps.DeleteFunc(object.GetAnnotations(), func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		return key == corev1.LastAppliedConfigAnnotation || !slices.ContainsFunc([]string{"koordinator.sh", "k8s.io", "kubernetes.io"},
			func(read string) bool { return domain == read || strings.HasSuffix(domain, "."+read) })
	})
}
