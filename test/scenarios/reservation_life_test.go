package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestReservationWaitsForTheNodeInItsTemplate(t *testing.T) {
	blocker := Pod("blocker", "cpu=3").On("n2")
	c := New(t, Options{}, Node("n1", "cpu=64"), reservationOn("n2", "r", "cpu=2"))
	c.ExpectPlaced()
	c.Apply(Node("n2", "cpu=4"), blocker)
	c.Advance(5 * time.Second)
	c.ExpectWaiting("r", model.Unschedulable, "Insufficient cpu")

	c.Delete(blocker)
	c.ExpectPlacements(Placements{"r": "n2"})
	reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=True/Available")
}

func TestReservationNeverDrawsOnAnother(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("first", "cpu=4"))
	c.Apply(Reservation(reservationDependant("second", "cpu=1", "{}"), "app=web"))
	c.ExpectWaiting("second", model.Unschedulable, "Insufficient cpu")
	gangExpectEvent(t, c, "second", "FailedScheduling", "Insufficient cpu")
}

func TestReservationsWithAndWithoutAPolicyDoNotShareANode(t *testing.T) {
	for name, policies := range map[string][2]schedulingv1alpha1.AllocatePolicy{"set first": {reservationAligned, ""}, "unset first": {"", reservationRestricted}} {
		t.Run(name, func(t *testing.T) {
			first := reservationOf("first", "cpu=1").Reusable(policies[0])
			c := reservationCluster(t, Node("n", "cpu=10"), first, reservationOf("second", "cpu=1").Reusable(policies[1]))
			c.ExpectWaiting("second", model.Unschedulable, "reservation allocate policy conflict")
			c.Delete(first)
			c.ExpectPlaced("second")
		})
	}
}

func TestReservationPriority(t *testing.T) {
	classed := Pod("r", "cpu=4").With(func(pod *corev1.Pod) { pod.Spec.PriorityClassName = "low" })
	tests := map[string]struct {
		reservation ReservationBuilder
		winner      string
	}{
		"highest by default":      {reservationOf("r", "cpu=4"), "r"},
		"from the label":          {reservationOf("r", "cpu=4").Label(keys.LabelPriority, "5"), "pod"},
		"from the class":          {Reservation(classed, "app=web"), "pod"},
		"template over the label": {Reservation(Pod("r", "cpu=4").Priority(200), "app=web").Label(keys.LabelPriority, "5"), "r"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=4"), &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "low"}, Value: 5},
				Pod("pod", "cpu=4").Priority(100), test.reservation)
			c.ExpectPlaced(test.winner)
		})
	}
}

func TestReservationOfAnotherSchedulerIsHonouredOnceItIsPlaced(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("r", "cpu=4").With(func(r *reservationObject) { r.Spec.Template.Spec.SchedulerName = "other" }))
	reservationExpectConditions(t, c, "r")
	Edit(c, "r", func(r *reservationObject) {
		r.Status = schedulingv1alpha1.ReservationStatus{Phase: schedulingv1alpha1.ReservationAvailable, NodeName: "n", Allocatable: Amounts("cpu=4")}
	})
	c.Apply(Pod("outsider", "cpu=1"), reservationOwner("owner", "cpu=4"))
	c.ExpectPlaced("owner")
}

func TestReservationKeepsItsSizeWhenTheTemplateIsEdited(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("r", "cpu=3"))
	Edit(c, "r", func(r *reservationObject) { r.Spec.Template.Spec.Containers[0].Resources.Requests = Amounts("cpu=1") })
	c.Apply(Pod("two", "cpu=2"), Pod("one", "cpu=1"))
	c.ExpectPlaced("r", "one")
}

func reservationLasting(ttl time.Duration) func(*reservationObject) {
	return func(r *reservationObject) { r.Spec.TTL.Duration = ttl }
}

func TestReservationExpiresAndIsCollected(t *testing.T) {
	c := New(t, Options{Tune: func(s *model.Settings) { s.Reservations.GCAfter = 2 * time.Minute }}, Node("n", "cpu=10"),
		reservationOf("r", "cpu=8").Reusable("").With(reservationLasting(30*time.Second)), reservationOwner("owner", "cpu=2"), Pod("outsider", "cpu=8"))
	c.Advance(29 * time.Second)
	reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=True/Available")
	c.Advance(time.Second)
	reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=False/Expired")

	c.Advance(119 * time.Second)
	c.ExpectPlaced("owner", "outsider")
	reservationExpectUse(t, c, "owner", "r")
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationFailed, "cpu=2", "owner")
	c.Advance(61 * time.Second)
	if Get[*reservationObject](c, "r") != nil {
		t.Error("it was not deleted")
	}
}

