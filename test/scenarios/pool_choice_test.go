package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// The tests here are of a namespace, vision, that has a quota in both pools.

func TestJobUsesEachMinBeforeItBorrows(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 2, 8), poolQuota("vision", "h", 4, 8))
	for _, step := range []struct{ pod, used string }{
		{"vision/1", "vision-a=2,vision-h=0"}, {"vision/2", "vision-a=2,vision-h=2"},
		{"vision/3", "vision-a=2,vision-h=4"}, {"vision/4", "vision-a=4,vision-h=4"},
	} {
		c.Apply(Pod(step.pod, poolGPUs(2)))
		poolExpectUsed(t, c, step.used)
	}
}

func TestSelectorOrLabelPicksThePool(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 8, 8), poolQuota("vision", "h", 0, 4),
		Pod("vision/selects", poolGPUs(2)).Selecting("model=h"), Pod("vision/names", poolGPUs(2)).InQuota("vision-h"))
	c.ExpectPlacements(Placements{"vision/selects": "h1", "vision/names": "h1"})
	c.Apply(Pod("vision/more", poolGPUs(2)).Selecting("model=h"))
	c.ExpectWaiting("vision/more", model.WaitingForQuota, "quota h > vision-h would be 2 nvidia.com/gpu over its max")
}

func TestJobThatFitsNoPoolStartsInWhicheverFreesUp(t *testing.T) {
	for name, test := range map[string]struct{ ends, node string }{"by room": {"speech/other", "h1"}, "by quota": {"vision/own", "a1"}} {
		t.Run(name, func(t *testing.T) {
			c := twoPools(t, poolQuota("vision", "a", 0, 4), poolQuota("vision", "h", 0, 8), poolQuota("speech", "h", 8, 8),
				Pod("vision/own", poolGPUs(4)).On("a1"), Pod("speech/other", poolGPUs(8)).On("h1"), Pod("vision/p", poolGPUs(4)))
			c.ExpectWaiting("vision/p", model.Unschedulable, "Insufficient nvidia.com/gpu", "The figures are for pool h", "For pool a: quota a")
			decisions := c.Decisions
			if c.Advance(30 * time.Second); c.Decisions != decisions {
				t.Errorf("%d decisions at rest", c.Decisions-decisions)
			}
			c.Delete(Pod(test.ends, ""))
			c.Drain()
			if got := c.Placements()["vision/p"]; got != test.node {
				t.Fatalf("it is on %q, want %s", got, test.node)
			}
		})
	}
}

func TestJobIsWokenByAShareInItsSecondPool(t *testing.T) {
	c := New(t, Options{Tune: func(s *model.Settings) { s.Quotas.Reclaim = false }},
		Pool("a", "model=a"), Pool("h", "model=h"), poolNode("a1"), poolNode("h1"),
		poolQuota("vision", "a", 4, 4), poolQuota("vision", "h", 0, 8), poolQuota("speech", "h", 8, 8),
		Pod("vision/own", poolGPUs(4)).On("a1"), Pod("vision/p", poolGPUs(4)),
		Pod("speech/elsewhere", poolGPUs(8)).With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" }))
	c.ExpectWaiting("vision/p", model.Unschedulable, "over its current share")
	c.Delete(Pod("speech/elsewhere", ""))
	c.Drain()
	if got := c.Placements()["vision/p"]; got != "h1" {
		t.Fatalf("it is on %q, want h1", got)
	}
}

func TestGangStaysInOnePool(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 8, 16), poolQuota("vision", "h", 8, 16))
	c.Apply(Pod("vision/g-0", poolGPUs(8)).InGang("g", 2), Pod("vision/g-1", poolGPUs(8)).InGang("g", 2))
	c.ExpectPlacements(Placements{})
	c.Apply(poolNode("h2"))
	c.ExpectPlacements(Placements{"vision/g-0": "h1", "vision/g-1": "h2"})

	// A replacement waits for its gang's pool, though the other is idle.
	c.Delete(Pod("vision/g-1", ""), poolNode("h2"))
	c.Apply(Pod("vision/g-2", poolGPUs(8)).InGang("g", 2))
	c.ExpectPlacements(Placements{"vision/g-0": "h1"})
	c.Restart()
	c.ExpectPlacements(Placements{"vision/g-0": "h1"})
	c.Apply(poolNode("h3"))
	c.ExpectPlacements(Placements{"vision/g-0": "h1", "vision/g-2": "h3"})
}

