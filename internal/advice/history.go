package advice

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/snapshot"
)

// Ending is how something has ended.
type Ending string

// The endings.
const (
	Succeeded Ending = "Succeeded"
	Failed    Ending = "Failed"
	// Gone is for what has left no trace but that its pods were evicted.
	Gone Ending = "Gone"
)

// History is what has happened to an object.
type History struct {
	// Ending is that of Ended, which is the object or the Job that makes its members.
	Ending Ending    `json:"ending,omitempty"`
	Ended  Object    `json:"ended,omitzero"`
	At     time.Time `json:"at,omitzero"`
	// Reason is in Kubernetes' words, such as BackoffLimitExceeded, and Detail in plain ones.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Evictions are those of its pods that the cluster still remembers, oldest first.
	Evictions []snapshot.Eviction `json:"evictions,omitempty"`
}

// jobsOf returns the Job that an object is, or those whose pods join it as a gang.
func (a *Advisor) jobsOf(object Object) (jobs []*batchv1.Job) {
	if job, is := a.replica.Object(object).(*batchv1.Job); is {
		return []*batchv1.Job{job}
	}
	if !slices.Contains(model.PodGroupKinds(), object.Kind) {
		return nil
	}
	for _, job := range replica.All[*batchv1.Job](a.replica) {
		if job.Namespace != object.Namespace {
			continue
		}
		if id := templateOf(&a.config.Settings, job).Gang.ID; id != "" && replica.KeyFor(id.Object()) == object {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// historyOf returns nil if there is nothing to tell.
func (a *Advisor) historyOf(object Object, members map[Object]*model.Pod, jobs []*batchv1.Job) *History {
	h := &History{Evictions: a.evictionsOf(object, members, jobs)}
	isLive := func(pod *model.Pod) bool { return runs(pod) || pod.Pending() }
	switch pod := members[object]; {
	case pod != nil:
		h.endOfMember(pod)
	case len(jobs) > 0 && (object.Kind == model.KindJob || !slices.ContainsFunc(slices.Collect(maps.Values(members)), isLive)):
		h.endOfJob(slices.MaxFunc(jobs, func(x, y *batchv1.Job) int { return x.CreationTimestamp.Compare(y.CreationTimestamp.Time) }))
	case len(members) == 0 && len(h.Evictions) > 0 && !a.exists(object):
		h.Ending, h.Ended = Gone, object
	}
	if h.Ending == "" && len(h.Evictions) == 0 {
		return nil
	}
	return h
}

func (h *History) endOfMember(pod *model.Pod) {
	phase := string(pod.Object.Status.Phase)
	if pod.Reservation != nil {
		status := &pod.Reservation.Object.Status
		phase = string(status.Phase)
		if i := slices.IndexFunc(status.Conditions, func(c schedulingv1alpha1.ReservationCondition) bool {
			return c.Type == schedulingv1alpha1.ReservationReady
		}); i >= 0 && pod.Finished {
			h.Reason, h.At = status.Conditions[i].Reason, status.Conditions[i].LastTransitionTime.UTC()
		}
	}
	if ending := Ending(phase); ending == Succeeded || ending == Failed {
		h.Ending, h.Ended = ending, replica.KeyFor(pod.Ref)
	}
}

func (h *History) endOfJob(job *batchv1.Job) {
	// The two targets are set first, while the last pods are being deleted.
	endings := map[batchv1.JobConditionType]Ending{
		batchv1.JobComplete: Succeeded, batchv1.JobSuccessCriteriaMet: Succeeded, batchv1.JobFailed: Failed, batchv1.JobFailureTarget: Failed,
	}
	for _, c := range job.Status.Conditions {
		if ending := endings[c.Type]; ending != "" && c.Status == corev1.ConditionTrue {
			h.Ending, h.Ended, h.At, h.Reason = ending, replica.KeyOf(job), c.LastTransitionTime.UTC(), c.Reason
		}
	}
	switch {
	case h.Ending == Succeeded:
		h.Detail = model.Count(int(job.Status.Succeeded), "pod") + " succeeded"
	case h.Reason == batchv1.JobReasonBackoffLimitExceeded:
		h.Detail = fmt.Sprintf("more of its pods failed than its backoffLimit of %d allows", model.BackoffLimitOf(&job.Spec))
		if len(h.Evictions) > 0 && !model.IgnoresEvictions(&job.Spec) {
			h.Detail += ". An evicted pod counts as a failure, unless the Job has " + ignoreRule
		}
	case h.Reason == batchv1.JobReasonDeadlineExceeded:
		h.Detail = "it passed its activeDeadlineSeconds, which counts the time that its pods wait"
	case h.Reason == batchv1.JobReasonPodFailurePolicy:
		h.Detail = "a pod matched a rule of its podFailurePolicy that fails the Job"
	}
}

// evictionsOf has two sources: events, which outlast a pod but only give its name, and
// the conditions of pods that are still there.
func (a *Advisor) evictionsOf(object Object, members map[Object]*model.Pod, jobs []*batchv1.Job) (evictions []snapshot.Eviction) {
	owners := sets.New(object)
	if !IsWorkload(object.Kind) && members[object] == nil {
		for _, pod := range members {
			if owner, owned := ownerOf(pod); owned {
				owners.Insert(owner)
			}
		}
	}
	for _, job := range jobs {
		owners.Insert(replica.KeyOf(job))
	}
	told := sets.New[Object]()
	for _, eviction := range a.snapshot.Evictions {
		isOwn := eviction.Pod == object || members[eviction.Pod] != nil
		for owner := range owners {
			isOwn = isOwn || a.namedBy(owner, eviction)
		}
		if isOwn {
			evictions = append(evictions, eviction)
			told.Insert(eviction.Pod)
		}
	}
	for key, pod := range members {
		for _, c := range pod.Object.Status.Conditions {
			if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && !told.Has(key) {
				evictions = append(evictions, snapshot.Eviction{Pod: key, At: c.LastTransitionTime.UTC(), Message: cmp.Or(c.Message, c.Reason)})
			}
		}
	}
	slices.SortFunc(evictions, func(x, y snapshot.Eviction) int { return cmp.Or(x.At.Compare(y.At), x.Pod.Compare(y.Pod)) })
	return evictions
}

// What controllers add to their own name, for a pod's.
var (
	suffixOfJob         = regexp.MustCompile(`^-[a-z0-9]{5}$`)
	suffixOfIndexedJob  = regexp.MustCompile(`^-\d+-[a-z0-9]{5}$`)
	suffixOfUnknownJob  = regexp.MustCompile(`^(-\d+)?-[a-z0-9]{5}$`)
	suffixOfDeployment  = regexp.MustCompile(`^-[b-df-hj-np-tv-z2-9]{5,10}-[a-z0-9]{5}$`)
	suffixOfStatefulSet = regexp.MustCompile(`^-\d+$`)
	suffixOfJobSet      = regexp.MustCompile(`^-.+-\d+-\d+-[a-z0-9]{5}$`)
)

// namedBy reports whether an evicted pod had a name that the owner gives its pods.
func (a *Advisor) namedBy(owner Object, eviction snapshot.Eviction) bool {
	suffix, begins := strings.CutPrefix(eviction.Pod.Name, owner.Name)
	stored := a.replica.Object(owner)
	if !begins || eviction.Pod.Namespace != owner.Namespace || stored != nil && eviction.At.Before(stored.GetCreationTimestamp().Time) {
		return false
	}
	switch job, isJob := stored.(*batchv1.Job); {
	case isJob && ptr.Deref(job.Spec.CompletionMode, "") == batchv1.IndexedCompletion:
		return suffixOfIndexedJob.MatchString(suffix)
	case isJob:
		return suffixOfJob.MatchString(suffix)
	case owner.Kind == model.KindJob:
		return suffixOfUnknownJob.MatchString(suffix)
	case owner.Kind == KindDeployment:
		return suffixOfDeployment.MatchString(suffix)
	case owner.Kind == model.KindJobSet:
		return suffixOfJobSet.MatchString(suffix)
	}
	return owner.Kind == KindStatefulSet && suffixOfStatefulSet.MatchString(suffix)
}
