package advice

import (
	"cmp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	why, intended := model.FailsOnEviction(job, lost)
	if why == "" || intended {
		return nil
	}
	remedy := "Give it " + ignoreRule + ", before any other rule"
	if spec.Template.Spec.RestartPolicy != corev1.RestartPolicyNever {
		remedy += ", and restartPolicy: Never"
	}
	return model.Faults{{Field: "spec.podFailurePolicy", Problem: "one eviction would fail this Job: " + why + ". " + remedy}}
}
