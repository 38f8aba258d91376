package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// bookingFor is for the pods that are labelled with its name.
func bookingFor(template PodBuilder, from, ttl time.Duration) ReservationBuilder {
	return Reservation(template, "for="+template.Name).Reusable(schedulingv1alpha1.AllocatePolicyAligned).Booking(from, ttl)
}

func advanceTo(c *Cluster, after time.Duration) { c.Advance(after - c.Clock.Since(Start())) }

func expectBooked(t *testing.T, c *Cluster, want Placements) {
	t.Helper()
	if c.Settle(); !maps.Equal(c.Booked(), want) {
		t.Fatalf("booked %v, want %v; waiting: %v", c.Booked(), want, c.Waits())
	}
}

func readiness(c *Cluster, name string) string {
	for _, condition := range Get[*schedulingv1alpha1.Reservation](c, name).Status.Conditions {
		if condition.Type == schedulingv1alpha1.ReservationReady {
			return condition.Message
		}
	}
	return ""
}

func TestABookingIsAvailableForItsSpan(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=8"), 2*time.Hour, time.Hour), Pod("owner", "cpu=8").Label("for", "b"))
	expectBooked(t, c, Placements{"b": "n1"})
	c.ExpectWaiting("owner", model.Unschedulable, "booked for Reservation b from "+Timestamp(2*time.Hour))

	advanceTo(c, 2*time.Hour-time.Second)
	if placed := c.Placements(); len(placed) > 0 {
		t.Fatalf("placed %v before the start", placed)
	}
	advanceTo(c, 2*time.Hour)
	if placed := c.Placements(); !maps.Equal(placed, Placements{"b": "n1", "owner": "n1"}) {
		t.Fatalf("placed %v at the start", placed)
	}
	advanceTo(c, 3*time.Hour-time.Minute)
	c.ExpectPlaced("b", "owner")
	advanceTo(c, 3*time.Hour)
	c.ExpectPlaced("owner")
}

func TestWhoMayUseBookedRoomAndWhomABookingCountsOnToLeave(t *testing.T) {
	pod := func() PodBuilder { return Pod("it", "cpu=8") }
	slow := func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(3 * 3600)) }
	for name, test := range map[string]struct {
		pod    PodBuilder
		leaves bool
	}{
		"no end":                      {pod: pod()},
		"no end, and a high priority": {pod: pod().Priority(1_000_000)},
		"a deadline before it":        {pod: killedAfter(time.Hour, pod()), leaves: true},
		"a run time before it":        {pod: declaring(time.Hour, pod()), leaves: true},
		"a run time into it":          {pod: declaring(150*time.Minute, pod())},
		"a grace period into it":      {pod: killedAfter(time.Hour, pod()).With(slow)},
		"a run time, but protected":   {pod: declaring(time.Hour, pod()).Label(keys.LabelDisablePreemptible, "true")},
		"interruptible":               {pod: yielding(pod()), leaves: true},
		"interruptible, too slowly":   {pod: yielding(pod()).With(slow)},
	} {
		booking := bookingFor(Pod("b", "cpu=8"), 2*time.Hour, time.Hour)
		for _, plain := range []bool{false, true} {
			t.Run(name+" comes second", func(t *testing.T) {
				c := New(t, Options{PlainOnly: plain}, Node("n1", "cpu=8"), booking)
				c.Settle()
				c.Apply(test.pod)
				if expectBooked(t, c, Placements{"b": "n1"}); (c.Placements()["it"] != "") != test.leaves {
					t.Errorf("placed %v; waiting: %v", c.Placements(), c.Waits())
				}
			})
			t.Run(name+" comes first", func(t *testing.T) {
				c := New(t, Options{PlainOnly: plain}, Node("n1", "cpu=8"), test.pod)
				c.ExpectPlaced("it")
				if c.Apply(booking); test.leaves {
					expectBooked(t, c, Placements{"b": "n1"})
				} else {
					c.ExpectWaiting("b", model.Unschedulable, "no cpu free", "the time that it asks for")
				}
			})
		}
	}
}

