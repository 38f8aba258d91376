package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
)

// teamPod returns a pod of the quota that it is named after.
func teamPod(team, requests string) PodBuilder { return Pod(team, requests).InQuota(team) }

// teamQuota returns a quota of cpu whose max is never in the way.
func teamQuota(name, minimum string) QuotaBuilder { return Quota(name, "cpu="+minimum, "cpu=100") }

func TestReclaimTakesBackWhatWasLent(t *testing.T) {
	lent := []Object{Node("n", "cpu=4"), teamQuota("a", "0"), teamQuota("b", "4")}
	borrowed := copiesOf(4, teamPod("a", "cpu=1").On("n"))
	unguaranteed := []Object{Node("n", "cpu=4"), teamQuota("a", "0"), teamQuota("b", "0")}
	runEvictionCases(t, map[string]evictionCase{
		"no more than is asked for": {
			cluster: []Object{Node("n", "cpu=4"), Quota("org", "cpu=4", "cpu=4").Parent(), teamQuota("a", "0").Under("org"), teamQuota("b", "4").Under("org")},
			running: borrowed, arrives: copiesOf(2, teamPod("b", "cpu=1")), evicted: "a a", started: "b b",
		},
		"from pods of any priority": {
			cluster: lent, running: copiesOf(4, teamPod("a", "cpu=1").On("n").Priority(1000)),
			arrives: []Object{teamPod("b", "cpu=1")}, evicted: "a", started: "b",
		},
		"from the lowest priority first": {
			cluster: lent, running: []Object{Pod("high", "cpu=2").InQuota("a").On("n").Priority(9), Pod("low", "cpu=2").InQuota("a").On("n").Priority(8)},
			arrives: []Object{teamPod("b", "cpu=2")}, evicted: "low", started: "b",
		},
		"for a gang": {
			cluster: lent, running: borrowed, arrives: copiesOf(3, teamPod("b", "cpu=1").InGang("b", 3)), evicted: "a a a", started: "b b b",
		},
		"not for a gang that could still not start": {
			cluster: lent, running: borrowed,
			arrives: []Object{teamPod("b", "cpu=1").InGang("b", 2), Pod("lost", "cpu=1").InQuota("b").InGang("b", 2).Selecting("pool=none")},
		},
		"for a Reservation with a priority": {
			cluster: lent, running: borrowed, arrives: []Object{Reservation(teamPod("b", "cpu=2").Priority(0), "app=web")}, evicted: "a a", started: "b",
		},
		"not for one without":             {cluster: lent, running: borrowed, arrives: []Object{Reservation(teamPod("b", "cpu=2"), "app=web")}},
		"not with preemptionPolicy Never": {cluster: lent, running: borrowed, arrives: []Object{teamPod("b", "cpu=1").With(neverPreempting)}},
		"not for the default quota":       {cluster: lent, running: borrowed, arrives: []Object{Pod("plain", "cpu=1")}},
		"not while there is room elsewhere": {
			cluster: append([]Object{Node("free", "cpu=1")}, lent...), running: borrowed, arrives: []Object{teamPod("b", "cpu=1")}, started: "b",
		},
		"up to a fair share, without any min": {
			cluster: unguaranteed, running: borrowed, arrives: copiesOf(4, teamPod("b", "cpu=1")), evicted: "a a", started: "b b",
		},
		"not for a pod that would pass its share": {cluster: unguaranteed, running: borrowed, arrives: []Object{teamPod("b", "cpu=3")}},
		"from each borrower down to its share": {
			cluster: []Object{Node("n", "cpu=6"), teamQuota("a", "0"), teamQuota("b", "0"), teamQuota("c", "0")},
			running: slices.Concat(copiesOf(3, teamPod("a", "cpu=1").On("n")), copiesOf(3, teamPod("c", "cpu=1").On("n").Priority(50))),
			arrives: []Object{teamPod("b", "cpu=2").Priority(50)}, evicted: "a c", started: "b",
		},
		"from a borrower before its own quota's lower priorities": {
			cluster: lent, running: []Object{teamPod("a", "cpu=2").On("n"), Pod("own", "cpu=2").InQuota("b").On("n").Priority(100)},
			arrives: []Object{teamPod("b", "cpu=2").Priority(100)}, evicted: "a", started: "b",
		},
	}, recreateVictims)
}

