package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// FailsOnEviction says why the eviction of so many of its pods would fail a Job, or returns "".
// intended is true if a rule of the Job's asks for that.
func FailsOnEviction(job *batchv1.Job, lost int) (why string, intended bool) {
	spec := &job.Spec
	rule, limit := ruleForEviction(spec), BackoffLimitOf(spec)
	switch {
	case IgnoresEvictions(spec):
	case rule != nil && rule.Action != batchv1.PodFailurePolicyActionCount:
		why = fmt.Sprintf("the exit code of an evicted pod matches its rule with the action %s", rule.Action)
	case ptr.Deref(spec.BackoffLimitPerIndex, 1) == 0:
		why = "an evicted pod counts as a failure, and backoffLimitPerIndex is 0"
	case lost+int(job.Status.Failed) <= limit:
	case lost > 1:
		why = fmt.Sprintf("its gang is evicted whole, each of its %d pods counts as a failure, and backoffLimit is %d", lost, limit)
	default:
		why = fmt.Sprintf("an evicted pod counts as a failure, and backoffLimit is %d", limit)
	}
	return why, rule != nil && rule.OnExitCodes == nil
}

// IgnoresEvictions reports whether a Job counts no evicted pod as a failure.
func IgnoresEvictions(spec *batchv1.JobSpec) bool {
	rule := ruleForEviction(spec)
	return rule != nil && rule.Action == batchv1.PodFailurePolicyActionIgnore
}

// BackoffLimitOf fills in the default.
func BackoffLimitOf(spec *batchv1.JobSpec) int {
	const byDefault = 6
	if spec.BackoffLimitPerIndex != nil {
		return int(ptr.Deref(spec.BackoffLimit, math.MaxInt32))
	}
	return int(ptr.Deref(spec.BackoffLimit, byDefault))
}

// ruleForEviction returns the first rule that an evicted pod would match, or nil.
func ruleForEviction(spec *batchv1.JobSpec) *batchv1.PodFailurePolicyRule {
	const killed, terminated = 137, 143
	for _, rule := range ptr.Deref(spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if codes := rule.OnExitCodes; codes != nil {
			in := codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn
			if slices.Contains(codes.Values, killed) == in || slices.Contains(codes.Values, terminated) == in {
				return &rule
			}
		}
		for _, pattern := range rule.OnPodConditions {
			if pattern.Type == corev1.DisruptionTarget && cmp.Or(pattern.Status, corev1.ConditionTrue) == corev1.ConditionTrue {
				return &rule
			}
		}
	}
	return nil
}
