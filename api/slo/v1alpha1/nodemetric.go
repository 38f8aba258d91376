package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NodeMetric is a node agent's latest report of what the node of the same name
// really uses. The scheduler only reads it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.status.nodeMetric.nodeUsage.resources.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.nodeMetric.nodeUsage.resources.memory`
// +kubebuilder:printcolumn:name="Reported",type=date,JSONPath=`.status.updateTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeMetric struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   NodeMetricSpec   `json:"spec,omitempty"`
	Status NodeMetricStatus `json:"status,omitzero"`
}

// NodeMetricSpec instructs the node agent.
type NodeMetricSpec struct {
	// CollectPolicy says what to measure and how often to report.
	CollectPolicy *CollectPolicy `json:"metricCollectPolicy,omitempty"`
}

// CollectPolicy says what a node agent measures and how often it reports.
type CollectPolicy struct {
	// ReportIntervalSeconds is the time between reports. The scheduler assumes
	// 60 if it is absent.
	ReportIntervalSeconds *int64 `json:"reportIntervalSeconds,omitempty"`

	// AggregateDurationSeconds is the window that usage is averaged over.
	AggregateDurationSeconds *int64 `json:"aggregateDurationSeconds,omitempty"`

	// NodeAggregatePolicy asks for percentiles as well.
	NodeAggregatePolicy *AggregatePolicy `json:"nodeAggregatePolicy,omitempty"`

	// NodeMemoryCollectPolicy says how much of the page cache counts as used.
	NodeMemoryCollectPolicy *MemoryCollectPolicy `json:"nodeMemoryCollectPolicy,omitempty"`
}

// AggregatePolicy asks for percentiles of usage.
type AggregatePolicy struct {
	// Durations are the windows to compute them over, such as 5m.
	Durations []metav1.Duration `json:"durations,omitempty"`
}

// MemoryCollectPolicy says how much of the page cache counts as used memory.
//
// +kubebuilder:validation:Enum=usageWithHotPageCache;usageWithoutPageCache;usageWithPageCache
type MemoryCollectPolicy string

// The memory collect policies.
const (
	UsageWithoutPageCache MemoryCollectPolicy = "usageWithoutPageCache"
	UsageWithHotPageCache MemoryCollectPolicy = "usageWithHotPageCache"
	UsageWithPageCache    MemoryCollectPolicy = "usageWithPageCache"
)

// NodeMetricList is a list of NodeMetrics.
//
// +kubebuilder:object:root=true
type NodeMetricList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeMetric `json:"items"`
}
