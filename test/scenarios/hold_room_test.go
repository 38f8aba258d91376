package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

const holdRoomAfter = 5 * time.Minute

// expectHolders takes the workload of each pod that says that room is held for it.
func expectHolders(t *testing.T, c *Cluster, want string) {
	t.Helper()
	c.Settle()
	var holders []string
	for name, wait := range c.Waits() {
		if strings.Contains(wait.Message, "Room is being held for it") {
			holders = append(holders, name)
		}
	}
	if !sameWorkloads(holders, want) {
		t.Fatalf("room is held for %v, want %q\nwaiting: %v", holders, want, c.Waits())
	}
}

func nonStrict(member PodBuilder, waitTime string) PodBuilder {
	return member.Annotate(keys.AnnotationGangMode, "NonStrict").Annotate(keys.AnnotationGangWaitingTime, waitTime)
}

func asService(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyAlways }

func controlledBy(kind string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "owner", UID: "owner", Controller: new(true)}}
	}
}

// holding returns a cluster in which the jobs have waited long enough to hold room.
func holding(t *testing.T, objects ...Object) *Cluster {
	t.Helper()
	c := New(t, Options{}, objects...)
	c.Advance(holdRoomAfter)
	return c
}

func TestHoldLetsAGangThroughAStreamOfSmallPods(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	c := New(t, Options{}, Node("n1", gpu+"=4"), Node("n2", gpu+"=4"))
	small := func(i int) Object { return Pod(fmt.Sprintf("small-%d", i), gpu+"=1") }
	for i := range 8 {
		c.Apply(small(i))
	}
	c.Drain()
	c.Apply(gangOf("g", 2, 2, gpu+"=4")...)
	ended := 0
	turnOver := func() {
		c.Advance(2 * time.Second)
		c.Delete(small(ended))
		c.Apply(small(ended + 8))
		ended++
		c.Drain()
	}

	for c.Clock.Since(Start()) < holdRoomAfter-2*time.Second {
		if turnOver(); len(c.Placements()) != 8 {
			t.Fatalf("room is idle after only %v: %v", c.Clock.Since(Start()), c.Placements())
		}
	}
	for range 8 {
		turnOver()
	}
	c.ExpectPlaced("g-0", "g-1")
	expectEvicted(t, c, "")
}

func TestHoldCountsOnlyOnWorkThatEnds(t *testing.T) {
	busy := func() PodBuilder { return Pod("busy", "cpu=2").On("n") }
	for name, tc := range map[string]struct {
		inTheWay Object
		holds    bool
	}{
		"a pod that runs once":  {busy(), true},
		"one that is retried":   {busy().With(func(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyOnFailure }), true},
		"a protected pod":       {busy().Label(keys.LabelDisablePreemptible, "true").Priority(1000), true},
		"a service":             {busy().With(asService), false},
		"an operator's service": {busy().With(asService).With(controlledBy("CloneSet")), false},
		"a service with an end": {busy().With(asService).With(func(pod *corev1.Pod) { pod.Spec.ActiveDeadlineSeconds = new(int64(7200)) }), true},
		"a Reservation":         {reservationOf("busy", "cpu=2"), false},
	} {
		t.Run(name, func(t *testing.T) {
			c := holding(t, Node("n", "cpu=4"), tc.inTheWay, Pod("large", "cpu=4"))
			c.Apply(Pod("small", "cpu=1"))
			if !tc.holds {
				c.ExpectPlaced("busy", "small")
				return
			}
			c.ExpectWaiting("small", model.Unschedulable, "kept for default/large")
			c.Delete(tc.inTheWay)
			c.ExpectPlaced("large")
		})
	}
}

func TestHoldTakesNoMoreThanTheJobNeeds(t *testing.T) {
	c := holding(t, Node("n1", "cpu=4"), Node("n2", "cpu=4"),
		Pod("service", "cpu=2").On("n1").With(asService), Pod("batch", "cpu=2").On("n2"), Pod("large", "cpu=4"))
	c.Apply(copiesOf(2, Pod("small", "cpu=2"))...)
	c.ExpectPlacements(Placements{"service": "n1", "batch": "n2", "small-0": "n1"})
	expectHeldOn(t, c, "large", "n2")
}

