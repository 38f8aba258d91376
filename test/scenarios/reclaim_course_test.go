package scenarios

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// lentInsideAParent is a parent whose max one child has nearly used when the other asks for its min.
func lentInsideAParent(t *testing.T, options Options) *Cluster {
	t.Helper()
	borrower := func(name, requests string, priority int32) PodBuilder {
		return Pod(name, requests).InQuota("a").On("n").Priority(priority)
	}
	return New(t, options, Node("n", "cpu=100"),
		Quota("org", "cpu=10", "cpu=10").Parent(), Quota("a", "cpu=5", "cpu=10").Under("org"), Quota("b", "cpu=5", "cpu=10").Under("org"),
		borrower("one", "cpu=1", 10), borrower("three", "cpu=3", 20), borrower("four", "cpu=4", 30), teamPod("b", "cpu=4"))
}

func TestReclaimWaitsForDelayEvictTime(t *testing.T) {
	for name, tc := range map[string]struct {
		options Options
		delay   time.Duration
	}{
		"by default": {Options{}, 10 * time.Second},
		"in a file":  {fileWith("{name: ElasticQuota, args: {monitorAllQuotas: true, enableCheckParentQuota: true}}"), 2 * time.Minute},
		"as given":   {fileWith("{name: ElasticQuota, args: {monitorAllQuotas: true, enableCheckParentQuota: true, delayEvictTime: 45s}}"), 45 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			c := lentInsideAParent(t, tc.options)
			recreateVictims(c)
			c.Advance(tc.delay - time.Second)
			expectEvicted(t, c, "")
			c.Advance(time.Second)
			c.ExpectPlaced("one", "four", "b")
			c.Advance(time.Hour)
			expectEvicted(t, c, "three")
			if round := c.Evictions[0]; round.For != "Pod default/b" || round.Victims[0].Cause != policy.ByReclaim {
				t.Fatalf("got %+v, want a reclaim for Pod default/b", round)
			}
		})
	}
}

func TestReclaimLeavesABorrowerThatIsInNobodysWay(t *testing.T) {
	c := lentInsideAParent(t, fileWith("{name: ElasticQuota, args: {monitorAllQuotas: true}}"))
	c.Advance(time.Hour)
	c.ExpectPlaced("one", "three", "four", "b")
}

func TestReclaimGoesOnOnceTheBudgetAllows(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), teamQuota("a", "0"), teamQuota("b", "4"), Budget("web", "app=web", 0),
		teamPod("a", "cpu=4").On("n").Label("app", "web"), teamPod("b", "cpu=4"))
	c.Advance(30 * time.Second)
	c.ExpectWaiting("b", model.Unschedulable, "PodDisruptionBudget default/web")
	c.Apply(Budget("web", "app=web", 1))
	c.Advance(3 * time.Second)
	c.ExpectPlaced("b")
}

// A budget's status does not change when a pod goes that was not ready.
func TestReclaimTrustsABudgetThatAnEarlierVictimLeftUnchanged(t *testing.T) {
	web := func(name string) PodBuilder { return Pod(name, "cpu=2").InQuota("a").On("n").Label("app", "web") }
	c := New(t, Options{}, Node("n", "cpu=4"), teamQuota("a", "0"), teamQuota("b", "4"), Budget("web", "app=web", 1),
		web("unready"), web("ready").Priority(1), Pod("first", "cpu=2").InQuota("b"))
	c.Advance(10 * time.Second)
	c.Apply(Pod("second", "cpu=2").InQuota("b"))
	c.Advance(time.Minute)
	c.ExpectPlaced("first", "ready")
	c.Advance(2 * time.Minute)
	c.ExpectPlaced("first", "second")
}

func TestReclaimedRoomIsKeptFromBorrowersOfAnyPriority(t *testing.T) {
	for name, tc := range map[string]struct {
		rival   PodBuilder
		restart bool
	}{
		"the victim's quota": {rival: Pod("rival", "cpu=2").InQuota("a")},
		"a third quota":      {rival: Pod("rival", "cpu=2").InQuota("c")},
		"after a restart":    {rival: Pod("rival", "cpu=2").InQuota("a"), restart: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=4").Label("pool", "near"), Node("far", "cpu=8"), teamQuota("a", "0"), teamQuota("b", "4"), teamQuota("c", "0"))
			c.VictimsLinger = true
			c.Apply(copiesOf(2, teamPod("a", "cpu=2").On("n"))...)
			c.Apply(teamPod("b", "cpu=4").Selecting("pool=near"))
			c.Advance(10 * time.Second)
			expectNominated(t, c, "b", "n")

			c.Apply(tc.rival.Priority(1000).Selecting("pool=near"))
			c.Delete(Pod("a-0", ""))
			if tc.restart {
				c.Restart()
			}
			c.Advance(20 * time.Second)
			c.ExpectPlaced("a-1")
			finishEvictions(c)
			c.Advance(time.Hour)
			c.ExpectPlaced("b")
			expectEvicted(t, c, "a a")
		})
	}
}

