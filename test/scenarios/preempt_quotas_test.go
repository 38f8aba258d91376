package scenarios

import (
	"testing"
	"time"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestPreemptionForRoomInAQuota(t *testing.T) {
	cluster := []Object{Node("n", "cpu=100"), Node("far", "cpu=100").Label("pool", "far"), Quota("q", "cpu=2", "cpu=6"), Quota("other", "cpu=0", "cpu=100")}
	inQuota := func(name, requests string, priority int32) PodBuilder {
		return Pod(name, requests).InQuota("q").Priority(priority)
	}
	full := []Object{
		inQuota("one", "cpu=2", 1).On("n"), inQuota("two", "cpu=2", 2).On("n"), inQuota("three", "cpu=2", 3).On("n"),
		Pod("stranger", "cpu=50").InQuota("other").On("n"),
	}
	cases := map[string]evictionCase{
		"the lowest of its own quota go": {
			cluster: cluster, running: full, arrives: []Object{inQuota("urgent", "cpu=3", 9)}, evicted: "one two", started: "urgent",
		},
		"they may be on another node": {
			cluster: cluster, running: full, arrives: []Object{inQuota("urgent", "cpu=2", 9).Selecting("pool=far")}, evicted: "one", started: "urgent",
		},
		"a gang evicts for all its members": {
			cluster: cluster, running: full, arrives: copiesOf(2, inQuota("urgent", "cpu=2", 9).InGang("urgent", 2)),
			evicted: "one two", started: "urgent urgent",
		},
		"each of two pods has its own victim": {
			cluster: cluster, running: full, arrives: copiesOf(2, inQuota("urgent", "cpu=2", 9)), evicted: "one two", started: "urgent urgent",
		},
		"nobody goes if those of lower priority are too few": {cluster: cluster, running: full, arrives: []Object{inQuota("urgent", "cpu=3", 2)}},
		"nobody goes for a pod that is over the max alone":   {cluster: cluster, running: full, arrives: []Object{inQuota("urgent", "cpu=7", 9)}},
		"nobody goes for a pod that no node would take": {
			cluster: cluster, running: full, arrives: []Object{inQuota("urgent", "cpu=2", 9).Selecting("pool=none")},
		},
		"nobody goes for a protected pod that is over the min": {
			cluster: cluster, running: full, arrives: []Object{inQuota("urgent", "cpu=3", 9).Label(keys.LabelQuotaPreemptible, "false")},
		},
		"one victim serves both the node and the quota": {
			cluster: []Object{Node("n", "cpu=2").Label("pool", "near"), Node("far", "cpu=100"), Quota("q", "cpu=0", "cpu=4")},
			running: []Object{inQuota("lowest", "cpu=2", 1).On("far"), inQuota("near", "cpu=2", 2).On("n")},
			arrives: []Object{inQuota("urgent", "cpu=2", 9).Selecting("pool=near")}, evicted: "near", started: "urgent",
		},
	}
	t.Run("with reclaim", func(t *testing.T) { runEvictionCases(t, cases) })
	for name, tc := range cases {
		tc.options = fileWith()
		cases[name] = tc
	}
	t.Run("without", func(t *testing.T) { runEvictionCases(t, cases) })
}

func TestPreemptionAwaitsVictimsThatFreeOnlyQuota(t *testing.T) {
	for name, wait := range map[string]func(*Cluster){
		"briefly":          func(c *Cluster) { c.Advance(5 * time.Second) },
		"for long":         func(c *Cluster) { c.Advance(GracePeriod + 10*time.Second) },
		"across a restart": func(c *Cluster) { c.Restart() },
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("near", "cpu=2").Label("pool", "near"), Node("far", "cpu=100"), Quota("q", "cpu=0", "cpu=2"),
				Pod("low", "cpu=2").InQuota("q").On("far"), Pod("urgent", "cpu=2").InQuota("q").Priority(9).Selecting("pool=near"))
			c.VictimsLinger = true
			expectNominated(t, c, "urgent", "near")
			c.Apply(Pod("outsider", "cpu=2").Selecting("pool=near"))
			wait(c)
			c.ExpectPlaced("low")
			finishEvictions(c)
			c.ExpectPlaced("urgent")
			expectEvicted(t, c, "low")
		})
	}
}