func TestPodsMakeWayJustInTime(t *testing.T) {
	grace := func(seconds int64) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = &seconds }
	}
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=6"), 2*time.Hour, time.Hour))
	c.Settle()
	c.Apply(yielding(Pod("slow", "cpu=3")).With(grace(600)), declaring(time.Hour, Pod("overrun", "cpu=3")).With(grace(60)), yielding(Pod("small", "cpu=2")).With(grace(10)))
	c.ExpectPlaced("slow", "overrun", "small")
	for _, step := range []struct {
		before  time.Duration
		evicted []string
	}{{11 * time.Minute, nil}, {10 * time.Minute, []string{"slow"}}, {2 * time.Minute, []string{"slow"}}, {time.Minute, []string{"slow", "overrun"}}, {0, []string{"slow", "overrun"}}} {
		if advanceTo(c, 2*time.Hour-step.before); !slices.Equal(c.Evicted, step.evicted) {
			t.Fatalf("%v before the start, evicted %v, want %v", step.before, c.Evicted, step.evicted)
		}
	}
	c.ExpectPlaced("b", "small")
}

func TestABookingKeepsADisruptionBudget(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), Budget("pdb", "app=a", 1), bookingFor(Pod("b", "cpu=8"), 2*time.Hour, time.Hour),
		declaring(time.Hour, Pod("overrun", "cpu=8").Label("app", "a")))
	c.Settle()
	Edit(c, "overrun", MakeReady)
	c.Apply(Budget("pdb", "app=a", 0))
	advanceTo(c, 2*time.Hour+time.Minute)
	if expectBooked(t, c, Placements{"b": "n1"}); len(c.Evicted) > 0 || !strings.Contains(readiness(c, "b"), "PodDisruptionBudget default/pdb") {
		t.Fatalf("evicted %v, and the booking says %q", c.Evicted, readiness(c, "b"))
	}
	c.Apply(Budget("pdb", "app=a", 1))
	c.Advance(time.Minute)
	c.ExpectPlaced("b")
}

func TestBookingsShareNodesOverTime(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("first", "cpu=4"), time.Hour, time.Hour), bookingFor(Pod("second", "cpu=4"), 2*time.Hour, time.Hour))
	c.Settle()
	c.Apply(bookingFor(Pod("across", "cpu=3"), time.Hour, 2*time.Hour), Pod("endless", "cpu=1"))
	c.ExpectPlaced("endless")
	c.Apply(bookingFor(Pod("too-much", "cpu=1"), 90*time.Minute, time.Hour), bookingFor(Pod("after", "cpu=7"), 3*time.Hour, time.Hour))
	expectBooked(t, c, Placements{"first": "n1", "second": "n1", "across": "n1", "after": "n1"})
	c.Delete(Get[*schedulingv1alpha1.Reservation](c, "too-much"))
	for i, available := range [][]string{{"first", "across"}, {"second", "across"}, {"after"}} {
		advanceTo(c, time.Duration(i+1)*time.Hour)
		c.ExpectPlaced(append(available, "endless")...)
	}
}

func TestAnOwnerHasTheRoomUntilTheNextBooking(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), Quota("team", "cpu=8", "cpu=8"),
		bookingFor(Pod("first", "cpu=8").InQuota("team"), time.Hour, time.Hour), bookingFor(Pod("second", "cpu=8").InQuota("team"), 5*time.Hour, time.Hour),
		Pod("a", "cpu=8").InQuota("team").Label("for", "first"))
	advanceTo(c, time.Hour)
	c.ExpectPlaced("first", "a")
	if runTime := Get[*corev1.Pod](c, "a").Annotations[keys.AnnotationRunTime]; runTime != "3h59m0s" {
		t.Errorf("the owner was given the run time %q", runTime)
	}
	c.Restart()
	advanceTo(c, 4*time.Hour)
	c.ExpectPlaced("a")
	c.Apply(Pod("b", "cpu=8").InQuota("team").Label("for", "second"))
	advanceTo(c, 5*time.Hour)
	c.ExpectPlaced("second", "b")
	if runTime := Get[*corev1.Pod](c, "b").Annotations[keys.AnnotationRunTime]; runTime != "" {
		t.Errorf("the last owner was given the run time %q", runTime)
	}
}

func TestABookingDoesNotHideAReservationFromItsOwner(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), Reservation(Pod("r", "cpu=4"), "app=a").Reusable(schedulingv1alpha1.AllocatePolicyAligned), killedAfter(time.Hour, Pod("short", "cpu=4")))
	c.Settle()
	c.Apply(bookingFor(Pod("b", "cpu=4"), 2*time.Hour, time.Hour))
	expectBooked(t, c, Placements{"b": "n1"})
	c.Apply(Pod("owner", "cpu=4").Label("app", "a"))
	c.ExpectPlaced("r", "short", "owner")
}

