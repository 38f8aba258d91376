package keys

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/resource"
)

// GPUPartitions has, for each number of GPUs, the groups that may be given together.
type GPUPartitions map[int][]GPUPartition

// GPUPartition is some GPUs that are wired together.
type GPUPartition struct {
	Minors []int32 `json:"minors"`
	// GPULinkType is free text, such as NVLink. The scheduler does not read it.
	GPULinkType      string             `json:"gpuLinkType,omitempty"`
	RingBusBandwidth *resource.Quantity `json:"ringBusBandwidth,omitempty"`
	// AllocationScore is an integer, with or without quotes. Higher goes first.
	AllocationScore json.Number `json:"allocationScore,omitempty"`
}

// GPUPartitionSpec says which partitions will do for a pod.
type GPUPartitionSpec struct {
	AllocatePolicy string `json:"allocatePolicy,omitempty"`
	// RingBusBandwidth is a minimum.
	RingBusBandwidth *resource.Quantity `json:"ringBusBandwidth,omitempty"`
}

// The values of GPUPartitionSpec.AllocatePolicy.
const (
	// PartitionBestEffort takes the free partition with the highest score. Empty means the same.
	PartitionBestEffort = "BestEffort"
	// PartitionRestricted waits for one with the highest score of its size.
	PartitionRestricted = "Restricted"
)

// The values of LabelGPUPartitionPolicy.
const (
	PartitionsHonor  = "Honor"
	PartitionsPrefer = "Prefer"
)
