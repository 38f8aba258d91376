package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestPreemptionForAGangIsAllOrNothing(t *testing.T) {
	nodes := []Object{Node("n1", "cpu=4"), Node("n2", "cpu=4")}
	full := []Object{Pod("low-1", "cpu=4").On("n1").Priority(10), Pod("low-2", "cpu=4").On("n2").Priority(10)}
	member := func(name, requests string, minimum int) PodBuilder {
		return Pod(name, requests).Priority(100).InGang("g", minimum)
	}
	inGroup := func(gang string) PodBuilder {
		return Pod(gang, "cpu=4").Priority(100).InGang(gang, 1).Annotate(keys.AnnotationGangGroups, `["default/ps","default/worker"]`)
	}
	cases := map[string]evictionCase{
		"two members evict for both": {
			cluster: nodes, running: full, arrives: copiesOf(2, member("g", "cpu=4", 2)), evicted: "low low", started: "g g",
		},
		"three members, with nodes for two, evict nobody": {
			cluster: nodes, running: full, arrives: copiesOf(3, member("g", "cpu=4", 3)),
		},
		"members beyond the minimum are not part of the plan": {
			cluster: nodes, running: full, arrives: copiesOf(3, member("g", "cpu=4", 2)), evicted: "low low", started: "g g",
		},
		"two members share one victim": {
			cluster: nodes, running: full, arrives: copiesOf(2, member("g", "cpu=2", 2)), evicted: "low", started: "g g",
		},
		"free room is used first": {
			cluster: nodes, running: full[:1], arrives: copiesOf(2, member("g", "cpu=4", 2)), evicted: "low", started: "g g",
		},
		"an incomplete gang evicts nobody": {
			cluster: nodes, running: full, arrives: copiesOf(1, member("g", "cpu=4", 2)),
		},
		"a member that fits nowhere is left out": {
			cluster: nodes, running: full, arrives: append(copiesOf(2, member("g", "cpu=2", 2)), member("huge", "cpu=20", 2)),
			evicted: "low", started: "g g",
		},
		"members that must keep apart clear a node each": {
			cluster: nodes, running: full, arrives: copiesOf(2, member("g", "cpu=1", 2).Label("app", "g").ApartFrom("app=g", corev1.LabelHostname)),
			evicted: "low low", started: "g g",
		},
		"a member may need a sibling beside it": {
			cluster: nodes, running: full,
			arrives: []Object{member("worker", "cpu=3", 2).Beside("app=ps", corev1.LabelHostname), member("ps", "cpu=1", 2).Label("app", "ps")},
			evicted: "low", started: "ps worker",
		},
		"a gang that must share a zone clears the one that is large enough": {
			cluster: []Object{
				Node("n0", "cpu=4").Label("zone", "a"), Node("n1", "cpu=4").Label("zone", "b"), Node("n2", "cpu=4").Label("zone", "b"),
			},
			running: append([]Object{Pod("lowest", "cpu=4").On("n0")}, full...),
			arrives: copiesOf(2, member("g", "cpu=4", 2).Label("app", "g").Beside("app=g", "zone")), evicted: "low low", started: "g g",
		},
		"a group evicts for all its gangs": {
			cluster: nodes, running: full, arrives: []Object{inGroup("ps"), inGroup("worker")}, evicted: "low low", started: "ps worker",
		},
		"a group evicts nobody if one of its gangs cannot start": {
			cluster: nodes, running: full, arrives: []Object{inGroup("ps"), inGroup("worker").Selecting("pool=none")},
		},
		"a gang that its quota would refuse evicts nobody": {
			cluster: append([]Object{Quota("q", "cpu=0", "cpu=6")}, nodes...), running: full,
			arrives: copiesOf(2, member("g", "cpu=4", 2).InQuota("q")),
		},
		"a gang with preemptionPolicy Never evicts nobody": {
			cluster: nodes, running: full, arrives: copiesOf(2, member("g", "cpu=4", 2).With(neverPreempting)),
		},
		"a broken gang evicts for the member that it lacks": {
			cluster: nodes, running: []Object{full[0], member("g-0", "cpu=4", 2).On("n2")}, arrives: []Object{member("g-1", "cpu=4", 2)},
			evicted: "low", started: "g",
		},
	}
	t.Run("with enablePreemption", func(t *testing.T) { runEvictionCases(t, cases) })
	for name, tc := range cases {
		tc.options = fileWith()
		cases[name] = tc
	}
	t.Run("without", func(t *testing.T) { runEvictionCases(t, cases) })
}

