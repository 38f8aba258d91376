package model

import (
	"cmp"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/otherapis/schedulerplugins"
	"github.com/berth/berth/internal/otherapis/volcano"
	"github.com/berth/berth/internal/otherapis/workloads"
)

// Keys by which a pod asks for a gang that Berth cannot honour.
const (
	AnnotationYuniKornTaskGroups = "yunikorn.apache.org/task-groups"
	AnnotationYuniKornTaskGroup  = "yunikorn.apache.org/task-group-name"
	AnnotationKAIPodGroup        = "pod-group-name"
	LabelKAIQueue                = "kai.scheduler/queue"
)

// readOtherGang is for a pod that has none of Koordinator's gang keys.
func (s *Settings) readOtherGang(pod *Pod) {
	if pod.Gang.ID != "" || len(pod.Object.Labels)+len(pod.Object.Annotations) == 0 && pod.Object.Spec.SchedulingGroup == nil {
		return
	}
	declared := *pod
	declared.Faults = nil
	field := declared.parseOtherGang()
	switch profile, ours := s.Profiles[pod.Profile]; {
	case field == "":
	case s.Gangs.OtherAPIs && (profile.Gangs || !ours):
		pod.Gang, pod.Faults = declared.Gang, pod.Faults.with(declared.Faults)
	case ours && pod.Pending():
		pod.Faults = append(pod.Faults, Fault{Field: field, Problem: fmt.Sprintf(
			"has no effect, and the pod is placed by itself: it needs the plugin Coscheduling in profile %s, and BerthArgs.otherGangAPIs", pod.Profile)})
	}
}

// parseOtherGang returns the field that it went by, if any. Kubernetes' own comes last
// of those that work, because the Job controller may set it on every pod.
func (p *Pod) parseOtherGang() (field string) {
	labels, annotations := p.Object.Labels, p.Object.Annotations
	if name := labels[schedulerplugins.LabelPodGroup]; name != "" {
		return p.joinPodGroup(SchedulerPluginsAPI, name, LabelField(schedulerplugins.LabelPodGroup))
	}
	if name := strings.TrimSpace(annotations[volcano.AnnotationGroupName]); name != "" {
		field = p.joinPodGroup(VolcanoAPI, name, AnnotationField(volcano.AnnotationGroupName))
		p.Gang.Role = cmp.Or(annotations[volcano.KeyRole], labels[volcano.KeyRole])
		return field
	}
	if value := strings.TrimSpace(annotations[keys.AnnotationGang]); value != "" && !strings.EqualFold(value, "false") {
		return p.joinOwnersGang(value)
	}
	if group := p.Object.Spec.SchedulingGroup; group != nil && ptr.Deref(group.PodGroupName, "") != "" {
		return p.joinPodGroup(KubernetesAPI, *group.PodGroupName, "spec.schedulingGroup")
	}
	const instead = "which Berth cannot honour: use a PodGroup, or " + keys.AnnotationGang
	if field = p.firstKey(nil, AnnotationYuniKornTaskGroups, AnnotationYuniKornTaskGroup); field != "" {
		return p.refuseGang(field, "asks for a gang of YuniKorn's, "+instead)
	}
	if field = p.firstKey([]string{LabelKAIQueue}, AnnotationKAIPodGroup); field != "" {
		return p.refuseGang(field, "asks for a gang of KAI Scheduler's, "+instead)
	}
	return ""
}

func (p *Pod) refuseGang(field, problem string) string {
	p.Faults = append(p.Faults, Fault{Field: field, Problem: problem, Blocking: true})
	return field
}

func (p *Pod) joinPodGroup(api GangAPI, name, field string) string {
	if !validGangName(name) {
		return p.refuseGang(field, fmt.Sprintf("must have no comma and at most %d bytes", maxGangName))
	}
	p.Gang = GangMembership{ID: api.ID(p.Namespace, name), NeedsPodGroup: true, Release: parseGangRelease(p.Object.Annotations)}
	return field
}

func (p *Pod) joinOwnersGang(value string) string {
	field, labels, annotations := AnnotationField(keys.AnnotationGang), p.Object.Labels, p.Object.Annotations
	if !strings.EqualFold(value, "true") {
		return p.refuseGang(field, fmt.Sprintf("%.64q is neither true nor false", value))
	}
	gang, size := GangMembership{Release: parseGangRelease(annotations)}, 0
	switch controller := p.Controller; {
	case labels[workloads.LabelJobSetName] != "":
		name := labels[workloads.LabelJobSetName]
		// The pods of the last attempt may still run when those of the next arrive.
		if attempt := labels[workloads.LabelJobSetAttempt]; attempt != "" && attempt != "0" {
			name += "/" + attempt
		}
		gang.ID, gang.Owner = JobSetAPI.ID(p.Namespace, name), types.UID(labels[workloads.LabelJobSetUID])
	case labels[workloads.LabelLWSName] != "":
		gang.ID = LeaderWorkerSetAPI.ID(p.Namespace, labels[workloads.LabelLWSName]+"/"+labels[workloads.LabelLWSGroupIndex])
		if size, _ = parseGangCount(annotations[workloads.AnnotationLWSSize]); size == 0 {
			return p.refuseGang(AnnotationField(workloads.AnnotationLWSSize), "must be the number of pods in the group")
		}
	case controller != nil && controller.Kind == string(KindJob) && controller.APIVersion == batchv1.SchemeGroupVersion.String() && validGangName(controller.Name):
		gang.ID, gang.Owner = JobAPI.ID(p.Namespace, controller.Name), controller.UID
	default:
		return p.refuseGang(field, "needs a pod of a Job, a JobSet or a LeaderWorkerSet: give other pods a PodGroup")
	}
	reader := gangReader{id: gang.ID, annotations: annotations}
	gang.Spec = reader.spec(size, reader.waitTime())
	p.Gang, p.Faults = gang, append(p.Faults, reader.faults...)
	return field
}
