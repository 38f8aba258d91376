package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func keptPodSpec(s *corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		SchedulerName: s.SchedulerName, NodeName: s.NodeName, SchedulingGates: s.SchedulingGates, SchedulingGroup: s.SchedulingGroup,
		Priority: s.Priority, PriorityClassName: s.PriorityClassName, PreemptionPolicy: s.PreemptionPolicy,
		NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations, TopologySpreadConstraints: s.TopologySpreadConstraints,
		Resources: s.Resources, Overhead: s.Overhead, RuntimeClassName: s.RuntimeClassName, ResourceClaims: s.ResourceClaims,
		RestartPolicy: s.RestartPolicy, ActiveDeadlineSeconds: s.ActiveDeadlineSeconds, TerminationGracePeriodSeconds: s.TerminationGracePeriodSeconds,
		// Together they are a feature that a node must declare.
		HostNetwork: s.HostNetwork, HostUsers: s.HostUsers,

		InitContainers: each(s.InitContainers, keptContainer), Containers: each(s.Containers, keptContainer),
		Volumes: slices.DeleteFunc(each(s.Volumes, keptVolume), func(v corev1.Volume) bool { return v.VolumeSource == corev1.VolumeSource{} }),
	}
}

func keptContainer(c corev1.Container) corev1.Container {
	mounts := slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return len(m.BindMountOptions) == 0 })
	return corev1.Container{
		Name: c.Name, Image: c.Image, Resources: c.Resources, RestartPolicy: c.RestartPolicy,
		Ports: each(c.Ports, func(p corev1.ContainerPort) corev1.ContainerPort {
			return corev1.ContainerPort{HostIP: p.HostIP, HostPort: p.HostPort, ContainerPort: p.ContainerPort, Protocol: p.Protocol}
		}),
		// These two are features that a node must declare.
		RestartPolicyRules: c.RestartPolicyRules,
		VolumeMounts: each(mounts, func(m corev1.VolumeMount) corev1.VolumeMount {
			return corev1.VolumeMount{Name: m.Name, BindMountOptions: m.BindMountOptions}
		}),
	}
}

func keptPodStatus(s *corev1.PodStatus) corev1.PodStatus {
	return corev1.PodStatus{
		Phase: s.Phase, QOSClass: s.QOSClass, StartTime: s.StartTime, NominatedNodeName: s.NominatedNodeName,
		Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		ResourceClaimStatuses: s.ResourceClaimStatuses, ExtendedResourceClaimStatus: s.ExtendedResourceClaimStatus,
		NodeAllocatableResourceClaimStatuses: s.NodeAllocatableResourceClaimStatuses,

		Conditions:            each(s.Conditions, keptPodCondition),
		InitContainerStatuses: each(s.InitContainerStatuses, keptContainerStatus), ContainerStatuses: each(s.ContainerStatuses, keptContainerStatus),
	}
}

func keptPodCondition(c corev1.PodCondition) corev1.PodCondition {
	kept := corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
	// An error's text is a webhook's or an extender's, and may hold its address.
	if c.Type == corev1.PodScheduled && c.Reason != corev1.PodReasonSchedulerError || c.Type == corev1.DisruptionTarget {
		kept.Message = c.Message
	}
	return kept
}

func keptContainerStatus(s corev1.ContainerStatus) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: s.Name, Resources: s.Resources, AllocatedResources: s.AllocatedResources,
		State: corev1.ContainerState{Terminated: ifSet(s.State.Terminated, func(t corev1.ContainerStateTerminated) corev1.ContainerStateTerminated {
			return corev1.ContainerStateTerminated{FinishedAt: t.FinishedAt}
		})},
	}
}
