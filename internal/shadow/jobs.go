package shadow

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// lookBack is how long before the start a pod may have been bound and still be judged.
// An older one could be refused for what has changed since, such as a node's taints.
const lookBack = 10 * time.Minute

// dispute is a pod as it was bound, and when.
type dispute struct {
	pod   *corev1.Pod
	since time.Time
}

func (s *Shadow) dispute(pod *corev1.Pod, at time.Time) {
	s.bound++
	// A Reservation that has been used may have ended, and so could not be used again.
	if pod.Annotations[keys.AnnotationReservationAllocated] == "" {
		s.disputed[pod.UID] = dispute{pod, at}
	}
}

func (s *Shadow) disputeIfRecent(pod *corev1.Pod) {
	if _, static := pod.Annotations[corev1.MirrorPodAnnotationKey]; static || pod.Spec.NodeName == "" {
		return
	}
	for _, condition := range pod.Status.Conditions {
		if at := condition.LastTransitionTime.Time; condition.Type == corev1.PodScheduled && s.now.Sub(at) <= lookBack {
			s.dispute(pod, at)
		}
	}
}

// unbound is the pod as it would be if it had been refused.
func (d dispute) unbound() *corev1.Pod {
	pod := *d.pod
	pod.Spec.NodeName, pod.DeletionTimestamp = "", nil
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodPending, QOSClass: d.pod.Status.QOSClass,
		ResourceClaimStatuses: d.pod.Status.ResourceClaimStatuses, ExtendedResourceClaimStatus: d.pod.Status.ExtendedResourceClaimStatus,
		Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, LastTransitionTime: metav1.NewTime(d.since),
		}},
	}
	return &pod
}

// judgeJobs takes the disputed pods off their nodes, and lets Berth decide about them and all
// that wait. A pod that it agrees to start is on its real node from the next round on, so a
// finding that comes only from a different choice of nodes does not last.
func (s *Shadow) judgeJobs(ctx context.Context) (waited, refused []finding, err error) {
	if len(s.disputed) == 0 && !s.anyWaits() {
		return nil, nil, nil
	}
	t, err := newTrial(ctx, s.config.Berth, s.withoutDisputedBinds(), s.now)
	if err != nil {
		return nil, nil, err
	}
	jobs := t.Engine.WaitingJobs()
	outcome, err := t.run(ctx)
	if err != nil {
		return nil, nil, err
	}

	refusals := t.refusals()
	for _, job := range jobs {
		late := s.lateMembers(job, outcome)
		waited = append(waited, late...)
		for _, pod := range job.Members {
			switch d, disputed := s.disputed[pod.UID]; {
			case !disputed:
			// A gang that runs in part stays in dispute, so that Berth goes on deciding it whole.
			case outcome.started.Has(pod.UID) && len(late) == 0:
				delete(s.disputed, pod.UID)
			case refusals[pod.UID] != nil && runs(s.cluster.pod(d.pod)):
				refused = append(refused, finding{pod: pod, reason: refusals[pod.UID]})
			}
		}
	}
	for uid, d := range s.disputed {
		if !runs(s.cluster.pod(d.pod)) {
			delete(s.disputed, uid)
		}
	}
	return waited, refused, nil
}

// lateMembers returns those of a job's members that really wait, and that Berth has started.
func (s *Shadow) lateMembers(job engine.WaitingJob, outcome *outcome) (late []finding) {
	evictions := len(outcome.victimsFor(job.Members))
	for _, pod := range job.Members {
		if _, bound := s.disputed[pod.UID]; !bound && outcome.started.Has(pod.UID) && slices.Contains(s.config.Schedulers, pod.Profile) {
			late = append(late, finding{pod: pod, evictions: evictions})
		}
	}
	return late
}

// anyWaits spares a cluster in which nothing happens the cost of an engine.
func (s *Shadow) anyWaits() bool {
	for key, d := range s.cluster {
		if pod, isPod := d.Object.(*corev1.Pod); isPod && waits(pod) && s.judges(pod) || key.Kind == model.KindReservation {
			return true
		}
	}
	return false
}

func (s *Shadow) withoutDisputedBinds() cluster {
	objects := maps.Clone(s.cluster)
	for _, d := range s.disputed {
		key, present := replica.KeyOf(d.pod), s.cluster.pod(d.pod)
		replaced := present == nil && objects[key].Object != nil
		// A member that has just ended counts once more, or its gang would seem to have lacked it.
		if runs(present) || !replaced && s.gangOf(d.pod) != "" {
			objects[key] = kinds.Decoded{Object: d.unbound()}
		}
	}
	return objects
}

func (s *Shadow) gangOf(pod *corev1.Pod) model.GangID {
	return s.config.Berth.Settings.ParsePod(pod).Gang.ID
}
