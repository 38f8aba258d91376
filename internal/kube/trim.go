package kube

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trim drops what no rule reads, before an object is cached.
func trim(object any) (any, error) {
	if meta, isObject := object.(metav1.Object); isObject {
		meta.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *corev1.Pod:
		// A finished pod counts only towards its gang's progress.
		if o.Status.Phase == corev1.PodSucceeded || o.Status.Phase == corev1.PodFailed {
			o.Spec = corev1.PodSpec{NodeName: o.Spec.NodeName, SchedulerName: o.Spec.SchedulerName}
		}
	case *appsv1.ReplicaSet:
		o.Spec.Template = corev1.PodTemplateSpec{}
	case *appsv1.StatefulSet:
		o.Spec.Template = corev1.PodTemplateSpec{}
	}
	return object, nil
}
