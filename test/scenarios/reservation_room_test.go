package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestReservationForOneUseReturnsTheRest(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=6"))
	reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=True/Available")
	c.Apply(Pod("outsider", "cpu=5"))
	c.ExpectWaiting("outsider", model.Unschedulable, "Insufficient cpu")

	c.Apply(reservationOwner("owner", "cpu=2"))
	c.ExpectPlaced("owner", "outsider")
	reservationExpectUse(t, c, "owner", "r")
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationSucceeded, "cpu=2", "owner")
	reservationExpectConditions(t, c, "r", "Scheduled=True/Scheduled", "Ready=False/Succeeded")

	c.Delete(Pod("owner", ""))
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationSucceeded, "cpu=2", "owner")
}

func TestReservationForOneUseTakesNoSecondOwnerWhileTheFirstIsInFlight(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=6"))
	c.HoldBinds = true
	c.Apply(reservationDependant("first", "cpu=1", "{}"), reservationDependant("second", "cpu=1", "{}"))
	c.ExpectWaiting("second", model.Unschedulable, "1 Reservation(s) are already allocated")
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "")

	c.Delete(Pod("first", ""))
	c.Drain()
	c.HoldBinds = false
	reservationExpectUse(t, c, "second", "r")
}

func TestReservationAndItsOwnersAreNotCountedTwice(t *testing.T) {
	for name, between := range map[string]func(*Cluster){"in one run": func(*Cluster) {}, "across restarts": (*Cluster).Restart} {
		t.Run(name, func(t *testing.T) {
			c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=6").Reusable(""))
			for _, pod := range []Object{reservationOwner("a", "cpu=4"), Pod("fits", "cpu=4"), Pod("late", "cpu=1"), reservationOwner("b", "cpu=2")} {
				between(c)
				c.Apply(pod)
				c.Settle()
			}
			c.ExpectPlaced("r", "a", "b", "fits")
			reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "cpu=6", "a", "b")

			c.Apply(reservationOwner("c", "cpu=3"))
			c.ExpectWaiting("c", model.Unschedulable, "Insufficient cpu", "1 Reservation(s) matched owner total")
			gangSetPhase(c, corev1.PodSucceeded, "a")
			reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "cpu=5", "b", "c")
			c.ExpectWaiting("late", model.Unschedulable, "Insufficient cpu")
		})
	}
}

func TestReservationThatIsAlignedCountsAnOverflow(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=4").Reusable(reservationAligned), Pod("outsider", "cpu=3"))
	c.Apply(reservationOwner("owner", "cpu=6"))
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "cpu=6", "owner")
	c.Apply(Pod("two", "cpu=2"), Pod("one", "cpu=1"))
	c.ExpectPlaced("r", "outsider", "owner", "one")
}

func TestReservationThatIsRestrictedTakesOnlyWhatFitsInside(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=4").Reusable(reservationRestricted), Pod("outsider", "cpu=3"))
	c.Apply(reservationOwner("six", "cpu=6"))
	c.ExpectWaiting("six", model.Unschedulable, "Reservation(s) Insufficient cpu (short by 2)")
	c.Apply(reservationOwner("two", "cpu=2"))
	reservationExpectUse(t, c, "two", "r")
	c.Apply(reservationDependant("dependant", "cpu=3", "{}"))
	c.ExpectWaiting("dependant", model.Unschedulable, "Reservation(s) Insufficient cpu (short by 1)")
	c.Apply(reservationOwner("three", "cpu=3"))
	reservationExpectUse(t, c, "three", "")

	c.Delete(Pod("two", ""))
	reservationExpectUse(t, c, "dependant", "r")
}

func TestReservationKeepsOutsidersOutAndLetsOwnersIn(t *testing.T) {
	const host = corev1.LabelHostname
	spread := func(pod *corev1.Pod) {
		pod.Labels["tier"] = "a"
		pod.Spec.NodeSelector = Pairs(host + "=n")
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: host, WhenUnsatisfiable: corev1.DoNotSchedule, NodeAffinityPolicy: new(corev1.NodeInclusionPolicyIgnore),
			LabelSelector: &metav1.LabelSelector{MatchLabels: Pairs("tier=a")},
		}}
	}
	small := func(name string) PodBuilder { return Pod(name, "cpu=1") }
	labelled := func(name string) PodBuilder { return small(name).Label("tier", "a") }
	averse := func(name string) PodBuilder { return small(name).ApartFrom("tier=a", host) }
	tests := map[string]struct {
		node string
		// pod is shaped like the template if it is nil.
		template, pod func(name string) PodBuilder
		objection     string
	}{
		"room":                    {node: "cpu=1", template: small, objection: "Insufficient cpu"},
		"pod slot":                {node: "cpu=8,pods=1", template: small, objection: "Too many pods"},
		"host port":               {node: "cpu=8", template: func(name string) PodBuilder { return small(name).HostPort(80) }, objection: "free ports"},
		"its anti-affinity":       {node: "cpu=8", template: averse, pod: labelled, objection: "anti-affinity"},
		"the pod's anti-affinity": {node: "cpu=8", template: labelled, pod: averse, objection: "anti-affinity"},
		"spreading":               {node: "cpu=8", template: func(name string) PodBuilder { return small(name).With(spread) }, objection: "topology spread"},
	}
	for name, test := range tests {
		if test.pod == nil {
			test.pod = test.template
		}
		for path, plainOnly := range map[string]bool{"tuned": false, "plain": true} {
			t.Run(name+"/"+path, func(t *testing.T) {
				r := Reservation(test.template("r"), "app=web").Reusable("")
				c := New(t, Options{PlainOnly: plainOnly}, Node("n", test.node), Node("tiny", "cpu=1m"), r)
				c.ExpectPlaced("r")
				c.Apply(test.pod("outsider"))
				c.ExpectWaiting("outsider", model.Unschedulable, test.objection)

				owner := test.pod("owner").Label("app", "web")
				c.Apply(owner)
				reservationExpectUse(t, c, "owner", "r")
				c.Delete(owner)
				c.ExpectPlaced("r")
				c.Delete(r)
				c.ExpectPlaced("outsider")
			})
		}
	}
}

