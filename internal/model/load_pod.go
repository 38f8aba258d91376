package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// PodLoad is what a pod says about the load it will cause.
type PodLoad struct {
	Class     slov1alpha1.PriorityClass
	DaemonSet bool
	// Limits is the effective limit, the counterpart of [Pod.Requests].
	Limits LoadAmounts

	// Placed is when the pod got its node, and Initialized when its init
	// containers had run. Each is zero until the API object shows it.
	Placed      time.Time
	Initialized time.Time

	// ScalingFactors, AfterScheduled and AfterInitialized are the pod's own
	// versions of the estimation settings, or nil.
	ScalingFactors   Resources
	AfterScheduled   *time.Duration
	AfterInitialized *time.Duration
}

func (p *Pod) parseLoad() {
	p.Load = PodLoad{
		Class: p.parseLoadClass(),
		DaemonSet: slices.ContainsFunc(p.Object.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.Kind == "DaemonSet"
		}),
		Limits:           loadLimits(p.Object),
		Placed:           loadConditionTime(p.Object, corev1.PodScheduled),
		Initialized:      loadConditionTime(p.Object, corev1.PodInitialized),
		ScalingFactors:   p.parseLoadFactors(),
		AfterScheduled:   p.parseLoadSeconds(keys.AnnotationLoadSecondsAfterScheduled),
		AfterInitialized: p.parseLoadSeconds(keys.AnnotationLoadSecondsAfterInitialized),
	}
	// Binding sets the condition, so a pod without it was created on its node.
	if p.NodeName != "" && p.Load.Placed.IsZero() {
		p.Load.Placed = p.Created
	}
}

func loadLimits(pod *corev1.Pod) LoadAmounts {
	if !anyRequirements(pod, func(r *corev1.ResourceRequirements) bool { return len(r.Limits) > 0 }) {
		return nil
	}
	return LoadAmountsOf(sumLimits(pod))
}

// loadConditionTime is when a condition became true, or zero.
func loadConditionTime(pod *corev1.Pod, kind corev1.PodConditionType) time.Time {
	for i := range pod.Status.Conditions {
		if condition := &pod.Status.Conditions[i]; condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

func (p *Pod) parseLoadFactors() Resources {
	value, found := p.Object.Annotations[keys.AnnotationLoadScalingFactors]
	if !found {
		return nil
	}
	field := AnnotationField(keys.AnnotationLoadScalingFactors)
	var factors Resources
	if err := json.Unmarshal([]byte(value), &factors); err != nil {
		p.Faults = append(p.Faults, Fault{Field: field, Problem: err.Error() + "; the scheduler's factors apply"})
		return nil
	}
	for _, name := range factors.Names() {
		if factors[name] < 0 {
			delete(factors, name)
			p.Faults = append(p.Faults, Fault{
				Field:   field,
				Problem: fmt.Sprintf("%q must not be negative; the scheduler's factor applies", name),
			})
		}
	}
	return factors
}

func (p *Pod) parseLoadSeconds(key string) *time.Duration {
	value, found := p.Object.Annotations[key]
	if !found {
		return nil
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil {
		p.Faults = append(p.Faults, Fault{
			Field:   AnnotationField(key),
			Problem: fmt.Sprintf("%.40q is not a whole number of seconds; the scheduler's setting applies", value),
		})
		return nil
	}
	if seconds < 0 {
		return nil
	}
	return ptr.To(loadSeconds(seconds))
}
