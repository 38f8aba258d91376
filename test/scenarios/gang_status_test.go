package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestGangStatusFollowsItsMembers(t *testing.T) {
	type status = sigsv1alpha1.PodGroupStatus
	for last, end := range map[corev1.PodPhase]status{
		corev1.PodSucceeded: {Phase: sigsv1alpha1.PodGroupFinished, OccupiedBy: "default/train", Scheduled: 2, Succeeded: 2},
		corev1.PodFailed:    {Phase: sigsv1alpha1.PodGroupFailed, OccupiedBy: "default/train", Scheduled: 2, Succeeded: 1, Failed: 1},
	} {
		t.Run(string(end.Phase), func(t *testing.T) {
			member := func(name string) Object {
				return Pod(name, "cpu=1").InPodGroup("g").With(func(pod *corev1.Pod) {
					pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Name: "train", UID: "job"}}
				})
			}
			c := New(t, Options{}, PodGroup("g", 2), member("a"))
			gangExpectStatus(t, c, "g", status{Phase: sigsv1alpha1.PodGroupPending})
			c.Apply(member("b"))
			gangExpectStatus(t, c, "g", status{Phase: sigsv1alpha1.PodGroupScheduling, OccupiedBy: "default/train"})
			started := Get[*sigsv1alpha1.PodGroup](c, "g").Status.ScheduleStartTime

			c.Apply(Node("n", "cpu=2"))
			gangExpectStatus(t, c, "g", status{Phase: sigsv1alpha1.PodGroupScheduled, OccupiedBy: "default/train", Scheduled: 2})
			gangSetPhase(c, corev1.PodRunning, "a", "b")
			gangExpectStatus(t, c, "g", status{Phase: sigsv1alpha1.PodGroupRunning, OccupiedBy: "default/train", Scheduled: 2, Running: 2})
			gangSetPhase(c, corev1.PodSucceeded, "a")
			gangExpectStatus(t, c, "g", status{Phase: sigsv1alpha1.PodGroupRunning, OccupiedBy: "default/train", Scheduled: 2, Running: 1, Succeeded: 1})
			gangSetPhase(c, last, "b")
			gangExpectStatus(t, c, "g", end)

			c.Delete(member("a"), member("b"))
			gangExpectStatus(t, c, "g", end)
			if now := Get[*sigsv1alpha1.PodGroup](c, "g").Status.ScheduleStartTime; started == nil || !started.Equal(now) {
				t.Errorf("scheduleStartTime went from %v to %v", started, now)
			}
		})
	}
}

func TestGangFollowsItsPodGroupOverItsMembers(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=8"), PodGroup("g", 3))
	c.Apply(gangOf("g", 1, 2, "cpu=1")...)
	c.ExpectWaiting("g-0", model.WaitingForGang, "has 2 of 3")
	Edit(c, "g", func(group *sigsv1alpha1.PodGroup) { group.Spec.MinMember = 2 })
	c.ExpectPlaced("g-0", "g-1")
}

func TestGangsAndReservationsAtRestCauseNoWrites(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=8"), reservationOf("booked", "cpu=2").Reusable(""))
	c.Apply(reservationOwner("owner", "cpu=1"), reservationOf("huge", "cpu=99"),
		reservationOwner("picky", "cpu=1").Annotate(keys.AnnotationReservationAffinity, `{"name":"huge"}`),
		PodGroup("runs", 1), Pod("runs-0", "cpu=1").InPodGroup("runs"), Pod("orphan", "cpu=1").InPodGroup("missing"))
	c.Apply(slices.Concat(gangOf("short", 3, 2, "cpu=1"), gangOf("wide", 2, 2, "cpu=4"))...)
	c.ExpectPlaced("booked", "owner", "runs-0")
	// The figures in the reasons catch up once.
	c.Advance(2 * time.Minute)
	gangExpectRest(t, c)

	writes := c.Writes
	c.Restart()
	c.Advance(time.Hour)
	if c.Writes != writes {
		t.Errorf("a restart caused %d writes", c.Writes-writes)
	}
}