func TestPreemptionOfAGang(t *testing.T) {
	nodes := []Object{Node("n1", "cpu=2"), Node("n2", "cpu=2"), Node("n3", "cpu=2")}
	spread := func(minimum int) []Object {
		members := gangOf("g", minimum, len(nodes), "cpu=2")
		for i, member := range members {
			member.(PodBuilder).On(nodes[i].GetName())
		}
		return members
	}
	lastIs := func(edit func(PodBuilder) PodBuilder, members []Object) []Object {
		edit(members[len(members)-1].(PodBuilder))
		return members
	}
	inGroup := func(gang, node string) PodBuilder {
		return Pod(gang, "cpu=2").On(node).InGang(gang, 1).Annotate(keys.AnnotationGangGroups, `["default/ps","default/worker"]`)
	}
	one := []Object{Pod("urgent", "cpu=2").Priority(100)}
	two := copiesOf(2, Pod("urgent", "cpu=2").Priority(100).InGang("urgent", 2))

	runEvictionCases(t, map[string]evictionCase{
		"it loses a member above its minimum": {cluster: nodes, running: spread(2), arrives: one, evicted: "g", started: "urgent"},
		"at its minimum it goes whole":        {cluster: nodes, running: spread(3), arrives: one, evicted: "g g g", started: "urgent"},
		"it goes whole if its surplus is too little": {
			cluster: nodes, running: spread(2), arrives: two, evicted: "g g g", started: "urgent urgent",
		},
		"its surplus is counted once for two pods": {
			cluster: nodes, running: spread(2), arrives: copiesOf(2, Pod("urgent", "cpu=2").Priority(100)),
			evicted: "g g g", started: "urgent urgent",
		},
		"a group goes whole": {
			cluster: nodes[:2], running: []Object{inGroup("ps", "n1"), inGroup("worker", "n2")}, arrives: one,
			evicted: "ps worker", started: "urgent",
		},
		"a protected member keeps it from going": {
			cluster: nodes, arrives: one,
			running: lastIs(func(m PodBuilder) PodBuilder { return m.Label(keys.LabelDisablePreemptible, "true") }, spread(3)),
		},
		"so does a member of higher priority": {
			cluster: nodes, arrives: one, running: lastIs(func(m PodBuilder) PodBuilder { return m.Priority(200) }, spread(3)),
		},
		"a plain victim is spared if the gang must go anyway": {
			cluster: nodes, arrives: two, evicted: "g g", started: "urgent urgent",
			running: append(spread(2)[:2], Pod("plain", "cpu=2").On("n3")),
		},
		"the smaller of two gangs goes": {
			cluster: nodes, arrives: one, evicted: "small", started: "urgent",
			running: append(spread(2)[:2], Pod("small", "cpu=2").On("n3").InGang("small", 1)),
		},
		"without enablePreemption its members go singly": {
			options: fileWith(), cluster: nodes, running: spread(3), arrives: one, evicted: "g", started: "urgent",
		},
		"a file can switch that on": {
			options: fileWith("{name: Coscheduling, args: {enablePreemption: true}}"),
			cluster: nodes, running: spread(3), arrives: one, evicted: "g g g", started: "urgent",
		},
	}, recreateVictims)
}

func TestPreemptionForAGangTakesOneRoundWhileVictimsAreRecreated(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	c := New(t, Options{},
		Node("a1", gpu+"=4").Label("pool", "a"), Node("a2", gpu+"=4").Label("pool", "a"),
		Node("b1", gpu+"=4").Label("pool", "b"), Node("b2", gpu+"=4").Label("pool", "b"))
	c.Apply(copiesOf(8, Pod("low", gpu+"=1").Selecting("pool=a"))...)
	c.Settle()
	c.VictimsLinger = true
	recreateVictims(c)
	gang := func(name string, size int) []Object {
		return copiesOf(size, Pod(name, gpu+"=4").Priority(100).Selecting("pool=a").InGang(name, size))
	}

	c.Apply(gang("three", 3)...)
	c.Advance(10 * time.Minute)
	expectEvicted(t, c, "")

	c.Delete(gang("three", 3)...)
	c.Apply(gang("two", 2)...)
	c.Advance(GracePeriod)
	for _, victim := range slices.Clone(c.Evicted) {
		c.Delete(Pod(victim, ""))
		c.Advance(2 * time.Second)
	}
	c.ExpectPlaced("two-0", "two-1")
	c.Advance(10 * time.Minute)
	expectEvicted(t, c, "low low low low low low low low")
	if len(c.Evictions) != 1 || c.Evictions[0].For != "gang default/two" {
		t.Fatalf("got the rounds %+v, want one for gang default/two", c.Evictions)
	}
}