func TestReservationSharesItsPodSlotWithAnOwner(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=8,pods=2"), reservationOf("r", "cpu=4").Reusable(""))
	c.Apply(reservationOwner("a", "cpu=1"), Pod("outsider", "cpu=1"), reservationOwner("b", "cpu=1"))
	c.ExpectPlaced("r", "a", "outsider")
	c.ExpectWaiting("b", model.Unschedulable, "Too many pods")
}

func TestReservationGivesItsHostPortToOneOwner(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=8"), Reservation(Pod("r", "cpu=4").HostPort(80), "app=web").Reusable(""))
	c.Apply(reservationOwner("a", "cpu=1").HostPort(80), reservationOwner("b", "cpu=1").HostPort(80))
	c.ExpectWaiting("b", model.Unschedulable, "free ports")
	c.Delete(Pod("a", ""))
	reservationExpectUse(t, c, "b", "r")
}

func TestReservationSetsAShareAside(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("r", "cpu=4").Reusable("").With(func(r *reservationObject) {
		r.Annotations[keys.AnnotationNodeReservation] = `{"resources":{"cpu":"1"}}`
	}))
	c.Apply(reservationOwner("four", "cpu=4"), reservationOwner("three", "cpu=3"), Pod("outsider", "cpu=1"))
	c.ExpectPlaced("r", "three")
}

func TestReservationsLendTheirRoomToAPodThatIgnoresThem(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("a", "cpu=4"), Reservation(Pod("b", "cpu=4"), "app=db"))
	ignoring := func(name, requests string) Object {
		return reservationOwner(name, requests).Priority(criticalPriority).With(neverPreempting).Label(keys.LabelReservationIgnored, "true")
	}
	c.Apply(ignoring("nine", "cpu=9"), ignoring("two", "cpu=2"), reservationOwner("owner", "cpu=4"))
	c.ExpectPlaced("a", "b", "nine")
	reservationExpectUse(t, c, "nine", "")
	reservationExpectStatus(t, c, "a", schedulingv1alpha1.ReservationAvailable, "")

	c.Delete(Pod("nine", ""), Pod("two", ""))
	reservationExpectUse(t, c, "owner", "a")
}

func TestReservationIsWholeAgainAfterAFailedBind(t *testing.T) {
	for name, r := range map[string]ReservationBuilder{"one use": reservationOf("r", "cpu=4"), "reusable": reservationOf("r", "cpu=4").Reusable("")} {
		t.Run(name, func(t *testing.T) {
			c := reservationCluster(t, Node("n", "cpu=4"), r)
			c.OnBind = gangRefuseBind("first")
			c.Apply(reservationOwner("first", "cpu=4"))
			c.Advance(5 * time.Second)
			c.Delete(Pod("first", ""))
			reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "")

			c.Apply(reservationOwner("second", "cpu=4"))
			reservationExpectUse(t, c, "second", "r")
			if owners := Get[*reservationObject](c, "r").Status.CurrentOwners; len(owners) != 1 || owners[0].Name != "second" {
				t.Errorf("the owners are %v, want second alone", owners)
			}
		})
	}
}

func TestReservationIsNotDrawnOnByAStaleAnnotation(t *testing.T) {
	r := reservationOf("r", "cpu=4").Reusable("")
	c := reservationCluster(t, Node("n", "cpu=8"), r, reservationOwner("old", "cpu=2"))
	reservationExpectUse(t, c, "old", "r")
	stale := Get[*corev1.Pod](c, "old").Annotations[keys.AnnotationReservationAllocated]

	c.Apply(Pod("copy", "cpu=1").Annotate(keys.AnnotationReservationAllocated, stale))
	reservationExpectUse(t, c, "copy", "")
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "cpu=2", "old")

	c.Delete(r)
	c.Apply(r, Pod("outsider", "cpu=2"))
	c.ExpectPlaced("r", "old", "copy")
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "")
	c.Apply(reservationOwner("new", "cpu=4").Annotate(keys.AnnotationReservationAllocated, stale))
	reservationExpectUse(t, c, "new", "r")
}
