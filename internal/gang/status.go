package gang

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Status returns a gang's PodGroup, the status that it should have, and whether
// that differs from the stored one. Without a PodGroup all three are zero.
func (r *Registry) Status(id model.GangID, now time.Time) (*model.PodGroup, sigsv1alpha1.PodGroupStatus, bool) {
	g, known := r.gangs[id]
	if !known || g.podGroup == nil {
		return nil, sigsv1alpha1.PodGroupStatus{}, false
	}
	status := g.status(now)
	// The start time is either the stored pointer or newly set, so == will do.
	return g.podGroup, status, status != g.podGroup.Object.Status
}

func (g *gang) status(now time.Time) sigsv1alpha1.PodGroupStatus {
	stored := g.podGroup.Object.Status
	if stored.Phase == sigsv1alpha1.PodGroupFailed {
		return stored
	}
	status := sigsv1alpha1.PodGroupStatus{
		Phase:             sigsv1alpha1.PodGroupPending,
		OccupiedBy:        stored.OccupiedBy,
		ScheduleStartTime: stored.ScheduleStartTime,
	}
	var oldest *model.Pod
	members, goesOn := 0, g.unfinished() > 0
	for _, m := range g.members {
		if !m.ended.IsZero() && m.ended.Before(g.podGroup.Object.CreationTimestamp.Time) {
			continue // Left over from an earlier PodGroup of this name.
		}
		if members++; oldest == nil {
			oldest = m.pod
		}
		countMember(&status, m)
		// A Job creates its next pods before it takes its finalizer off the last.
		goesOn = goesOn || m.uncounted
	}

	if stored.Phase == sigsv1alpha1.PodGroupFinished {
		// Only more work of the same run shows that it had not finished after all.
		grew := g.unfinished() > 0 || status.Succeeded > stored.Succeeded
		if !grew || g.group.currentRun().doneIn(g) == 0 {
			return stored
		}
	} else if !underWay(stored.Phase) {
		if g.min() == 0 || members < g.min() {
			return status
		}
		status.OccupiedBy = owners(oldest)
	}
	if members == 0 {
		return status
	}
	status.Phase = phaseOf(status, max(g.podGroup.Object.Spec.MinMember, 1), goesOn)
	if status.ScheduleStartTime == nil {
		status.ScheduleStartTime = new(metav1.NewTime(now).Rfc3339Copy())
	}
	return status
}

func countMember(status *sigsv1alpha1.PodGroupStatus, m *member) {
	if m.pod.NodeName != "" {
		status.Scheduled++
	}
	switch {
	case m.state == succeeded:
		status.Succeeded++
	case m.state == failed:
		status.Failed++
	case m.state == bound && (m.pod.Reservation != nil || m.pod.Object.Status.Phase == corev1.PodRunning):
		status.Running++
	}
}

func underWay(phase sigsv1alpha1.PodGroupPhase) bool {
	switch phase {
	case sigsv1alpha1.PodGroupPreScheduling, sigsv1alpha1.PodGroupScheduling, sigsv1alpha1.PodGroupScheduled, sigsv1alpha1.PodGroupRunning:
		return true
	default:
		return false
	}
}

func phaseOf(counts sigsv1alpha1.PodGroupStatus, minimum int32, goesOn bool) sigsv1alpha1.PodGroupPhase {
	switch {
	case counts.Succeeded >= minimum && goesOn:
		return sigsv1alpha1.PodGroupRunning
	case counts.Succeeded >= minimum:
		return sigsv1alpha1.PodGroupFinished
	case counts.Failed > 0 && counts.Failed+counts.Running+counts.Succeeded >= minimum:
		return sigsv1alpha1.PodGroupFailed
	case counts.Scheduled < minimum:
		return sigsv1alpha1.PodGroupScheduling
	case counts.Running+counts.Succeeded >= minimum:
		return sigsv1alpha1.PodGroupRunning
	default:
		return sigsv1alpha1.PodGroupScheduled
	}
}

func owners(pod *model.Pod) string {
	names := make([]string, len(pod.Object.OwnerReferences))
	for i, owner := range pod.Object.OwnerReferences {
		names[i] = pod.Object.Namespace + "/" + owner.Name
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}
