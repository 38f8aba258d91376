package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestReclaimSparesTheSystem(t *testing.T) {
	cases := map[string]evictionCase{}
	for mode, options := range map[string]Options{"isolated": {}, "trusting": trusting()} {
		for name, pod := range map[string]PodBuilder{
			"critical":  teamPod("a", "cpu=4").Priority(criticalPriority),
			"DaemonSet": teamPod("a", "cpu=4").With(controlledBy("DaemonSet")),
		} {
			cases[mode+"/"+name] = evictionCase{
				options: options, cluster: []Object{Node("n", "cpu=4"), teamQuota("a", "0"), teamQuota("b", "4")},
				running: []Object{pod.On("n")}, arrives: []Object{teamPod("b", "cpu=1")},
			}
		}
	}
	runEvictionCases(t, cases)
}

func TestPodsOutsideAnyQuotaBorrow(t *testing.T) {
	cluster := []Object{Node("n", "cpu=4"), teamQuota("a", "2"), teamQuota("b", "0")}
	full := func(pod PodBuilder) []Object { return []Object{pod.On("n")} }
	arrives := func(pod PodBuilder) []Object { return []Object{pod} }
	runEvictionCases(t, map[string]evictionCase{
		"a job within its min reclaims at equal priority": {
			cluster: cluster, running: full(Pod("web", "cpu=4")), arrives: arrives(teamPod("a", "cpu=2")), evicted: "web", started: "a",
		},
		"but not from a higher one": {cluster: cluster, running: full(Pod("web", "cpu=4").Priority(1)), arrives: arrives(teamPod("a", "cpu=2"))},
		"a job past its share needs a higher priority": {
			cluster: cluster, running: full(Pod("web", "cpu=4")), arrives: arrives(teamPod("b", "cpu=2").Priority(1)), evicted: "web", started: "b",
		},
		"and not an equal one":         {cluster: cluster, running: full(Pod("web", "cpu=4")), arrives: arrives(teamPod("b", "cpu=2"))},
		"system namespaces are spared": {cluster: cluster, running: full(Pod("kube-system/dns", "cpu=4")), arrives: arrives(teamPod("a", "cpu=2"))},
		"and other schedulers' pods":   {cluster: cluster, running: full(Pod("web", "cpu=4").With(ofAnotherScheduler)), arrives: arrives(teamPod("a", "cpu=2"))},
		"but not those that only say so": {
			cluster: cluster, running: full(Pod("web", "cpu=4").Label(keys.LabelSchedulerName, "other")),
			arrives: arrives(teamPod("a", "cpu=2")), evicted: "web", started: "a",
		},
		"they preempt lower priorities down to a min": {
			cluster: cluster, running: copiesOf(4, teamPod("a", "cpu=1").On("n")),
			arrives: copiesOf(3, Pod("web", "cpu=1").Priority(1)), evicted: "a a", started: "web web",
		},
	}, recreateVictims)
}

func TestProtectingLabelHoldsOnlyWithinTheMin(t *testing.T) {
	cluster := []Object{Node("n", "cpu=4"), teamQuota("a", "1"), teamQuota("b", "3")}
	inA := func(name, requests string) PodBuilder { return Pod(name, requests).InQuota("a").On("n") }
	owner := func(requests string) []Object { return []Object{teamPod("b", requests)} }
	gang := func(name string) []Object {
		return []Object{disablingPreemption(inA(name+"-0", "cpu=500m")).InGang(name, 2), inA(name+"-1", "cpu=500m").InGang(name, 2)}
	}
	runEvictionCases(t, map[string]evictionCase{
		"a pod that was labelled after it borrowed goes": {
			cluster: cluster, running: []Object{quotaProtected(inA("hog", "cpu=4"))}, arrives: owner("cpu=3"), evicted: "hog", started: "b",
		},
		"but last, whatever the priorities": {
			cluster: cluster, running: []Object{disablingPreemption(inA("labelled", "cpu=2")), inA("plain", "cpu=2").Priority(9)},
			arrives: owner("cpu=2"), evicted: "plain", started: "b",
		},
		"one within the min stays, though its quota borrows": {
			cluster: []Object{Node("n", "cpu=1").Label("pool", "near"), Node("far", "cpu=8"), teamQuota("a", "1"), teamQuota("b", "3")},
			running: []Object{disablingPreemption(inA("safe", "cpu=1")), teamPod("a", "cpu=4").On("far")},
			arrives: []Object{teamPod("b", "cpu=1").Selecting("pool=near")},
		},
		"a member within the min shields no larger gang": {
			cluster: cluster, running: []Object{disablingPreemption(inA("g-0", "cpu=1")).InGang("g", 2), inA("g-1", "cpu=3").InGang("g", 2)},
			arrives: owner("cpu=3"), evicted: "g g", started: "b",
		},
		"one min shields one gang": {
			cluster: cluster, running: slices.Concat(gang("g"), gang("h"), gang("i"), gang("j")), arrives: owner("cpu=3"), evicted: "h h i i j j", started: "b",
		},
		"the mark of a static pod is no better": {
			cluster: cluster, running: []Object{inA("hog", "cpu=4").Annotate(corev1.MirrorPodAnnotationKey, "x")}, arrives: owner("cpu=3"), evicted: "hog", started: "b",
		},
		"it holds against preemption": {
			cluster: cluster, running: []Object{disablingPreemption(inA("hog", "cpu=4"))}, arrives: []Object{teamPod("a", "cpu=4").Priority(9)},
		},
		"but never against a critical pod": {
			cluster: cluster, running: []Object{disablingPreemption(inA("safe", "cpu=1"))},
			arrives: []Object{Pod("agent", "cpu=4").Priority(criticalPriority)}, evicted: "safe", started: "agent",
		},
	})
}

