package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
)

// JobTraps returns what about a Job would surprise its author. It needs no cluster.
func JobTraps(settings *model.Settings, job *batchv1.Job) model.Faults {
	return append(misplacedKeys(job, &job.Spec.Template), failsOnEviction(settings, job)...)
}

// templateOf reads a Job's template as one of its pods.
func templateOf(settings *model.Settings, job *batchv1.Job) *model.Pod {
	pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
	pod.Namespace, pod.Spec.SchedulerName = job.Namespace, cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind(string(model.KindJob)))}
	return settings.ParsePod(pod)
}

const ignoreRule = "a podFailurePolicy with the rule {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}"

// failsOnEviction warns of a Job that cannot afford to lose the pods that one eviction takes.
func failsOnEviction(settings *model.Settings, job *batchv1.Job) model.Faults {
	spec, pod := &job.Spec, templateOf(settings, job)
	// An operator, such as JobSet's, has its own way to restart a failed Job.
	if owner := metav1.GetControllerOfNoCopy(job); owner != nil && owner.Kind != "CronJob" || pod.Tenure.Protected {
		return nil
	}
	lost := 1
	// The members of Kubernetes' own PodGroups are evicted singly, unless those say otherwise.
	if id := pod.Gang.ID; id != "" && id.API() != model.KubernetesAPI && settings.Preemption.Gangs {
		lost = model.PodsAtOnce(spec.Parallelism, spec.Completions)
	}
	var why string
	switch rule, limit := ruleForEviction(spec), backoffLimitOf(spec); {
	case rule != nil && (rule.Action == batchv1.PodFailurePolicyActionIgnore || rule.OnExitCodes == nil):
		// Its author has thought of evictions.
		return nil
	case rule != nil && rule.Action != batchv1.PodFailurePolicyActionCount:
		why = fmt.Sprintf("the exit code of an evicted pod matches its rule with the action %s", rule.Action)
	case ptr.Deref(spec.BackoffLimitPerIndex, 1) == 0:
		why = "an evicted pod counts as a failure, and backoffLimitPerIndex is 0"
	case lost+int(job.Status.Failed) <= limit:
		return nil
	case lost > 1:
		why = fmt.Sprintf("its gang is evicted whole, each of its %d pods counts as a failure, and backoffLimit is %d", lost, limit)
	default:
		why = fmt.Sprintf("an evicted pod counts as a failure, and backoffLimit is %d", limit)
	}
	remedy := "Give it " + ignoreRule + ", before any other rule"
	if spec.Template.Spec.RestartPolicy != corev1.RestartPolicyNever {
		remedy += ", and restartPolicy: Never"
	}
	return model.Faults{{Field: "spec.podFailurePolicy", Problem: "one eviction would fail this Job: " + why + ". " + remedy}}
}

func backoffLimitOf(spec *batchv1.JobSpec) int {
	const byDefault = 6
	if spec.BackoffLimitPerIndex != nil {
		return int(ptr.Deref(spec.BackoffLimit, math.MaxInt32))
	}
	return int(ptr.Deref(spec.BackoffLimit, byDefault))
}

func ignoresEvictions(spec *batchv1.JobSpec) bool {
	rule := ruleForEviction(spec)
	return rule != nil && rule.Action == batchv1.PodFailurePolicyActionIgnore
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
