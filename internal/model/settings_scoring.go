package model

import corev1 "k8s.io/api/core/v1"

// StrategyType says which node, card or zone is the best.
type StrategyType string

const (
	// LeastAllocated prefers the emptiest.
	LeastAllocated StrategyType = "LeastAllocated"
	// MostAllocated prefers the fullest.
	MostAllocated StrategyType = "MostAllocated"
	// LeastStranded is for GPUs only. It prefers the one that leaves the least
	// capacity that no pod could use.
	LeastStranded StrategyType = "LeastStranded"
)

// Score rates one resource from 0 to 100. The total must be positive.
func (t StrategyType) Score(used, total int64) int64 {
	used = min(max(used, 0), total)
	if t == LeastAllocated {
		return SmallQuotient((total-used)*100, total)
	}
	return SmallQuotient(used*100, total)
}

// SmallQuotient is a / b, for a result of at most 100. Floats divide many times faster,
// and below this divisor they cannot round up to the next whole number.
func SmallQuotient(a, b int64) int64 {
	const exactBelow = 1 << 45
	if b < exactBelow {
		return int64(float64(a) / float64(b))
	}
	return a / b
}

// Strategy scores by the weighted mean over some resources.
type Strategy struct {
	Type      StrategyType
	Resources []WeightedResource
}

// WeightedResource is one term of a score.
type WeightedResource struct {
	Name   corev1.ResourceName
	Weight int64
}

// FitPlusSettings scores each resource that a pod requests by a strategy of its own.
type FitPlusSettings struct {
	// Weight is zero if it does not score.
	Weight    int64
	Resources []FitPlusResource
}

// FitPlusResource is one term of that score.
type FitPlusResource struct {
	WeightedResource
	Type StrategyType
}

// ScarceSettings keeps pods off nodes with scarce resources that they do not request.
type ScarceSettings struct {
	// Weight is zero if it does not score.
	Weight    int64
	Resources []corev1.ResourceName
}

// DeviceSettings configures the sharing of GPUs, RDMA cards and FPGAs.
type DeviceSettings struct {
	Enabled bool
	// Weight is zero if it does not score.
	Weight   int64
	Strategy Strategy
	// AlignWithNUMA keeps a pod's devices in the NUMA zones of its CPUs.
	AlignWithNUMA bool
	// Unshareable lists the models of GPU that are given only whole.
	Unshareable []GPUModel
	Templates   TemplateSettings
}

// CPUBindPolicy says how pinned CPUs are laid over cores.
type CPUBindPolicy string

const (
	// FullPCPUs takes whole cores.
	FullPCPUs CPUBindPolicy = "FullPCPUs"
	// SpreadByPCPUs takes one CPU of each core.
	SpreadByPCPUs CPUBindPolicy = "SpreadByPCPUs"
)

// CPUSettings configures pinned CPUs and NUMA policies.
type CPUSettings struct {
	Enabled bool
	// Weight is zero if it does not score.
	Weight            int64
	DefaultBindPolicy CPUBindPolicy
	// Strategy scores nodes, and ZoneStrategy the NUMA zones of one.
	Strategy, ZoneStrategy Strategy
}

func defaultDeviceSettings() DeviceSettings {
	return DeviceSettings{Enabled: true, Weight: 1, AlignWithNUMA: true, Strategy: Strategy{Type: LeastStranded, Resources: []WeightedResource{
		{"koordinator.sh/gpu-memory-ratio", 1}, {"koordinator.sh/gpu-memory", 1}, {"koordinator.sh/rdma", 1}, {"koordinator.sh/fpga", 1},
	}}}
}

// defaultCPUSettings does not score, so that plain pods go where kube-scheduler would put them.
func defaultCPUSettings() CPUSettings {
	emptiest := Strategy{Type: LeastAllocated, Resources: []WeightedResource{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}}}
	return CPUSettings{Enabled: true, DefaultBindPolicy: FullPCPUs, Strategy: emptiest, ZoneStrategy: emptiest}
}
