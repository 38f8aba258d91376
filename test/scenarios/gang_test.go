package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestGangWaitsForItsLastMember(t *testing.T) {
	member := func(name string) Object { return Pod(name, "cpu=1").InPodGroup("g") }
	c := New(t, Options{}, Node("n", "cpu=10"), member("a"), member("b"))
	c.ExpectWaiting("a", model.WaitingForGang, `PodGroup "default/g" does not exist`)

	c.Apply(PodGroup("g", 3))
	c.ExpectWaiting("b", model.WaitingForGang, `gang "default/g" has 2 of 3 required members and waits for 1 more`)
	c.ExpectPlaced()
	gangExpectStatus(t, c, "g", sigsv1alpha1.PodGroupStatus{Phase: sigsv1alpha1.PodGroupPending})

	c.Apply(member("c"))
	c.ExpectPlaced("a", "b", "c")
	for _, pod := range All[*corev1.Pod](c) {
		gangExpectRelease(t, pod, "default/g", "3")
	}
}

func TestGangThatDoesNotFitHoldsNoRoom(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=6"), Node("n2", "cpu=6"))
	c.Apply(gangOf("g", 3, 3, "cpu=4")...)
	c.ExpectWaiting("g-0", model.Unschedulable,
		`GangGroup "default/g" gets rejected due to member Pod "default/g-2" is unschedulable with reason "0/2 nodes`, "alreadyWaitForBound: 2")

	c.Apply(Pod("plain", "cpu=5"))
	c.ExpectPlaced("plain")
	c.Apply(Node("n3", "cpu=6"))
	c.ExpectPlaced("plain")
	c.Apply(Node("n4", "cpu=6"))
	c.ExpectPlaced("plain", "g-0", "g-1", "g-2")
}

func TestGangThatDoesNotFitBlocksNobody(t *testing.T) {
	t.Run("equal priority", func(t *testing.T) {
		c := New(t, Options{}, Node("n", "cpu=9"))
		for _, member := range gangOf("g", 10, 10, "cpu=1") {
			c.Apply(member.(PodBuilder).Annotate(keys.AnnotationGangWaitingTime, "600s"))
		}
		c.Apply(Pod("lone", "cpu=1"))
		c.ExpectPlaced("lone")
	})
	t.Run("lower priority", func(t *testing.T) {
		c := New(t, Options{}, Node("n1", "nvidia.com/gpu=6"), Node("n2", "nvidia.com/gpu=2"), Node("n3", "nvidia.com/gpu=2"), Node("n4", "nvidia.com/gpu=2"))
		for _, member := range gangOf("g", 3, 3, "nvidia.com/gpu=4") {
			c.Apply(member.(PodBuilder).Priority(100))
		}
		c.Apply(Pod("small", "nvidia.com/gpu=1"))
		c.ExpectPlaced("small")
		c.Advance(2 * time.Minute)
		gangExpectRest(t, c)
	})
}

func TestGangTellsEveryMemberHowManyFit(t *testing.T) {
	c := New(t, Options{}, Node("n", "nvidia.com/gpu=2"))
	members := gangOf("g", 4, 4, "nvidia.com/gpu=1")
	c.Apply(members...)
	for _, member := range members {
		c.ExpectWaiting(member.GetName(), model.Unschedulable, "only 2 of 4", "Insufficient nvidia.com/gpu")
		gangExpectEvent(t, c, member.GetName(), "FailedScheduling", "only 2 of 4")
	}
}

func TestGangsDoNotDeadlockOnHalfANodeEach(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=10"))
	a, b := gangOf("a", 3, 3, "cpu=3"), gangOf("b", 3, 3, "cpu=3")
	for i := range a {
		c.Apply(a[i], b[i])
		c.Drain()
	}
	c.ExpectPlaced("a-0", "a-1", "a-2")
	c.Delete(a...)
	c.ExpectPlaced("b-0", "b-1", "b-2")
}

