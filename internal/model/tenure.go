package model

import (
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
)

// systemCritical is the priority from which Kubernetes counts a pod as its own.
const systemCritical = 2_000_000_000

// Protected reports whether the pod may never be evicted. A static pod's mirror
// is, because deleting it would free nothing.
func (p *Pod) Protected() bool {
	_, mirror := p.Object.Annotations[corev1.MirrorPodAnnotationKey]
	return p.Reservation != nil || p.Quota.NonPreemptible || mirror ||
		strings.EqualFold(strings.TrimSpace(p.Object.Labels[keys.LabelDisablePreemptible]), "true")
}

// Critical reports whether the pod has a system priority class.
func (p *Pod) Critical() bool { return p.Reservation == nil && p.Priority >= systemCritical }

// Ranked is false for a Reservation that was given no priority. It is queued
// first, but takes room from nobody.
func (p *Pod) Ranked() bool { return p.Reservation == nil || p.Priority != math.MaxInt32 }

// MayEvict reports whether the pod itself allows evictions for its sake.
func (p *Pod) MayEvict() bool {
	policy := p.Object.Spec.PreemptionPolicy
	return p.Ranked() && (policy == nil || *policy != corev1.PreemptNever)
}

// Started is when a bound pod began to run, as nearly as it says.
func (p *Pod) Started() time.Time {
	if start := p.Object.Status.StartTime; start != nil {
		return start.Time
	}
	for _, condition := range p.Object.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.Time
		}
	}
	return p.Created
}

// Finite reports whether the pod is work that ends, and not a service or a Reservation.
func (p *Pod) Finite() bool {
	if owner := metav1.GetControllerOfNoCopy(p.Object); owner != nil {
		switch owner.Kind {
		case "DaemonSet", "ReplicaSet", "StatefulSet", "ReplicationController", "Node":
			return false
		}
	}
	return p.Reservation == nil
}

// RunTime is the longest that the pod says it will run, if it says.
func (p *Pod) RunTime() (time.Duration, bool) {
	seconds := p.Object.Spec.ActiveDeadlineSeconds
	if seconds == nil || p.Reservation != nil {
		return 0, false
	}
	return time.Duration(*seconds) * time.Second, true
}
