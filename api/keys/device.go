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
	// Extension must be nil rather than empty, or the node's agent reports no id for the card.
	Extension *DeviceExtension `json:"extension,omitempty"`
}

// DeviceExtension is what a pod has of a card besides amounts.
type DeviceExtension struct {
	VFs []VirtualFunction `json:"vfs,omitempty"`
	// GPUSharedResourceTemplate names the template that the amounts equal.
	GPUSharedResourceTemplate string `json:"gpuSharedResourceTemplate,omitempty"`
}

// VirtualFunction is one slice of an SR-IOV card.
type VirtualFunction struct {
	Minor int32  `json:"minor,omitempty"`
	BusID string `json:"busID,omitempty"`
}

// What the scheduler writes on a pod for vendors' device plugins, with the gate DevicePluginAdaption.
const (
	// AnnotationBindTimestamp is the time of the binding, in Unix nanoseconds.
	AnnotationBindTimestamp = schedulingPrefix + "bind-timestamp"
	// AnnotationGPUMinors lists the pod's GPUs, as in "0,1".
	AnnotationGPUMinors = schedulingPrefix + "gpu-minors"
)

// What a pod can say about which cards it gets.
const (
	// AnnotationDeviceAllocateHint is a DeviceAllocateHints.
	AnnotationDeviceAllocateHint = schedulingPrefix + "device-allocate-hint"
	// AnnotationDeviceJointAllocate is a DeviceJointAllocate.
	AnnotationDeviceJointAllocate = schedulingPrefix + "device-joint-allocate"
	// AnnotationGPUPartitionSpec is a GPUPartitionSpec. It demands GPUs that form one of the node's partitions.
	AnnotationGPUPartitionSpec = schedulingPrefix + "gpu-partition-spec"
	// LabelGPUIsolationProvider demands a node that isolates shared GPUs with the named software.
	LabelGPUIsolationProvider = "koordinator.sh/gpu-isolation-provider"
)

// What a Device or a Node can say about its GPUs.
const (
	// AnnotationGPUPartitions, on a Device, is a GPUPartitions.
	AnnotationGPUPartitions = schedulingPrefix + "gpu-partitions"
	// LabelGPUPartitionPolicy is Honor if only those groups may be used, or Prefer.
	LabelGPUPartitionPolicy = nodePrefix + "gpu-partition-policy"
	// LabelGPUVendor is such as nvidia or huawei.
	LabelGPUVendor = nodePrefix + "gpu-vendor"
	// LabelGPUModel is such as H800 or Ascend-310P.
	LabelGPUModel = nodePrefix + "gpu-model"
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

// The values of DeviceHint.AllocateStrategy.
const (
	// ApplyForAll takes the requested amount of every card that is selected.
	ApplyForAll = "ApplyForAll"
	// RequestsAsCount reads the request as a number of cards.
	RequestsAsCount = "RequestsAsCount"
)

// The values of DeviceHint.ExclusivePolicy.
const (
	// ExclusiveDevice makes RequestsAsCount take whole cards.
	ExclusiveDevice = "DeviceLevel"
	// ExclusivePCIe takes only cards on whose switch no card of the type is in use.
	ExclusivePCIe = "PCIeLevel"
)

// The values of DeviceHint.RequiredTopologyScope.
const (
	ScopeDevice   = "Device"
	ScopePCIe     = "PCIe"
	ScopeNUMANode = "NUMANode"
	ScopeNode     = "Node"
)

// ScopeSamePCIe is the one value of DeviceJointAllocate.RequiredScope.
const ScopeSamePCIe = "SamePCIe"

// DeviceJointAllocate asks for cards of several types that are close together.
type DeviceJointAllocate struct {
	DeviceTypes []schedulingv1alpha1.DeviceType `json:"deviceTypes,omitempty"`
	// RequiredScope, if set, turns the wish into a demand.
	RequiredScope string `json:"requiredScope,omitempty"`
}
