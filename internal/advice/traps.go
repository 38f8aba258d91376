package advice

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/replica"
)

// A trap is valid, and does not do what its author meant. None is blocking.

// podKeys are the labels and annotations that people put on a workload in place of its pods.
var podKeys = []string{
	keys.LabelPodGroup, keys.LabelPodGroupName, keys.LabelPodGroupMinAvailable, keys.AnnotationGangName, keys.AnnotationGangMinAvailable,
	keys.AnnotationGang, schedulerplugins.LabelPodGroup, volcano.AnnotationGroupName, keys.AnnotationRequiredDomain, keys.AnnotationPreferredDomain,
	keys.LabelQuotaName, keys.LabelQuotaPreemptible, keys.AnnotationReservationAffinity, keys.AnnotationRunTime, keys.LabelInterruptible,
}

func hasKey(object metav1.Object, key string) bool {
	return object.GetLabels()[key] != "" || object.GetAnnotations()[key] != ""
}

// misplacedKeys finds the keys that a workload has and none of its pods.
func misplacedKeys[Pod metav1.Object](workload metav1.Object, pods ...Pod) (faults model.Faults) {
	for _, key := range podKeys {
		if len(pods) == 0 || !hasKey(workload, key) || slices.ContainsFunc(pods, func(pod Pod) bool { return hasKey(pod, key) }) {
			continue
		}
		fault := model.Fault{Field: model.AnnotationField(key), Problem: "has no effect here, because Berth reads it from pods: move it to the metadata of the pod template"}
		if workload.GetLabels()[key] != "" {
			fault.Field = model.LabelField(key)
		}
		faults = append(faults, fault)
	}
	return faults
}

// unknownKeys finds the keys under Berth's prefix that it does not read, also in a pod template.
func unknownKeys(object metav1.Object) (faults model.Faults) {
	inspect := func(path string, object metav1.Object) {
		for key := range object.GetLabels() {
			faults = append(faults, judgeKey(path+model.LabelField(key), key, keys.OwnLabels(), keys.OwnAnnotations(), "an annotation")...)
		}
		for key := range object.GetAnnotations() {
			faults = append(faults, judgeKey(path+model.AnnotationField(key), key, keys.OwnAnnotations(), keys.OwnLabels(), "a label")...)
		}
	}
	inspect("", object)
	if r, is := object.(*schedulingv1alpha1.Reservation); is && r.Spec.Template != nil {
		inspect("spec.template.", r.Spec.Template)
	}
	return faults
}

func judgeKey(field, key string, known, ofOtherSort []string, otherSort string) model.Faults {
	switch {
	case !strings.HasPrefix(key, keys.OwnPrefix) || slices.Contains(known, key):
		return nil
	case slices.Contains(ofOtherSort, key):
		return model.Faults{{Field: field, Problem: "has no effect here: it must be " + otherSort}}
	}
	var names []string
	for _, own := range slices.Sorted(slices.Values(slices.Concat(known, ofOtherSort))) {
		names = append(names, strings.TrimPrefix(own, keys.OwnPrefix))
	}
	return model.Faults{{Field: field, Problem: fmt.Sprintf("has no effect: under %s, Berth knows only %s", keys.OwnPrefix, strings.Join(names, ", "))}}
}

// asksOfBerth reports whether a pod uses a key that kube-scheduler would ignore.
func asksOfBerth(pod *model.Pod) bool {
	return slices.ContainsFunc(podKeys, func(key string) bool { return hasKey(pod.Object, key) })
}

// missingSchedulerName is for a pod that is meant for Berth.
func (a *Advisor) missingSchedulerName(pod *model.Pod) model.Faults {
	if pod.Profile != corev1.DefaultSchedulerName || pod.Reservation != nil {
		return nil
	}
	fault := model.Fault{Field: "spec.schedulerName"}
	switch {
	case !a.answersTo(pod.Profile):
		fault.Problem = "is missing, so the default scheduler places it, without Berth's gangs, quotas and Reservations: set it to " + a.ownName()
	case slices.Equal(a.schedulerNames(), config.ReplaceableNames()) && asksOfBerth(pod):
		// These names stand in for a configuration that is not known.
		fault.Problem = "is missing, so the keys that it has for Berth work only if Berth is installed as " + corev1.DefaultSchedulerName + ": otherwise set it to " + a.ownName()
	default:
		return nil
	}
	return model.Faults{fault}
}