func TestHoldIsAllOrNothing(t *testing.T) {
	c := holding(t, append(gangOf("g", 2, 2, "cpu=4"),
		Node("n1", "cpu=4"), Node("n2", "cpu=4"), Pod("service", "cpu=2").On("n1").With(asService))...)
	expectHolders(t, c, "")
	c.Apply(Pod("other", "cpu=4"))
	c.ExpectPlaced("service", "other")
}

func TestHoldersTakeTurnsOnANode(t *testing.T) {
	busy := []Object{Pod("busy-1", "cpu=2").On("n1"), Pod("busy-2", "cpu=2").On("n2")}
	a, b := gangOf("a", 2, 2, "cpu=3"), gangOf("b", 2, 2, "cpu=3")
	c := holding(t, slices.Concat([]Object{Node("n1", "cpu=4"), Node("n2", "cpu=4")}, busy, a, b)...)
	expectHolders(t, c, "a a b b")
	c.Delete(busy...)
	c.ExpectPlaced("a-0", "a-1")
	c.Advance(3 * time.Second)
	expectHolders(t, c, "b b")
	c.Delete(a...)
	c.ExpectPlaced("b-0", "b-1")
}

func TestHoldersShareANodeThatHasRoomForBoth(t *testing.T) {
	c := holding(t, append(copiesOf(2, Pod("large", "cpu=4")), Node("n", "cpu=8"), Pod("busy", "cpu=7").On("n"))...)
	expectHolders(t, c, "large large")
	c.Apply(copiesOf(2, Pod("small", "cpu=1"))...)
	c.Delete(Pod("busy", ""))
	c.ExpectPlaced("large-0", "large-1")
}

func TestHoldKeepsRoomInTheQuotaToo(t *testing.T) {
	busy := Pod("busy", "cpu=2").InQuota("q").On("n")
	c := holding(t, Node("n", "cpu=100"), Quota("q", "cpu=0", "cpu=4"), busy, Pod("large", "cpu=4").InQuota("q"))
	c.Apply(Pod("small", "cpu=1").InQuota("q"), Pod("outsider", "cpu=1"))
	c.ExpectPlaced("busy", "outsider")
	c.Delete(busy)
	c.ExpectPlaced("large", "outsider")
}

func TestHolderStartsOnceAPodOnAnotherNodeFreesItsQuota(t *testing.T) {
	busy := Pod("busy", "cpu=2").InQuota("q").On("far")
	c := holding(t, Node("near", "cpu=4").Label("pool", "near"), Node("far", "cpu=4"), Quota("q", "cpu=0", "cpu=4"),
		busy, Pod("large", "cpu=4").InQuota("q").Selecting("pool=near"))
	expectHolders(t, c, "large")
	c.Delete(busy)
	c.ExpectPlaced("large")
}

func TestHoldKeepsTheQuotaThatATerminatingPodWillFree(t *testing.T) {
	inQuota := func(name, requests string) PodBuilder { return Pod(name, requests).InQuota("q").Priority(5) }
	c := holding(t, Node("near", "cpu=4").Label("pool", "near"), Node("far", "cpu=100").Label("pool", "far"), Quota("q", "cpu=0", "cpu=6"),
		Pod("low", "cpu=1").On("far"), inQuota("first", "cpu=2").On("far"), inQuota("second", "cpu=4").On("far"),
		inQuota("large", "cpu=4").Selecting("pool=near"))
	Edit(c, "first", terminatingSlowly)
	c.Apply(inQuota("small", "cpu=2").Selecting("pool=far"))
	c.Settle()
	c.Delete(Pod("first", ""))
	c.ExpectPlaced("low", "second")
}

func TestHoldInAQuotaDoesNotKeepAHigherPriorityWaiting(t *testing.T) {
	c := holding(t, append(copiesOf(2, Pod("busy", "cpu=2").InQuota("q").On("far")),
		Node("near", "cpu=4").Label("pool", "near"), Node("far", "cpu=100").Label("pool", "far"), Quota("q", "cpu=0", "cpu=4"),
		Pod("large", "cpu=4").InQuota("q").Selecting("pool=near"))...)
	c.Apply(Pod("urgent", "cpu=2").InQuota("q").Selecting("pool=far").Priority(9).With(neverPreempting))
	c.ExpectPlaced("busy-0", "busy-1")
	c.Delete(Pod("busy-0", ""))
	c.ExpectPlaced("busy-1", "urgent")
}