func TestLendingLeavesNoRoomIdle(t *testing.T) {
	const gpus = "nvidia.com/gpu"
	gang := func(team string) []Object { return copiesOf(2, teamPod(team, gpus+"=4").InGang(team, 2)) }
	halves := []Object{Node("n", gpus+"=8"), Quota("a", gpus+"=4", gpus+"=8"), Quota("b", gpus+"=4", gpus+"=8")}
	node := Node("n", "cpu=8")
	runEvictionCases(t, map[string]evictionCase{
		"one of two gangs that each need more than their share starts": {cluster: halves, arrives: append(gang("a"), gang("b")...), started: "a a"},
		"without reclaim both wait":                                    {options: fileWith(), cluster: halves, arrives: append(gang("a"), gang("b")...)},
		"a share that its owner cannot use is lent": {
			cluster: []Object{node, teamQuota("a", "4"), teamQuota("b", "4")},
			arrives: append(copiesOf(4, teamPod("a", "cpu=2")), teamPod("b", "cpu=4").Beside("app=none", "zone")), started: "a a a a",
		},
		"a job within its share goes before a borrower of any priority": {
			cluster: []Object{node, teamQuota("a", "4"), teamQuota("b", "4")},
			arrives: append(copiesOf(4, teamPod("a", "cpu=2").Priority(100)), teamPod("b", "cpu=4")), started: "a a b",
		},
		"nothing is lent past a max": {
			cluster: []Object{node, Quota("a", "cpu=2", "cpu=4")}, arrives: copiesOf(4, teamPod("a", "cpu=2")), started: "a a",
		},
		"nor past a parent's": {
			cluster: []Object{node, Quota("org", "cpu=4", "cpu=4").Parent(), teamQuota("a", "2").Under("org")},
			arrives: copiesOf(4, teamPod("a", "cpu=2")), started: "a a",
		},
		"nor out of a min that is not to be lent": {
			cluster: []Object{node, teamQuota("a", "0"), teamQuota("b", "2").Label(keys.LabelQuotaAllowLentResource, "false")},
			arrives: copiesOf(4, teamPod("a", "cpu=2")), started: "a a a",
		},
	})
}

func TestKoordinatorsFileStartsNoNewEvictionOrHold(t *testing.T) {
	const stock = "../../../shared/koordinator/configs/v1.8.0.yaml"
	text, err := os.ReadFile(stock)
	if err != nil {
		t.Skipf("Koordinator's configuration is not here: %v", err)
	}
	options := Options{Config: strings.ReplaceAll(string(text), "schedulerName: koord-scheduler", "schedulerName: berth")}

	for name, tc := range map[string]struct {
		objects          []Object
		evicted, running string
	}{
		"no reclaim": {objects: []Object{teamQuota("a", "0"), teamQuota("b", "4"), teamPod("a", "cpu=4").On("n"), teamPod("b", "cpu=4")}, running: "a"},
		"no eviction for a Reservation": {
			objects: []Object{Pod("low", "cpu=4").On("n"), Reservation(Pod("r", "cpu=4").Priority(100), "app=web")}, running: "low",
		},
		"no eviction of a whole gang": {
			objects: append(copiesOf(2, Pod("g", "cpu=2").On("n").InGang("g", 2)), Pod("urgent", "cpu=2").Priority(100)), evicted: "g", running: "g urgent",
		},
		"no hold":                      {objects: []Object{Pod("busy", "cpu=2").On("n"), Pod("large", "cpu=4")}, running: "busy"},
		"no hold for a NonStrict gang": {objects: []Object{Pod("busy", "cpu=2").On("n"), nonStrict(Pod("large", "cpu=4").InGang("g", 1), "2h")}, running: "busy"},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, options, append(tc.objects, Node("n", "cpu=4"))...)
			c.Advance(30 * time.Minute)
			expectEvicted(t, c, tc.evicted)
			expectRunning(t, c, tc.running)
			expectHolders(t, c, "")
		})
	}
}