func TestGangFollowsTheMembersThatNameAPool(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 8, 8), poolQuota("vision", "h", 0, 8),
		Pod("vision/g-0", poolGPUs(1)).InGang("g", 2), Pod("vision/g-1", poolGPUs(1)).InGang("g", 2).InQuota("vision-h"),
		Pod("vision/split-0", poolGPUs(1)).InGang("split", 2).InQuota("vision-a"), Pod("vision/split-1", poolGPUs(1)).InGang("split", 2).InQuota("vision-h"))
	c.ExpectPlacements(Placements{"vision/g-0": "h1", "vision/g-1": "h1", "vision/split-0": "a1", "vision/split-1": "h1"})
}

func TestFreeRoomInAnyPoolBeatsAnEviction(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 8, 8), poolQuota("vision", "h", 0, 8),
		Pod("vision/low", poolGPUs(8)).On("a1"), Pod("vision/high", poolGPUs(8)).Priority(9))
	c.ExpectPlacements(Placements{"vision/low": "a1", "vision/high": "h1"})
}

func TestJobPreemptsInItsSecondPool(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 8, 8), poolQuota("vision", "h", 8, 8),
		Pod("vision/equal", poolGPUs(8)).Priority(9).On("a1"), Pod("vision/low", poolGPUs(8)).On("h1"), Pod("vision/high", poolGPUs(8)).Priority(9))
	c.ExpectPlacements(Placements{"vision/equal": "a1", "vision/high": "h1"})
}

func TestNominationInTheSecondPoolSurvivesARestart(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 8, 16), poolQuota("vision", "h", 8, 8), poolQuota("batch", "h", 0, 8),
		Pod("vision/own", poolGPUs(8)).On("a1"), Pod("batch/borrower", poolGPUs(8)).On("h1"), Pod("vision/p", poolGPUs(8)))
	c.VictimsLinger = true
	c.Advance(20 * time.Second)
	c.ExpectWaiting("vision/p", model.Unschedulable, "Room is being made for it on node h1")
	c.Restart()
	c.Apply(Pod("batch/again", poolGPUs(8)).Priority(9))
	c.Settle()
	c.Delete(Pod("batch/borrower", ""))
	c.ExpectPlacements(Placements{"vision/own": "a1", "vision/p": "h1"})
	poolExpectEvicted(t, c, "batch/borrower")
}

func TestJobHoldsRoomInOnePoolAndStartsInAny(t *testing.T) {
	service := func(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyAlways }
	for ends, node := range map[string]string{"vision/finite": "h1", "vision/service": "a1"} {
		t.Run(ends, func(t *testing.T) {
			c := twoPools(t, poolQuota("vision", "a", 0, 16), poolQuota("vision", "h", 0, 16),
				Pod("vision/service", poolGPUs(8)).With(service).On("a1"), Pod("vision/finite", poolGPUs(4)).On("h1"), Pod("vision/large", poolGPUs(8)))
			c.Advance(6 * time.Minute)
			c.ExpectWaiting("vision/large", model.Unschedulable, model.RoomHeld+" on node h1")
			c.Apply(Pod("vision/small", poolGPUs(4)))
			c.ExpectPlaced("vision/service", "vision/finite")
			c.Delete(Pod(ends, ""))
			c.Settle()
			if got := c.Placements(); got["vision/large"] != node || node == "a1" && got["vision/small"] != "h1" {
				t.Fatalf("got %v, want the large pod on %s, and no room left held", got, node)
			}
		})
	}
}