func TestAHoldDoesNotHideAReservationFromItsOwner(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), Reservation(Pod("r", "cpu=4"), "app=a"), killedAfter(time.Hour, Pod("short", "cpu=4")), Pod("holder", "cpu=4"))
	c.Advance(10 * time.Minute)
	c.ExpectWaiting("holder", model.Unschedulable, model.RoomHeld)
	c.Apply(Pod("owner", "cpu=4").Label("app", "a"))
	c.ExpectPlaced("short", "owner")
}

func TestAGangIsBookedWholeInOneDomain(t *testing.T) {
	member := func(name string) Object {
		return bookingFor(Pod(name, "cpu=8").InGang("g", 2).Annotate(keys.AnnotationRequiredDomain, "rack"), oneDay, time.Hour)
	}
	node := func(name, rack string) Object { return Node(name, "cpu=8").Label("rack", rack) }
	c := New(t, Options{}, node("a1", "a"), node("a2", "a"), node("b1", "b"), node("b2", "b"),
		Pod("service", "cpu=1").On("a1"), yielding(Pod("filler", "cpu=8")).On("b1"), member("x"), member("y"))
	nodes := func() []string { c.Settle(); return slices.Sorted(maps.Values(c.Booked())) }
	if got := nodes(); !slices.Equal(got, []string{"b1", "b2"}) {
		t.Fatalf("booked %v; waiting: %v", got, c.Waits())
	}
	booked := c.Booked()
	c.Restart()
	expectBooked(t, c, booked)

	c.Delete(node("b2", "b"))
	c.ExpectWaiting("x", model.Unschedulable, "rack")
	expectBooked(t, c, Placements{})
	c.Apply(node("b3", "b"))
	if got := nodes(); !slices.Equal(got, []string{"b1", "b3"}) {
		t.Fatalf("booked %v after a node was replaced", got)
	}
	advanceTo(c, oneDay)
	c.ExpectPlaced("service", "x", "y")
}

func TestABookingSurvivesARestart(t *testing.T) {
	// The pod is first in the queue, and would take the node.
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=8").Priority(0), time.Hour, time.Hour))
	c.Settle()
	c.Apply(Pod("urgent", "cpu=8").Priority(1000))
	c.Restart()
	expectBooked(t, c, Placements{"b": "n1"})
	c.Clock.Step(time.Hour)
	c.Restart()
	c.ExpectPlaced("b")
}

func TestABookingMovesOrStandsWhenItsNodeCloses(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=8"), 3*oneDay, time.Hour))
	c.Settle()
	c.Apply(Node("n1", "cpu=8").InMaintenance(time.Hour, oneDay))
	if expectBooked(t, c, Placements{"b": "n1"}); strings.Contains(readiness(c, "b"), "cannot start") {
		t.Errorf("a window that ends before it is in its way: %s", readiness(c, "b"))
	}
	c.Apply(Node("n1", "cpu=8").InMaintenance(time.Hour, 4*oneDay))
	if expectBooked(t, c, Placements{"b": "n1"}); !strings.Contains(readiness(c, "b"), "maintenance") {
		t.Errorf("it says %q", readiness(c, "b"))
	}
	c.Apply(Node("n2", "cpu=8"))
	expectBooked(t, c, Placements{"b": "n2"})
}

func TestAnEditedBookingIsPlannedAnew(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=8"), 3*time.Hour, time.Hour), killedAfter(2*time.Hour, Pod("job", "cpu=8")))
	expectBooked(t, c, Placements{"b": "n1"})
	Edit(c, "b", func(r *schedulingv1alpha1.Reservation) {
		r.Annotations[keys.AnnotationStartTime] = Timestamp(time.Hour)
	})
	c.Restart()
	c.ExpectWaiting("b", model.Unschedulable)
	expectBooked(t, c, Placements{})
	if got, want := c.Engine.EarliestBooking(t.Context(), Get[*schedulingv1alpha1.Reservation](c, "b").UID), Start().Add(2*time.Hour+30*time.Second); !got.Equal(want) {
		t.Errorf("the earliest time is %v, want %v", got, want)
	}
}

