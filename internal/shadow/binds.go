package shadow

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
)

// dispute is a pod that was bound although Berth would not have started it.
type dispute struct {
	pod   *corev1.Pod
	gang  model.GangID
	since time.Time
}

// unbound is the pod as it would be if it had been refused.
func (d dispute) unbound() *corev1.Pod {
	pod := *d.pod
	pod.Spec.NodeName = ""
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodPending, QOSClass: d.pod.Status.QOSClass,
		ResourceClaimStatuses: d.pod.Status.ResourceClaimStatuses, ExtendedResourceClaimStatus: d.pod.Status.ExtendedResourceClaimStatus,
		Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: metav1.NewTime(d.since),
		}},
	}
	return &pod
}

// boundBy returns the pod that a change binds, if that is a judged scheduler's doing.
func (s *Shadow) boundBy(change snapshot.Change) *corev1.Pod {
	if pod, _ := change.Object.(*corev1.Pod); runs(pod) && s.judges(pod) && waits(s.cluster.pod(pod)) {
		return pod
	}
	return nil
}

// judgeBind disputes a pod unless Berth would have started it in free room. So a gang's members
// are in dispute until the bind that gives it its minimum, which answers for all of them.
func (s *Shadow) judgeBind(ctx context.Context, before *moment, pod *corev1.Pod, at time.Time) error {
	s.bound++
	// A Reservation that has been used may have ended, and so could not be used again.
	if pod.Annotations[keys.AnnotationReservationAllocated] != "" {
		return nil
	}
	d := dispute{pod: pod, gang: s.gangOf(pod), since: at}
	return before.ask(ctx, at, func(t *trial) error {
		t.add(d.unbound(), "")
		switch outcome, err := t.run(ctx); {
		case err != nil:
			return err
		case !outcome.started.Has(pod.UID) || len(outcome.evictionsFor[pod.UID]) > 0:
			s.disputed[pod.UID] = d
		case d.gang != "":
			maps.DeleteFunc(s.disputed, func(_ types.UID, member dispute) bool { return member.gang == d.gang })
		}
		return nil
	})
}

// disputeStuckGangs disputes, of the binds before the start, those of gangs that have never had their
// minimum. Nothing tells what the cluster was like at any other, so they are taken to be right.
func (s *Shadow) disputeStuckGangs(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	t, err := newTrial(ctx, s.config.Berth, s.cluster, s.now)
	if err != nil {
		return err
	}
	for _, job := range t.Engine.WaitingJobs() {
		if job.Group == "" {
			continue
		}
		var running []dispute
		var firstWaiting time.Time
		seen := map[model.GangID]bool{}
		for _, waiting := range job.Members {
			firstWaiting = model.Earlier(firstWaiting, waiting.Created)
			if id := waiting.Gang.ID; !seen[id] {
				seen[id] = true
				gang, _ := t.Engine.ViewGang(id)
				for _, member := range gang.Members {
					if pod := s.cluster.pod(member.Object); runs(pod) && s.judges(pod) {
						running = append(running, dispute{pod: pod, gang: id, since: s.now})
					}
				}
			}
		}
		// A member that was made well after the others were bound replaces one that has run.
		if slices.ContainsFunc(running, func(d dispute) bool { return firstWaiting.Before(boundAt(d.pod).Add(lag)) }) {
			for _, d := range running {
				s.disputed[d.pod.UID] = d
			}
		}
	}
	return nil
}

// boundAt is zero for a pod that no scheduler has bound.
func boundAt(pod *corev1.Pod) time.Time {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition.LastTransitionTime.Time
		}
	}
	return time.Time{}
}

func (s *Shadow) gangOf(pod *corev1.Pod) model.GangID {
	return s.config.Berth.Settings.ParsePod(pod).Gang.ID
}