func TestHoldIsNotForAJobThatCouldNeverRun(t *testing.T) {
	c := holding(t, Node("n", "cpu=4"), Quota("q", "cpu=0", "cpu=3"), Pod("busy", "cpu=2").On("n"),
		Pod("huge", "cpu=5"), Pod("overQuota", "cpu=4").InQuota("q"), Pod("lost", "cpu=4").Selecting("pool=none"), Pod("alone", "cpu=4").InGang("g", 2))
	c.Apply(Pod("small", "cpu=2"))
	c.ExpectPlaced("busy", "small")
}

func TestHoldEnds(t *testing.T) {
	held := func(t *testing.T) *Cluster {
		c := holding(t, append(copiesOf(2, Pod("busy", "cpu=1").On("n")), Node("n", "cpu=4"), Pod("large", "cpu=4"))...)
		c.Apply(Pod("small", "cpu=1"))
		return c
	}
	t.Run("with its job", func(t *testing.T) {
		c := held(t)
		expectRunning(t, c, "busy busy")
		c.Delete(Pod("large", ""))
		expectRunning(t, c, "busy busy small")
	})
	t.Run("when its job finds other room", func(t *testing.T) {
		c := held(t)
		c.Apply(Node("new", "cpu=4"))
		c.ExpectPlacements(Placements{"busy-0": "n", "busy-1": "n", "small": "n", "large": "new"})
	})
	t.Run("not with a restart", func(t *testing.T) {
		c := held(t)
		c.Settle()
		c.Restart()
		expectRunning(t, c, "busy busy")
	})
	t.Run("after an hour without progress", func(t *testing.T) {
		c := held(t)
		c.Advance(59 * time.Minute)
		expectRunning(t, c, "busy busy")
		c.Advance(time.Minute)
		expectRunning(t, c, "busy busy small")
	})
	t.Run("an hour after the last progress", func(t *testing.T) {
		c := held(t)
		c.Advance(30 * time.Minute)
		c.Delete(Pod("busy-0", ""))
		c.Advance(59 * time.Minute)
		expectRunning(t, c, "busy")
		c.Advance(time.Minute)
		expectRunning(t, c, "busy small")
	})
}

func TestHoldTakesOnlyThePodsInItsWayForProgress(t *testing.T) {
	t.Run("not those that come and go beside it", func(t *testing.T) {
		c := holding(t, Node("n", "cpu=4,memory=4Gi"), Pod("endless", "cpu=2").On("n"), Pod("large", "cpu=4"))
		c.Apply(Pod("small", "cpu=1"))
		for range 6 {
			c.Apply(Pod("cron", "memory=1Gi"))
			c.ExpectPlaced("endless", "cron")
			c.Delete(Pod("cron", ""))
			c.Advance(10 * time.Minute)
		}
		c.ExpectPlaced("endless", "small")
	})
	t.Run("also those that free its quota elsewhere", func(t *testing.T) {
		c := holding(t, append(copiesOf(2, Pod("busy", "cpu=2").InQuota("q").On("far")),
			Node("near", "cpu=4").Label("pool", "near"), Node("far", "cpu=4"), Quota("q", "cpu=0", "cpu=4"),
			Pod("large", "cpu=4").InQuota("q").Selecting("pool=near"))...)
		c.Advance(30 * time.Minute)
		c.Delete(Pod("busy-0", ""))
		c.Advance(32 * time.Minute)
		expectHolders(t, c, "large")
	})
}

func TestHoldOfANonStrictGangBeginsAtOnceAndLastsItsWaitTime(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), Pod("busy", "cpu=4").On("n1"))
	c.Apply(copiesOf(2, nonStrict(Pod("g", "cpu=4").InGang("g", 2), "90s"))...)
	c.Apply(Pod("small", "cpu=1"))
	c.Advance(85 * time.Second)
	c.ExpectPlaced("busy")
	c.Advance(5 * time.Second)
	c.ExpectPlaced("busy", "small")
}
