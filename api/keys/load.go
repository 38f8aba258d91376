package keys

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// Labels that class a pod.
const (
	// LabelPriorityClass is a slov1alpha1.PriorityClass.
	LabelPriorityClass = "koordinator.sh/priority-class"
	// LabelQoSClass is a slov1alpha1.QoSClass.
	LabelQoSClass = "koordinator.sh/qosClass"
	// LabelPriority is an integer: the priority of a Reservation whose template
	// gives none. On a pod it has no effect.
	LabelPriority = "koordinator.sh/priority"
)

// Pod annotations that adjust the estimate of its load.
const (
	// AnnotationLoadScalingFactors is a Percentages: how much of its request the pod will use.
	AnnotationLoadScalingFactors = schedulingPrefix + "load-estimated-scaling-factors"
	// AnnotationLoadSecondsAfterScheduled is how long after placement the estimate stands.
	AnnotationLoadSecondsAfterScheduled = schedulingPrefix + "load-estimated-seconds-after-pod-scheduled"
	// AnnotationLoadSecondsAfterInitialized is how long after initialization the estimate stands.
	AnnotationLoadSecondsAfterInitialized = schedulingPrefix + "load-estimated-seconds-after-initialized"
)

// AnnotationUsageThresholds is a UsageThresholds, on a node.
const AnnotationUsageThresholds = schedulingPrefix + "usage-thresholds"

// Percentages gives a whole percentage for each resource.
type Percentages map[corev1.ResourceName]int64

// UsageThresholds says how busy one node may be and still take pods. Each
// section that is not empty replaces the scheduler's setting whole.
type UsageThresholds struct {
	// UsageThresholds limit the usage of the whole machine.
	UsageThresholds Percentages `json:"usageThresholds,omitempty"`
	// ProdUsageThresholds limit the usage of prod pods, when placing one.
	ProdUsageThresholds Percentages `json:"prodUsageThresholds,omitempty"`
	// AggregatedUsage limits a statistic of the whole machine's usage.
	AggregatedUsage *AggregatedUsageThresholds `json:"aggregatedUsage,omitempty"`
}

// AggregatedUsageThresholds limits a statistic of a node's usage.
type AggregatedUsageThresholds struct {
	UsageThresholds      Percentages                 `json:"usageThresholds,omitempty"`
	UsageAggregationType slov1alpha1.AggregationType `json:"usageAggregationType,omitempty"`
	// UsageAggregatedDuration picks the window. Absent or zero means the longest.
	UsageAggregatedDuration *metav1.Duration `json:"usageAggregatedDuration,omitempty"`
}