func TestABookingIsChargedOnlyForItsSpan(t *testing.T) {
	inTeam := func(name, requests string) PodBuilder { return Pod(name, requests).InQuota("team") }
	c := New(t, Options{}, Node("n1", "cpu=8"), Node("n2", "cpu=64"), Quota("team", "cpu=8", "cpu=8"), bookingFor(inTeam("b", "cpu=8"), 2*time.Hour, time.Hour))
	c.Settle()
	c.Apply(inTeam("endless", "cpu=1"), killedAfter(time.Hour, inTeam("short", "cpu=4")), yielding(inTeam("filler", "cpu=4")).Selecting(corev1.LabelHostname+"=n1"))
	c.ExpectPlaced("short", "filler")
	c.ExpectWaiting("endless", model.WaitingForQuota)
	c.Delete(Get[*corev1.Pod](c, "short"))
	c.ExpectWaiting("endless", model.WaitingForQuota, "over its max of 8 cpu at "+Timestamp(2*time.Hour))

	c.Apply(bookingFor(inTeam("overlapping", "cpu=1"), 90*time.Minute, time.Hour), bookingFor(inTeam("later", "cpu=8"), 3*time.Hour, time.Hour))
	c.ExpectWaiting("overlapping", model.WaitingForQuota, "at "+Timestamp(2*time.Hour))
	expectBooked(t, c, Placements{"b": "n2", "later": "n2"})
	c.Delete(Get[*schedulingv1alpha1.Reservation](c, "overlapping"))

	// The filler is on another node, and makes way in the quota.
	advanceTo(c, 2*time.Hour)
	c.ExpectPlaced("b")
	c.Delete(Get[*schedulingv1alpha1.Reservation](c, "b"))
	c.ExpectPlaced()
	c.Delete(Get[*schedulingv1alpha1.Reservation](c, "later"))
	c.ExpectPlaced("endless")
}

func TestATenantCannotCloseTheClusterWithBookings(t *testing.T) {
	c := New(t, Options{}, Quota("team", "cpu=8", "cpu=8"))
	for i := range 3 {
		name := fmt.Sprint("n", i)
		c.Apply(Node(name, "cpu=8"), bookingFor(Pod("on-"+name, "cpu=8").InQuota("team").Selecting(corev1.LabelHostname+"="+name), time.Duration(i+1)*oneDay, time.Hour))
		c.Settle()
	}
	c.ExpectWaiting("on-n1", model.WaitingForQuota, "its bookings would cover more [cpu] than its max allows")
	c.Apply(Pod("a", "cpu=8"), Pod("b", "cpu=8"))
	c.ExpectPlaced("a", "b")
}

func TestNoStartIsPromisedOnANodeThatWillBeClosedOrBooked(t *testing.T) {
	for name, closing := range map[string][]Object{
		"maintenance": {Node("n1", "cpu=8").InMaintenance(3*time.Hour, 10*time.Hour)},
		"a booking":   {Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=8").Selecting(corev1.LabelHostname+"=n1"), 3*time.Hour, 7*time.Hour)},
	} {
		for runTime, start := range map[time.Duration]time.Duration{30 * time.Minute: 2 * time.Hour, 2 * time.Hour: 5 * time.Hour} {
			t.Run(fmt.Sprint(name, runTime), func(t *testing.T) {
				c := New(t, Options{}, append(closing, Node("n2", "cpu=8"), killedAfter(2*time.Hour, Pod("first", "cpu=8")).On("n1"),
					killedAfter(5*time.Hour, Pod("second", "cpu=8")).On("n2"))...)
				for _, running := range []string{"first", "second"} {
					Edit(c, running, func(p *corev1.Pod) { p.Status.StartTime = new(metav1.NewTime(Start())) })
				}
				c.Apply(killedAfter(runTime, Pod("job", "cpu=8")))
				c.ExpectWaiting("job", model.Unschedulable, "estimated at "+Timestamp(start))
				c.Advance(10 * time.Minute)
				c.ExpectWaiting("job", model.Unschedulable, "promised by "+Timestamp(start))
			})
		}
	}
}

func TestAShortPodPreemptsOnABookedNode(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=8"), oneDay, time.Hour), killedAfter(time.Hour, Pod("low", "cpu=8")))
	c.ExpectPlaced("low")
	c.Apply(Pod("endless", "cpu=8").Priority(200))
	c.ExpectPlaced("low")
	c.Apply(killedAfter(time.Hour, Pod("short", "cpu=8").Priority(100)))
	c.ExpectPlaced("short")
	expectBooked(t, c, Placements{"b": "n1"})
}

func TestInvalidBookings(t *testing.T) {
	valid := func(name string) ReservationBuilder { return bookingFor(Pod(name, "cpu=1"), time.Hour, time.Hour) }
	for problem, objects := range map[string][]Object{
		`"next week" is not a time`: {valid("b").With(func(r *schedulingv1alpha1.Reservation) { r.Annotations[keys.AnnotationStartTime] = "next week" })},
		"must be after the start": {valid("b").With(func(r *schedulingv1alpha1.Reservation) {
			r.Spec.Expires = new(metav1.NewTime(Start().Add(time.Minute)))
		})},
		"must be the same for all": {bookingFor(Pod("b", "cpu=1").InGang("g", 2), time.Hour, time.Hour), bookingFor(Pod("c", "cpu=1").InGang("g", 2), oneDay, time.Hour)},
	} {
		New(t, Options{}, append(objects, Node("n1", "cpu=8"))...).ExpectWaiting("b", model.Invalid, problem)
	}
}

func TestABookingThatHasStartedCannotBeMadeLonger(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), bookingFor(Pod("first", "cpu=8"), time.Hour, time.Hour), bookingFor(Pod("second", "cpu=8"), 2*time.Hour, time.Hour))
	advanceTo(c, 90*time.Minute)
	c.ExpectPlaced("first")
	Edit(c, "first", func(r *schedulingv1alpha1.Reservation) { r.Spec.TTL.Duration = 8 * time.Hour })
	advanceTo(c, 2*time.Hour+time.Second)
	c.ExpectPlaced("second")
}

