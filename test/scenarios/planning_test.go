package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// racksOf returns racks r0, r1 and so on, of two nodes with 4 CPUs each.
func racksOf(count int) (nodes []Object) {
	for i := range 2 * count {
		nodes = append(nodes, Node(fmt.Sprintf("n%03d", i), "cpu=4").Label("rack", fmt.Sprint("r", i/2)))
	}
	return nodes
}

// rackGang needs a whole rack.
func rackGang(name string, priority int32) []Object {
	return copiesOf(4, Pod(name, "cpu=2").Priority(priority).InGang(name, 4).Label("app", name).Beside("app="+name, "rack"))
}

func expectDomains(t *testing.T, c *Cluster, members []Object, key string, want ...string) {
	t.Helper()
	c.Settle()
	var got []string
	for _, member := range members {
		node := Get[*corev1.Node](c, c.Placements()[member.GetName()])
		if node == nil {
			t.Fatalf("%s waits: %v", member.GetName(), c.Waits()[member.GetName()])
		}
		got = append(got, node.Labels[key])
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		t.Fatalf("the members' %ss are %v, want %v", key, got, want)
	}
}

func TestGangFindsTheOneDomainOfManyThatHoldsIt(t *testing.T) {
	const racks = 60
	for name, obstacle := range map[string]PodBuilder{
		"the others lack room":   Pod("other", "cpu=1"),
		"the others lack a port": Pod("other", "").HostPort(80),
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, racksOf(racks)...)
			for i, pod := range copiesOf(racks-1, obstacle) {
				c.Apply(pod.(PodBuilder).On(fmt.Sprintf("n%03d", 2*i)))
			}
			gang := copiesOf(2, Pod("g", "cpu=4").HostPort(80).Priority(100).InGang("g", 2).Label("app", "g").Beside("app=g", "rack"))
			c.Apply(gang...)
			expectDomains(t, c, gang, "rack", fmt.Sprint("r", racks-1))
			expectEvicted(t, c, "")
		})
	}
}

func TestGangEvictsInTheCheapestDomain(t *testing.T) {
	const racks, cheapest = 40, 31
	c := New(t, Options{}, racksOf(racks)...)
	for rack := range racks {
		pod := Pod(fmt.Sprint("dear-", rack), "cpu=1").Priority(10)
		if rack == cheapest {
			pod = Pod("cheap", "cpu=4")
		}
		c.Apply(pod.On(fmt.Sprintf("n%03d", 2*rack)))
	}
	gang := rackGang("g", 100)
	c.Apply(gang...)
	expectDomains(t, c, gang, "rack", fmt.Sprint("r", cheapest))
	expectEvicted(t, c, "cheap")
}

func TestGangPrefersADomainThatHoldsItsOptionalMembersToo(t *testing.T) {
	c := New(t, Options{}, Node("roomy", "cpu=11").Label("rack", "a"),
		Node("b1", "cpu=4").Label("rack", "b"), Node("b2", "cpu=4").Label("rack", "b"), Node("b3", "cpu=4").Label("rack", "b"))
	gang := copiesOf(3, Pod("g", "cpu=4").InGang("g", 2).Label("app", "g").Beside("app=g", "rack"))
	c.Apply(gang...)
	expectDomains(t, c, gang, "rack", "b")
}

func TestAffinityNestsToAnyDepth(t *testing.T) {
	// Only zone z1 has a block with two whole racks. Blocks and racks have the same names in both zones.
	c := New(t, Options{})
	for i := range 16 {
		name := fmt.Sprintf("n%02d", i)
		c.Apply(Node(name, "cpu=4").Label("zone", fmt.Sprint("z", i/8)).Label("block", fmt.Sprint("b", i/4%2)).Label("rack", fmt.Sprint("r", i/2%2)))
		if i%4 == 0 && i < 12 {
			c.Apply(Pod("other-"+name, "cpu=1").On(name))
		}
	}
	member := func(name, requests string) PodBuilder { return Pod(name, requests).InGang("g", 6).Label("name", name) }
	set := func(name string) []Object {
		return []Object{
			member(name+"-worker", "cpu=4").Beside("name="+name, "zone", "block", "rack"),
			member(name, "cpu=4").Beside("name=launcher", "zone", "block"),
		}
	}
	first, second := set("first"), set("second")
	all := slices.Concat([]Object{member("monitor", "cpu=1").Beside("name=launcher", "zone")}, first, second, []Object{member("launcher", "")})
	c.Apply(all...)

	expectDomains(t, c, all, "zone", "z1")
	expectDomains(t, c, all[1:], "block", "b1")
	expectDomains(t, c, first, "rack", "r0")
	expectDomains(t, c, second, "rack", "r1")
}

