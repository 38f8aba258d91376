package keys

import "encoding/json"

// Keys that stand in for a pod's spec, in the scheduler's view alone.
const (
	// LabelSchedulerName overrides spec.schedulerName.
	LabelSchedulerName = schedulingPrefix + "scheduler-name"
	// LabelPreemptionPolicy overrides spec.preemptionPolicy, with the gate
	// PreemptionPolicyTransformer.
	LabelPreemptionPolicy = schedulingPrefix + "preemption-policy"
	// AnnotationReplaceResources renames resources, with the gate
	// ReplaceResourcesTransformer: "a:b,c:" renames a to b and drops c.
	AnnotationReplaceResources = podPrefix + "replace-resources"
)

// Annotations that pick nodes for a pod.
const (
	// AnnotationSchedulingHint is a SchedulingHint.
	AnnotationSchedulingHint = "internal." + schedulingPrefix + "scheduling-hint"
	// AnnotationLegacySchedulingHint is read where AnnotationSchedulingHint is absent.
	AnnotationLegacySchedulingHint = schedulingPrefix + "scheduling-hint"
)

// SchedulingHint is the nodes that whoever made a pod has picked for it.
type SchedulingHint struct {
	// NodeNames, unless empty, are the only nodes that will do.
	NodeNames []string `json:"nodeNames,omitempty"`
	// PreferredNodeNames are tried in order, and the first that will do wins.
	PreferredNodeNames []string `json:"preferredNodeNames,omitempty"`
	// Extensions holds further hints, by plugin name.
	Extensions map[string]json.RawMessage `json:"extensions,omitempty"`
}
