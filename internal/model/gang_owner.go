package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/otherapis/workloads"
)

// GangOwner is a Job, JobSet or LeaderWorkerSet, as the size of the gangs that its pods
// ask for with [keys.AnnotationGang].
type GangOwner struct {
	Ref
	// Size is zero where the pods say it themselves. Apart of those are then in no gang.
	Size, Apart int
	// Late, which blocks, says that some members are created only once others are placed.
	Late Fault
	// Deadline is when a Job's activeDeadlineSeconds runs out, or zero.
	Deadline time.Time
	// Fragile says that the eviction of one pod would fail a Job.
	Fragile bool
}

// ParseJob reads a Job.
func ParseJob(job *batchv1.Job) *GangOwner {
	owner := &GangOwner{Ref: refOf(KindJob, &job.ObjectMeta), Size: max(PodsAtOnce(job.Spec.Parallelism, job.Spec.Completions), 1)}
	why, _ := FailsOnEviction(job, 1)
	owner.Fragile = why != ""
	// The Job's controller counts from its start, whether its pods run or wait.
	if seconds, started := job.Spec.ActiveDeadlineSeconds, job.Status.StartTime; seconds != nil && started != nil && *seconds <= math.MaxInt32 {
		owner.Deadline = started.Add(time.Duration(*seconds) * time.Second).UTC()
	}
	return owner
}

// PodsAtOnce is how many pods a new Job starts with.
func PodsAtOnce(parallelism, completions *int32) int {
	return int(max(min(ptr.Deref(parallelism, 1), ptr.Deref(completions, math.MaxInt32)), 0))
}

// ParseJobSet counts the pods of the replicated jobs whose templates ask for a gang. If
// none does, a webhook has annotated the pods, and all count.
func ParseJobSet(set *workloads.JobSet) *GangOwner {
	owner, jobs := &GangOwner{Ref: refOf(KindJobSet, &set.ObjectMeta)}, set.Spec.ReplicatedJobs
	asks := func(job workloads.ReplicatedJob) bool { return asksForGang(&job.Template.Spec.Template) }
	all := !slices.ContainsFunc(jobs, asks)
	// awaited has the jobs that are not ready until the gang has started.
	awaited := sets.New[string]()
	for i, job := range jobs {
		field, spec := fmt.Sprintf("spec.replicatedJobs[%d]", i), &job.Template.Spec
		pods, replicas := PodsAtOnce(spec.Parallelism, spec.Completions), int(max(ptr.Deref(job.Replicas, 1), 0))
		follows := slices.ContainsFunc(job.DependsOn, func(d workloads.Dependency) bool { return awaited.Has(d.Name) })
		if follows {
			awaited.Insert(job.Name)
		}
		if !all && !asks(job) || pods*replicas == 0 {
			continue
		}
		const apart = "annotate the pods of only one of them"
		switch {
		case follows:
			owner.late(field+".dependsOn", fmt.Sprintf("the pods of %.64q", job.Name), "those that it depends on run", apart)
		case set.Spec.StartupPolicy.Order == workloads.InOrder && owner.Size > 0:
			owner.late("spec.startupPolicy", fmt.Sprintf("the pods of %.64q", job.Name), "the earlier replicated jobs run", apart)
		case pods > 1 && (leadsItsJob(set.Annotations) || leadsItsJob(job.Template.Metadata.Annotations)):
			owner.late(AnnotationField(workloads.AnnotationJobSetExclusive), "a Job's other pods", "its first has a node", "ask for the domain with berth.dev/required-domain instead")
		}
		awaited.Insert(job.Name)
		owner.Size = min(owner.Size+pods*replicas, math.MaxInt32)
	}
	owner.Size = max(owner.Size, 1)
	return owner
}

func leadsItsJob(annotations map[string]string) bool {
	_, byLabel := annotations[workloads.AnnotationJobSetByLabel]
	return annotations[workloads.AnnotationJobSetExclusive] != "" && !byLabel
}

// ParseLeaderWorkerSet leaves the size to the pods: during a rollout, groups differ in it.
func ParseLeaderWorkerSet(set *workloads.LeaderWorkerSet) *GangOwner {
	const workersOnly = "give the leader a template of its own, without the annotation"
	owner, template := &GangOwner{Ref: refOf(KindLeaderWorkerSet, &set.ObjectMeta)}, &set.Spec.Template
	switch leader, workers := asksForGang(cmp.Or(template.Leader, &template.Worker)), asksForGang(&template.Worker); {
	case leader && !workers:
		owner.Size = 1
	case workers && !leader:
		owner.Apart = 1
	case ptr.Deref(template.Size, 1) < 2:
	case set.Spec.StartupPolicy == workloads.LeaderReady:
		owner.late("spec.startupPolicy", "the workers", "their leader is ready", workersOnly)
	case set.Annotations[workloads.AnnotationLWSExclusive] != "":
		owner.late(AnnotationField(workloads.AnnotationLWSExclusive), "the workers", "their leader has a node", workersOnly)
	}
	return owner
}

// late keeps the first such fault.
func (o *GangOwner) late(field, pods, when, remedy string) {
	o.Late = cmp.Or(o.Late, Fault{Field: field, Blocking: true, Problem: fmt.Sprintf(
		"%s are created only once %s, so the gang that %s asks for could never start: %s", pods, when, keys.AnnotationGang, remedy)})
}

func asksForGang(template *workloads.PodTemplate) bool {
	return strings.EqualFold(strings.TrimSpace(template.Metadata.Annotations[keys.AnnotationGang]), "true")
}

// Complete returns a member's definition of its gang, with the size that the owner gives it.
func (o *GangOwner) Complete(ofMember *GangSpec) *GangSpec {
	spec := *ofMember
	spec.Min = cmp.Or(o.Size, max(spec.Min-o.Apart, 1))
	if spec.Total = max(spec.Total, spec.Min); o.Late.Blocking {
		spec.Blocking = append(slices.Clip(spec.Blocking), o.Late)
	}
	return &spec
}
