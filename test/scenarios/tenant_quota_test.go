package scenarios

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestTenantWaitsForAQuotaThatItMayNotUse(t *testing.T) {
	cluster := []Object{Node("n", "cpu=8"), tenantQuota("a", "cpu=2", "cpu=2"), tenantQuota("b", "cpu=6", "cpu=8"), Quota("open", "", "cpu=8")}
	for name, says := range map[string]string{
		"b":               "quota b does not serve namespace a",
		"open":            "must use quota a or one below it",
		"later":           `quota "later" does not exist`,
		keys.SystemQuota:  "must use quota a or one below it",
		keys.DefaultQuota: "must use quota a or one below it",
	} {
		t.Run(name, func(t *testing.T) {
			objects := append(slices.Clip(cluster), Pod("a/p", "cpu=1").InQuota(name))
			c := New(t, Options{}, objects...)
			c.ExpectWaiting("a/p", model.WaitingForQuota, keys.LabelQuotaName, says)
			Edit(c, "a/p", func(pod *corev1.Pod) { delete(pod.Labels, keys.LabelQuotaName) })
			c.ExpectPlaced("a/p")

			Edit(c, "a/p", func(pod *corev1.Pod) { pod.Labels = map[string]string{keys.LabelQuotaName: name} })
			quotaExpectUsed(t, c, "a/a=1,b/b=0,open=0")

			New(t, trusting(), objects...).ExpectPlaced("a/p")
		})
	}
}

func TestPodStartsOnceItsQuotaExists(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=8"), Pod("p", "cpu=1").InQuota("later"))
	c.ExpectWaiting("p", model.WaitingForQuota, "does not exist")
	c.Apply(Quota("later", "", "cpu=1"))
	c.ExpectPlaced("p")
}

func TestOnlySystemPodsIgnoreReservations(t *testing.T) {
	for name, tc := range map[string]struct {
		pod    PodBuilder
		placed bool
	}{
		"a tenant":                    {Pod("c/p", "cpu=4"), false},
		"a system namespace":          {Pod("kube-system/p", "cpu=4"), true},
		"a critical pod":              {Pod("c/p", "cpu=4").Priority(criticalPriority), true},
		"a critical pod with a quota": {Pod("a/p", "cpu=4").Priority(criticalPriority), false},
		"a tenant that fits beside":   {Pod("c/p", "cpu=1"), true},
	} {
		t.Run(name, func(t *testing.T) {
			c := reservationCluster(t, Node("n", "cpu=4"), tenantQuota("a", "", "cpu=4"), reservationOf("r", "cpu=3"))
			c.Apply(tc.pod.Label(keys.LabelReservationIgnored, "true"))
			c.Settle()
			if placed := c.Placements()[NameOf(tc.pod)] != ""; placed != tc.placed {
				t.Fatalf("placed is %t: %v", placed, c.Waits())
			}
		})
	}
}

func TestBuiltInNameElsewhereLimitsNobody(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=4"), Quota("a/"+keys.DefaultQuota, "", "cpu=0"), Pod("c/p", "cpu=1"))
		c.ExpectPlaced("c/p")
		if events := c.EventsOf("a/" + keys.DefaultQuota); len(events) != 1 {
			t.Fatalf("got the events %v, want one warning", events)
		}
	})
}

