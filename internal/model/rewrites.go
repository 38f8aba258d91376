package model

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// Rewrites says which edits every pod gets before any rule reads it. They are
// never written back.
type Rewrites struct {
	// Priority gives a pod without a priority the one of its class.
	Priority bool
	// PreemptionPolicy lets a label override the spec.
	PreemptionPolicy bool
	// Resources lets an annotation rename or drop what a pod requests.
	Resources bool
}

// apply returns pod, or an edited copy.
func (r Rewrites) apply(pod *corev1.Pod) (*corev1.Pod, Faults) {
	if r == (Rewrites{}) {
		return pod, nil
	}
	// The copy is shallow, since most edits only replace a field.
	edited := *pod
	var faults Faults
	if r.Priority && ptr.Deref(pod.Spec.Priority, 0) == 0 {
		edited.Spec.Priority = ptr.To(priorityOfClass((&Pod{Object: pod}).parseLoadClass()))
	}
	if r.PreemptionPolicy {
		faults = append(faults, overridePreemptionPolicy(&edited)...)
	}
	if r.Resources {
		faults = append(faults, replaceResources(&edited)...)
	}
	return &edited, faults
}

// priorityOfClass is the middle of the class's band.
func priorityOfClass(class slov1alpha1.PriorityClass) int32 {
	switch class {
	case slov1alpha1.PriorityMid:
		return 7500
	case slov1alpha1.PriorityBatch:
		return 5500
	case slov1alpha1.PriorityFree:
		return 3500
	default:
		return 9500
	}
}

func overridePreemptionPolicy(pod *corev1.Pod) Faults {
	value := pod.Labels[keys.LabelPreemptionPolicy]
	if value == "" {
		return nil
	}
	policy, valid := findWord(value, corev1.PreemptNever, corev1.PreemptLowerPriority)
	if !valid {
		return Faults{{
			Field:   LabelField(keys.LabelPreemptionPolicy),
			Problem: fmt.Sprintf("%q is not Never or PreemptLowerPriority; the spec's policy applies", value),
		}}
	}
	pod.Spec.PreemptionPolicy = &policy
	return nil
}

func replaceResources(pod *corev1.Pod) Faults {
	replacements, err := parseReplacements(pod.Annotations[keys.AnnotationReplaceResources])
	if err != nil {
		return Faults{{Field: AnnotationField(keys.AnnotationReplaceResources), Problem: err.Error(), Blocking: true}}
	}
	if len(replacements) == 0 {
		return nil
	}
	*pod = *pod.DeepCopy()
	for list := range resourceLists(pod) {
		replacements.apply(list)
	}
	if whole := pod.Spec.Resources; whole != nil {
		replacements.apply(whole.Requests)
		replacements.apply(whole.Limits)
	}
	return nil
}

// replacements maps a resource to its new name, which is empty if it is dropped.
type replacements map[corev1.ResourceName]corev1.ResourceName

func parseReplacements(value string) (replacements, error) {
	var parsed replacements
	for pair := range strings.SplitSeq(value, ",") {
		if pair = strings.TrimSpace(pair); pair == "" {
			continue
		}
		from, to, paired := strings.Cut(pair, ":")
		from, to = strings.TrimSpace(from), strings.TrimSpace(to)
		if !paired || len(validation.IsQualifiedName(from)) > 0 || to != "" && len(validation.IsQualifiedName(to)) > 0 {
			return nil, fmt.Errorf("%q is not old:new or old: with resource names", pair)
		}
		if _, repeated := parsed[corev1.ResourceName(from)]; repeated {
			return nil, fmt.Errorf("%s is replaced twice", from)
		}
		if parsed == nil {
			parsed = replacements{}
		}
		parsed[corev1.ResourceName(from)] = corev1.ResourceName(to)
	}
	return parsed, nil
}

// apply makes all replacements at once, in place. Amounts that end up under one
// name add up, so that no request is lost.
func (r replacements) apply(list corev1.ResourceList) {
	given := maps.Clone(list)
	clear(list)
	for from, quantity := range given {
		to, replaced := r[from]
		if !replaced {
			to = from
		}
		if to != "" {
			sum := list[to]
			sum.Add(convertCPU(quantity, from, to))
			list[to] = sum
		}
	}
}

// convertCPU converts between cores and the millicores that batch and mid cpu count.
func convertCPU(quantity resource.Quantity, from, to corev1.ResourceName) resource.Quantity {
	millicores := func(name corev1.ResourceName) bool {
		return name == keys.ResourceBatchCPU || name == keys.ResourceMidCPU || name == keys.ResourceLegacyBatchCPU
	}
	switch {
	case from == corev1.ResourceCPU && millicores(to):
		return *resource.NewQuantity(AmountOf(from, quantity), resource.DecimalSI)
	case millicores(from) && to == corev1.ResourceCPU:
		return *resource.NewMilliQuantity(AmountOf(from, quantity), resource.DecimalSI)
	}
	return quantity
}
