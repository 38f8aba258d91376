package quota

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

func organisation() []*model.ElasticQuota {
	return []*model.ElasticQuota{
		newQuota("org", "10", "10", asParent()), newQuota("a", "5", "10", under("org")), newQuota("b", "5", "10", under("org")),
	}
}

func TestParentCheckOff(t *testing.T) {
	c := newCluster(t, koordinator(), "100", organisation()...)
	c.running(c.pod("a", "8"))
	c.admitted(c.submit(c.pod("b", "4")))
	c.wantRuntimes(map[string]string{"org": "cpu:10", "a": "cpu:6", "b": "cpu:4"})
	c.wantUsed("org", "cpu:12")
	// The share is all that refuses, but it is the parent's max that keeps it low.
	c.refused(c.submit(c.pod("a", "1")), model.WaitingForQuota, "quota org > a would be 3 cpu over its current share of 6 cpu")
}

func TestParentCheckOn(t *testing.T) {
	c := newCluster(t, defaults(), "100", organisation()...)
	c.running(c.pod("a", "6"))
	first, second, waiting := c.running(c.pod("a", "1")), c.running(c.pod("a", "1")), c.pod("b", "4")
	refusal := c.refused(c.submit(waiting), model.WaitingForQuota,
		"quota org would be 2 cpu over its max of 10 cpu "+
			"(Insufficient quotas, quotaNameTopo: [org b], runtime: cpu:10, used: cpu:8, pod's request: cpu:4, exceedDimensions: [cpu])")
	c.Release(first.UID)
	c.wantRelieved(refusal, false)
	c.Release(second.UID)
	c.wantRelieved(refusal, true)
	c.admitted(c.submit(waiting))
}

func TestNonPreemptiblePodsMustFitMin(t *testing.T) {
	c := newCluster(t, defaults(), "100", newQuota("q", "4", "20"))
	c.running(nonPreemptible(c.pod("q", "3")))
	c.refused(c.submit(nonPreemptible(c.pod("q", "2"))), model.WaitingForQuota,
		"Insufficient non-preemptible quotas, quotaName: q, min: cpu:4, nonPreemptibleUsed: cpu:3, pod's request: cpu:2, exceedDimensions: [cpu]")
	c.admitted(c.submit(c.pod("q", "2")))
}

func TestOnlyRequestedAndListedResourcesCount(t *testing.T) {
	c := newCluster(t, defaults(), "100 gpu=8 memory=1Gi", newQuota("q", "", "4 gpu=1"))
	c.running(c.pod("q", "gpu=2"))
	c.admitted(c.submit(c.pod("q", "1 memory=1Gi")))
	c.wantUsed("q", "cpu:1,gpu:2")
}

func TestCodeSaysWhetherNodesHelp(t *testing.T) {
	c := newCluster(t, defaults(), "2", newQuota("q", "", "2"))
	c.admitted(c.submit(c.pod("q", "2")))
	pod := c.pod("q", "1")
	refusal := c.refused(c.submit(pod), model.WaitingForQuota, "quotaName: q")
	c.SetQuota(newQuota("q", "", "5"))
	c.wantRelieved(refusal, true)
	refusal = c.refused(c.submit(pod), model.Unschedulable, "over its current share of 2 cpu")
	c.wantRelieved(refusal, false)
	c.AddCapacity(amounts("2"))
	c.wantRelieved(refusal, true)
	c.admitted(c.submit(pod))
}

func TestAdmitCountsAPodThatIsNotDemand(t *testing.T) {
	c := newCluster(t, defaults(), "48", newQuota("q", "10", "40"))
	c.admitted(c.Admit(c.pod("q", "20"), nil))
	c.wantRuntimes(map[string]string{"q": "<empty>"})
}

func TestBuiltInMaxBindsWithReclaim(t *testing.T) {
	settings := koordinator()
	settings.DefaultMax = list("4")
	c := newCluster(t, settings, "8")
	c.admitted(c.submit(c.pod("", "5")))
	settings.Reclaim = true
	c = newCluster(t, settings, "8")
	c.refused(c.submit(c.pod("", "5")), model.WaitingForQuota, "quotaName: "+keys.DefaultQuota)
	c.SetQuota(newQuota(keys.DefaultQuota, "", "6", in(settings.Namespace)))
	c.admitted(c.submit(c.pod("", "5")))
}