func TestGangOfMixedMembers(t *testing.T) {
	const host = corev1.LabelHostname
	tests := map[string]struct {
		minimum int
		nodes   []Object
		members []PodBuilder
		want    Placements
	}{
		"one that fits nowhere is left out": {
			minimum: 2,
			nodes:   []Object{Node("n", "cpu=8")},
			members: []PodBuilder{Pod("a", "cpu=20"), Pod("b", "cpu=3"), Pod("c", "cpu=3")},
			want:    Placements{"b": "n", "c": "n"},
		},
		"one that would crowd out the minimum is left out": {
			minimum: 2,
			nodes:   []Object{Node("n", "cpu=8")},
			members: []PodBuilder{Pod("a", "cpu=7"), Pod("b", "cpu=3"), Pod("c", "cpu=3")},
			want:    Placements{"b": "n", "c": "n"},
		},
		"the largest goes first": {
			minimum: 2,
			nodes:   []Object{Node("n1", "cpu=8"), Node("n2", "cpu=2")},
			members: []PodBuilder{Pod("a", "cpu=2"), Pod("b", "cpu=8")},
			want:    Placements{"a": "n2", "b": "n1"},
		},
		"the most constrained goes first": {
			minimum: 2,
			nodes:   []Object{Node("n1", "cpu=5").Label("disk", "ssd"), Node("n2", "cpu=4")},
			members: []PodBuilder{Pod("a", "cpu=4"), Pod("b", "cpu=2").Selecting("disk=ssd")},
			want:    Placements{"a": "n2", "b": "n1"},
		},
		"they fit only if packed": {
			minimum: 5,
			nodes:   []Object{Node("n1", "cpu=6"), Node("n2", "cpu=6")},
			members: []PodBuilder{Pod("a", "cpu=3"), Pod("b", "cpu=3"), Pod("c", "cpu=2"), Pod("d", "cpu=2"), Pod("e", "cpu=2")},
			want:    Placements{"a": "n1", "b": "n1", "c": "n2", "d": "n2", "e": "n2"},
		},
		"each needs the next beside it": {
			minimum: 3,
			nodes:   []Object{Node("n1", "cpu=2"), Node("n2", "cpu=8")},
			members: []PodBuilder{
				Pod("a", "cpu=3").Beside("role=b", host),
				Pod("b", "cpu=2").Label("role", "b").Beside("role=c", host),
				Pod("c", "cpu=1").Label("role", "c"),
			},
			want: Placements{"a": "n2", "b": "n2", "c": "n2"},
		},
		"one beyond the minimum needs another beside it": {
			minimum: 1,
			nodes:   []Object{Node("n", "cpu=8")},
			members: []PodBuilder{Pod("a", "cpu=3"), Pod("b", "cpu=2").Beside("role=c", host), Pod("c", "cpu=1").Label("role", "c")},
			want:    Placements{"a": "n", "b": "n", "c": "n"},
		},
		"they must keep apart, on too few nodes": {
			minimum: 2,
			nodes:   []Object{Node("n", "cpu=8")},
			members: []PodBuilder{Pod("a", "cpu=1").Label("role", "a"), Pod("b", "cpu=1").ApartFrom("role=a", host)},
			want:    Placements{},
		},
		"they need the same host port": {
			minimum: 2,
			nodes:   []Object{Node("n1", "cpu=80"), Node("n2", "cpu=2")},
			members: []PodBuilder{Pod("a", "cpu=1").HostPort(80), Pod("b", "cpu=1").HostPort(80)},
			want:    Placements{"a": "n1", "b": "n2"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, test.nodes...)
			for _, member := range test.members {
				c.Apply(member.InGang("g", test.minimum))
			}
			plain := c.Fork(true)
			c.ExpectPlacements(test.want)
			plain.ExpectPlacements(test.want)
		})
	}
}

func TestGangPlacesAsManyBeyondItsMinimumAsFit(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=3"))
	c.Apply(gangOf("g", 2, 4, "cpu=1")...)
	c.ExpectPlaced("g-0", "g-1", "g-2")
	c.ExpectWaiting("g-3", model.Unschedulable, "Insufficient cpu")
	gangExpectRelease(t, Get[*corev1.Pod](c, "g-0"), "default/g", "3")

	Edit(c, "g-3", func(pod *corev1.Pod) { pod.Annotations[keys.AnnotationBindGangMemberCount] = "9" })
	c.Apply(Node("n2", "cpu=1"))
	c.ExpectPlaced("g-0", "g-1", "g-2", "g-3")
	gangExpectRelease(t, Get[*corev1.Pod](c, "g-3"), "", "")
}

func TestGangGroupStartsTogetherAcrossNamespaces(t *testing.T) {
	member := func(name, gang string, minimum int) Object {
		return Pod(name, "cpu=1").InGang(gang, minimum).Annotate(keys.AnnotationGangGroups, `["y/w","x/ps"]`)
	}
	c := New(t, Options{}, Node("n1", "cpu=2"), member("x/ps", "ps", 1))
	c.ExpectWaiting("x/ps", model.WaitingForGang, `gang "y/w" has no PodGroup and no members`)
	c.Apply(member("y/w0", "w", 2))
	c.ExpectWaiting("x/ps", model.WaitingForGang, `gang "y/w" has 1 of 2`)
	c.Apply(member("y/w1", "w", 2))
	c.ExpectWaiting("x/ps", model.Unschedulable, `GangGroup "x/ps,y/w"`)
	c.ExpectPlaced()

	c.Apply(Node("n2", "cpu=1"))
	c.ExpectPlaced("x/ps", "y/w0", "y/w1")
	for _, pod := range All[*corev1.Pod](c) {
		gangExpectRelease(t, pod, "x/ps,y/w", "3")
	}
}

func TestGangGroupMeetsEveryMinimumBeforeAnyGangGetsMore(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=3"))
	for _, member := range slices.Concat(gangOf("a", 1, 3, "cpu=1"), gangOf("b", 2, 2, "cpu=1")) {
		c.Apply(member.(PodBuilder).Annotate(keys.AnnotationGangGroups, `["default/a","default/b"]`))
	}
	c.ExpectPlaced("a-0", "b-0", "b-1")
}

