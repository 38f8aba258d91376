package kinds

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	quotav1alpha1 "github.com/berth/berth/api/quota/v1alpha1"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// table has each kind after those that it refers to. It is never modified.
var table = slices.Concat([]*Kind{
	Declare[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, "priorityclasses", 0),
	Declare[nodev1.RuntimeClass](nodev1.SchemeGroupVersion, "runtimeclasses", WasBeta),
	Declare[corev1.LimitRange](corev1.SchemeGroupVersion, "limitranges", Namespaced),
	Declare[metricsv1beta1.NodeMetrics](metricsv1beta1.SchemeGroupVersion, "nodes", Custom|Sampled),
	Declare[metricsv1beta1.PodMetrics](metricsv1beta1.SchemeGroupVersion, "pods", Custom|Sampled|Namespaced),

	Declare[corev1.Namespace](corev1.SchemeGroupVersion, "namespaces", ForPlugins|Optional),
	Declare[corev1.Service](corev1.SchemeGroupVersion, "services", ForPlugins|Namespaced),
	Declare[corev1.ReplicationController](corev1.SchemeGroupVersion, "replicationcontrollers", ForPlugins|Namespaced),
	Declare[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, "replicasets", ForPlugins|Namespaced),
	Declare[appsv1.StatefulSet](appsv1.SchemeGroupVersion, "statefulsets", ForPlugins|Namespaced),
	Declare[corev1.PersistentVolume](corev1.SchemeGroupVersion, "persistentvolumes", ForPlugins),
	Declare[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, "persistentvolumeclaims", ForPlugins|Namespaced),
	Declare[storagev1.StorageClass](storagev1.SchemeGroupVersion, "storageclasses", ForPlugins),
	Declare[storagev1.CSINode](storagev1.SchemeGroupVersion, "csinodes", ForPlugins|OfNode),
	Declare[storagev1.CSIDriver](storagev1.SchemeGroupVersion, "csidrivers", ForPlugins|Optional),
	Declare[storagev1.CSIStorageCapacity](storagev1.SchemeGroupVersion, "csistoragecapacities", ForPlugins|Optional|Namespaced|WasBeta),
	Declare[storagev1.VolumeAttachment](storagev1.SchemeGroupVersion, "volumeattachments", ForPlugins|Optional),
	Declare[resourcev1.DeviceClass](resourcev1.SchemeGroupVersion, "deviceclasses", ForPlugins|Optional),
	Declare[resourcev1.DeviceTaintRule](resourcev1.SchemeGroupVersion, "devicetaintrules", ForPlugins|Optional),
	Declare[resourcev1.ResourceSlice](resourcev1.SchemeGroupVersion, "resourceslices", ForPlugins|Optional),
	Declare[resourcev1.ResourceClaim](resourcev1.SchemeGroupVersion, "resourceclaims", ForPlugins|Optional|Namespaced),
	Declare[resourcev1.ResourceClaimTemplate](resourcev1.SchemeGroupVersion, "resourceclaimtemplates", Namespaced),

	parsed(corev1.SchemeGroupVersion, "nodes", Essential, func(_ Env, o *corev1.Node) (Changes, *model.Faults) {
		node := model.ParseNode(o)
		return Changes{engine.NodeSeen{Node: node}, engine.NodeGone{Name: o.Name}}, nil
	}),
	parsed(slov1alpha1.GroupVersion, "nodemetrics", Custom, func(_ Env, o *slov1alpha1.NodeMetric) (Changes, *model.Faults) {
		report := model.ParseNodeMetric(o)
		return Changes{engine.ReportSeen{Report: report}, engine.ReportGone{Report: report}}, &report.Faults
	}).onlyIf(func(p model.ProfileSettings) bool { return p.Load }),
	parsed(schedulingv1alpha1.GroupVersion, "devices", Custom|OfNode, func(_ Env, o *schedulingv1alpha1.Device) (Changes, *model.Faults) {
		inventory := model.ParseDevice(o)
		return Changes{engine.InventorySeen{Inventory: inventory}, engine.InventoryGone{Inventory: inventory}}, &inventory.Faults
	}).onlyIf(func(p model.ProfileSettings) bool { return p.Devices.Enabled }),
	parsed(corev1.SchemeGroupVersion, "configmaps", Namespaced|Sole, func(env Env, o *corev1.ConfigMap) (Changes, *model.Faults) {
		if source := env.Settings.TemplatesConfigMap(); o.Namespace != source.Namespace || o.Name != source.Name {
			return Changes{engine.Batch{}, engine.Batch{}}, nil
		}
		templates := model.ParseShareTemplates(o)
		return Changes{engine.TemplatesSeen{Templates: templates}, engine.TemplatesGone{Templates: templates}}, nil
	}).onlyIf(func(p model.ProfileSettings) bool { return p.Devices.Enabled }),
	parsed(topologyv1alpha1.GroupVersion, "noderesourcetopologies", Custom|OfNode, func(_ Env, o *topologyv1alpha1.NodeResourceTopology) (Changes, *model.Faults) {
		topology := model.ParseTopology(o)
		return Changes{engine.TopologySeen{Topology: topology}, engine.TopologyGone{Topology: topology}}, &topology.Faults
	}).onlyIf(func(p model.ProfileSettings) bool { return p.CPUs.Enabled }),
	parsed(schedulingv1alpha1.GroupVersion, "clusternetworktopologies", Custom|StatusSubresource, func(_ Env, o *schedulingv1alpha1.ClusterNetworkTopology) (Changes, *model.Faults) {
		topology := model.ParseNetworkTopology(o)
		return Changes{engine.NetworkTopologySeen{Topology: topology}, engine.NetworkTopologyGone{Topology: topology}}, &topology.Faults
	}).onlyIf(func(p model.ProfileSettings) bool { return p.Gangs }),
	parsed(policyv1.SchemeGroupVersion, "poddisruptionbudgets", Namespaced|WasBeta, func(_ Env, o *policyv1.PodDisruptionBudget) (Changes, *model.Faults) {
		budget := model.ParseBudget(o)
		return Changes{engine.BudgetSeen{Budget: budget}, engine.BudgetGone{Budget: budget}}, nil
	}),
	parsed(quotav1alpha1.GroupVersion, "elasticquotaprofiles", Custom|Namespaced, func(_ Env, o *quotav1alpha1.ElasticQuotaProfile) (Changes, *model.Faults) {
		pool := model.ParsePool(o)
		return Changes{engine.PoolSeen{Pool: pool}, engine.PoolGone{Pool: pool}}, &pool.Faults
	}).onlyIf(func(p model.ProfileSettings) bool { return p.Quotas }),
	parsed(sigsv1alpha1.GroupVersion, "elasticquotas", Custom|Namespaced, func(_ Env, o *sigsv1alpha1.ElasticQuota) (Changes, *model.Faults) {
		quota := model.ParseElasticQuota(o)
		return Changes{engine.QuotaSeen{Quota: quota}, engine.QuotaGone{Quota: quota}}, &quota.Faults
	}).onlyIf(func(p model.ProfileSettings) bool { return p.Quotas }),
	podGroup(sigsv1alpha1.GroupVersion, Custom|Namespaced, func(_ Env, o *sigsv1alpha1.PodGroup) *model.PodGroup { return model.ParsePodGroup(o) }),
}, otherGangAPIs(), []*Kind{
	parsed(schedulingv1alpha1.GroupVersion, "reservations", Custom|NamesClass|StatusSubresource, func(env Env, o *schedulingv1alpha1.Reservation) (Changes, *model.Faults) {
		standIn := env.Settings.ParseReservation(o, env.priorityOf)
		return Changes{engine.PodSeen{Pod: standIn}, engine.PodGone{UID: o.UID}}, &standIn.Faults
	}).onlyIf(func(p model.ProfileSettings) bool { return p.Reservations }),
	parsed(corev1.SchemeGroupVersion, "pods", Essential|Namespaced, func(env Env, o *corev1.Pod) (Changes, *model.Faults) {
		pod := env.Settings.ParsePod(o)
		return Changes{engine.PodSeen{Pod: pod}, engine.PodGone{UID: o.UID}}, nil
	}),
})

var byType = func() map[reflect.Type]*Kind {
	index := map[reflect.Type]*Kind{}
	for _, kind := range table {
		index[reflect.TypeOf(kind.New())] = kind
	}
	return index
}()

// All lists all that scheduling reads, each kind after those that it refers to.
func All() []*Kind { return slices.Clone(table) }

// Of returns nil for an object that scheduling does not read.
func Of(object Object) *Kind { return byType[reflect.TypeOf(object)] }

// Named returns nil for a kind that scheduling does not read.
func Named(name model.Kind) *Kind {
	return find(func(k *Kind) bool { return k.Name == name })
}

// For returns nil for a kind, or a version of one, that scheduling does not read, and for one that is [Sole].
func For(given schema.GroupVersionKind) *Kind {
	return find(func(k *Kind) bool {
		return k.GroupKind() == given.GroupKind() && slices.Contains(k.Versions(), given.Version) && !k.Has(Sole)
	})
}

func find(matches func(*Kind) bool) *Kind {
	if i := slices.IndexFunc(table, matches); i >= 0 {
		return table[i]
	}
	return nil
}
