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

func TestQuotaIdleMinIsLentByWeight(t *testing.T) {
	for lends, test := range map[string]struct{ runtime, request, used string }{
		"true":  {"a=4,b=18,c=38", "a=4,b=18,c=50", "a=4,b=18,c=38"},
		"false": {"a=12,b=18,c=30", "a=12,b=18,c=50", "a=4,b=18,c=30"},
	} {
		t.Run("lends="+lends, func(t *testing.T) {
			quotaBothWays(t, func(t *testing.T, options Options) {
				c := New(t, options, Node("n", "cpu=60"), Quota("a", "cpu=12", "cpu=60").Label(keys.LabelQuotaAllowLentResource, lends),
					Quota("b", "cpu=12", "cpu=20"), Quota("c", "cpu=6", "cpu=60"))
				c.Apply(slices.Concat(quotaPods("c", 25, "cpu=2"), quotaPods("b", 9, "cpu=2"), quotaPods("a", 2, "cpu=2"))...)
				quotaExpectAnnotated(t, c, keys.AnnotationQuotaRuntime, test.runtime)
				quotaExpectAnnotated(t, c, keys.AnnotationQuotaRequest, test.request)
				quotaExpectAnnotated(t, c, keys.AnnotationQuotaChildRequest, "a=4,b=18,c=50")
				quotaExpectUsed(t, c, test.used)
			})
		})
	}
}

func TestQuotaOddUnitGoesByName(t *testing.T) {
	c := New(t, quotaArgs(""), Node("n", "cpu=10"))
	for _, name := range []string{"z", "y", "x"} {
		c.Apply(Quota(name, "cpu=0", "cpu=10"))
		c.Apply(Pod(name+"-small", "cpu=3334m").InQuota(name), Pod(name+"-large", "cpu=6666m").InQuota(name))
	}
	c.ExpectPlaced("x-small")
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaRuntime, "x=3334m,y=3333m,z=3333m")
	c.ExpectWaiting("y-small", model.Unschedulable, "quota y would be 1m cpu over its current share of 3333m cpu")
}

func TestQuotaMinsShrinkToWhatTheDefaultQuotaLeaves(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=24"), Pod("kube-system/unlabelled", "cpu=3").On("n"), Quota("a", "cpu=20", "cpu=40"), Quota("b", "cpu=10", "cpu=40"))
		c.Apply(slices.Concat(quotaPods("a", 40, "cpu=1"), quotaPods("b", 40, "cpu=1"))...)
		quotaExpectAnnotated(t, c, keys.AnnotationQuotaRuntime, "a=14,b=7")
		quotaExpectUsed(t, c, "a=14,b=7")
		// Each is below its min, but neither may take from the other.
		if c.Advance(time.Minute); len(c.Evicted) > 0 {
			t.Errorf("evicted %v", c.Evicted)
		}
	})
}

func TestQuotaParentCheck(t *testing.T) {
	start := func(t *testing.T, options Options) *Cluster {
		c := New(t, options, Node("n", "cpu=100"), Quota("org", "cpu=10", "cpu=10").Parent(),
			Quota("a", "cpu=5", "cpu=10").Under("org"), Quota("b", "cpu=5", "cpu=10").Under("org"))
		c.Apply(quotaPods("a", 8, "cpu=1")...)
		quotaExpectUsed(t, c, "org=8,a=8,b=0")
		c.Apply(Pod("late", "cpu=4").InQuota("b"))
		quotaExpectAnnotated(t, c, keys.AnnotationQuotaRuntime, "org=10,a=6,b=4")
		return c
	}
	t.Run("off", func(t *testing.T) { quotaExpectUsed(t, start(t, quotaArgs("")), "org=12,a=8,b=4") })

	for name, options := range map[string]Options{"on": quotaArgs("enableCheckParentQuota: true"), "on by default": {}} {
		t.Run(name, func(t *testing.T) {
			c := start(t, options)
			c.ExpectWaiting("late", model.WaitingForQuota,
				"Insufficient quotas, quotaNameTopo: [org b], runtime: cpu:10, used: cpu:8, pod's request: cpu:4, exceedDimensions: [cpu]")
			c.Delete(Pod("a-0", ""))
			quotaExpectUsed(t, c, "org=7,b=0")
			c.Delete(Pod("a-1", ""))
			quotaExpectUsed(t, c, "org=10,a=6,b=4")
		})
	}
}

func TestQuotaMinsThatPromiseTooMuchStopNobody(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		const gpu = "example.com/gpu"
		c := New(t, options, Node("n1", gpu+"=8"), Node("n2", gpu+"=8"), Quota("x", gpu+"=8", gpu+"=8"), Quota("y", gpu+"=10", gpu+"=16"))
		c.Apply(quotaPods("x", 2, gpu+"=4")...)
		c.ExpectPlaced("x-0", "x-1")
		gangExpectRest(t, c)
		gangExpectEvent(t, c, "y", "Invalid", "add up to more than the cluster has")
	})
}

func TestQuotaUseFollowsPodsThatComeAndGo(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=48"), Quota("q", "cpu=10", "cpu=40"), Pod("base", "cpu=5").InQuota("q").On("n"))
		for i := range 200 {
			pod := Pod(fmt.Sprint("pod-", i), "cpu=1").InQuota("q")
			c.Apply(pod)
			c.ExpectPlaced("base", pod.Name)
			quotaExpectUsed(t, c, "q=6")
			c.Delete(pod)
			quotaExpectUsed(t, c, "q=5")
		}

		c.Apply(Pod("large", "cpu=36").InQuota("q"))
		c.ExpectWaiting("large", model.WaitingForQuota, "1 cpu over its max of 40 cpu")
		quotaSetMax(c, "q", "cpu=41")
		c.ExpectPlaced("base", "large")
	})
}

