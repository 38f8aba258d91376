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

// ResourceNames is the value of annotations that list resources.
type ResourceNames []corev1.ResourceName