// checkTraps judges the objects of the cluster.
func (a *Advisor) checkTraps(found problems) {
	podsOf := map[types.UID][]*corev1.Pod{}
	for _, pod := range a.members {
		if pod.Finished {
			continue
		}
		if owner := pod.Controller; owner != nil {
			podsOf[owner.UID] = append(podsOf[owner.UID], pod.Object)
		}
		if found.add(pod.Ref, unknownKeys(objectOf(pod))); asksOfBerth(pod) {
			found.add(pod.Ref, a.missingSchedulerName(pod))
		}
	}
	for _, object := range a.snapshot.Objects {
		key, pods := replica.KeyOf(object), podsOf[object.GetUID()]
		switch o := object.(type) {
		case *corev1.Pod, *schedulingv1alpha1.Reservation:
			continue
		case *batchv1.Job:
			found.addTo(key, a.trapsOfStoredJob(o, pods))
		case *appsv1.ReplicaSet, *appsv1.StatefulSet:
			found.addTo(key, misplacedKeys(object, pods...))
		}
		found.addTo(key, unknownKeys(object))
	}
}

// objectOf is the pod or the Reservation itself.
func objectOf(pod *model.Pod) metav1.Object {
	if pod.Reservation != nil {
		return pod.Reservation.Object
	}
	return pod.Object
}

func (a *Advisor) trapsOfStoredJob(job *batchv1.Job, pods []*corev1.Pod) model.Faults {
	var ended History
	switch ended.endOfJob(job); {
	case ended.Ending != "":
		return nil
	case job.Spec.Template.Spec.RestartPolicy == "":
		// The snapshot is from a release that kept no template.
		return misplacedKeys(job, pods...)
	}
	template := templateOf(&a.config.Settings, job)
	faults := misplacedKeys(job, template.Object)
	if a.answersTo(template.Profile) {
		faults = append(faults, failsOnEviction(&a.config.Settings, job)...)
	}
	// If it has pods, they are judged themselves.
	if len(pods) == 0 {
		if faults = append(faults, unknownKeys(template.Object)...); asksOfBerth(template) {
			faults = append(faults, a.missingSchedulerName(template)...)
		}
	}
	return faults
}

// addTraps judges the manifests of a scenario.
func (a *Advisor) addTraps(found problems, p *proposal.Proposal) {
	for _, object := range p.Objects {
		found.addTo(replica.KeyOf(object), unknownKeys(object))
	}
	for _, w := range p.Workloads {
		faults := sets.New(unknownKeys(w.Manifest)...)
		for _, member := range w.Members {
			faults.Insert(unknownKeys(member)...)
			if pod, is := member.(*corev1.Pod); is && pod.Spec.NodeName == "" {
				faults.Insert(a.missingSchedulerName(&model.Pod{Object: pod, Profile: model.SchedulerNameOf(pod)})...)
			}
		}
		switch o := w.Manifest.(type) {
		case *batchv1.Job:
			faults.Insert(failsOnEviction(&a.config.Settings, o)...)
		case *batchv1.CronJob:
			job := &batchv1.Job{ObjectMeta: o.Spec.JobTemplate.ObjectMeta, Spec: o.Spec.JobTemplate.Spec}
			job.Namespace, job.Name = o.Namespace, o.Name
			for _, fault := range JobTraps(&a.config.Settings, job) {
				fault.Field = "spec.jobTemplate." + fault.Field
				faults.Insert(fault)
			}
		}
		found.addTo(w.Object, faults.Insert(misplacedKeys(w.Manifest, w.Members...)...).UnsortedList())
	}
}