func TestQuotaShareThatGrowsWakesItsPods(t *testing.T) {
	for name, relieve := range map[string]func(*Cluster){
		"a node joins":        func(c *Cluster) { c.Apply(Node("more", "cpu=8")) },
		"a rival gives up":    func(c *Cluster) { c.Delete(Pod("b-0", "")) },
		"a rival is capped":   func(c *Cluster) { quotaSetMax(c, "b", "cpu=2") },
		"a rival's pod fails": func(c *Cluster) { gangSetPhase(c, corev1.PodFailed, "b-0") },
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, quotaArgs(""), Node("n", "cpu=8"), Quota("a", "", "cpu=8"), Quota("b", "", "cpu=8"),
				Pod("a-0", "cpu=6").InQuota("a"), Pod("b-0", "cpu=6").InQuota("b"))
			quotaExpectWaiters(t, c, 2, model.Unschedulable, "2 cpu over its current share of 4 cpu")
			relieve(c)
			quotaExpectUsed(t, c, "a=6")
		})
	}
}

func TestQuotaPodsThatCouldNeverRunTakeNoShare(t *testing.T) {
	for name, rival := range map[string]PodBuilder{
		"gated":                 Pod("rival", "cpu=6").With(func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "g"}} }),
		"invalid":               Pod("rival", "cpu=6").Annotate(keys.AnnotationReservationAffinity, "{"),
		"waiting for its gang":  Pod("rival", "cpu=6").InGang("g", 2),
		"over its max":          Pod("rival", "cpu=8"),
		"larger than the whole": Pod("rival", "cpu=6,memory=2Ti"),
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, quotaArgs(""), Node("n", "cpu=8,memory=1Ti"), Quota("a", "", "cpu=8"), Quota("b", "", "cpu=7"),
				rival.InQuota("b"), Pod("a-0", "cpu=6").InQuota("a"))
			c.ExpectPlaced("a-0")
			quotaExpectAnnotated(t, c, keys.AnnotationQuotaRequest, "a=6,b=0")
		})
	}
}

func TestQuotaPodsOfOtherSchedulersCount(t *testing.T) {
	foreign := func(name, requests string) PodBuilder {
		return Pod(name, requests).InQuota("q").With(func(p *corev1.Pod) { p.Spec.SchedulerName = "other" })
	}
	c := New(t, Options{}, Node("n", "cpu=16"), Quota("q", "", "cpu=8"), foreign("bound", "cpu=3").On("n"), foreign("pending", "cpu=2"))
	quotaExpectUsed(t, c, "q=3")
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaRequest, "q=5")
}

func TestQuotaFiguresAreRebuiltAndNeverTrusted(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=8"), Quota("q", "", "cpu=2"))
	c.Apply(quotaPods("q", 3, "cpu=1")...)
	quotaExpectUsed(t, c, "q=2")

	writes := c.Writes
	c.Restart()
	if c.Advance(time.Minute); c.Writes != writes {
		t.Errorf("a restart caused %d writes", c.Writes-writes)
	}

	Edit(c, "q", func(q *quotaObject) {
		q.Status.Used, q.Annotations[keys.AnnotationQuotaRuntime], q.Annotations[keys.AnnotationQuotaRequest] = nil, `{"cpu":"99"}`, "{"
	})
	c.Restart()
	quotaExpectUsed(t, c, "q=2")
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaRuntime, "q=2")
	quotaExpectAnnotated(t, c, keys.AnnotationQuotaRequest, "q=3")
}

func TestQuotaLoanLeavesAMinThatIsNotLent(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=10"), Quota("borrower", "", "cpu=10"), Quota("org", "cpu=4", "cpu=10").Parent(),
		Quota("team", "cpu=4", "cpu=10").Parent().Under("org"),
		Quota("keeper", "cpu=4", "cpu=10").Under("team").Label(keys.LabelQuotaAllowLentResource, "false"))
	c.Apply(quotaPods("borrower", 5, "cpu=2")...)
	quotaExpectUsed(t, c, "borrower=6")
	Edit(c, "keeper", func(q *quotaObject) { delete(q.Labels, keys.LabelQuotaAllowLentResource) })
	quotaExpectUsed(t, c, "borrower=10")
}

func TestQuotaSeparateTreeSharesOnlyItsTotal(t *testing.T) {
	root := Quota("pool", "cpu=36", "cpu=4611686018427387").Parent().Label(keys.LabelQuotaTreeID, "7").Label(keys.LabelQuotaIsRoot, "true")
	c := New(t, Options{Tune: func(s *model.Settings) { s.Quotas.MultiTree = true }}, Node("n", "cpu=48"),
		quotaAnnotated(root, keys.AnnotationQuotaTotalResource, `{"cpu":"36"}`), Quota("a", "", "cpu=99").Under("pool"), Quota("b", "", "cpu=99"))
	// The other tree's room is idle, but it is not lent.
	c.Apply(quotaPods("b", 4, "cpu=6")...)
	quotaExpectUsed(t, c, "b=12")
	c.Apply(quotaPods("a", 8, "cpu=6")...)
	quotaExpectUsed(t, c, "a=36,b=12")
}