func TestSetsOfAGangEachFindARack(t *testing.T) {
	for name, tc := range map[string]struct{ racks, sets []int }{
		"the smallest set comes first":        {racks: []int{8, 4, 2}, sets: []int{2, 4, 8}},
		"two sets share the larger rack":      {racks: []int{8, 6}, sets: []int{4, 4, 6}},
		"the tightest rack is the wrong one":  {racks: []int{6, 7}, sets: []int{3, 3, 3, 4}},
		"the same with sets of a dozen nodes": {racks: []int{24, 28}, sets: []int{12, 12, 12, 16}},
	} {
		t.Run(name, func(t *testing.T) {
			c, members := New(t, Options{}), 0
			for rack, size := range append(tc.racks, slices.Max(tc.sets)) {
				for i := range size {
					node := Node(fmt.Sprint("r", rack, "-", i), "cpu=4").Label("rack", fmt.Sprint(rack))
					if c.Apply(node); rack == len(tc.racks) {
						c.Apply(Pod("low-"+node.Name, "cpu=4").On(node.Name))
					}
				}
			}
			for _, size := range tc.sets {
				members += size
			}
			for i, size := range tc.sets {
				set := fmt.Sprint("set", i)
				c.Apply(copiesOf(size, Pod(set, "cpu=4").Priority(100).InGang("g", members).Label("set", set).Beside("set="+set, "rack"))...)
			}
			c.Settle()
			if len(c.Waits()) > 0 || len(c.Evicted) > 0 {
				t.Fatalf("evicted %v, and set0-0 waits with %v", c.Evicted, c.Waits()["set0-0"])
			}
		})
	}
}

func TestLargeJobWeighsVictimsByTheMembersThatTheyMakeRoomFor(t *testing.T) {
	const members = 40
	for name, tc := range map[string]struct {
		allocatable string
		victims     func(node int) []PodBuilder
		evicted     int
	}{
		"large pods on other nodes": {allocatable: "cpu=8", evicted: members / 4, victims: func(node int) []PodBuilder {
			if node%5 == 4 {
				return []PodBuilder{Pod("large", "cpu=8")}
			}
			return []PodBuilder{Pod("small", "cpu=3"), Pod("service", "cpu=5").Priority(200)}
		}},
		"large pods beside the small ones": {allocatable: "cpu=11", evicted: members / 4, victims: func(int) []PodBuilder {
			return []PodBuilder{Pod("small", "cpu=3"), Pod("large", "cpu=8")}
		}},
		"one large gang, not many small ones": {allocatable: "cpu=4", evicted: members / 2, victims: func(node int) []PodBuilder {
			if node >= 40 {
				return []PodBuilder{Pod("large", "cpu=4").InGang("large", 20)}
			}
			return []PodBuilder{Pod("small", "cpu=4").InGang(fmt.Sprint("small", node), 1)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{})
			for i := range 60 {
				node := fmt.Sprintf("n%02d", i)
				c.Apply(Node(node, tc.allocatable))
				for _, victim := range tc.victims(i) {
					victim.Name += "-" + node
					c.Apply(victim.On(node))
				}
			}
			c.Apply(copiesOf(members, Pod("g", "cpu=2").Priority(100).InGang("g", members))...)
			c.Settle()
			expectEvicted(t, c, strings.Repeat("large ", tc.evicted))
		})
	}
}

func TestGangThatRunsInTwoRacksEvictsInEither(t *testing.T) {
	member := func(name string) PodBuilder {
		return Pod(name, "cpu=4").Priority(100).InGang("g", 42).Label("app", "g").Beside("app=g", "rack")
	}
	c := New(t, Options{})
	for rack := range 2 {
		for i := range 41 {
			node := fmt.Sprint("r", rack, "-", i)
			c.Apply(Node(node, "cpu=4").Label("rack", fmt.Sprint(rack)))
			if i == 0 {
				c.Apply(member("running-" + node).On(node))
			} else if i <= 20+rack {
				c.Apply(Pod("low-"+node, "cpu=4").On(node))
			}
		}
	}
	c.Apply(copiesOf(40, member("g"))...)
	c.Settle()
	expectEvicted(t, c, "low")
}

func TestMemberMovesOutOfTheWayOfAnUnlikeSibling(t *testing.T) {
	// By size and by the number of nodes that suit them, the two are the same.
	c := New(t, Options{}, Node("a", "cpu=4").Label("rack", "x"), Node("b", "cpu=4").Label("rack", "y"),
		Pod("noisy", "").Label("app", "noisy").On("b"),
		Pod("any", "cpu=3").InGang("g", 2), Pod("picky", "cpu=3").InGang("g", 2).ApartFrom("app=noisy", "rack"))
	c.ExpectPlacements(Placements{"noisy": "b", "any": "b", "picky": "a"})
}