func TestGangMatchPolicySetsHowManyReplacementsMustWait(t *testing.T) {
	for policy, needed := range map[model.MatchPolicy]int{model.MatchOnceSatisfied: 1, model.MatchWaitingAndRunning: 2, model.MatchOnlyWaiting: 3} {
		t.Run(string(policy), func(t *testing.T) {
			members := gangOf("g", 3, 6, "cpu=1")
			for _, member := range members {
				member.(PodBuilder).Annotate(keys.AnnotationGangMatchPolicy, string(policy))
			}
			c := New(t, Options{}, Node("n", "cpu=10"))
			c.Apply(members[:3]...)
			c.ExpectPlaced("g-0", "g-1", "g-2")
			c.Delete(members[1:3]...)

			want := []string{"g-0"}
			for _, member := range members[3 : 3+needed] {
				c.ExpectPlaced("g-0")
				c.Apply(member)
				want = append(want, member.GetName())
			}
			c.ExpectPlaced(want...)
		})
	}
}

func TestGangCountsOnlyMembersThatCanStart(t *testing.T) {
	member := func(name string) PodBuilder { return Pod(name, "cpu=1").InGang("g", 3) }
	c := New(t, Options{}, Node("n", "cpu=10"), member("a"), member("preset").On("n"),
		member("leaving").On("n").With(func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(Start())) }),
		member("gated").With(func(pod *corev1.Pod) { pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "hold"}} }))
	c.ExpectWaiting("a", model.WaitingForGang, "has 2 of 3", "1 with scheduling gates")

	Edit(c, "gated", func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil })
	c.ExpectPlaced("a", "gated", "leaving", "preset")
}

func TestGangWaitsForAMemberOfAnotherScheduler(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=10"), Pod("ours", "cpu=1").InGang("g", 2),
		Pod("theirs", "cpu=1").InGang("g", 2).With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" }))
	c.ExpectWaiting("ours", model.WaitingForGang, "schedulerName")
	if wait, written := c.Waits()["theirs"]; written {
		t.Errorf("another scheduler's pod was told %v", wait)
	}

	Edit(c, "theirs", func(pod *corev1.Pod) { pod.Spec.NodeName = "n" })
	c.ExpectPlaced("ours", "theirs")
}

func TestGangOfAnotherSchedulerIsLeftAlone(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=10"), PodGroup("g", 1),
		Pod("theirs", "cpu=1").InPodGroup("g").With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" }))
	c.ExpectPlaced()
	gangExpectStatus(t, c, "g", sigsv1alpha1.PodGroupStatus{})
}

func TestGangOfReservationsBecomesAvailableTogether(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=8"), Node("n2", "cpu=8"))
	for _, name := range []string{"r1", "r2", "r3"} {
		c.Apply(Reservation(Pod(name, "cpu=5").InGang("r", 3), "app=job"))
	}
	c.ExpectWaiting("r1", model.Unschedulable, "only 2 of 3", `member Reservation "r3"`)
	for _, r := range All[*schedulingv1alpha1.Reservation](c) {
		if r.Status.Phase != schedulingv1alpha1.ReservationPending || r.Status.NodeName != "" {
			t.Errorf("%s is %s on %q", r.Name, r.Status.Phase, r.Status.NodeName)
		}
	}

	c.Apply(Node("n3", "cpu=8"))
	c.ExpectPlacements(Placements{"r1": "n1", "r2": "n2", "r3": "n3"})
	gangExpectRelease(t, Get[*schedulingv1alpha1.Reservation](c, "r2"), "default/r", "3")

	for _, member := range gangOf("job", 3, 3, "cpu=5") {
		c.Apply(member.(PodBuilder).Label("app", "job"))
	}
	c.ExpectPlacements(Placements{"job-0": "n1", "job-1": "n2", "job-2": "n3"})
	reservationExpectUse(t, c, "job-1", "r2")
	gangExpectRelease(t, Get[*corev1.Pod](c, "job-1"), "default/job", "3")
}

func TestGangMixesPodsAndReservations(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=4"), PodGroup("team/g", 2), Pod("team/pod", "cpu=3").InPodGroup("g"),
		Reservation(Pod("team/r", "cpu=4"), "app=web").Label(keys.LabelPodGroup, "g"))
	c.ExpectPlaced()
	c.Apply(Node("n2", "cpu=3"))
	c.ExpectPlacements(Placements{"r": "n1", "team/pod": "n2"})
	gangExpectStatus(t, c, "team/g", sigsv1alpha1.PodGroupStatus{Phase: sigsv1alpha1.PodGroupScheduled, Scheduled: 2, Running: 1})

	c.Advance(25 * time.Hour)
	gangExpectStatus(t, c, "team/g", sigsv1alpha1.PodGroupStatus{Phase: sigsv1alpha1.PodGroupScheduling, Scheduled: 1})
}

func TestGangThatDoesNotFitLeavesItsReservationUnclaimed(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("r", "cpu=4"))
	c.Apply(reservationOwner("a", "cpu=4").InGang("g", 2), reservationOwner("b", "cpu=4").InGang("g", 2))
	c.ExpectPlaced("r")
	c.Apply(reservationOwner("lone", "cpu=4"))
	reservationExpectUse(t, c, "lone", "r")
}
