package scenarios

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func endingWithin(runTime time.Duration) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Spec.ActiveDeadlineSeconds = new(int64(runTime.Seconds())) }
}

func TestHoldIsIgnoredOnlyByThoseThatOutrankIt(t *testing.T) {
	for name, tc := range map[string]struct {
		// Both quotas have a share that covers their job.
		holderMin string
		comer     Object
		starts    bool
	}{
		"a higher priority":                            {"0", Pod("comer", "cpu=1").Priority(11), true},
		"an equal priority":                            {"0", Pod("comer", "cpu=1").Priority(10), false},
		"a lower priority":                             {"0", Pod("comer", "cpu=1").Priority(9), false},
		"a job within its min, if the holder borrows":  {"0", Pod("comer", "cpu=1").InQuota("b"), true},
		"a job within its min, if the holder is too":   {"4", Pod("comer", "cpu=1").InQuota("b"), false},
		"a job past its min, though the holder is too": {"0", Pod("comer", "cpu=2").InQuota("b"), false},
		"a Reservation of higher priority":             {"0", Reservation(Pod("comer", "cpu=1").Priority(11), "app=web"), true},
		"a Reservation without a priority":             {"0", Reservation(Pod("comer", "cpu=1").InQuota("b"), "app=web"), false},
	} {
		t.Run(name, func(t *testing.T) {
			c := holding(t, Node("n", "cpu=4"), Node("far", "cpu=100").With(tainted), teamQuota("a", tc.holderMin), teamQuota("b", "1"),
				Pod("busy", "cpu=2").On("n").Priority(100), teamPod("a", "cpu=4").Priority(10))
			expectHolders(t, c, "a")
			c.Apply(tc.comer)
			c.Advance(time.Minute)
			if tc.starts {
				c.ExpectPlaced("busy", "comer")
			} else {
				c.ExpectPlaced("busy")
			}
		})
	}
}

func TestHoldGivesWayToANomination(t *testing.T) {
	c := holding(t, Node("n", "cpu=4"), Node("far", "cpu=100").With(tainted), teamQuota("a", "0"), teamQuota("b", "4"),
		teamPod("a", "cpu=2").On("n"), Pod("large", "cpu=4").InQuota("a").Priority(100).With(neverPreempting))
	expectHolders(t, c, "large")
	c.VictimsLinger = true
	c.Apply(teamPod("b", "cpu=4"))
	c.Advance(15 * time.Second)
	expectNominated(t, c, "b", "n")
	finishEvictions(c)
	c.ExpectPlaced("b")
}

func TestHoldSaysWhenItsJobWillStart(t *testing.T) {
	busy := func(name, node string, runTime time.Duration) PodBuilder {
		return Pod(name, "cpu=2").On(node).With(startedAgo(10 * time.Minute)).With(endingWithin(runTime))
	}
	nodes := []Object{Node("n1", "cpu=4"), Node("n2", "cpu=4")}
	for name, tc := range map[string]struct {
		running, waiting []Object
		says             string
	}{
		"when the last pod in its way ends": {
			running: []Object{busy("a", "n1", 30*time.Minute), busy("b", "n1", 50*time.Minute), Pod("c", "cpu=2").On("n2")},
			waiting: copiesOf(1, Pod("large", "cpu=4")), says: "on node n1 as running pods end. Its start is promised by 2030-01-01T00:40:00Z",
		},
		"on the node that is free soonest": {
			running: []Object{busy("a", "n1", time.Hour), busy("b", "n2", 30*time.Minute)},
			waiting: copiesOf(1, Pod("large", "cpu=4")), says: "on node n2 as running pods end. Its start is promised by 2030-01-01T00:20:00Z",
		},
		"for a gang, when its last node is free": {
			running: []Object{busy("a", "n1", time.Hour), busy("b", "n2", 30*time.Minute)},
			waiting: gangOf("large", 2, 2, "cpu=4"), says: "promised by 2030-01-01T00:50:00Z",
		},
		"not if one pod in its way does not say": {
			running: []Object{busy("a", "n1", time.Hour), Pod("b", "cpu=2").On("n2")},
			waiting: gangOf("large", 2, 2, "cpu=4"), says: "as running pods end.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, nodes...)
			c.Apply(tc.running...)
			c.Apply(tc.waiting...)
			c.Advance(holdRoomAfter)
			for _, member := range tc.waiting {
				c.ExpectWaiting(member.GetName(), model.Unschedulable, tc.says)
			}
		})
	}
}