func TestARefusalCountsTheMembersBeforeIt(t *testing.T) {
	c := newCluster(t, defaults(), "100", newQuota("q", "", "4"))
	first, second := c.running(c.pod("q", "1")), c.running(c.pod("q", "1"))
	refusal := c.refused(c.submit(c.pod("q", "2"), c.pod("q", "2")), model.WaitingForQuota, "counting the members placed before")
	c.wantRelieved(refusal, false)
	c.Release(first.UID)
	c.wantRelieved(refusal, false)
	c.Release(second.UID)
	c.wantRelieved(refusal, true)
}

func TestUnchargedReservations(t *testing.T) {
	settings := koordinator()
	settings.RuntimeQuota = false
	c := newCluster(t, settings, "20", newQuota("q", "", "5"))
	first := standIn(c.pod("q", "4"))
	c.admitted(c.submit(first))
	c.admitted(c.submit(standIn(c.pod("q", "4"))))
	c.wantUsed("q", "<empty>")
	c.refused(c.submit(standIn(c.pod("q", "6"))), model.WaitingForQuota, "max")
	c.admitted(c.submit(c.pod("q", "4")))
	c.refused(c.Admit(c.pod("q", "4"), &Draw{StandIn: first, Amount: amounts("4")}), model.WaitingForQuota, "used: cpu:4")
}

func TestChargedReservations(t *testing.T) {
	c := newCluster(t, defaults(), "100", append(organisation(), newQuota("other", "", "1"))...)
	reserved := standIn(c.pod("a", "5"))
	c.admitted(c.submit(reserved))
	c.refused(c.submit(standIn(c.pod("a", "1"))), model.WaitingForQuota, "non-preemptible")
	c.running(c.pod("a", "7"))

	draw := &Draw{StandIn: reserved, Amount: amounts("3")}
	c.admitted(c.Admit(nonPreemptible(c.pod("a", "3")), draw))
	c.admitted(c.Admit(c.pod("b", "3"), draw))
	c.refused(c.Admit(c.pod("a", "4"), draw), model.WaitingForQuota, "quotaName: a")
	c.refused(c.Admit(c.pod("other", "3"), draw), model.WaitingForQuota, "quotaName: other")
	c.wantUsed("org", "cpu:12")
}

func TestAnOwnerDrawsOnThePoolThatItsReservationHolds(t *testing.T) {
	c := newCluster(t, defaults(), "8", newQuota("q", "", "8"))
	reserved, owner := c.running(standIn(c.pod("", "8"))), c.pod("q", "8")
	c.refused(c.submit(owner), model.Unschedulable, "share")
	c.admitted(c.Admit(owner, &Draw{StandIn: reserved, Amount: amounts("8")}))
}

func TestMembership(t *testing.T) {
	own := newQuota("default", "", "9", in("default"))
	listing := newQuota("listing", "", "9", annotation(keys.AnnotationQuotaNamespaces, `["default"]`))
	c := newCluster(t, koordinator(), "9", own, listing)
	c.running(c.pod("", "1"))
	c.running(c.pod("later", "2"))
	c.wantUsed("default", "cpu:1")
	c.wantUsed(keys.DefaultQuota, "cpu:2")
	c.RemoveQuota(own)
	c.SetQuota(newQuota("later", "", "9"))
	c.wantUsed("listing", "cpu:1")
	c.wantUsed("later", "cpu:2")

	settings := koordinator()
	settings.DisableDefault = true
	c = newCluster(t, settings, "99", own)
	c.admitted(c.submit(c.pod("", "20")))
	c.wantUsed(keys.RootQuota, "<empty>")
}