func TestReclaimHasAFloor(t *testing.T) {
	// Node far keeps every quota within its share, and is of no use to b.
	split := func(minA, minB string) []Object {
		return []Object{Node("n", "cpu=4").Label("pool", "near"), Node("far", "cpu=8"), teamQuota("a", minA), teamQuota("b", minB)}
	}
	near := func(team, requests string) PodBuilder { return teamPod(team, requests).Selecting("pool=near") }
	small := copiesOf(4, near("a", "cpu=1").On("n"))
	const gpu = "nvidia.com/gpu"
	twoResources := func(minA string) []Object {
		return []Object{
			Node("n", "cpu=16,"+gpu+"=2").Label("pool", "near"), Node("far", "cpu=16,"+gpu+"=2"),
			Quota("a", minA, "cpu=32,"+gpu+"=4"), Quota("b", "cpu=4,"+gpu+"=2", "cpu=32,"+gpu+"=4"),
		}
	}
	runEvictionCases(t, map[string]evictionCase{
		"a job within its min takes others down to theirs": {
			cluster: split("2", "4"), running: small, arrives: []Object{near("b", "cpu=2")}, evicted: "a a", started: "b",
		},
		"and no further":           {cluster: split("2", "4"), running: small, arrives: []Object{near("b", "cpu=3")}},
		"not with several members": {cluster: split("2", "4"), running: small, arrives: copiesOf(3, near("b", "cpu=1").InGang("b", 3))},
		"nor with several pods": {
			cluster: split("2", "4"), running: small, arrives: copiesOf(3, near("b", "cpu=1")), evicted: "a a", started: "b b",
		},
		"a job past its min takes nobody below their share": {cluster: split("2", "0"), running: small, arrives: []Object{near("b", "cpu=2")}},
		"a job within its min takes the pod that straddles the other's": {
			cluster: []Object{Node("n", "cpu=8"), teamQuota("a", "3"), teamQuota("b", "5")},
			running: []Object{teamPod("a", "cpu=4").On("n"), Pod("own", "cpu=1").InQuota("b").On("n")},
			arrives: []Object{teamPod("b", "cpu=4")}, evicted: "a", started: "b",
		},
		"or the gang that does": {
			cluster: split("2", "4"), running: copiesOf(4, near("a", "cpu=1").On("n").InGang("a", 4)),
			arrives: []Object{near("b", "cpu=1")}, evicted: "a a a a", started: "b",
		},
		"a job past its min does not take the pod that straddles a share": {
			cluster: []Object{Node("n", "cpu=8"), teamQuota("a", "0"), teamQuota("b", "0")},
			running: []Object{teamPod("a", "cpu=8").On("n")}, arrives: []Object{teamPod("b", "cpu=4")},
		},
		"pods that are leaving are no excess": {
			cluster: split("4", "4"), running: append([]Object{Pod("leaving", "cpu=2").InQuota("a").On("far").With(terminatingSlowly)}, small...),
			arrives: []Object{near("b", "cpu=1")},
		},
		"an excess of what the job does not lack is none": {
			cluster: twoResources("cpu=0," + gpu + "=2"), running: copiesOf(2, near("a", "cpu=4,"+gpu+"=1").On("n")),
			arrives: []Object{near("b", "cpu=1,"+gpu+"=1")},
		},
		"and a min of it is no floor": {
			cluster: twoResources("cpu=8," + gpu + "=0"), running: copiesOf(2, near("a", "cpu=4,"+gpu+"=1").On("n")),
			arrives: []Object{near("b", "cpu=1,"+gpu+"=1")}, evicted: "a", started: "b",
		},
		"what a child borrows within its parent's min is safe from outsiders": {
			cluster: []Object{
				Node("n", "cpu=4").Label("pool", "near"), Node("far", "cpu=8"),
				teamQuota("org", "4").Parent(), teamQuota("a", "0").Under("org"), teamQuota("b", "4"),
			},
			running: small, arrives: []Object{near("b", "cpu=1")},
		},
	}, recreateVictims)
}

