package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// NodeMetricStatus is one report. Sections that a newer agent adds are stored
// as they come.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodeMetricStatus struct {
	// UpdateTime is when the report was made.
	UpdateTime *metav1.Time `json:"updateTime,omitempty"`

	// NodeMetric is the usage of the machine.
	NodeMetric *NodeMetricInfo `json:"nodeMetric,omitempty"`

	// PodsMetric is the usage of each pod.
	PodsMetric []PodMetricInfo `json:"podsMetric,omitempty"`

	// HostApplicationMetric is the usage of named programs outside pods.
	HostApplicationMetric []HostApplicationMetricInfo `json:"hostApplicationMetric,omitempty"`

	// ProdReclaimableMetric is what prod pods request but are not expected to use.
	ProdReclaimableMetric *Prediction `json:"prodReclaimableMetric,omitempty"`

	// ProdPeakMetric is the most that prod pods are expected to use.
	ProdPeakMetric *Prediction `json:"prodPeakMetric,omitempty"`
}

// Usage is an amount of resources in use.
type Usage struct {
	// Resources is the amount of each resource.
	Resources corev1.ResourceList `json:"resources,omitempty"`

	// Devices has an entry for each device. The scheduler does not read them,
	// and they are stored as they come.
	Devices []runtime.RawExtension `json:"devices,omitempty"`
}

// NodeMetricInfo is the usage of a machine.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NodeMetricInfo struct {
	// NodeUsage is the average usage of the whole machine.
	NodeUsage Usage `json:"nodeUsage,omitzero"`

	// AggregatedNodeUsages gives statistics of NodeUsage for each window.
	AggregatedNodeUsages []AggregatedUsage `json:"aggregatedNodeUsages,omitempty"`

	// SystemUsage is the average usage outside pods and host applications.
	SystemUsage Usage `json:"systemUsage,omitzero"`

	// AggregatedSystemUsages gives statistics of SystemUsage for each window.
	AggregatedSystemUsages []AggregatedUsage `json:"aggregatedSystemUsages,omitempty"`

	// NUMAUsages splits the usage by NUMA node.
	NUMAUsages []NUMAUsage `json:"numaUsages,omitempty"`
}

// AggregationType names a statistic of usage over a window.
type AggregationType string

// The statistics that a node agent reports.
const (
	AggregationAverage AggregationType = "avg"
	AggregationP50     AggregationType = "p50"
	AggregationP90     AggregationType = "p90"
	AggregationP95     AggregationType = "p95"
	AggregationP99     AggregationType = "p99"
)

// AggregatedUsage gives statistics of usage over one window.
type AggregatedUsage struct {
	// Duration is the length of the window.
	Duration metav1.Duration `json:"duration,omitempty"`

	// Usage is keyed by avg, p50, p90, p95 or p99.
	Usage map[AggregationType]Usage `json:"usage,omitempty"`
}

// NUMAUsage is the usage of one NUMA node.
type NUMAUsage struct {
	// NUMANodeID is the kernel's number for the NUMA node.
	NUMANodeID int32 `json:"numaNodeID"`

	// NodeUsage is all usage on it.
	NodeUsage Usage `json:"nodeUsage,omitzero"`

	// SystemUsage is the part outside pods and host applications.
	SystemUsage Usage `json:"systemUsage,omitzero"`
}

// PodMetricInfo is the usage of one pod.
type PodMetricInfo struct {
	// Namespace is the pod's namespace.
	Namespace string `json:"namespace,omitempty"`

	// Name is the pod's name.
	Name string `json:"name,omitempty"`

	// PodUsage is the pod's average usage.
	PodUsage Usage `json:"podUsage,omitzero"`

	// Priority is the pod's class as the agent sees it.
	Priority PriorityClass `json:"priority,omitempty"`

	// QoS is the pod's quality of service as the agent sees it.
	QoS QoSClass `json:"qos,omitempty"`

	// Extensions is free for the agent's plugins to fill.
	Extensions *runtime.RawExtension `json:"extensions,omitempty"`
}

// HostApplicationMetricInfo is the usage of a program that runs outside pods.
type HostApplicationMetricInfo struct {
	// Name identifies the program.
	Name string `json:"name,omitempty"`

	// Usage is the program's average usage.
	Usage Usage `json:"usage,omitzero"`

	// Priority is the class that the program was given.
	Priority PriorityClass `json:"priority,omitempty"`

	// QoS is the quality of service that the program was given.
	QoS QoSClass `json:"qos,omitempty"`
}

// Prediction is an amount that the node agent forecasts.
type Prediction struct {
	// Resource is the amount.
	Resource Usage `json:"resource,omitzero"`
}

// PriorityClass is a band of importance, from koord-prod down to koord-free.
// It is not a Kubernetes PriorityClass.
type PriorityClass string

// The priority classes, most important first.
const (
	PriorityProd  PriorityClass = "koord-prod"
	PriorityMid   PriorityClass = "koord-mid"
	PriorityBatch PriorityClass = "koord-batch"
	PriorityFree  PriorityClass = "koord-free"
)

// QoSClass says how strongly a workload is isolated on its node.
type QoSClass string

// The quality-of-service classes.
const (
	// QoSExclusive is latency-sensitive, on CPUs that nothing else uses.
	QoSExclusive QoSClass = "LSE"
	// QoSReserved is latency-sensitive, on CPUs set aside for it.
	QoSReserved QoSClass = "LSR"
	// QoSShared is latency-sensitive, on shared CPUs.
	QoSShared QoSClass = "LS"
	// QoSBestEffort runs on what others leave.
	QoSBestEffort QoSClass = "BE"
	// QoSSystem is for the node's own services.
	QoSSystem QoSClass = "SYSTEM"
)