func TestIgnoredOverhead(t *testing.T) {
	settings := defaults()
	settings.IgnorePodOverhead = true
	c := newCluster(t, settings, "9", newQuota("q", "", "2"))
	pod := c.pod("q", "2250m")
	pod.Object.Spec.Overhead = list("250m")
	c.admitted(c.submit(pod))
	c.wantUsed("q", "cpu:2")
}

func TestAttainableAndWithinMin(t *testing.T) {
	c := newCluster(t, defaults(), "20", append(organisation(), newQuota("big", "", "99"), newQuota("lost", "9", "9", under("gone")))...)
	c.running(c.pod("a", "3"))
	for name, test := range map[string]struct {
		pods                  []*model.Pod
		attainable, withinMin bool
	}{
		"up to min":         {[]*model.Pod{c.pod("a", "2"), c.pod("b", "5")}, true, true},
		"past min together": {[]*model.Pod{c.pod("a", "2"), c.pod("a", "8")}, true, false},
		"past parent's max": {[]*model.Pod{c.pod("a", "6"), c.pod("b", "5")}, false, false},
		"past the cluster":  {[]*model.Pod{c.pod("big", "21")}, false, false},
		"unknown resource":  {[]*model.Pod{c.pod("big", "gpu=1")}, false, false},
		"default quota":     {[]*model.Pod{c.pod("", "1")}, true, false},
		"broken quota":      {[]*model.Pod{c.pod("lost", "1")}, false, false},
	} {
		if attainable, withinMin := c.Attainable(test.pods), c.WithinMin(test.pods); attainable != test.attainable || withinMin != test.withinMin {
			t.Errorf("%s: attainable %t, within min %t", name, attainable, withinMin)
		}
	}
}

func TestHugeSumsAreUndoneExactly(t *testing.T) {
	c := newCluster(t, defaults(), "memory=9", newQuota("q", "", "memory=9"))
	var pods []*model.Pod
	for range 2048 {
		pods = append(pods, c.running(c.pod("q", "memory=8Pi")))
	}
	refusal := c.refused(c.submit(c.pod("q", "memory=1")), model.WaitingForQuota, "max")
	for _, pod := range pods {
		c.Release(pod.UID)
	}
	c.wantRelieved(refusal, true)
	c.wantUsed("q", "<empty>")
}

func TestReleaseAt(t *testing.T) {
	pod, late := newPod("pod", "", nil), model.QuotaSettings{IgnoreTerminatingPods: true}
	if _, early := ReleaseAt(pod, late); early {
		t.Error("a live pod is released")
	}
	pod.Object.DeletionTimestamp, pod.Object.DeletionGracePeriodSeconds = ptr.To(metav1.Unix(100, 0)), ptr.To[int64](30)
	if _, early := ReleaseAt(pod, defaults()); early {
		t.Error("released without a gate")
	}
	if at, early := ReleaseAt(pod, late); !early || !at.Equal(time.Unix(130, 0)) {
		t.Errorf("after the grace period: %v, %t", at, early)
	}
	if at, early := ReleaseAt(pod, model.QuotaSettings{IgnoreTerminatingPodsAtOnce: true}); !early || !at.IsZero() {
		t.Errorf("at once: %v, %t", at, early)
	}
}

func TestJobThatAwaitsNodesIsCountedWhole(t *testing.T) {
	t.Run("with a member that is inactive", func(t *testing.T) {
		c := newCluster(t, defaults(), "9", newQuota("team", "", "3"))
		active, unfit := c.pod("team", "2"), c.pod("team", "2")
		c.SetDemand(active)
		c.SetInactive(unfit)
		c.refused(c.AwaitNodes([]*model.Pod{active, unfit}), model.WaitingForQuota, "1 cpu over its max of 3 cpu")
	})
	t.Run("with members in a parent and its child, and no parent check", func(t *testing.T) {
		c := newCluster(t, koordinator(), "9", newQuota("org", "", "3", asParent()), newQuota("team", "", "3", under("org")))
		c.refused(c.AwaitNodes([]*model.Pod{c.pod("org", "2"), c.pod("team", "2")}), model.WaitingForQuota, "quota org would be 1 cpu over its max")
	})
}