func TestOwnerGoesToThePoolOfItsReservation(t *testing.T) {
	reservation := Reservation(Pod("vision/r", poolGPUs(4)).Selecting("model=h"), "app=train").Reusable(schedulingv1alpha1.AllocatePolicyAligned)
	c := twoPools(t, poolQuota("vision", "a", 8, 8), poolQuota("vision", "h", 4, 4), reservation)
	poolExpectUsed(t, c, "vision-a=0,vision-h=4")
	c.Apply(Pod("vision/owner", poolGPUs(2)).Label("app", "train"))
	c.ExpectPlacements(Placements{"r": "h1", "vision/owner": "h1"})
	poolExpectUsed(t, c, "vision-a=0,vision-h=4")

	// In another pool, an owner takes over nothing of the Reservation's charge.
	c.Apply(poolNode("h1").With(func(node *corev1.Node) { node.Spec.Unschedulable = true }), Pod("vision/late", poolGPUs(2)).Label("app", "train"))
	poolExpectUsed(t, c, "vision-a=2,vision-h=4")
}

func TestWaitingJobLearnsOfANewQuotaInAnotherPool(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 0, 4), Pod("vision/p", poolGPUs(8)))
	c.ExpectWaiting("vision/p", model.WaitingForQuota, "over its max")
	c.Apply(poolQuota("vision", "h", 0, 8))
	c.ExpectPlacements(Placements{"vision/p": "h1"})
}

func TestHighestPriorityAsksForNodesInTheSecondPool(t *testing.T) {
	c := twoPools(t, poolQuota("vision", "a", 8, 8), poolQuota("vision", "h", 0, 8), poolQuota("speech", "h", 8, 8),
		Pod("vision/own", poolGPUs(8)).On("a1").Priority(9), Pod("speech/other", poolGPUs(8)).On("h1"), Pod("vision/low", poolGPUs(8)))
	c.ExpectWaiting("vision/low", model.Unschedulable, "The figures are for pool h")
	c.Apply(Pod("vision/high", poolGPUs(8)).Priority(9))
	c.ExpectWaiting("vision/high", model.Unschedulable, "The figures are for pool h")
	c.ExpectWaiting("vision/low", model.WaitingForQuota, "counting the pods that wait for nodes")
}

func TestGangFindsARackInItsSecondPool(t *testing.T) {
	c := New(t, Options{}, Pool("a", "model=a"), Pool("h", "model=h"), poolQuota("vision", "a", 16, 16), poolQuota("vision", "h", 0, 16),
		poolNode("a1").Label("rack", "1"), poolNode("h1").Label("rack", "1"), poolNode("a2").Label("rack", "2"),
		poolNode("h2").Label("rack", "3"), poolNode("h3").Label("rack", "3"))
	for _, name := range []string{"vision/g-0", "vision/g-1"} {
		c.Apply(Pod(name, poolGPUs(8)).InGang("g", 2).Annotate("berth.dev/required-domain", "rack"))
	}
	c.ExpectPlacements(Placements{"vision/g-0": "h2", "vision/g-1": "h3"})
}

func TestGangOfReservationsStaysInOnePool(t *testing.T) {
	c := twoPools(t, poolNode("h2"), poolQuota("vision", "a", 16, 16), poolQuota("vision", "h", 16, 16),
		Reservation(Pod("vision/r-0", poolGPUs(8)).InGang("g", 2), "app=train"), Reservation(Pod("vision/r-1", poolGPUs(8)).InGang("g", 2), "app=train"))
	c.ExpectPlacements(Placements{"r-0": "h1", "r-1": "h2"})
	poolExpectUsed(t, c, "vision-a=0,vision-h=16")
}

func TestGangReclaimsInOnePoolOnly(t *testing.T) {
	c := twoPools(t, poolNode("h2"), poolQuota("vision", "a", 8, 16), poolQuota("vision", "h", 16, 16), poolQuota("batch", "a", 0, 16), poolQuota("batch", "h", 0, 16),
		Pod("batch/a", poolGPUs(8)).On("a1"), Pod("batch/h1", poolGPUs(8)).On("h1"), Pod("batch/h2", poolGPUs(8)).On("h2"),
		Pod("vision/g-0", poolGPUs(8)).InGang("g", 2), Pod("vision/g-1", poolGPUs(8)).InGang("g", 2))
	c.Advance(time.Minute)
	c.ExpectPlaced("batch/a", "vision/g-0", "vision/g-1")
	poolExpectEvicted(t, c, "batch/h1", "batch/h2")
}
