package scenarios

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestReservationChoice(t *testing.T) {
	const order = keys.LabelReservationOrder
	tests := map[string]struct{ orderOfLarge, orderOfSmall, want string }{
		"the fullest":          {"", "", "small"},
		"any order beats none": {"5", "", "large"},
		"the lowest order":     {"5", "6", "large"},
		"equal orders":         {"5", "5", "small"},
	}
	for name, test := range tests {
		for where, node := range map[string]string{"on one node": "n1", "on two nodes": "n2"} {
			t.Run(name+"/"+where, func(t *testing.T) {
				c := reservationCluster(t, Node("empty", "cpu=64"), Node("n1", "cpu=12"), Node("n2", "cpu=10"),
					reservationOn("n1", "large", "cpu=8").Label(order, test.orderOfLarge),
					reservationOn(node, "small", "cpu=4").Label(order, test.orderOfSmall))
				c.ExpectPlacements(Placements{"large": "n1", "small": node})
				c.Apply(reservationOwner("owner", "cpu=3"))
				reservationExpectUse(t, c, "owner", test.want)
			})
		}
	}
}

func TestReservationMatching(t *testing.T) {
	const zoneTerm = `{"requiredDuringSchedulingIgnoredDuringExecution":{"reservationSelectorTerms":[{"matchExpressions":[{"key":"zone","operator":"In","values":[%q]}]}]}}`
	plain := func(*reservationObject) {}
	tainted := func(r *reservationObject) {
		r.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
	}
	cordoned := func(r *reservationObject) { r.Spec.Unschedulable = true }
	owner := func(requests string) PodBuilder { return reservationOwner("pod", requests) }
	dependant := func(affinity string) PodBuilder { return reservationDependant("pod", "cpu=1", affinity) }
	exact := func(requests string) PodBuilder {
		return owner(requests).Annotate(keys.AnnotationExactMatchReservation, `{"resourceNames":["memory","cpu"]}`)
	}
	tests := map[string]struct {
		edit func(*reservationObject)
		pod  PodBuilder
		// refusal is empty if the pod gets in.
		refusal string
	}{
		"empty affinity":         {plain, dependant(""), ""},
		"its own label":          {plain, dependant(`{"reservationSelector":{"tier":"a"}}`), ""},
		"another label":          {plain, dependant(`{"reservationSelector":{"tier":"b"}}`), "1 Reservation(s) didn't match affinity rules"},
		"its node's label":       {plain, dependant(fmt.Sprintf(zoneTerm, "east")), ""},
		"another node's label":   {plain, dependant(fmt.Sprintf(zoneTerm, "west")), "didn't match affinity rules"},
		"another name":           {plain, dependant(`{"name":"other"}`), "didn't match the requested name"},
		"its name, but no owner": {plain, dependant(`{"name":"r"}`).Label("app", "db"), "0 Reservation(s) matched owner total"},
		"another namespace":      {plain, owner("cpu=1").With(func(pod *corev1.Pod) { pod.Namespace = "team" }), ""},
		"taint":                  {tainted, dependant("{}"), "had untolerated taints"},
		"taint, no affinity":     {tainted, owner("cpu=1"), "had untolerated taints"},
		"taint, by name":         {tainted, dependant(`{"name":"r"}`), ""},
		"taint, tolerated":       {tainted, dependant(`{"tolerations":[{"key":"team","operator":"Exists"}]}`), ""},
		"taint, tolerated in the spec": {tainted, owner("cpu=1").With(func(pod *corev1.Pod) {
			pod.Spec.Tolerations = []corev1.Toleration{{Key: "team", Operator: corev1.TolerationOpExists}}
		}), ""},
		"unschedulable":            {cordoned, owner("cpu=1"), "are unschedulable"},
		"unschedulable, tolerated": {cordoned, dependant(`{"tolerations":[{"key":"node.kubernetes.io/unschedulable","operator":"Exists"}]}`), ""},
		"exact":                    {plain, exact("cpu=4"), ""},
		"inexact":                  {plain, exact("cpu=3"), "didn't match the requests exactly"},
		"too large for the node":   {plain, reservationDependant("pod", "cpu=5", "{}"), "Insufficient cpu by node"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			c := reservationCluster(t, Node("n", "cpu=4").Label("zone", "east"), reservationOf("r", "cpu=4").Label("tier", "a").With(test.edit))
			c.Apply(test.pod)
			if test.refusal == "" {
				reservationExpectUse(t, c, NameOf(test.pod), "r")
			} else {
				c.ExpectWaiting("pod", model.Unschedulable, test.refusal)
			}
		})
	}
}