func TestGangEvictsAPodThatRepelsItFromAnotherNode(t *testing.T) {
	nodes := []Object{Node("large", "cpu=8").Label("rack", "r"), Node("small", "cpu=1").Label("rack", "r")}
	noisy := []Object{Pod("noisy", "cpu=1").Label("app", "noisy").On("small")}
	urgent := func() PodBuilder { return Pod("urgent", "cpu=4").Priority(100).ApartFrom("app=noisy", "rack") }
	runEvictionCases(t, map[string]evictionCase{
		"a gang does": {
			cluster: nodes, running: noisy, arrives: copiesOf(2, urgent().InGang("g", 2)), evicted: "noisy", started: "urgent urgent",
		},
		"a plain pod does not, as under kube-scheduler": {cluster: nodes, running: noisy, arrives: []Object{urgent()}},
		"nor does a gang without enablePreemption": {
			options: fileWith(), cluster: nodes, running: noisy, arrives: copiesOf(2, urgent().InGang("g", 2)),
		},
	})
}

func TestPodsOfOneControllerEvictTogether(t *testing.T) {
	nodes := []Object{Node("a", "cpu=4"), Node("b", "cpu=4")}
	running := append(copiesOf(4, Pod("small", "cpu=1").On("a")), Pod("large", "cpu=4").On("b"))
	web := func(count int) []Object {
		return copiesOf(count, Pod("web", "cpu=1").Priority(100).With(controlledBy("ReplicaSet")))
	}
	borrowing := append(copiesOf(4, Pod("small", "cpu=1").On("a").InQuota("batch")), Pod("large", "cpu=4").On("b").InQuota("batch"))
	runEvictionCases(t, map[string]evictionCase{
		"a large victim that must go spares small ones": {
			cluster: nodes, running: running, arrives: web(5), evicted: "large small", started: "web web web web web",
		},
		"a few take small victims": {cluster: nodes, running: running, arrives: web(2), evicted: "small small", started: "web web"},
		"those that cannot fit keep none of the others waiting": {
			cluster: nodes[1:], running: running[4:], arrives: web(6), evicted: "large", started: "web web web web",
		},
		"each needs a right of its own to reclaim": {
			cluster: append([]Object{Quota("batch", "cpu=6", "cpu=8"), Quota("web", "cpu=2", "cpu=8")}, nodes...), running: borrowing,
			arrives: copiesOf(5, Pod("web", "cpu=1").InQuota("web").With(controlledBy("ReplicaSet"))), evicted: "small small", started: "web web",
		},
	})
}

func TestPodsOfOneControllerEvictOneByOneUnderALimit(t *testing.T) {
	c := New(t, Options{Tune: func(settings *model.Settings) { settings.Preemption.MaxEvictionsPerMinute = new(2) }}, Node("n", "cpu=4"))
	c.Apply(copiesOf(4, Pod("small", "cpu=1").On("n"))...)
	c.Apply(copiesOf(3, Pod("web", "cpu=1").Priority(100).With(controlledBy("ReplicaSet")))...)
	expectRunning(t, c, "small small web web")
	c.Advance(time.Minute)
	expectRunning(t, c, "small web web web")
}

func TestPeerThatIsDeletedLeavesTheOthersTheirRoom(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("large", "cpu=4").On("n"))
	c.VictimsLinger = true
	web := copiesOf(3, Pod("web", "cpu=1").Priority(100).With(controlledBy("ReplicaSet")))
	c.Apply(web...)
	expectNominated(t, c, "web-2", "n")
	if len(c.Evictions) != 1 || len(c.Evictions[0].Nominees) != 3 {
		t.Fatalf("got the evictions %+v, want one for all three", c.Evictions)
	}

	c.Delete(web[0])
	expectNominated(t, c, "web-1", "n")
	finishEvictions(c)
	c.Advance(time.Second)
	c.ExpectPlacements(Placements{"web-1": "n", "web-2": "n"})
}

func TestDaemonSetPodShieldsNoGangFromReclaim(t *testing.T) {
	member := func(name, requests string) PodBuilder { return Pod(name, requests).On("n").InQuota("a").InGang("g", 2) }
	runEvictionCases(t, map[string]evictionCase{"it alone stays": {
		cluster: []Object{Node("n", "cpu=8"), Quota("a", "cpu=1", "cpu=8"), Quota("b", "cpu=7", "cpu=8")},
		running: []Object{member("large", "cpu=7"), member("tiny", "cpu=1").With(controlledBy("DaemonSet"))},
		arrives: []Object{Pod("b", "cpu=7").InQuota("b")}, evicted: "large", started: "b",
	}})
}

func TestGangOfWholeNodesPreemptsHoweverLarge(t *testing.T) {
	const nodes = 1000
	c := New(t, Options{})
	for i := range nodes {
		name := fmt.Sprint("n", i)
		c.Apply(Node(name, "cpu=4"))
		c.Apply(copiesOf(4, Pod("low-"+name, "cpu=1").On(name))...)
	}
	c.Apply(copiesOf(nodes, Pod("g", "cpu=4").Priority(100).InGang("g", nodes))...)
	c.Settle()
	if placed := len(c.Placements()); placed != nodes || len(c.Evictions) != 1 || len(c.Evicted) != 4*nodes {
		t.Fatalf("%d pods run after %d evictions in %d rounds: %v", placed, len(c.Evicted), len(c.Evictions), c.Waits()["g-0"])
	}
}
