package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/engine"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestQuotaProtectedPodsMustFitTheMin(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=100"), Quota("q", "cpu=4", "cpu=20"), quotaProtected(Pod("first", "cpu=3")).InQuota("q").On("n"),
			quotaProtected(Pod("second", "cpu=2")).InQuota("q"), Pod("ordinary", "cpu=2").InQuota("q"))
		c.ExpectPlaced("first", "ordinary")
		c.ExpectWaiting("second", model.WaitingForQuota,
			"Insufficient non-preemptible quotas, quotaName: q, min: cpu:4, nonPreemptibleUsed: cpu:3, pod's request: cpu:2, exceedDimensions: [cpu]")
		quotaExpectAnnotated(t, c, keys.AnnotationQuotaNonPreemptibleUsed, "q=3")
		quotaExpectAnnotated(t, c, keys.AnnotationQuotaNonPreemptibleRequest, "q=5")
		Edit(c, "q", func(q *quotaObject) { q.Spec.Min = Amounts("cpu=5") })
		c.ExpectPlaced("first", "second", "ordinary")
	})
}

func TestQuotaReasonSaysWhetherNodesWouldHelp(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=2"), Quota("q", "", "cpu=2"))
		c.Apply(quotaPods("q", 5, "cpu=1")...)
		quotaExpectWaiters(t, c, 3, model.WaitingForQuota, "quotaName: q")
		quotaSetMax(c, "q", "cpu=5")
		quotaExpectWaiters(t, c, 3, model.Unschedulable, "cpu")
		quotaSetMax(c, "q", "cpu=2")
		quotaExpectWaiters(t, c, 3, model.WaitingForQuota, "quotaName: q")
	})
}

func TestQuotaRefusalReadsWell(t *testing.T) {
	const limits = "cpu=8,memory=16Gi,example.com/gpu=2"
	c := New(t, Options{}, Node("n", "cpu=64,memory=256Gi,example.com/gpu=8"),
		Quota("firm", "", "cpu=64,memory=256Gi,example.com/gpu=8").Parent(), Quota("org", "", limits).Parent().Under("firm"),
		Quota("a", "", limits).Under("org"), Quota("b", "", limits).Under("org"),
		Pod("running", "cpu=1500m,memory=12Gi,example.com/gpu=2").InQuota("a").On("n"),
		Pod("late", "cpu=500m,memory=4608Mi,example.com/gpu=1").InQuota("b"))
	const want = "quota firm > org would be 1 example.com/gpu, 512Mi memory over its max of 2 example.com/gpu, 16Gi memory " +
		"(Insufficient quotas, quotaNameTopo: [org b], runtime: cpu:2,example.com/gpu:2,memory:16Gi, " +
		"used: cpu:1500m,example.com/gpu:2,memory:12Gi, pod's request: cpu:500m,example.com/gpu:1,memory:4608Mi, " +
		"exceedDimensions: [example.com/gpu memory])"
	c.ExpectWaiting("late", model.WaitingForQuota, want)
	gangExpectEvent(t, c, "late", "FailedScheduling", want)
}

func TestQuotaChecksOnlyWhatThePodRequestsAndTheMaxLists(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=8,memory=64Gi,example.com/gpu=8"), Quota("q", "", "cpu=4,example.com/gpu=1"),
			Pod("over", "example.com/gpu=2").InQuota("q").On("n"), Pod("plain", "cpu=1,memory=60Gi").InQuota("q"))
		c.ExpectPlaced("over", "plain")
	})
}

func TestQuotaMembership(t *testing.T) {
	const fallback = "koordinator-system/" + keys.DefaultQuota
	c := New(t, trusting(), Node("n", "cpu=64"), Quota("labelled", "", "cpu=64"), Quota("team/team", "", "cpu=64"), Quota(fallback, "", "cpu=64"),
		quotaAnnotated(Quota("lister", "", "cpu=64"), keys.AnnotationQuotaNamespaces, `["team","dev"]`),
		Pod("team/by-label", "cpu=1").InQuota("labelled"), Pod("team/by-name", "cpu=2"), Pod("dev/by-list", "cpu=4"),
		Pod("other/by-default", "cpu=8"), Pod("team/by-typo", "cpu=16").InQuota("new"))
	quotaExpectUsed(t, c, "labelled=1,team/team=2,lister=4,"+fallback+"=24")

	c.Apply(Quota("new", "", "cpu=64"))
	quotaExpectUsed(t, c, "new=16,"+fallback+"=8")
	Edit(c, "team/by-label", func(p *corev1.Pod) { p.Labels[keys.LabelQuotaName] = "new" })
	quotaExpectUsed(t, c, "labelled=0,new=17")
	c.Delete(Quota("team/team", "", ""))
	quotaExpectUsed(t, c, "lister=6")
}