func TestPreemptionAcrossQuotas(t *testing.T) {
	// Quota b has a share, but not on the one node that its pod can use.
	cluster := []Object{Node("n", "cpu=4").Label("pool", "near"), Node("far", "cpu=4"), Quota("a", "cpu=4", "cpu=8"), Quota("b", "cpu=4", "cpu=8")}
	running := copiesOf(2, Pod("a", "cpu=2").InQuota("a").On("n"))
	urgent := func(priority int32) PodBuilder {
		return Pod("urgent", "cpu=2").Priority(priority).Selecting("pool=near")
	}
	runEvictionCases(t, map[string]evictionCase{
		"without reclaim, priority reaches any quota": {
			options: fileWith(), cluster: cluster, running: running, arrives: []Object{urgent(100).InQuota("b")}, evicted: "a", started: "urgent",
		},
		"with reclaim, it stays in its own": {cluster: cluster, running: running, arrives: []Object{urgent(100).InQuota("b")}},
		"also from the default quota":       {cluster: cluster, running: running, arrives: []Object{urgent(100)}},
		"except for a system-critical pod": {
			cluster: cluster, running: running, arrives: []Object{urgent(2_000_000_000)}, evicted: "a", started: "urgent",
		},
		"without reclaim, a pod over its share leaves other quotas alone": {
			options: fileWith(), cluster: []Object{Node("n", "cpu=4"), Quota("a", "cpu=4", "cpu=4"), Quota("b", "cpu=0", "cpu=4")},
			running: running, arrives: []Object{Pod("urgent", "cpu=2").Priority(100).InQuota("b")},
		},
		"a quota over its share loses a pod before one within it, whatever their priorities": {
			options: fileWith(),
			cluster: []Object{Node("n", "cpu=8"), Quota("over", "cpu=2", "cpu=8"), Quota("within", "cpu=4", "cpu=8"), Quota("b", "cpu=2", "cpu=8")},
			running: append(copiesOf(2, Pod("over", "cpu=2").InQuota("over").On("n").Priority(50)), copiesOf(2, Pod("within", "cpu=2").InQuota("within").On("n"))...),
			arrives: []Object{Pod("urgent", "cpu=2").Priority(100).InQuota("b")}, evicted: "over", started: "urgent",
		},
		"nobody goes if the parent's max would still refuse": {
			cluster: []Object{
				Node("n", "cpu=100"), Quota("org", "cpu=6", "cpu=6").Parent(),
				Quota("a", "cpu=4", "cpu=6").Under("org"), Quota("b", "cpu=2", "cpu=4").Under("org"),
			},
			running: append([]Object{Pod("low", "cpu=2").InQuota("b").On("n")}, running...),
			arrives: []Object{Pod("urgent", "cpu=4").Priority(100).InQuota("b")},
		},
	})
}

func TestPreemptionInTheDefaultQuota(t *testing.T) {
	limited := []Object{Node("n", "cpu=8"), Quota("koordinator-system/"+keys.DefaultQuota, "", "cpu=4")}
	urgent := []Object{Pod("urgent", "cpu=1").Priority(100)}
	runEvictionCases(t, map[string]evictionCase{
		"its max evicts no pod of another scheduler": {
			cluster: limited, running: copiesOf(4, Pod("low", "cpu=1").On("n").With(ofAnotherScheduler)), arrives: urgent, says: "Insufficient quotas",
		},
		"nor one of ours": {cluster: limited, running: copiesOf(4, Pod("low", "cpu=1").On("n")), arrives: urgent, says: "Insufficient quotas"},
		"unless disableDefaultQuotaPreemption is false": {
			options: fileWith("{name: ElasticQuota, args: {monitorAllQuotas: true, disableDefaultQuotaPreemption: false}}"),
			cluster: limited, running: copiesOf(4, Pod("low", "cpu=1").On("n")), arrives: urgent, evicted: "low", started: "urgent",
		},
		"a full node does": {
			cluster: []Object{Node("n", "cpu=2"), limited[1], Quota("idle", "cpu=0", "cpu=2")},
			running: copiesOf(2, Pod("low", "cpu=1").On("n")), arrives: urgent, evicted: "low", started: "urgent",
		},
	})
}