func TestBackfillIsForJobsThatEndInTime(t *testing.T) {
	// The hold begins after 5 minutes, and its job can start after 30.
	known := Pod("busy", "cpu=2").On("n").With(startedAgo(0)).With(endingWithin(30 * time.Minute))
	short := func(name string, runTime time.Duration) PodBuilder {
		return Pod(name, "cpu=1").With(endingWithin(runTime))
	}
	for name, tc := range map[string]struct {
		busy    Object
		comers  []Object
		running string
	}{
		"one that ends before the start": {known, []Object{short("short", 24*time.Minute)}, "busy short"},
		"not one that ends after it":     {known, []Object{short("long", 26*time.Minute)}, "busy"},
		"not one that does not say":      {known, []Object{Pod("silent", "cpu=1")}, "busy"},
		"none without a known start":     {Pod("busy", "cpu=2").On("n"), []Object{short("short", time.Second)}, "busy"},
		"only as many as there is room":  {known, copiesOf(3, short("short", time.Minute)), "busy short short"},
		"a gang that ends in time":       {known, copiesOf(2, short("g", time.Minute).InGang("g", 2)), "busy g g"},
		"not a gang with a late member":  {known, []Object{short("g-0", time.Minute).InGang("g", 2), short("g-1", time.Hour).InGang("g", 2)}, "busy"},
	} {
		t.Run(name, func(t *testing.T) {
			c := holding(t, Node("n", "cpu=4"), tc.busy, Pod("large", "cpu=4"))
			c.Apply(tc.comers...)
			expectRunning(t, c, tc.running)
			expectHolders(t, c, "large")
		})
	}
}

func TestBackfillGoesOnUntilTheHolderIsDue(t *testing.T) {
	busy := Pod("busy", "cpu=2").On("n").With(startedAgo(0)).With(endingWithin(30 * time.Minute))
	c := holding(t, Node("n", "cpu=4"), busy, Pod("large", "cpu=4"))
	short := copiesOf(3, Pod("short", "cpu=2").With(endingWithin(10*time.Minute)))
	c.Apply(short...)
	for _, pod := range short[:2] {
		c.ExpectPlaced("busy", pod.GetName())
		c.Advance(10 * time.Minute)
		if message := c.Waits()["large"].Message; !strings.Contains(message, "by 2030-01-01T00:30:00Z") {
			t.Fatalf("the start has moved: %s", message)
		}
		c.Delete(pod)
	}
	c.ExpectPlaced("busy")
	c.Advance(5 * time.Minute)
	c.Delete(busy)
	c.ExpectPlaced("large")
}

func TestBackfillBeginsOnceTheStartIsKnown(t *testing.T) {
	c := holding(t, Node("n", "cpu=4"), Pod("busy", "cpu=2").On("n").With(startedAgo(0)), Pod("large", "cpu=4"))
	c.Apply(Pod("short", "cpu=1").With(endingWithin(time.Minute)))
	c.ExpectPlaced("busy")
	Edit(c, "busy", endingWithin(time.Hour))
	c.Advance(time.Minute)
	c.ExpectPlaced("busy", "short")
}

func TestHoldStandsWhileAnotherPodIsBeingBoundInItsRoom(t *testing.T) {
	for name, comer := range map[string]PodBuilder{
		"by backfill": Pod("comer", "cpu=1").With(endingWithin(time.Minute)),
		"by priority": Pod("comer", "cpu=1").Priority(100),
	} {
		t.Run(name, func(t *testing.T) {
			busy := Pod("busy", "cpu=2").On("n").With(startedAgo(0)).With(endingWithin(time.Hour))
			c := holding(t, Node("n", "cpu=4"), busy, Pod("large", "cpu=4"))
			c.HoldBinds = true
			c.Apply(comer, Pod("silent", "cpu=1"))
			c.Drain()
			c.HoldBinds = false
			c.ExpectPlaced("busy", "comer")
			expectHolders(t, c, "large")
		})
	}
}