func TestReservationLifetime(t *testing.T) {
	expiring := func(r *reservationObject) { r.Spec.Expires = new(metav1.NewTime(Start().Add(time.Hour))) }
	lasting := func(requests string, ttl time.Duration) ReservationBuilder {
		return reservationOf("r", requests).With(reservationLasting(ttl))
	}
	tests := map[string]struct {
		reservation   ReservationBuilder
		before, after schedulingv1alpha1.ReservationPhase
	}{
		"expires outlasts the ttl": {lasting("cpu=1", time.Minute).With(expiring), schedulingv1alpha1.ReservationAvailable, schedulingv1alpha1.ReservationFailed},
		"a ttl of zero never ends": {lasting("cpu=1", 0).With(expiring), schedulingv1alpha1.ReservationAvailable, schedulingv1alpha1.ReservationAvailable},
		"one that waits ends too":  {lasting("cpu=9", time.Hour), schedulingv1alpha1.ReservationPending, schedulingv1alpha1.ReservationFailed},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=4"), test.reservation)
			c.Advance(59 * time.Minute)
			reservationExpectStatus(t, c, "r", test.before, "")
			c.Advance(time.Minute)
			c.Apply(Node("large", "cpu=64"))
			reservationExpectStatus(t, c, "r", test.after, "")
		})
	}
}

func TestReservationExpiresAtItsEditedTime(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"),
		reservationOf("longer", "cpu=1").With(reservationLasting(time.Minute)), reservationOf("shorter", "cpu=1"))
	Edit(c, "longer", reservationLasting(time.Hour))
	Edit(c, "shorter", reservationLasting(time.Minute))
	c.Advance(2 * time.Minute)
	c.ExpectPlaced("longer")
	c.Advance(time.Hour)
	c.ExpectPlaced()
}

func TestReservationThatExpiresInFlightStillEnds(t *testing.T) {
	for name, onBind := range map[string]func(engine.Binding) error{"the write succeeds": nil, "the write fails": gangRefuseBind("r")} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=4"), reservationOf("r", "cpu=1").With(reservationLasting(5*time.Second)))
			c.HoldBinds, c.OnBind = true, onBind
			c.Advance(10 * time.Second)
			c.HoldBinds = false
			reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationFailed, "")
		})
	}
}

func TestReservationThatExpiredDuringAnOutageTakesNoOwner(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("r", "cpu=4").With(reservationLasting(time.Minute)))
	c.Clock.Step(time.Hour)
	c.Apply(reservationDependant("pod", "cpu=1", "{}"))
	c.Restart()
	c.ExpectPlaced()
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationFailed, "")
}

func TestReservationEndsWithItsNode(t *testing.T) {
	for name, collect := range map[string]bool{"collected": true, "kept": false} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{Tune: func(s *model.Settings) { s.Reservations.CollectGarbage = collect }},
				Node("n1", "cpu=4"), Node("n2", "cpu=4"), reservationOf("r", "cpu=4"))
			c.ExpectPlacements(Placements{"r": "n1"})
			c.Delete(Node("n1", ""))
			c.Apply(reservationDependant("pod", "cpu=1", "{}"))
			c.ExpectPlaced()
			reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=False/Expired")

			c.Advance(time.Minute)
			if gone := Get[*reservationObject](c, "r") == nil; gone != collect {
				t.Errorf("deleted: %t, want %t", gone, collect)
			}
		})
	}
}

func TestReservationThatIsDeletedLeavesItsOwnersRunning(t *testing.T) {
	for name, clean := range map[string]bool{"annotation removed": true, "annotation kept": false} {
		t.Run(name, func(t *testing.T) {
			r := reservationOf("r", "cpu=4").Reusable("")
			c := New(t, Options{Tune: func(s *model.Settings) { s.Reservations.CleanExpiredAllocated = clean }},
				Node("n", "cpu=4"), r, reservationOwner("owner", "cpu=3"), Pod("two", "cpu=2"), Pod("one", "cpu=1"))
			c.ExpectPlaced("r", "owner")
			c.Delete(r)
			c.ExpectPlaced("owner", "one")
			if _, kept := Get[*corev1.Pod](c, "owner").Annotations[keys.AnnotationReservationAllocated]; kept == clean {
				t.Errorf("annotation kept: %t, want %t", kept, !clean)
			}
		})
	}
}
