package replay

import (
	"cmp"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
)

// podsOf returns the pods of a job's present attempt, as a server would store them. A job
// of several is a gang. Stored objects are never modified, so the pods share what they can.
func (s *simulation) podsOf(job *activeJob) []*corev1.Pod {
	owner := "replay-" + strconv.Itoa(job.number)
	attempt := owner + "-" + strconv.Itoa(job.attempts)
	sizes := podSizes(job.Size, s.cluster.PodSize)
	template := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(job.Namespace, metav1.NamespaceDefault),
			Labels:    s.labelsOf(job.Job),
			OwnerReferences: []metav1.OwnerReference{
				*metav1.NewControllerRef(&metav1.ObjectMeta{Name: owner, UID: types.UID(owner)}, batchv1.SchemeGroupVersion.WithKind("Job")),
			},
		},
		Spec: corev1.PodSpec{
			SchedulerName: s.options.Scheduler.Upstream.Profiles[0].SchedulerName,
			RestartPolicy: corev1.RestartPolicyNever,
			Priority:      &job.Priority,
			Tolerations:   tolerationsFor(s.cluster.Resource),
			Containers:    s.containersOf(sizes[0]),
		},
	}
	if job.Limit > 0 {
		template.Spec.ActiveDeadlineSeconds = new(int64(job.Limit / time.Second))
	}
	if len(sizes) > 1 {
		template.Annotations = map[string]string{keys.AnnotationGangName: attempt, keys.AnnotationGangMinAvailable: strconv.Itoa(len(sizes))}
	}
	pods := make([]*corev1.Pod, len(sizes))
	for i, size := range sizes {
		pod := template
		pod.Name = attempt + "-" + strconv.Itoa(i)
		pod.UID = types.UID(pod.Name)
		if size != sizes[0] {
			pod.Spec.Containers = s.containersOf(size)
		}
		pods[i] = &pod
	}
	return pods
}

func (s *simulation) labelsOf(job *Job) map[string]string {
	labels := map[string]string{}
	if job.Quota != "" && s.cluster.hasQuotas {
		labels[keys.LabelQuotaName] = job.Quota
	}
	if job.Interruptible {
		labels[keys.LabelInterruptible] = "true"
	}
	return labels
}

func (s *simulation) containersOf(size int) []corev1.Container {
	units := corev1.ResourceList{s.cluster.Resource: *resource.NewQuantity(int64(size), resource.DecimalSI)}
	return []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: units, Limits: units}}}
}
