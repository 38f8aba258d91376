package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

type starts = map[string]model.Start

func TestEveryJobInLineIsToldItsStart(t *testing.T) {
	timed := func(name, requests string, limit time.Duration) PodBuilder {
		return Pod(name, requests).With(endingWithin(limit))
	}
	node, busy := Node("n", "cpu=4"), runningFor("busy", "cpu=4", "n", 2*time.Hour)
	for name, tc := range map[string]struct {
		cluster, waiting []Object
		// atOnce is before any hold, and held after the first has formed.
		atOnce, held starts
	}{
		"one after the other": {
			cluster: []Object{node, busy},
			waiting: []Object{timed("first", "cpu=4", 2*time.Hour), timed("second", "cpu=4", time.Hour), Pod("third", "cpu=4"), Pod("untold", "cpu=4")},
			atOnce:  starts{"first": estimatedAt(2 * time.Hour), "second": estimatedAt(4 * time.Hour), "third": estimatedAt(5 * time.Hour), "untold": {}},
			held:    starts{"first": promisedBy(2 * time.Hour), "untold": {}},
		},
		"a short job in the gap before a large one": {
			cluster: []Object{node, runningFor("a", "cpu=2", "n", time.Hour), runningFor("b", "cpu=2", "n", 5*time.Hour)},
			waiting: []Object{timed("large", "cpu=4", time.Hour), timed("short", "cpu=2", 3*time.Hour), timed("long", "cpu=2", 9*time.Hour)},
			atOnce:  starts{"large": estimatedAt(5 * time.Hour), "short": estimatedAt(time.Hour), "long": estimatedAt(6 * time.Hour)},
			held:    starts{"large": promisedBy(5 * time.Hour), "short": estimatedAt(time.Hour), "long": estimatedAt(6 * time.Hour)},
		},
		"behind work that does not say": {
			cluster: []Object{node, runningFor("a", "cpu=2", "n", time.Hour), Pod("b", "cpu=2").On("n")},
			waiting: []Object{timed("large", "cpu=4", time.Hour)},
			atOnce:  starts{"large": {}}, held: starts{"large": {}},
		},
		"when its quota has room": {
			cluster: []Object{Node("n", "cpu=100"), Quota("q", "cpu=0", "cpu=4"), runningFor("busy", "cpu=4", "n", 2*time.Hour).InQuota("q")},
			waiting: []Object{timed("first", "cpu=4", time.Hour).InQuota("q"), timed("second", "cpu=4", time.Hour).InQuota("q")},
			atOnce:  starts{"first": estimatedAt(2 * time.Hour), "second": estimatedAt(3 * time.Hour)},
			held:    starts{"first": promisedBy(2 * time.Hour), "second": estimatedAt(3 * time.Hour)},
		},
		"when one rack is free": {
			cluster: append(racksOf(2), runningFor("a", "cpu=4", "n000", time.Hour), runningFor("b", "cpu=4", "n001", 9*time.Hour),
				runningFor("c", "cpu=4", "n002", 2*time.Hour), runningFor("d", "cpu=4", "n003", 3*time.Hour)),
			waiting: copiesOf(2, Pod("g", "cpu=4").InGang("g", 2).Annotate(keys.AnnotationRequiredDomain, "rack")),
			atOnce:  starts{"g-0": estimatedAt(3 * time.Hour), "g-1": estimatedAt(3 * time.Hour)},
			held:    starts{"g-0": promisedBy(3 * time.Hour), "g-1": promisedBy(3 * time.Hour)},
		},
		"never, on nodes that it does not select": {
			cluster: []Object{node, busy}, waiting: []Object{Pod("lost", "cpu=4").Selecting("pool=none")},
			atOnce: starts{"lost": {}}, held: starts{"lost": {}},
		},
		"behind a higher priority that only says how long it runs": {
			cluster: []Object{node, Pod("busy", "cpu=4").On("n").With(startedAgo(0)).With(withRunTime("2h")).Priority(9)},
			waiting: []Object{Pod("first", "cpu=4")},
			atOnce:  starts{"first": estimatedAt(2 * time.Hour)}, held: starts{"first": estimatedAt(2 * time.Hour)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, slices.Concat(tc.cluster, tc.waiting)...)
			expectStarts(t, c, tc.atOnce)
			c.Advance(holdRoomAfter)
			expectStarts(t, c, tc.held)
			c.Restart()
			expectStarts(t, c, tc.held)
		})
	}
}

func TestPromiseBecomesAnEstimateBehindAHigherPriority(t *testing.T) {
	c := holding(t, Node("n", "cpu=4"), runningFor("busy", "cpu=4", "n", 2*time.Hour).Priority(9), Pod("first", "cpu=4"))
	expectStarts(t, c, starts{"first": promisedBy(2 * time.Hour)})
	urgent := Pod("urgent", "cpu=4").Priority(5).With(endingWithin(time.Hour))
	c.Apply(urgent)
	expectStarts(t, c, starts{"urgent": estimatedAt(2 * time.Hour), "first": estimatedAt(3 * time.Hour)})
	c.Advance(holdRoomAfter)
	expectStarts(t, c, starts{"urgent": promisedBy(2 * time.Hour), "first": estimatedAt(3 * time.Hour)})
	c.Delete(urgent)
	c.Advance(5 * time.Second)
	expectStarts(t, c, starts{"first": promisedBy(2 * time.Hour)})
}

func TestHoldWithAKnownStartStandsUntilThen(t *testing.T) {
	c := holding(t, Node("n", "cpu=4"), runningFor("busy", "cpu=2", "n", 10*time.Hour), Pod("large", "cpu=4"))
	c.Apply(Pod("small", "cpu=1"))
	c.Advance(9 * time.Hour)
	expectRunning(t, c, "busy")
	// The pod outlives its deadline, as on a node that has died.
	c.Advance(7 * time.Hour)
	expectRunning(t, c, "busy small")
}

