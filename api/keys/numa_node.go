package keys

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Labels that set a node's rules for CPUs and NUMA zones.
const (
	// LabelNodeCPUBindPolicy is a NodeCPUBindPolicy.
	LabelNodeCPUBindPolicy = nodePrefix + "cpu-bind-policy"
	// LabelNUMATopologyPolicy is a NUMAPolicy.
	LabelNUMATopologyPolicy = nodePrefix + "numa-topology-policy"
	// LabelNUMAAllocateStrategy is MostAllocated or LeastAllocated: which zone comes first.
	LabelNUMAAllocateStrategy = nodePrefix + "numa-allocate-strategy"
)

// NodeCPUBindPolicy pins every pod on a node that requests cpu, unless it is None.
type NodeCPUBindPolicy string

// The bind policies of a node.
const (
	NodeCPUBindNone          NodeCPUBindPolicy = "None"
	NodeCPUBindFullPCPUsOnly NodeCPUBindPolicy = "FullPCPUsOnly"
	NodeCPUBindSpreadByPCPUs NodeCPUBindPolicy = "SpreadByPCPUs"
)

// AnnotationAmplificationRatio is an AmplificationRatios. On a node it says that
// allocatable has been multiplied, and on a NodeResourceTopology that the zones have.
const AnnotationAmplificationRatio = nodePrefix + "resource-amplification-ratio"

// AmplificationRatios says how many times over each resource is offered.
type AmplificationRatios map[corev1.ResourceName]float64

// Annotations of a NodeResourceTopology. It may carry AnnotationNodeReservation too.
const (
	// AnnotationCPUTopology is a CPUTopology.
	AnnotationCPUTopology = nodePrefix + "cpu-topology"
	// AnnotationKubeletCPUManagerPolicy is a KubeletCPUManagerPolicy.
	AnnotationKubeletCPUManagerPolicy = "kubelet.koordinator.sh/cpu-manager-policy"
	// AnnotationPodCPUAllocs is a list of PodCPUAlloc.
	AnnotationPodCPUAllocs = nodePrefix + "pod-cpu-allocs"
	// AnnotationSystemQoSResource is a SystemQoSResource.
	AnnotationSystemQoSResource = nodePrefix + "system-qos-resource"
)

// CPUTopology lists a node's logical CPUs.
type CPUTopology struct {
	Detail []CPUInfo `json:"detail,omitempty"`
}

// CPUInfo says where one logical CPU is.
type CPUInfo struct {
	ID int `json:"id"`
	// Core is unique within a socket only.
	Core   int `json:"core"`
	Socket int `json:"socket"`
	// Node is the id of the NUMA zone.
	Node int `json:"node"`
}

// KubeletCPUManagerPolicy is the configuration of the kubelet's CPU manager.
type KubeletCPUManagerPolicy struct {
	Policy       string            `json:"policy,omitempty"`
	Options      map[string]string `json:"options,omitempty"`
	ReservedCPUs string            `json:"reservedCPUs,omitempty"`
}

// PodCPUAlloc is the CPUs that the node agent has seen one pod pinned to.
type PodCPUAlloc struct {
	Namespace        string    `json:"namespace,omitempty"`
	Name             string    `json:"name,omitempty"`
	UID              types.UID `json:"uid,omitempty"`
	CPUSet           string    `json:"cpuset,omitempty"`
	ManagedByKubelet bool      `json:"managedByKubelet,omitempty"`
}

// SystemQoSResource is the CPUs of the node's own services.
type SystemQoSResource struct {
	CPUSet string `json:"cpuset,omitempty"`
	// CPUSetExclusive keeps pinned pods off them. It is true if absent.
	CPUSetExclusive *bool `json:"cpusetExclusive,omitempty"`
}