func TestReservationAffinityWaitsBesideFreeRoomUntilThereIsAMatch(t *testing.T) {
	for name, change := range map[string]func(*Cluster){
		"it is relabelled":       func(c *Cluster) { Edit(c, "r", func(r *reservationObject) { r.Labels["tier"] = "b" }) },
		"its node is relabelled": func(c *Cluster) { Edit(c, "n", func(node *corev1.Node) { node.Labels["tier"] = "b" }) },
		"it is replaced": func(c *Cluster) {
			c.Delete(reservationOf("r", ""))
			c.Apply(reservationOf("r", "cpu=2").Label("tier", "b"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := reservationCluster(t, Node("n", "cpu=10").Label("tier", "a"), reservationOf("r", "cpu=2"))
			c.Apply(reservationDependant("pod", "cpu=1", `{"reservationSelector":{"tier":"b"}}`))
			c.ExpectWaiting("pod", model.Unschedulable, "1 node(s) no reservations match reservation affinity")
			gangExpectEvent(t, c, "pod", "FailedScheduling-Reservation", "0/1 reservations are available")
			change(c)
			reservationExpectUse(t, c, "pod", "r")
		})
	}
}

func TestReservationThatIsOpenedWakesItsOwners(t *testing.T) {
	for name, pod := range map[string]PodBuilder{"affinity": reservationDependant("pod", "cpu=1", "{}"), "no affinity": reservationOwner("pod", "cpu=1")} {
		t.Run(name, func(t *testing.T) {
			c := reservationCluster(t, Node("n", "cpu=4"), reservationOf("r", "cpu=4").With(func(r *reservationObject) { r.Spec.Unschedulable = true }), pod)
			c.ExpectPlaced("r")
			Edit(c, "r", func(r *reservationObject) { r.Spec.Unschedulable = false })
			reservationExpectUse(t, c, "pod", "r")
		})
	}
}

func TestReservationThatIsRestrictedCapsItsOwners(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=10"), reservationOf("r", "cpu=8,pods=1").Reusable(reservationRestricted))
	c.Apply(reservationDependant("a", "cpu=1", "{}"), reservationDependant("b", "cpu=1", "{}"))
	reservationExpectUse(t, c, "a", "r")
	c.ExpectWaiting("b", model.Unschedulable, "Reservation(s) Too many pods")
}

func TestReservationAffinityVisitsOnlyMatchingNodes(t *testing.T) {
	const nodes, gold = 100, 3
	tier := func(name string) string { return fmt.Sprintf(`{"reservationSelector":{"tier":%q}}`, name) }
	tests := map[string]struct {
		pods    []Object
		visited int64
		placed  int
	}{
		"no affinity": {[]Object{reservationOwner("pod", "cpu=1")}, nodes, 1},
		"selector":    {[]Object{reservationDependant("pod", "cpu=1", tier("gold"))}, gold, 1},
		"name":        {[]Object{reservationDependant("pod", "cpu=1", `{"name":"r7"}`)}, 1, 1},
		"no match":    {[]Object{reservationDependant("pod", "cpu=1", tier("lead"))}, 0, 0},
		"no owner":    {[]Object{reservationDependant("pod", "cpu=1", "{}").Label("app", "db")}, 0, 0},
		"a mixed gang": {[]Object{
			reservationDependant("a", "cpu=1", tier("gold")).InGang("g", 2), reservationDependant("b", "cpu=2", tier("gold")).InGang("g", 2),
		}, 2 * gold, 2},
	}
	for path, plainOnly := range map[string]bool{"tuned": false, "plain": true} {
		booked := New(t, Options{})
		for i := range nodes {
			node := fmt.Sprint("n", i)
			r := reservationOn(node, fmt.Sprint("r", i), "cpu=4").Reusable("").Label("tier", "silver")
			if i < gold {
				r.Label("tier", "gold")
			}
			booked.Apply(Node(node, "cpu=8"), r)
		}
		booked.Settle()

		for name, test := range tests {
			t.Run(name+"/"+path, func(t *testing.T) {
				c := booked.Fork(plainOnly)
				c.Apply(test.pods...)
				c.Settle()
				if placed := len(c.Placements()) - nodes; c.Decisions != 1 || c.NodesVisited != test.visited || placed != test.placed {
					t.Errorf("%d decisions visited %d nodes and placed %d pods, want 1, %d and %d", c.Decisions, c.NodesVisited, placed, test.visited, test.placed)
				}
			})
		}
	}
}
