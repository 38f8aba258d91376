package kube

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The functions here name what goes, not what stays, so that a field which a later
// Kubernetes schedules by is kept. Nothing trimmed reaches the server: every write
// to a pod is a patch, a binding or a deletion.

// TrimPod drops, in place, the parts of a pod that have no bearing on where pods
// go: what its containers run, and most of what they report.
func TrimPod(pod *corev1.Pod) {
	trimMetadata(&pod.ObjectMeta)

	spec := &pod.Spec
	spec.EphemeralContainers, spec.SecurityContext, spec.ImagePullSecrets = nil, nil, nil
	spec.HostAliases, spec.DNSConfig, spec.ReadinessGates = nil, nil, nil
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			trimContainer(&containers[i])
		}
	}

	status := &pod.Status
	status.Message, status.HostIP, status.HostIPs, status.PodIP, status.PodIPs = "", "", nil, "", nil
	status.EphemeralContainerStatuses = nil
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range statuses {
			trimContainerStatus(&statuses[i])
		}
	}
}

func trimContainer(c *corev1.Container) {
	c.Command, c.Args, c.WorkingDir, c.Env, c.EnvFrom = nil, nil, "", nil, nil
	c.LivenessProbe, c.ReadinessProbe, c.StartupProbe, c.Lifecycle = nil, nil, nil, nil
	c.SecurityContext, c.VolumeDevices, c.TerminationMessagePath = nil, nil, ""
	// Bind mount options are a feature that a node must declare.
	if !slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return len(mount.BindMountOptions) > 0 }) {
		c.VolumeMounts = nil
	}
}

func trimContainerStatus(s *corev1.ContainerStatus) {
	exit := s.State.Terminated
	*s = corev1.ContainerStatus{Name: s.Name, Resources: s.Resources, AllocatedResources: s.AllocatedResources}
	if exit != nil {
		s.State.Terminated = &corev1.ContainerStateTerminated{FinishedAt: exit.FinishedAt}
	}
}

// TrimNode drops, in place, the parts of a node that have no bearing on where pods go.
func TrimNode(node *corev1.Node) {
	trimMetadata(&node.ObjectMeta)
	status := &node.Status
	status.Addresses, status.NodeInfo, status.Config = nil, corev1.NodeSystemInfo{}, nil
	status.VolumesInUse, status.VolumesAttached = nil, nil
	for i, condition := range status.Conditions {
		status.Conditions[i] = corev1.NodeCondition{Type: condition.Type, Status: condition.Status}
	}
}

func trimMetadata(meta *metav1.ObjectMeta) {
	meta.ManagedFields = nil
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
}

// trimCached trims more of a finished pod, which counts only towards its gang's
// progress. keepWhole spares the other pods, and nodes.
func trimCached(object metav1.Object, keepWhole bool) {
	object.SetManagedFields(nil)
	switch o := object.(type) {
	case *corev1.Pod:
		finished := o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed
		if finished {
			o.Spec = corev1.PodSpec{NodeName: o.Spec.NodeName, SchedulerName: o.Spec.SchedulerName, SchedulingGroup: o.Spec.SchedulingGroup}
		}
		if finished || !keepWhole {
			TrimPod(o)
		}
	case *corev1.Node:
		if !keepWhole {
			TrimNode(o)
		}
	case *batchv1.Job:
		o.Labels, o.Annotations, o.Status = nil, nil, batchv1.JobStatus{StartTime: o.Status.StartTime, Failed: o.Status.Failed}
		o.Spec = batchv1.JobSpec{
			Parallelism: o.Spec.Parallelism, Completions: o.Spec.Completions, ActiveDeadlineSeconds: o.Spec.ActiveDeadlineSeconds,
			BackoffLimit: o.Spec.BackoffLimit, BackoffLimitPerIndex: o.Spec.BackoffLimitPerIndex, PodFailurePolicy: o.Spec.PodFailurePolicy,
		}
	}
}

// tidy prepares the objects of informers. Plugins write volumes and claims back
// whole, so those lose only what the server restores by itself.
func tidy(object any) (any, error) {
	if meta, isObject := object.(metav1.Object); isObject {
		meta.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *appsv1.ReplicaSet:
		trimMetadata(&o.ObjectMeta)
		o.Spec.Template = corev1.PodTemplateSpec{}
	case *appsv1.StatefulSet:
		trimMetadata(&o.ObjectMeta)
		o.Spec.Template = corev1.PodTemplateSpec{}
	case *corev1.Namespace:
		// Servers set this label from Kubernetes 1.21.
		metav1.SetMetaDataLabel(&o.ObjectMeta, corev1.LabelMetadataName, o.Name)
	}
	return object, nil
}
