package model

import (
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// systemCritical is the priority from which Kubernetes counts a pod as its own.
const systemCritical = 2_000_000_000

// Tenure is what a pod says against being evicted.
type Tenure struct {
	// Protected is set by either of the protecting labels.
	Protected bool
	// Static marks the mirror of a static pod. Deleting it would free nothing.
	Static bool
	// DaemonSet marks a pod whose controller would put it straight back. The group
	// must be Kubernetes' own, whose garbage collector removes a false reference.
	DaemonSet bool
}

func (p *Pod) parseTenure() {
	_, mirror := p.Object.Annotations[corev1.MirrorPodAnnotationKey]
	p.Tenure = Tenure{
		Protected: p.Quota.NonPreemptible || strings.EqualFold(strings.TrimSpace(p.Object.Labels[keys.LabelDisablePreemptible]), "true"),
		Static:    mirror,
		DaemonSet: p.Controller != nil && p.Controller.Kind == "DaemonSet" && p.Controller.APIVersion == "apps/v1",
	}
}

// Critical reports whether the pod has a system priority class.
func (p *Pod) Critical() bool { return p.Reservation == nil && p.Priority >= systemCritical }

// Ranked is false for a Reservation that was given no priority. It is queued
// first, but takes room from nobody.
func (p *Pod) Ranked() bool { return p.Reservation == nil || p.Priority != math.MaxInt32 }

// MayEvict reports whether the pod itself allows evictions for its sake.
func (p *Pod) MayEvict() bool {
	policy := p.Object.Spec.PreemptionPolicy
	return p.Ranked() && !p.Adopts() && (policy == nil || *policy != corev1.PreemptNever)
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
