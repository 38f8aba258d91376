package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/cache"
	jobutil "k8s.io/kubernetes/pkg/controller/job/util"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/model"
)

// evictionReport reads events, since the pods are gone.
func evictionReport(c cluster) string {
	evicted := groups{}
	for _, event := range c.events {
		if event.Reason == "Preempted" {
			evicted.add(event.Message, qualified(event.InvolvedObject.Namespace, event.InvolvedObject.Name))
		}
	}
	if len(evicted) == 0 {
		return ""
	}
	return section("Evicted", "reason", evicted, namesAndReason)
}

// jobReport lists the Jobs that have failed, and warns of those that would surprise their authors.
func jobReport(c cluster) (text string) {
	failed, warned := groups{}, groups{}
	for _, job := range c.jobs {
		name := "Job " + displayName(job)
		for _, condition := range job.Status.Conditions {
			if condition.Type == batchv1.JobFailed && condition.Status == v1.ConditionTrue {
				failed.add(strings.TrimSuffix(condition.Reason+": "+condition.Message, ": "), name)
			}
		}
		if c.settings == nil || jobutil.IsJobFinished(job) {
			continue
		}
		for _, fault := range advice.JobTraps(c.settings, job) {
			warned.add(fault.String(), name)
		}
	}
	if len(failed) > 0 {
		text += section("Failed", "reason", failed, namesAndReason)
	}
	if len(warned) > 0 {
		text += section("Warnings", "warning", warned, namesAndReason)
	}
	return text
}

func reservationReport(c cluster) string {
	var rows [][]string
	for _, r := range c.reservations {
		rows = append(rows, []string{
			r.Name, string(r.Status.Phase), r.Status.NodeName,
			amounts(model.ResourcesOf(r.Status.Allocatable)), amounts(model.ResourcesOf(r.Status.Allocated)),
		})
	}
	return table("Reservation", []string{"NAME", "PHASE", "NODE", "RESERVED", "USED"}, rows)
}

func podGroupReport(c cluster) string {
	var rows [][]string
	for _, group := range c.podGroups {
		name := displayName(group)
		if api := group.GroupVersionKind().Group; api != "" && api != sigsv1alpha1.GroupVersion.Group {
			name += " (" + api + ")"
		}
		rows = append(rows, []string{
			name, string(group.Status.Phase), fmt.Sprint(group.Spec.MinMember), fmt.Sprint(group.Status.Running),
		})
	}
	running := map[cache.ObjectName]int{}
	for _, pod := range c.pods {
		if group := pod.Spec.SchedulingGroup; group != nil && stateOf(pod) == podRunning {
			running[cache.NewObjectName(pod.Namespace, ptr.Deref(group.PodGroupName, ""))]++
		}
	}
	for _, group := range c.kubernetesPodGroups {
		// It has a condition in place of a phase.
		phase, minimum := "Pending", ""
		if condition := meta.FindStatusCondition(group.Status.Conditions, schedulingv1beta1.PodGroupInitiallyScheduled); condition != nil {
			phase = condition.Reason
		}
		if gang := group.Spec.SchedulingPolicy.Gang; gang != nil {
			minimum = fmt.Sprint(gang.MinCount)
		}
		rows = append(rows, []string{displayName(group) + " (" + schedulingv1beta1.GroupName + ")", phase, minimum, fmt.Sprint(running[cache.MetaObjectToName(group)])})
	}
	return table("PodGroup", []string{"NAME", "PHASE", "MIN", "RUNNING"}, rows)
}

func quotaReport(c cluster) string {
	var rows [][]string
	for _, q := range c.ownQuotas() {
		maps.DeleteFunc(q.Max, func(_ v1.ResourceName, limit int64) bool { return limit >= model.MaxAmount })
		rows = append(rows, []string{
			q.Name, q.Parent, amounts(q.Min), amounts(q.Max), amounts(q.Published[keys.AnnotationQuotaRuntime]), amounts(q.PublishedUsed),
		})
	}
	return table("Quota", []string{"NAME", "PARENT", "MIN", "MAX", "SHARE", "USED"}, rows)
}

func amounts(resources model.Resources) string {
	if len(resources) == 0 {
		return ""
	}
	return resources.String()
}

// table is empty if there are no rows.
func table(noun string, header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	slices.SortFunc(rows, slices.Compare)
	var lines strings.Builder
	for _, row := range slices.Insert(slices.Clone(rows[:min(len(rows), maxGroups)]), 0, header) {
		for _, cell := range row {
			lines.WriteString("\t" + document.Escape(cmp.Or(cell, "-")))
		}
		lines.WriteString("\n")
	}

	var text strings.Builder
	text.WriteString(noun + "s:\n")
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = columns.Write([]byte(lines.String())) // A Builder never fails.
	_ = columns.Flush()
	if more := len(rows) - maxGroups; more > 0 {
		text.WriteString("  and " + model.Count(more, "more "+noun) + "\n")
	}
	return text.String() + "\n"
}
