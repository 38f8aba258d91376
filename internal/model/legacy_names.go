package model

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// legacyNames pairs each deprecated resource name with the one it stands for.
var legacyNames = [...]struct{ legacy, current corev1.ResourceName }{
	{keys.ResourceLegacyBatchCPU, keys.ResourceBatchCPU},
	{keys.ResourceLegacyBatchMemory, keys.ResourceBatchMemory},
	{keys.ResourceLegacyGPU, keys.ResourceGPU},
	{keys.ResourceLegacyGPUCore, keys.ResourceGPUCore},
	{keys.ResourceLegacyGPUMemoryRatio, keys.ResourceGPUMemoryRatio},
	{keys.ResourceLegacyGPUMemory, keys.ResourceGPUMemory},
	{keys.ResourceLegacyRDMA, keys.ResourceRDMA},
	{keys.ResourceLegacyFPGA, keys.ResourceFPGA},
}

// CurrentResourceName returns the name that a deprecated one stands for, and any other as it is.
func CurrentResourceName(name corev1.ResourceName) corev1.ResourceName {
	for _, names := range legacyNames {
		if names.legacy == name {
			return names.current
		}
	}
	return name
}

func hasLegacyNames(list corev1.ResourceList) bool {
	if len(list) == 0 {
		return false
	}
	for _, names := range legacyNames {
		if _, found := list[names.legacy]; found {
			return true
		}
	}
	return false
}

// renameLegacy edits list in place. A current name that is present wins.
func renameLegacy(list corev1.ResourceList) {
	for _, names := range legacyNames {
		quantity, found := list[names.legacy]
		if _, taken := list[names.current]; found && !taken {
			list[names.current] = quantity
			delete(list, names.legacy)
		}
	}
}

// withCurrentResourceNames returns pod, or a renamed copy if it needs one.
func withCurrentResourceNames(pod *corev1.Pod) *corev1.Pod {
	for list := range resourceLists(pod) {
		if hasLegacyNames(list) {
			renamed := pod.DeepCopy()
			for list := range resourceLists(renamed) {
				renameLegacy(list)
			}
			return renamed
		}
	}
	return pod
}

func resourceLists(pod *corev1.Pod) iter.Seq[corev1.ResourceList] {
	return func(yield func(corev1.ResourceList) bool) {
		for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				if !yield(containers[i].Resources.Requests) || !yield(containers[i].Resources.Limits) {
					return
				}
			}
		}
		for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
			for i := range statuses {
				if !yield(statuses[i].AllocatedResources) {
					return
				}
				if actual := statuses[i].Resources; actual != nil && (!yield(actual.Requests) || !yield(actual.Limits)) {
					return
				}
			}
		}
		yield(pod.Spec.Overhead)
	}
}