func TestABookingWithoutAnEndMeetsEveryMaintenance(t *testing.T) {
	closing := Node("n1", "cpu=8").With(func(node *corev1.Node) {
		node.Annotations = map[string]string{keys.AnnotationMaintenance: "2030-01-09T00:00:00Z/2030-01-09T04:00:00Z"}
	})
	c := New(t, Options{}, closing, bookingFor(Pod("b", "cpu=8"), time.Hour, 0))
	c.Settle()
	expectBooked(t, c, Placements{})
}

// Once the job held room, the interruptible pod would have to make way. The job would then start
// as the timed pod ends, and run into the booking.
func TestAJobGetsNoHoldThatItsNextPlanWouldLose(t *testing.T) {
	inTeam := func(name, requests string) PodBuilder { return Pod(name, requests).InQuota("team") }
	untimed := inTeam("untimed", "cpu=4")
	c := New(t, Options{}, Node("n1", "cpu=8"), Quota("team", "cpu=8", "cpu=8"), untimed, killedAfter(30*time.Minute, inTeam("timed", "cpu=4")))
	c.Settle()
	c.Apply(killedAfter(10*time.Minute, inTeam("job", "cpu=8")))
	advanceTo(c, 10*time.Minute)
	uid := Get[*corev1.Pod](c, "job").UID
	holds := func() bool {
		claim := c.Engine.Ledger().Claim(uid)
		return claim != nil && claim.State() == ledger.Held
	}
	if !holds() {
		t.Fatalf("it has no hold at first: %v", c.Waits()["job"])
	}

	c.Delete(untimed)
	c.Apply(bookingFor(inTeam("b", "cpu=8"), 35*time.Minute, time.Hour))
	expectBooked(t, c, Placements{"b": "n1"})
	held := false
	c.OnClockRead = func() { held = held || holds() }
	c.Apply(yielding(inTeam("meanwhile", "cpu=4")))
	c.ExpectPlaced("meanwhile", "timed")
	if advanceTo(c, 20*time.Minute); held {
		t.Error("it has had a hold that it could not use")
	}
}

func TestABookingThatMaintenanceDelaysSaysSo(t *testing.T) {
	for _, plainOnly := range []bool{false, true} {
		c := New(t, Options{PlainOnly: plainOnly}, Node("n1", "cpu=8"), bookingFor(Pod("b", "cpu=8"), time.Hour, time.Hour))
		c.Settle()
		c.Apply(yielding(Pod("meanwhile", "cpu=8")))
		c.ExpectPlaced("meanwhile")
		c.Apply(Node("n1", "cpu=8").InMaintenance(30*time.Minute, oneDay))
		advanceTo(c, time.Hour+time.Minute)
		if got, want := readiness(c, "b"), "the only node that it may use is closed to it for maintenance"; !strings.Contains(got, want) {
			t.Errorf("it says %q, want %q", got, want)
		}
	}
}