func TestQuotaCountsGPUsByAnyName(t *testing.T) {
	const offered = "cpu=8,nvidia.com/gpu=8,koordinator.sh/gpu=800,koordinator.sh/gpu-core=800,koordinator.sh/gpu-memory-ratio=800,koordinator.sh/gpu-memory=128Gi"
	for _, limit := range []string{"nvidia.com/gpu=2", "koordinator.sh/gpu=200", "koordinator.sh/gpu-memory-ratio=200", "koordinator.sh/gpu-memory=32Gi"} {
		for request, want := range map[string]int{
			"nvidia.com/gpu=1": 2, "koordinator.sh/gpu=50": 4, "koordinator.sh/gpu=200": 1, "koordinator.sh/gpu=800": 0,
			"koordinator.sh/gpu-memory-ratio=40": 5, "koordinator.sh/gpu-memory=8Gi": 4,
		} {
			t.Run(limit+"/"+request, func(t *testing.T) {
				c := New(t, Options{}, append(copiesOf(6, Pod("a/p", request)), tenantQuota("a", "", limit), Node("n", offered))...)
				quotaExpectWaiters(t, c, 6-want, model.WaitingForQuota, "over its max")
			})
		}
	}
}

func TestSharedGPUsAreReclaimedForWholeOnes(t *testing.T) {
	node := Node("n", "cpu=8,nvidia.com/gpu=2,koordinator.sh/gpu=200,koordinator.sh/gpu-core=200,koordinator.sh/gpu-memory-ratio=200")
	c := New(t, Options{}, node, GPUs("n", 2, "16Gi"), tenantQuota("a", "", "nvidia.com/gpu=2"), tenantQuota("b", "nvidia.com/gpu=2", "nvidia.com/gpu=2"))
	c.Apply(copiesOf(4, Pod("a/part", "koordinator.sh/gpu=50"))...)
	expectRunning(t, c, "a/part a/part a/part a/part")
	c.Apply(Pod("b/whole", "nvidia.com/gpu=1"))
	c.Advance(time.Minute)
	expectRunning(t, c, "a/part a/part b/whole")
}

func TestQuotaCountsPods(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), tenantQuota("a", "cpu=4", "cpu=4,pods=2"), tenantQuota("b", "", "cpu=4"), Pod("b/loan", "cpu=4").Priority(9).On("n"))
	c.Apply(copiesOf(3, Pod("a/p", "cpu=1"))...)
	// A max of pods takes nothing from the guarantee.
	c.Advance(time.Minute)
	expectRunning(t, c, "a/p a/p")
	quotaExpectWaiters(t, c, 1, model.WaitingForQuota, "1 pods over its max of 2 pods")
}

func TestPodThatNoNodeCouldTakeIsNoDemand(t *testing.T) {
	for name, hopeless := range map[string]PodBuilder{
		"too large":   Pod("a/p", "cpu=5"),
		"no selected": Pod("a/p", "cpu=4").Selecting("pool=none"),
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, quotaArgs(""), Node("n1", "cpu=4"), Node("n2", "cpu=4"), tenantQuota("a", "", "cpu=8"), tenantQuota("b", "", "cpu=8"), hopeless)
			c.Apply(copiesOf(2, Pod("b/p", "cpu=4"))...)
			c.ExpectPlaced("b/p-0", "b/p-1")
			quotaExpectAnnotated(t, c, keys.AnnotationQuotaRequest, "a/a=0")
			c.Apply(Node("n3", "cpu=8").Label("pool", "none"))
			c.ExpectPlaced("a/p", "b/p-0", "b/p-1")
		})
	}
}

