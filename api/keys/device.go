package keys

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// AnnotationDeviceAllocated is a DeviceAllocations. The scheduler writes it on a
// pod or Reservation before binding, and the node's agent acts on it.
const AnnotationDeviceAllocated = schedulingPrefix + "device-allocated"

// DeviceAllocations lists the cards that a pod has been given.
type DeviceAllocations map[schedulingv1alpha1.DeviceType][]DeviceAllocation

// DeviceAllocation is a pod's part of one card.
type DeviceAllocation struct {
	Minor     int32               `json:"minor"`
	ID        string              `json:"id,omitempty"`
	Resources corev1.ResourceList `json:"resources"`
}

// What a pod can say about which cards it gets.
const (
	// AnnotationDeviceAllocateHint is a DeviceAllocateHints.
	AnnotationDeviceAllocateHint = schedulingPrefix + "device-allocate-hint"
	// AnnotationDeviceJointAllocate is a DeviceJointAllocate.
	AnnotationDeviceJointAllocate = schedulingPrefix + "device-joint-allocate"
	// AnnotationGPUPartitionSpec demands GPUs that form one of the node's partitions.
	AnnotationGPUPartitionSpec = schedulingPrefix + "gpu-partition-spec"
	// LabelGPUIsolationProvider demands a node that isolates shared GPUs with the named software.
	LabelGPUIsolationProvider = "koordinator.sh/gpu-isolation-provider"
)

// What a Device can say about which GPUs belong together.
const (
	// AnnotationGPUPartitions lists the groups of GPUs that are wired together.
	AnnotationGPUPartitions = schedulingPrefix + "gpu-partitions"
	// LabelGPUPartitionPolicy is Honor if only those groups may be used, or Prefer.
	LabelGPUPartitionPolicy = nodePrefix + "gpu-partition-policy"
)

// DeviceAllocateHints narrows the choice of each type of card.
type DeviceAllocateHints map[schedulingv1alpha1.DeviceType]DeviceHint

// DeviceHint narrows the choice of one type of card.
type DeviceHint struct {
	Selector              *metav1.LabelSelector `json:"selector,omitempty"`
	VFSelector            *metav1.LabelSelector `json:"vfSelector,omitempty"`
	AllocateStrategy      string                `json:"allocateStrategy,omitempty"`
	RequiredTopologyScope string                `json:"requiredTopologyScope,omitempty"`
	ExclusivePolicy       string                `json:"exclusivePolicy,omitempty"`
}

// DeviceJointAllocate asks for cards of several types that are close together.
type DeviceJointAllocate struct {
	DeviceTypes []schedulingv1alpha1.DeviceType `json:"deviceTypes,omitempty"`
	// RequiredScope, if set, turns the wish into a demand.
	RequiredScope string `json:"requiredScope,omitempty"`
}
