package replica

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// kinds is never modified.
var kinds = []*Kind{
	stored[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, "priorityclasses", 0),
	stored[nodev1.RuntimeClass](nodev1.SchemeGroupVersion, "runtimeclasses", WasBeta),
	stored[corev1.LimitRange](corev1.SchemeGroupVersion, "limitranges", Namespaced),
	stored[metricsv1beta1.NodeMetrics](metricsv1beta1.SchemeGroupVersion, "nodes", Custom|Sampled),
	stored[metricsv1beta1.PodMetrics](metricsv1beta1.SchemeGroupVersion, "pods", Custom|Sampled|Namespaced),

	cached[corev1.Namespace](corev1.SchemeGroupVersion, "namespaces", 0),
	cached[corev1.Service](corev1.SchemeGroupVersion, "services", Namespaced),
	cached[corev1.ReplicationController](corev1.SchemeGroupVersion, "replicationcontrollers", Namespaced),
	cached[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, "replicasets", Namespaced),
	cached[appsv1.StatefulSet](appsv1.SchemeGroupVersion, "statefulsets", Namespaced),
	cached[corev1.PersistentVolume](corev1.SchemeGroupVersion, "persistentvolumes", 0),
	cached[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, "persistentvolumeclaims", Namespaced),
	cached[storagev1.StorageClass](storagev1.SchemeGroupVersion, "storageclasses", 0),
	cached[storagev1.CSINode](storagev1.SchemeGroupVersion, "csinodes", OfNode),
	cached[storagev1.CSIDriver](storagev1.SchemeGroupVersion, "csidrivers", 0),
	cached[storagev1.CSIStorageCapacity](storagev1.SchemeGroupVersion, "csistoragecapacities", Namespaced|WasBeta),
	cached[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, "volumeattachments", 0),
	cached[resourcev1.DeviceClass](resourcev1.SchemeGroupVersion, "deviceclasses", 0),
	cached[resourcev1.DeviceTaintRule](resourcev1.SchemeGroupVersion, "devicetaintrules", 0),
	cached[resourcev1.ResourceSlice](resourcev1.SchemeGroupVersion, "resourceslices", 0),
	cached[resourcev1.ResourceClaim](resourcev1.SchemeGroupVersion, "resourceclaims", Namespaced),
	stored[resourcev1.ResourceClaimTemplate](resourcev1.SchemeGroupVersion, "resourceclaimtemplates", Namespaced),

	parsed(corev1.SchemeGroupVersion, "nodes", Essential, func(_ *Replica, o *corev1.Node, _ model.Faults) news {
		return news{engine.NodeSeen{Node: model.ParseNode(o)}, engine.NodeGone{Name: o.Name}}
	}),
	parsed(slov1alpha1.GroupVersion, "nodemetrics", Custom, func(_ *Replica, o *slov1alpha1.NodeMetric, unread model.Faults) news {
		report := model.ParseNodeMetric(o)
		report.Faults = slices.Concat(unread, report.Faults)
		return news{engine.ReportSeen{Report: report}, engine.ReportGone{Report: report}}
	}),
	parsed(schedulingv1alpha1.GroupVersion, "devices", Custom|OfNode, func(_ *Replica, o *schedulingv1alpha1.Device, unread model.Faults) news {
		inventory := model.ParseDevice(o)
		inventory.Faults = slices.Concat(unread, inventory.Faults)
		return news{engine.InventorySeen{Inventory: inventory}, engine.InventoryGone{Inventory: inventory}}
	}),
	parsed(topologyv1alpha1.GroupVersion, "noderesourcetopologies", Custom|OfNode, func(_ *Replica, o *topologyv1alpha1.NodeResourceTopology, unread model.Faults) news {
		topology := model.ParseTopology(o)
		topology.Faults = slices.Concat(unread, topology.Faults)
		return news{engine.TopologySeen{Topology: topology}, engine.TopologyGone{Topology: topology}}
	}),
	parsed(policyv1.SchemeGroupVersion, "poddisruptionbudgets", Namespaced|WasBeta, func(_ *Replica, o *policyv1.PodDisruptionBudget, _ model.Faults) news {
		budget := model.ParseBudget(o)
		return news{engine.BudgetSeen{Budget: budget}, engine.BudgetGone{Budget: budget}}
	}),
	parsed(sigsv1alpha1.GroupVersion, "elasticquotas", Custom|Namespaced, func(_ *Replica, o *sigsv1alpha1.ElasticQuota, unread model.Faults) news {
		quota := model.ParseElasticQuota(o)
		quota.Faults = slices.Concat(unread, quota.Faults)
		return news{engine.QuotaSeen{Quota: quota}, engine.QuotaGone{Quota: quota}}
	}),
	parsed(sigsv1alpha1.GroupVersion, "podgroups", Custom|Namespaced, func(_ *Replica, o *sigsv1alpha1.PodGroup, unread model.Faults) news {
		group := model.ParsePodGroup(o)
		group.Faults = slices.Concat(unread, group.Faults)
		return news{engine.PodGroupSeen{PodGroup: group}, engine.PodGroupGone{PodGroup: group}}
	}),
	parsed(schedulingv1alpha1.GroupVersion, "reservations", Custom, func(r *Replica, o *schedulingv1alpha1.Reservation, unread model.Faults) news {
		standIn := r.config.Scheduler.Settings.ParseReservation(o, r.classPriority)
		standIn.Faults = slices.Concat(unread, standIn.Faults)
		return news{engine.PodSeen{Pod: standIn}, engine.PodGone{UID: o.UID}}
	}),
	parsed(corev1.SchemeGroupVersion, "pods", Essential|Namespaced, func(r *Replica, o *corev1.Pod, _ model.Faults) news {
		return news{engine.PodSeen{Pod: r.config.Scheduler.Settings.ParsePod(o)}, engine.PodGone{UID: o.UID}}
	}),
}

// Kinds lists all that scheduling reads, each after the kinds that it refers to.
func Kinds() []*Kind { return slices.Clone(kinds) }

func (r *Replica) classPriority(name string) (int32, bool) {
	if class := Get[*schedulingv1.PriorityClass](r, "", name); class != nil {
		return class.Value, true
	}
	return 0, false
}