func TestHoldFollowsTheNodesThatFallFreeFirst(t *testing.T) {
	nodes := []Object{Node("n1", "cpu=4"), Node("n2", "cpu=4"), Node("n3", "cpu=4")}
	t.Run("when a pod ends early", func(t *testing.T) {
		late := runningFor("c", "cpu=4", "n3", 9*time.Hour)
		c := holding(t, slices.Concat(nodes, []Object{runningFor("a", "cpu=4", "n1", time.Hour), runningFor("b", "cpu=4", "n2", 2*time.Hour), late},
			gangOf("g", 2, 2, "cpu=4"))...)
		expectStarts(t, c, starts{"g-0": promisedBy(2 * time.Hour)})
		c.Apply(Pod("small", "cpu=1"))
		c.Delete(late)
		expectStarts(t, c, starts{"g-0": promisedBy(time.Hour)})
		expectRunning(t, c, "a b")
	})
	t.Run("when no pod says", func(t *testing.T) {
		c := holding(t, slices.Concat(nodes[:2], copiesOf(2, Pod("a", "cpu=2").On("n1")), copiesOf(4, Pod("b", "cpu=1").On("n2")), []Object{Pod("large", "cpu=4")})...)
		expectHeldOn(t, c, "large", "n1")
		c.Delete(copiesOf(3, Pod("b", ""))...)
		expectHeldOn(t, c, "large", "n2")
	})
	t.Run("and leaves to others what is free before it can start", func(t *testing.T) {
		c := holding(t, slices.Concat(nodes, copiesOf(2, Pod("a", "cpu=4").InGang("a", 2).With(endingWithin(time.Hour))), gangOf("g", 2, 2, "cpu=4"))...)
		c.Apply(Pod("endless", "cpu=4"))
		expectRunning(t, c, "a a endless")
		expectStarts(t, c, starts{"g-0": promisedBy(time.Hour)})
	})
}

func TestOnlyTheFirstFewJobsOfAQuotaHoldRoom(t *testing.T) {
	objects := slices.Concat([]Object{Node("n", "cpu=4"), Pod("busy", "cpu=4").On("n"), Quota("other", "cpu=0", "cpu=4")},
		copiesOf(5, Pod("many", "cpu=4")), []Object{Pod("stranger", "cpu=4").InQuota("other").With(neverPreempting)})
	c := holding(t, objects...)
	expectHolders(t, c, "many many many stranger")
	c.Delete(Pod("many-0", ""))
	expectHolders(t, c, "many many many stranger")
	expectHeldOn(t, c, "many-3", "n")
}

func TestJobThatRunsLongHoldsLaterBehindAnother(t *testing.T) {
	c := holding(t, Node("n", "cpu=4"), runningFor("busy", "cpu=4", "n", 9*time.Hour),
		Pod("first", "cpu=4").With(endingWithin(5*time.Hour)), Pod("second", "cpu=4").With(endingWithin(time.Hour)))
	expectHolders(t, c, "first")
	c.Advance(3 * time.Hour)
	expectHolders(t, c, "first second")
	expectStarts(t, c, starts{"first": promisedBy(9 * time.Hour), "second": estimatedAt(14 * time.Hour)})
}

func TestHoldOutlivesItsLeaderBeforeAnyOtherJobIsTried(t *testing.T) {
	busy := runningFor("busy", "cpu=2", "n", time.Hour)
	c := holding(t, Node("n", "cpu=4"), busy, Pod("large", "cpu=4"))
	c.Settle()
	c.Apply(Pod("younger", "cpu=1").With(endingWithin(2 * time.Hour)))
	c.Restart()
	expectRunning(t, c, "busy")
	expectHeldOn(t, c, "large", "n")
}

// An autoscaler keeps the node of a nominated pod, and adds nodes only for the others.
func TestHolderIsNominatedOnlyWhereItsRoomIsFree(t *testing.T) {
	busy := runningFor("busy", "cpu=2", "n2", time.Hour)
	c := holding(t, Node("n1", "cpu=4"), Node("n2", "cpu=4"), Node("n3", "cpu=4"), busy, runningFor("slow", "cpu=2", "n3", 2*time.Hour),
		Pod("a", "cpu=4").InGang("g", 3), Pod("b", "cpu=4").InGang("g", 3), Pod("c", "cpu=4").InGang("g", 3))
	expect := func(want ...string) {
		t.Helper()
		c.Settle()
		var held, nominated []string
		for _, name := range []string{"a", "b", "c"} {
			pod := Get[*corev1.Pod](c, name)
			if held = append(held, model.HeldNode(pod)); pod.Status.NominatedNodeName != "" {
				nominated = append(nominated, pod.Status.NominatedNodeName)
			}
		}
		slices.Sort(held)
		if slices.Sort(nominated); !slices.Equal(held, []string{"n1", "n2", "n3"}) || !slices.Equal(nominated, want) {
			t.Fatalf("room is held on %q and members are nominated for %q, want all three and %q", held, nominated, want)
		}
	}
	expect("n1")
	c.Restart()
	expect("n1")
	c.Delete(busy)
	expect("n1", "n2")
}

func TestJobThatClaimsDevicesIsPromisedNothing(t *testing.T) {
	c := holding(t, slices.Concat(inSlice(Node("n", "cpu=4"), 4), byClaim(Pod("large", "cpu=4"), 4),
		[]Object{&resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: gpuDriver}}, runningFor("busy", "cpu=2", "n", time.Hour)})...)
	expectHeldOn(t, c, "large", "n")
	expectStarts(t, c, starts{"large": estimatedAt(time.Hour)})
}