func TestGuaranteeOutranksPriorityAndPriorityAShare(t *testing.T) {
	cluster := []Object{Node("n", "cpu=8"), teamQuota("service", "2"), teamQuota("sweep", "2")}
	running := copiesOf(8, teamPod("service", "cpu=1").On("n").Priority(100))
	runEvictionCases(t, map[string]evictionCase{
		"a lower priority takes its min": {
			cluster: cluster, running: running, arrives: copiesOf(8, teamPod("sweep", "cpu=1")), evicted: "service service", started: "sweep sweep",
		},
		"an equal one takes its share": {
			cluster: cluster, running: running, arrives: copiesOf(8, teamPod("sweep", "cpu=1").Priority(100)),
			evicted: "service service service service", started: "sweep sweep sweep sweep",
		},
	}, recreateVictims)
}

func TestBorrowersGoForWhatTheirQuotaDoesNotCount(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	cluster := []Object{Node("n", "cpu=8,"+gpu+"=8"), Quota("a", gpu+"=2", gpu+"=8"), Quota("b", gpu+"=4", gpu+"=8")}
	running := func(requests string) []Object { return []Object{teamPod("a", requests).On("n")} }
	owner := []Object{teamPod("b", "cpu=1,"+gpu+"=4")}
	runEvictionCases(t, map[string]evictionCase{
		"a pod that uses nothing of the min": {cluster: cluster, running: running("cpu=8"), arrives: owner, evicted: "a", started: "b"},
		"a pod beyond it":                    {cluster: cluster, running: running("cpu=8," + gpu + "=3"), arrives: owner, evicted: "a", started: "b"},
		"not a pod within it":                {cluster: cluster, running: running("cpu=8," + gpu + "=2"), arrives: owner},
		"not for its like":                   {cluster: cluster, running: running("cpu=8"), arrives: []Object{teamPod("b", "cpu=1")}},
		"for a port": {
			cluster: cluster, running: []Object{teamPod("a", "").HostPort(80).On("n")},
			arrives: []Object{teamPod("b", gpu+"=4").HostPort(80)}, evicted: "a", started: "b",
		},
		"another scheduler's pod": {
			cluster: cluster, running: []Object{teamPod("a", gpu+"=8").With(ofAnotherScheduler).On("n")}, arrives: owner, evicted: "a", started: "b",
		},
	}, recreateVictims)
}

func TestTreeShieldsNoLoan(t *testing.T) {
	cluster := []Object{
		Node("n", "cpu=8"), teamQuota("org", "4").Parent(), teamQuota("x", "4").Under("org"), teamQuota("y", "0").Under("org"), teamQuota("b", "4"),
	}
	runEvictionCases(t, map[string]evictionCase{
		"by a gang with one member within a min": {
			cluster: cluster, running: []Object{teamPod("x", "cpu=1").InGang("g", 2).On("n"), teamPod("y", "cpu=7").InGang("g", 2).On("n")},
			arrives: []Object{teamPod("b", "cpu=4")}, evicted: "x y", started: "b",
		},
		"by pods in the parent itself": {
			cluster: cluster, running: []Object{teamPod("org", "cpu=4").On("n"), teamPod("b", "cpu=4").On("n")},
			arrives: []Object{teamPod("x", "cpu=4")}, evicted: "org", started: "x",
		},
	}, recreateVictims)
}

func TestSmallReservationShieldsNoLargeOwner(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=8"), teamQuota("q", "1"), teamQuota("b", "7"), quotaReservation("r", "cpu=1").Reusable(reservationAligned))
	c.Apply(reservationOwner("owner", "cpu=8").InQuota("q"))
	reservationExpectUse(t, c, "owner", "r")
	c.Apply(teamPod("b", "cpu=7"))
	c.Advance(time.Minute)
	c.ExpectPlaced("r", "b")
}

func TestHoldOfANonStrictGangLapsesWhateverItsWaitTime(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), Pod("busy", "cpu=4").On("n1"))
	c.Apply(copiesOf(2, nonStrict(Pod("g", "cpu=4").InGang("g", 2), "10000h"))...)
	c.Apply(Pod("small", "cpu=1"))
	c.Advance(59 * time.Minute)
	c.ExpectPlaced("busy")
	c.Advance(2 * time.Minute)
	c.ExpectPlaced("busy", "small")
}