func TestOnlyWhatAQuotaWouldAdmitIsUnschedulable(t *testing.T) {
	unschedulable := func(c *Cluster) (names []string) {
		c.Settle()
		for name, wait := range c.Waits() {
			if wait.Code == model.Unschedulable {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return names
	}
	for name, node := range map[string]string{"full nodes": "cpu=4", "no node of that size": "cpu=1"} {
		t.Run(name, func(t *testing.T) {
			quotaBothWays(t, func(t *testing.T, options Options) {
				c := New(t, options, Node("n", node), Pod("kube-system/fill", node).On("n"), tenantQuota("a", "cpu=4", "cpu=8"))
				c.Apply(copiesOf(5, Pod("a/p", "cpu=4"))...)
				if got := fmt.Sprint(unschedulable(c)); got != "[a/p-0 a/p-1]" {
					t.Fatalf("got %s: %v", got, c.Waits())
				}
				c.ExpectWaiting("a/p-4", model.WaitingForQuota, "over its max of 8 cpu, counting the pods that wait for nodes")
				c.Delete(Pod("a/p-0", ""))
				if got := fmt.Sprint(unschedulable(c)); got != "[a/p-1 a/p-2]" {
					t.Fatalf("after one has gone, got %s: %v", got, c.Waits())
				}
				c.Apply(Node("new", "cpu=16"))
				c.ExpectPlaced("kube-system/fill", "a/p-1", "a/p-2")
			})
		})
	}
}

func TestChildRequestCountsEveryPodAndNoReservation(t *testing.T) {
	gated := Pod("gated", "cpu=4").InQuota("q").With(func(pod *corev1.Pod) { pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "later"}} })
	c := New(t, Options{}, Node("n", "cpu=16"), Quota("org", "cpu=4", "cpu=99").Parent(), Quota("q", "cpu=4", "cpu=6").Under("org"),
		gated, Pod("early", "cpu=2").InQuota("q").InGang("g", 5), Pod("runs", "cpu=1").InQuota("q"), quotaReservation("r", "cpu=3"))
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaChildRequest, "q=7,org=6")
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaRequest, "q=4")
	c.Delete(gated)
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaChildRequest, "q=3,org=3")
}

func TestOwnerRunsElsewhereOnItsReservationsCharge(t *testing.T) {
	for name, maximum := range map[string]string{"in a full quota": "cpu=4", "in one with room": "cpu=6"} {
		t.Run(name, func(t *testing.T) {
			c := reservationCluster(t, Node("n1", "cpu=4"), Quota("q", "cpu=4", maximum), quotaReservation("r", "cpu=4").Reusable(reservationAligned))
			Edit(c, "n1", func(node *corev1.Node) { node.Spec.Unschedulable = true })
			c.Apply(Node("n2", "cpu=16"))
			c.Apply(copiesOf(2, reservationOwner("owner", "cpu=2").InQuota("q").InGang("g", 2))...)
			c.ExpectPlacements(Placements{"r": "n1", "owner-0": "n2", "owner-1": "n2"})
			quotaExpectUsed(t, c, "q=4")

			// The charge pays once, wherever the next owner would run.
			c.Restart()
			c.Apply(reservationOwner("next", "cpu=4").InQuota("q"))
			Edit(c, "n1", func(node *corev1.Node) { node.Spec.Unschedulable = false })
			c.ExpectWaiting("next", model.WaitingForQuota, "over its max")
			c.Delete(Pod("owner-0", ""), Pod("owner-1", ""))
			c.ExpectPlacements(Placements{"r": "n1", "next": "n1"})
			quotaExpectUsed(t, c, "q=4")
		})
	}
}

func TestOwnerThatAvoidsItsReservationIsABorrower(t *testing.T) {
	c := reservationCluster(t, Node("n1", "cpu=4"), Quota("q", "cpu=4", "cpu=4"), Quota("b", "cpu=4", "cpu=4"), quotaReservation("r", "cpu=4"))
	c.Apply(Node("n2", "cpu=4").Label("pool", "other"), reservationOwner("owner", "cpu=4").InQuota("q").Selecting("pool=other"))
	c.ExpectPlaced("r", "owner")
	c.Apply(teamPod("b", "cpu=4"))
	c.Advance(time.Minute)
	c.ExpectPlaced("r", "b")
}

func TestReservationDoesNotPayAgainForAnOwnerThatDisownsIt(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=16"), Quota("q", "cpu=4", "cpu=4"), quotaReservation("r", "cpu=4").Reusable(reservationAligned))
	c.Apply(Pod("former", "cpu=4").InQuota("q").On("n"), reservationOwner("next", "cpu=4").InQuota("q"))
	c.ExpectWaiting("next", model.WaitingForQuota, "over its max")
}
