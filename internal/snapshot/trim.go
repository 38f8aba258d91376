package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/replica"
)

// trim leaves, in place, only what scheduling reads. Snapshots are passed around, so
// the functions here name what stays, and a field that nobody has thought of goes.
// testdata/kept.txt lists the result.
func trim(object replica.Object) {
	kind := object.GetObjectKind().GroupVersionKind()
	switch o := object.(type) {
	case *corev1.Pod:
		*o = corev1.Pod{ObjectMeta: selectableMeta(o.ObjectMeta), Spec: keptPodSpec(&o.Spec), Status: keptPodStatus(&o.Status)}
	case *corev1.Node:
		*o = keptNode(o)
	case *corev1.Namespace:
		*o = corev1.Namespace{ObjectMeta: selectableMeta(o.ObjectMeta)}
		// Servers set this label from Kubernetes 1.21.
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	case *policyv1.PodDisruptionBudget:
		*o = keptBudget(o)

	case *schedulingv1.PriorityClass:
		*o = schedulingv1.PriorityClass{ObjectMeta: keptMeta(o.ObjectMeta), Value: o.Value, GlobalDefault: o.GlobalDefault, PreemptionPolicy: o.PreemptionPolicy}
	case *nodev1.RuntimeClass:
		*o = nodev1.RuntimeClass{ObjectMeta: keptMeta(o.ObjectMeta), Overhead: o.Overhead, Scheduling: o.Scheduling}
	case *corev1.ConfigMap:
		*o = keptTemplates(o)
	case *corev1.LimitRange:
		*o = corev1.LimitRange{ObjectMeta: keptMeta(o.ObjectMeta), Spec: corev1.LimitRangeSpec{Limits: each(o.Spec.Limits, keptLimits)}}

	case *corev1.Service:
		*o = corev1.Service{ObjectMeta: keptMeta(o.ObjectMeta), Spec: corev1.ServiceSpec{Selector: o.Spec.Selector}}
	case *corev1.ReplicationController:
		*o = corev1.ReplicationController{ObjectMeta: keptMeta(o.ObjectMeta), Spec: corev1.ReplicationControllerSpec{Selector: o.Spec.Selector}}
	case *appsv1.ReplicaSet:
		*o = appsv1.ReplicaSet{ObjectMeta: keptMeta(o.ObjectMeta), Spec: appsv1.ReplicaSetSpec{Selector: o.Spec.Selector}}
	case *appsv1.StatefulSet:
		*o = appsv1.StatefulSet{ObjectMeta: keptMeta(o.ObjectMeta), Spec: appsv1.StatefulSetSpec{Selector: o.Spec.Selector}}

	case *corev1.PersistentVolume:
		*o = keptPersistentVolume(o)
	case *corev1.PersistentVolumeClaim:
		*o = corev1.PersistentVolumeClaim{
			ObjectMeta: keptMeta(o.ObjectMeta), Spec: keptVolumeClaimSpec(&o.Spec), Status: corev1.PersistentVolumeClaimStatus{Phase: o.Status.Phase},
		}
	case *storagev1.StorageClass:
		*o = storagev1.StorageClass{
			ObjectMeta: keptMeta(o.ObjectMeta), Provisioner: o.Provisioner, VolumeBindingMode: o.VolumeBindingMode, AllowedTopologies: o.AllowedTopologies,
		}
	case *storagev1.CSINode:
		*o = storagev1.CSINode{ObjectMeta: keptMeta(o.ObjectMeta), Spec: storagev1.CSINodeSpec{Drivers: each(o.Spec.Drivers, keptNodeDriver)}}
	case *storagev1.CSIDriver:
		*o = storagev1.CSIDriver{ObjectMeta: keptMeta(o.ObjectMeta), Spec: storagev1.CSIDriverSpec{
			AttachRequired: o.Spec.AttachRequired, StorageCapacity: o.Spec.StorageCapacity, PreventPodSchedulingIfMissing: o.Spec.PreventPodSchedulingIfMissing,
		}}
	case *storagev1.CSIStorageCapacity:
		*o = storagev1.CSIStorageCapacity{
			ObjectMeta: keptMeta(o.ObjectMeta), NodeTopology: o.NodeTopology, StorageClassName: o.StorageClassName,
			Capacity: o.Capacity, MaximumVolumeSize: o.MaximumVolumeSize,
		}
	case *storagev1.VolumeAttachment:
		*o = keptAttachment(o)

	case *resourcev1.DeviceClass:
		*o = resourcev1.DeviceClass{
			ObjectMeta: keptMeta(o.ObjectMeta), Spec: resourcev1.DeviceClassSpec{Selectors: o.Spec.Selectors, ExtendedResourceName: o.Spec.ExtendedResourceName},
		}
	case *resourcev1.DeviceTaintRule:
		*o = resourcev1.DeviceTaintRule{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec}
	case *resourcev1.ResourceSlice:
		// A claim may select by any of a device's attributes.
		*o = resourcev1.ResourceSlice{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec}
	case *resourcev1.ResourceClaim:
		*o = keptResourceClaim(o)
	case *resourcev1.ResourceClaimTemplate:
		*o = resourcev1.ResourceClaimTemplate{ObjectMeta: keptMeta(o.ObjectMeta), Spec: resourcev1.ResourceClaimTemplateSpec{Spec: keptResourceClaimSpec(&o.Spec.Spec)}}

	case *schedulingv1alpha1.Reservation:
		*o = keptReservation(o)
	case *schedulingv1alpha1.Device:
		*o = schedulingv1alpha1.Device{ObjectMeta: keptMeta(o.ObjectMeta), Spec: schedulingv1alpha1.DeviceSpec{Devices: each(o.Spec.Devices, keptCard)}}
	case *schedulingv1alpha1.ClusterNetworkTopology:
		*o = schedulingv1alpha1.ClusterNetworkTopology{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec}
	case *topologyv1alpha1.NodeResourceTopology:
		*o = topologyv1alpha1.NodeResourceTopology{ObjectMeta: keptMeta(o.ObjectMeta), TopologyPolicies: o.TopologyPolicies, Zones: each(o.Zones, keptZone)}
	case *sigsv1alpha1.ElasticQuota:
		*o = sigsv1alpha1.ElasticQuota{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec, Status: o.Status}
	case *quotav1alpha1.ElasticQuotaProfile:
		o.Spec.QuotaLabels = keptKeys(o.Spec.QuotaLabels)
		*o = quotav1alpha1.ElasticQuotaProfile{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec}
	case *sigsv1alpha1.PodGroup:
		*o = sigsv1alpha1.PodGroup{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec, Status: o.Status}
	case *slov1alpha1.NodeMetric:
		*o = keptReport(o)
	case *metricsv1beta1.NodeMetrics:
		*o = metricsv1beta1.NodeMetrics{ObjectMeta: keptMeta(o.ObjectMeta), Timestamp: o.Timestamp, Window: o.Window, Usage: o.Usage}
	case *metricsv1beta1.PodMetrics:
		*o = metricsv1beta1.PodMetrics{ObjectMeta: keptMeta(o.ObjectMeta), Timestamp: o.Timestamp, Window: o.Window, Containers: o.Containers}
	default:
		trimOtherAPI(object)
	}
	object.GetObjectKind().SetGroupVersionKind(kind)
}