func TestQuotaDefaultMaxBindsOnlyWithReclaimOrWithoutShares(t *testing.T) {
	for args, want := range map[string][]string{
		"":                          {"small", "large"},
		"monitorAllQuotas: true":    {"small"},
		"enableRuntimeQuota: false": {"small"},
	} {
		c := New(t, quotaArgs("defaultQuotaGroupMax: {cpu: 4}, "+args), Node("n", "cpu=8"), Pod("small", "cpu=1").On("n"), Pod("large", "cpu=4"))
		c.ExpectPlaced(want...)
	}
}

func TestQuotaIsGivenBackWhenABindFails(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=8"), Quota("q", "", "cpu=2"), Pod("unlucky", "cpu=2").InQuota("q").Priority(1), Pod("next", "cpu=2").InQuota("q"))
	c.OnBind = func(b engine.Binding) error {
		c.OnBind = nil
		return gangRefuseBind("unlucky")(b)
	}
	c.Drain()
	if placed := c.Placements(); placed["next"] == "" {
		t.Fatalf("placed: %v", placed)
	}
}

func quotaGang(name, quota string, minimum, size int, requests string) []Object {
	members := gangOf(name, minimum, size, requests)
	for _, member := range members {
		member.GetLabels()[keys.LabelQuotaName] = quota
	}
	return members
}

func TestQuotaPassesAGangWhole(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=100"), Quota("q", "", "cpu=8"), Pod("running", "cpu=3").InQuota("q").On("n"))
		c.Apply(quotaGang("g", "q", 3, 3, "cpu=2")...)
		quotaExpectWaiters(t, c, 3, model.WaitingForQuota, "quota q would be 1 cpu over its max of 8 cpu")
		quotaExpectUsed(t, c, "q=3")

		// The gang holds none of the quota while it waits.
		c.Apply(Pod("lone", "cpu=5").InQuota("q"))
		c.ExpectPlaced("running", "lone")
		c.Delete(Pod("lone", ""))
		c.ExpectPlaced("running")
		c.Delete(Pod("running", ""))
		c.ExpectPlaced("g-0", "g-1", "g-2")
		quotaExpectUsed(t, c, "q=6")
	})
}

func TestQuotaLimitsTheMembersBeyondAGangsMinimum(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=100"), Quota("q", "", "cpu=7"))
		c.Apply(quotaGang("g", "q", 2, 5, "cpu=2")...)
		quotaExpectUsed(t, c, "q=6")
		quotaExpectWaiters(t, c, 2, model.WaitingForQuota, "over its max of 7 cpu")
	})
}

func TestQuotaOfOneMemberStopsTheWholeGang(t *testing.T) {
	quotaBothWays(t, func(t *testing.T, options Options) {
		c := New(t, options, Node("n", "cpu=100"), Quota("roomy", "", "cpu=50"), Quota("tight", "", "cpu=1"),
			Pod("ps", "cpu=2").InGang("g", 2).InQuota("roomy"), Pod("worker", "cpu=2").InGang("g", 2).InQuota("tight"))
		quotaExpectWaiters(t, c, 2, model.WaitingForQuota, "quotaName: tight")
		quotaExpectUsed(t, c, "roomy=0,tight=0")
		quotaSetMax(c, "tight", "cpu=2")
		c.ExpectPlaced("ps", "worker")
	})
}

func TestQuotaLeavesNoRoomIdleForFairness(t *testing.T) {
	start := func(options Options) *Cluster {
		c := New(t, options, Node("n", "cpu=8"), Quota("a", "", "cpu=8"), Quota("b", "", "cpu=8"))
		c.Apply(quotaGang("first", "a", 2, 2, "cpu=4")...)
		c.Apply(quotaGang("second", "b", 2, 2, "cpu=4")...)
		return c
	}
	start(quotaArgs("")).ExpectPlaced()

	c := start(Options{})
	if c.Advance(time.Hour); len(c.Placements()) != 2 || len(c.Evicted) > 0 {
		t.Errorf("placed %v and evicted %v, want one whole gang left in peace", c.Placements(), c.Evicted)
	}
}

func TestQuotaForgetsAGangThatVanishedUnseen(t *testing.T) {
	member := func(name string) Object { return Pod(name, "cpu=1").InPodGroup("g").InQuota("q") }
	c := New(t, Options{}, Node("n", "cpu=8"), Quota("q", "", "cpu=2"), PodGroup("g", 2), member("one"), member("two"))
	quotaExpectUsed(t, c, "q=2")

	// The engine learns of all this at once, as after a relist.
	c.Delete(member("one"), member("two"), PodGroup("g", 2))
	c.Apply(PodGroup("g", 2), member("one"))
	c.ExpectWaiting("one", model.WaitingForGang)
	quotaExpectUsed(t, c, "q=0")

	c.Apply(member("two"))
	c.ExpectPlaced("one", "two")
	quotaExpectUsed(t, c, "q=2")
}
