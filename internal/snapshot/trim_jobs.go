package snapshot

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keptJob has what sizes a gang, what says whether an eviction would fail the Job, and how it has ended.
func keptJob(o *batchv1.Job) batchv1.Job {
	s, template := &o.Spec, &o.Spec.Template
	return batchv1.Job{
		ObjectMeta: keptMeta(o.ObjectMeta),
		Spec: batchv1.JobSpec{
			Parallelism: s.Parallelism, Completions: s.Completions, CompletionMode: s.CompletionMode, Suspend: s.Suspend,
			ActiveDeadlineSeconds: s.ActiveDeadlineSeconds,
			BackoffLimit:          s.BackoffLimit, BackoffLimitPerIndex: s.BackoffLimitPerIndex, PodFailurePolicy: s.PodFailurePolicy,
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: keptKeys(template.Labels), Annotations: keptKeys(template.Annotations)},
				Spec: corev1.PodSpec{
					SchedulerName: template.Spec.SchedulerName, SchedulingGroup: template.Spec.SchedulingGroup, RestartPolicy: template.Spec.RestartPolicy,
				},
			},
		},
		Status: batchv1.JobStatus{
			StartTime: o.Status.StartTime, Succeeded: o.Status.Succeeded, Failed: o.Status.Failed,
			Conditions: each(o.Status.Conditions, func(c batchv1.JobCondition) batchv1.JobCondition {
				return batchv1.JobCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime}
			}),
		},
	}
}
