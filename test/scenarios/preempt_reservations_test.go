package scenarios

import (
	"testing"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestPreemptionInsideAReservationIsForItsOwners(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=10").Reusable(reservationAligned))
	c.Apply(reservationOwner("low", "cpu=10").Priority(1))
	reservationExpectUse(t, c, "low", "r")

	c.Apply(Pod("outsider", "cpu=4").Priority(900))
	c.ExpectWaiting("outsider", model.Unschedulable, "Insufficient cpu")
	expectEvicted(t, c, "")

	c.Apply(reservationOwner("urgent", "cpu=4").Priority(900))
	reservationExpectUse(t, c, "urgent", "r")
	expectEvicted(t, c, "low")
	reservationExpectStatus(t, c, "r", schedulingv1alpha1.ReservationAvailable, "cpu=4", "urgent")
	c.ExpectPlaced("r", "urgent")
}

func TestPreemptionAroundAReservation(t *testing.T) {
	cluster := func(policy schedulingv1alpha1.AllocatePolicy) []Object {
		return []Object{Node("n", "cpu=10"), Reservation(Pod("r", "cpu=4").Priority(1), "app=web").Reusable(policy)}
	}
	outsider := Pod("outsider", "cpu=6").On("n").Priority(1)
	filled := []Object{outsider, reservationOwner("owner", "cpu=4").Priority(1)}
	dependant := func(requests string) []Object {
		return []Object{reservationDependant("urgent", requests, "{}").Priority(100)}
	}
	runEvictionCases(t, map[string]evictionCase{
		"it is no victim, whatever its priority": {
			cluster: cluster(reservationAligned), running: []Object{outsider}, arrives: []Object{Pod("urgent", "cpu=8").Priority(100)},
		},
		"an Aligned owner evicts outside it for the rest": {
			cluster: cluster(reservationAligned), running: []Object{outsider}, arrives: dependant("cpu=8"), evicted: "outsider", started: "urgent",
		},
		"a Restricted owner gains nothing outside it": {
			cluster: cluster(reservationRestricted), running: []Object{outsider}, arrives: dependant("cpu=8"),
		},
		"a Restricted owner evicts another owner": {
			cluster: cluster(reservationRestricted), running: filled, arrives: dependant("cpu=2"), evicted: "owner", started: "urgent",
		},
		"an Aligned owner may need both": {
			cluster: cluster(reservationAligned), running: filled, arrives: dependant("cpu=10"), evicted: "owner outsider", started: "urgent",
		},
		"a pod whose affinity matches none evicts nobody": {
			cluster: cluster(reservationAligned), running: filled,
			arrives: []Object{reservationDependant("urgent", "cpu=2", `{"name":"missing"}`).Priority(100)},
		},
	}, recreateVictims)
}

func TestPreemptionForAReservation(t *testing.T) {
	nodes := []Object{Node("n1", "cpu=4"), Node("n2", "cpu=4")}
	full := []Object{Pod("low", "cpu=4").On("n1").Priority(-1), Pod("mid", "cpu=4").On("n2").Priority(50)}
	urgent := func(name string) PodBuilder { return Pod(name, "cpu=4").Priority(100) }
	reserving := func(templates ...Object) (reservations []Object) {
		for _, template := range templates {
			reservations = append(reservations, Reservation(template.(PodBuilder), "app=web"))
		}
		return reservations
	}
	cases := map[string]evictionCase{
		"with a priority":           {arrives: reserving(urgent("r")), evicted: "low", started: "r"},
		"with a priority label":     {arrives: []Object{reservationOf("r", "cpu=4").Label(keys.LabelPriority, "100")}, evicted: "low", started: "r"},
		"in any namespace":          {arrives: reserving(urgent("team/r")), evicted: "low", started: "r"},
		"on its template's node":    {arrives: reserving(urgent("r").On("n2")), evicted: "mid", started: "r"},
		"as a gang":                 {arrives: reserving(copiesOf(2, urgent("r").InGang("r", 2))...), evicted: "low mid", started: "r r"},
		"not as a gang too large":   {arrives: reserving(copiesOf(3, urgent("r").InGang("r", 3))...)},
		"not without a priority":    {arrives: []Object{reservationOf("r", "cpu=4")}},
		"not with the policy Never": {arrives: reserving(urgent("r").With(neverPreempting))},
		"not under a plain file":    {options: fileWith(), arrives: reserving(urgent("r"))},
		"under a file with enablePreemption": {
			options: fileWith("{name: Reservation, args: {enablePreemption: true}}"), arrives: reserving(urgent("r")), evicted: "low", started: "r",
		},
	}
	for name, tc := range cases {
		tc.cluster, tc.running = nodes, full
		cases[name] = tc
	}
	runEvictionCases(t, cases)
}
