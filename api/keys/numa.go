package keys

import corev1 "k8s.io/api/core/v1"

// Annotations of a pod or Reservation about its CPUs and NUMA zones.
const (
	// AnnotationResourceSpec is a ResourceSpec.
	AnnotationResourceSpec = schedulingPrefix + "resource-spec"
	// AnnotationNUMATopologySpec is a NUMATopologySpec.
	AnnotationNUMATopologySpec = schedulingPrefix + "numa-topology-spec"
	// AnnotationResourceStatus is a ResourceStatus, written by the scheduler.
	AnnotationResourceStatus = schedulingPrefix + "resource-status"
)

// ResourceSpec says how a pod's pinned CPUs are to be laid out.
type ResourceSpec struct {
	// RequiredCPUBindPolicy is strict, and outranks the preferred one.
	RequiredCPUBindPolicy       CPUBindPolicy      `json:"requiredCPUBindPolicy,omitempty"`
	PreferredCPUBindPolicy      CPUBindPolicy      `json:"preferredCPUBindPolicy,omitempty"`
	PreferredCPUExclusivePolicy CPUExclusivePolicy `json:"preferredCPUExclusivePolicy,omitempty"`
}

// CPUBindPolicy says how pinned CPUs are laid over cores.
type CPUBindPolicy string

// The bind policies of a pod.
const (
	// CPUBindDefault stands for the scheduler's setting.
	CPUBindDefault CPUBindPolicy = "Default"
	// CPUBindFullPCPUs takes whole cores.
	CPUBindFullPCPUs CPUBindPolicy = "FullPCPUs"
	// CPUBindSpreadByPCPUs takes one CPU of each core.
	CPUBindSpreadByPCPUs CPUBindPolicy = "SpreadByPCPUs"
	// CPUBindConstrainedBurst pins nothing.
	CPUBindConstrainedBurst CPUBindPolicy = "ConstrainedBurst"
)

// CPUExclusivePolicy says what pods with the same policy would rather not share.
type CPUExclusivePolicy string

// The exclusive policies.
const (
	CPUExclusiveNone          CPUExclusivePolicy = "None"
	CPUExclusivePCPULevel     CPUExclusivePolicy = "PCPULevel"
	CPUExclusiveNUMANodeLevel CPUExclusivePolicy = "NUMANodeLevel"
)

// NUMATopologySpec is a pod's own NUMA policy.
type NUMATopologySpec struct {
	NUMATopologyPolicy NUMAPolicy `json:"numaTopologyPolicy,omitempty"`
	// SingleNUMANodeExclusive is Required by default, if the pod sets a policy.
	SingleNUMANodeExclusive NUMAExclusive `json:"singleNUMANodeExclusive,omitempty"`
}

// NUMAPolicy says how closely a pod is aligned with NUMA zones. Empty means not at all.
type NUMAPolicy string

// The NUMA policies.
const (
	// NUMABestEffort takes the fewest zones that fit, or else all of them.
	NUMABestEffort NUMAPolicy = "BestEffort"
	// NUMARestricted takes the fewest zones that fit.
	NUMARestricted NUMAPolicy = "Restricted"
	// NUMASingleNode takes one zone.
	NUMASingleNode NUMAPolicy = "SingleNUMANode"
)

// NUMAExclusive says whether pods of one zone and pods of several may meet in a zone.
type NUMAExclusive string

// The values of NUMAExclusive.
const (
	// NUMAExclusiveRequired keeps them apart.
	NUMAExclusiveRequired NUMAExclusive = "Required"
	// NUMAExclusivePreferred lets them meet.
	NUMAExclusivePreferred NUMAExclusive = "Preferred"
)

// ResourceStatus is what a pod has been given. The node agent enforces it.
type ResourceStatus struct {
	// CPUSet is a CPU list such as "2-5,8".
	CPUSet            string             `json:"cpuset,omitempty"`
	NUMANodeResources []NUMANodeResource `json:"numaNodeResources,omitempty"`
}

// NUMANodeResource is some amounts in one NUMA zone.
type NUMANodeResource struct {
	Node      int                 `json:"node"`
	Resources corev1.ResourceList `json:"resources,omitempty"`
}
