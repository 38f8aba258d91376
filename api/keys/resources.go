package keys

import corev1 "k8s.io/api/core/v1"

// Capacity that prod pods request but leave idle, offered again to lower
// classes. The cpu resources count millicores as plain integers.
const (
	ResourceBatchCPU    corev1.ResourceName = "kubernetes.io/batch-cpu"
	ResourceBatchMemory corev1.ResourceName = "kubernetes.io/batch-memory"
	ResourceMidCPU      corev1.ResourceName = "kubernetes.io/mid-cpu"
	ResourceMidMemory   corev1.ResourceName = "kubernetes.io/mid-memory"
)

// Older names of the batch resources, read where the present ones are absent.
const (
	ResourceLegacyBatchCPU    corev1.ResourceName = "koordinator.sh/batch-cpu"
	ResourceLegacyBatchMemory corev1.ResourceName = "koordinator.sh/batch-memory"
)

// Parts of devices. In the percentages, 100 is one card.
const (
	// ResourceGPU is a percentage of both a GPU's compute and its memory.
	ResourceGPU corev1.ResourceName = "koordinator.sh/gpu"
	// ResourceGPUCore is a percentage of a GPU's compute.
	ResourceGPUCore corev1.ResourceName = "koordinator.sh/gpu-core"
	// ResourceGPUMemoryRatio is a percentage of a GPU's memory.
	ResourceGPUMemoryRatio corev1.ResourceName = "koordinator.sh/gpu-memory-ratio"
	// ResourceGPUMemory is GPU memory in bytes.
	ResourceGPUMemory corev1.ResourceName = "koordinator.sh/gpu-memory"
	// ResourceGPUShared is the number of cards that the other amounts are split over.
	ResourceGPUShared corev1.ResourceName = "koordinator.sh/gpu.shared"
	// ResourceRDMA is a percentage of an RDMA card.
	ResourceRDMA corev1.ResourceName = "koordinator.sh/rdma"
	// ResourceFPGA is a percentage of an FPGA.
	ResourceFPGA corev1.ResourceName = "koordinator.sh/fpga"
)

// Whole GPUs, as their vendors' device plugins name them.
const (
	ResourceNvidiaGPU corev1.ResourceName = "nvidia.com/gpu"
	ResourceAMDGPU    corev1.ResourceName = "amd.com/gpu"
	ResourceHygonDCU  corev1.ResourceName = "dcu.com/gpu"
)

// Parts of a Huawei NPU.
const (
	ResourceNPUCore corev1.ResourceName = "huawei.com/npu-core"
	ResourceNPUCPU  corev1.ResourceName = "huawei.com/npu-cpu"
	ResourceNPUDVPP corev1.ResourceName = "huawei.com/npu-dvpp"
)

// Older names of the device resources, read where the present ones are absent.
const (
	ResourceLegacyGPU            corev1.ResourceName = "kubernetes.io/gpu"
	ResourceLegacyGPUCore        corev1.ResourceName = "kubernetes.io/gpu-core"
	ResourceLegacyGPUMemoryRatio corev1.ResourceName = "kubernetes.io/gpu-memory-ratio"
	ResourceLegacyGPUMemory      corev1.ResourceName = "kubernetes.io/gpu-memory"
	ResourceLegacyRDMA           corev1.ResourceName = "kubernetes.io/rdma"
	ResourceLegacyFPGA           corev1.ResourceName = "kubernetes.io/fpga"
)

// ResourceNames is the value of annotations that list resources.
type ResourceNames []corev1.ResourceName