func keptNode(o *corev1.Node) corev1.Node {
	return corev1.Node{
		ObjectMeta: selectableMeta(o.ObjectMeta),
		Spec:       corev1.NodeSpec{Unschedulable: o.Spec.Unschedulable, Taints: o.Spec.Taints},
		Status: corev1.NodeStatus{
			Capacity: o.Status.Capacity, Allocatable: o.Status.Allocatable, Images: o.Status.Images, DeclaredFeatures: o.Status.DeclaredFeatures,
			Conditions: each(o.Status.Conditions, func(c corev1.NodeCondition) corev1.NodeCondition {
				return corev1.NodeCondition{Type: c.Type, Status: c.Status}
			}),
		},
	}
}

func keptBudget(o *policyv1.PodDisruptionBudget) policyv1.PodDisruptionBudget {
	s := &o.Status
	return policyv1.PodDisruptionBudget{ObjectMeta: keptMeta(o.ObjectMeta), Spec: o.Spec, Status: policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: s.ObservedGeneration, DisruptedPods: s.DisruptedPods, DisruptionsAllowed: s.DisruptionsAllowed,
		CurrentHealthy: s.CurrentHealthy, DesiredHealthy: s.DesiredHealthy, ExpectedPods: s.ExpectedPods,
	}}
}

func keptLimits(l corev1.LimitRangeItem) corev1.LimitRangeItem {
	return corev1.LimitRangeItem{Type: l.Type, Default: l.Default, DefaultRequest: l.DefaultRequest}
}

// each replaces, in place, every item by what is kept of it.
func each[T any](items []T, kept func(T) T) []T {
	for i := range items {
		items[i] = kept(items[i])
	}
	return items
}

// ifSet is each for a value that may be absent.
func ifSet[T any](value *T, kept func(T) T) *T {
	if value != nil {
		*value = kept(*value)
	}
	return value
}