func TestReclaimSpares(t *testing.T) {
	lent := []Object{Node("n", "cpu=4"), teamQuota("a", "0"), teamQuota("b", "4")}
	service := func() PodBuilder { return Pod("service", "cpu=1").InQuota("a").On("n").Label("app", "web") }
	lenient := Budget("web", "app=web", 0)
	lenient.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	// Its replacements must not then evict, by priority, what reclaim has spared.
	batch := copiesOf(2, Pod("batch", "cpu=1").InQuota("a").On("n").Priority(10).With(neverPreempting))
	cases := map[string]evictionCase{
		"what is left of a budget, over the whole plan": {
			cluster: lent, running: append(copiesOf(4, service()), Budget("web", "app=web", 1)),
			arrives: []Object{teamPod("b", "cpu=2")}, says: "PodDisruptionBudget default/web",
		},
		"but not unready pods that their budget lets go": {
			cluster: lent, running: append(copiesOf(4, service()), lenient),
			arrives: []Object{teamPod("b", "cpu=2")}, evicted: "service service", started: "b",
		},
		"ready pods of such a budget": {
			cluster: lent, running: append(copiesOf(4, service().With(func(pod *corev1.Pod) {
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			})), lenient),
			arrives: []Object{teamPod("b", "cpu=2")}, says: "PodDisruptionBudget default/web",
		},
		"no more than the budget asks": {
			cluster: lent, running: slices.Concat(copiesOf(2, service()), batch, []Object{Budget("web", "app=web", 1)}),
			arrives: []Object{teamPod("b", "cpu=3")}, evicted: "service batch batch", started: "b",
		},
		"a gang of which a budget protects one member": {
			cluster: lent, running: append(copiesOf(3, teamPod("a", "cpu=1").On("n").InGang("a", 4)), service().InGang("a", 4), Budget("web", "app=web", 0)),
			arrives: []Object{teamPod("b", "cpu=1")}, says: "PodDisruptionBudget default/web",
		},
	}
	for name, spared := range map[string][]Object{
		"pods under a budget":       append(copiesOf(2, service()), Budget("web", "app=web", 0)),
		"pods under two budgets":    append(copiesOf(2, service()), Budget("web", "app=web", 2), Budget("also", "app=web", 2)),
		"pods of another scheduler": copiesOf(2, service().With(ofAnotherScheduler)),
		"non-preemptible pods":      copiesOf(2, service().Label(keys.LabelQuotaPreemptible, "false")),
		"pods that disable it":      copiesOf(2, service().Label(keys.LabelDisablePreemptible, "true")),
		"pods of the default quota": copiesOf(2, Pod("plain", "cpu=1").On("n")),
		"pods of the system quota":  copiesOf(2, service().InQuota(keys.SystemQuota)),
	} {
		tc := evictionCase{options: trusting(), cluster: lent, running: slices.Concat(spared, batch), arrives: []Object{teamPod("b", "cpu=3")}}
		cases[name+"/nobody goes in vain"] = tc
		tc.arrives, tc.evicted, tc.started = copiesOf(2, teamPod("b", "cpu=1")), "batch batch", "b b"
		cases[name+"/others go instead"] = tc
	}
	runEvictionCases(t, cases, recreateVictims)
}

// Weighing each gang anew on each of its nodes would use up the search's work.
func TestReclaimLooksPastLargeGangsThatBorrowNothing(t *testing.T) {
	const members = 4000
	c := New(t, Options{})
	c.Apply(Quota("train", "cpu=4000", "cpu=4000"), teamQuota("a", "0"), teamQuota("b", "10"))
	for i := range members {
		node := fmt.Sprint("n", i/10)
		if i%10 == 0 {
			c.Apply(Node(node, "cpu=10"))
		}
		c.Apply(Pod(fmt.Sprint("train-", i), "cpu=1").InQuota("train").InGang("train", members).On(node))
	}
	c.Apply(Node("lent", "cpu=10"), teamPod("a", "cpu=10").On("lent"), teamPod("b", "cpu=10"))
	c.Advance(time.Minute)
	expectEvicted(t, c, "a")
}

func TestReclaimDoesNotBreakABudgetThroughItsVictimsReplacements(t *testing.T) {
	runEvictionCases(t, map[string]evictionCase{
		"the batch pods go, and the service of lower priority stays": {
			cluster: []Object{Node("n", "cpu=4"), teamQuota("a", "0"), teamQuota("b", "2"), Budget("web", "app=web", 0)},
			running: slices.Concat(
				copiesOf(2, Pod("service", "cpu=1").InQuota("a").On("n").Label("app", "web")),
				copiesOf(2, Pod("batch", "cpu=1").InQuota("a").On("n").Priority(10))),
			arrives: copiesOf(2, teamPod("b", "cpu=1")), evicted: "batch batch", started: "b b",
		},
	}, recreateVictims)
}
