package scenarios

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// halfCleared returns a cluster in which urgent waits for the second of its two
// victims to leave node n. Clearing node next would have cost more.
func halfCleared(t *testing.T) *Cluster {
	t.Helper()
	c := New(t, Options{}, Node("n", "cpu=4"), Node("next", "cpu=4"), Pod("mid", "cpu=4").On("next").Priority(50))
	c.VictimsLinger = true
	c.Apply(copiesOf(2, Pod("low", "cpu=2").On("n"))...)
	c.Apply(Pod("urgent", "cpu=4").Priority(100))
	expectNominated(t, c, "urgent", "n")
	c.Delete(Pod("low-0", ""))
	c.ExpectWaiting("urgent", model.Unschedulable, "on node n:", "waiting for pods to leave")
	expectEvicted(t, c, "low low")
	return c
}

func TestPreemptionKeepsTheFreedRoom(t *testing.T) {
	for name, restart := range map[string]bool{"in one run": false, "across a restart": true} {
		t.Run(name, func(t *testing.T) {
			c := halfCleared(t)
			older := Pod("peer", "cpu=2").Priority(100).With(neverPreempting)
			older.CreationTimestamp.Time = Start().Add(-time.Hour)
			c.Apply(older, Pod("small", "cpu=1"))
			if restart {
				c.Restart()
			}
			c.Advance(GracePeriod / 2)
			c.ExpectWaiting("small", model.Unschedulable, "kept for default/urgent")
			expectNominated(t, c, "urgent", "n")

			finishEvictions(c)
			c.ExpectPlacements(Placements{"urgent": "n", "mid": "next"})
			expectEvicted(t, c, "low low")
			if len(c.Evictions) != 1 || c.Evictions[0].For != "Pod default/urgent" {
				t.Fatalf("got the rounds %+v, want one for Pod default/urgent", c.Evictions)
			}
		})
	}
}

func TestPreemptionKeepsTheRoomOfAWholeGangAcrossARestart(t *testing.T) {
	c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), Pod("low", "cpu=4").On("n1"))
	c.VictimsLinger = true
	c.Apply(copiesOf(2, Pod("g", "cpu=4").Priority(100).InGang("g", 2))...)
	c.Settle()
	c.Apply(Pod("small", "cpu=1"))
	c.Restart()
	c.ExpectPlaced("low")
	finishEvictions(c)
	c.ExpectPlaced("g-0", "g-1")
	expectEvicted(t, c, "low")
}

func TestPreemptionGivesUpItsRoom(t *testing.T) {
	t.Run("when the preemptor is deleted", func(t *testing.T) {
		c := halfCleared(t)
		c.Apply(Pod("small", "cpu=2"))
		c.ExpectPlaced("low-1", "mid")
		c.Delete(Pod("urgent", ""))
		c.ExpectPlaced("low-1", "mid", "small")
	})
	t.Run("when the preemptor finds other room", func(t *testing.T) {
		c := halfCleared(t)
		c.Apply(Pod("small", "cpu=2"), Node("new", "cpu=4"))
		c.ExpectPlacements(Placements{"low-1": "n", "mid": "next", "small": "n", "urgent": "new"})
	})
	t.Run("to a higher priority, and plans again", func(t *testing.T) {
		c := halfCleared(t)
		c.Apply(Pod("top", "cpu=2").Priority(200))
		c.Settle()
		finishEvictions(c)
		expectNominated(t, c, "urgent", "next")
		finishEvictions(c)
		c.ExpectPlacements(Placements{"top": "n", "urgent": "next"})
	})
	t.Run("when its node is deleted, and plans again", func(t *testing.T) {
		c := halfCleared(t)
		c.Delete(Node("n", ""))
		expectNominated(t, c, "urgent", "next")
		expectEvicted(t, c, "low low mid")
	})
	t.Run("when its gang loses a member", func(t *testing.T) {
		c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), Pod("low", "cpu=4").On("n1"))
		c.VictimsLinger = true
		c.Apply(copiesOf(2, Pod("g", "cpu=4").Priority(100).InGang("g", 2))...)
		c.Apply(Pod("other", "cpu=4"))
		c.ExpectPlaced("low")
		c.Delete(Pod("g-1", ""))
		c.ExpectPlaced("low", "other")
		expectNominated(t, c, "g-0", "")
	})
}

func TestPreemptionIsCalledOffIfThePreemptorGoesFirst(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("low", "cpu=4").On("n"), Pod("urgent", "cpu=4").Priority(100))
	c.HoldBinds = true
	expectNominated(t, c, "urgent", "n")
	c.Delete(Pod("urgent", ""))
	c.Drain()
	c.HoldBinds = false
	c.ExpectPlaced("low")

	// The pod that stayed is not taken to be leaving.
	c.Apply(Pod("later", "cpu=4").Priority(100))
	c.ExpectPlaced("later")
}

func TestPreemptionStopsCountingOnAVictimThatNeverLeaves(t *testing.T) {
	t.Run("it clears another node", func(t *testing.T) {
		c := halfCleared(t)
		c.Advance(GracePeriod)
		expectEvicted(t, c, "low low")
		c.Advance(90 * time.Second)
		expectEvicted(t, c, "low low mid")
		c.Delete(Pod("mid", ""))
		c.ExpectPlacements(Placements{"low-1": "n", "urgent": "next"})
	})
	t.Run("with no other node, it frees the rest", func(t *testing.T) {
		c := halfCleared(t)
		c.Delete(Pod("mid", ""), Node("next", ""))
		c.Apply(Pod("small", "cpu=2"))
		c.Advance(10 * time.Minute)
		c.ExpectPlaced("low-1", "small")
		expectNominated(t, c, "urgent", "")
		expectEvicted(t, c, "low low")
		gangExpectRest(t, c)
	})
}

func TestPreemptionPlansAgainAfterARefusal(t *testing.T) {
	cluster := func(t *testing.T) *Cluster {
		c := New(t, Options{}, Node("n", "cpu=3"),
			Pod("first", "cpu=1").On("n").Priority(1), Pod("stubborn", "cpu=1").On("n").Priority(2), Pod("last", "cpu=1").On("n").Priority(3))
		c.RefusesEviction = func(pod *corev1.Pod) bool { return pod.Name == "stubborn" }
		recreateVictims(c)
		return c
	}
	t.Run("around the pod that stays", func(t *testing.T) {
		c := cluster(t)
		c.Apply(Pod("urgent", "cpu=2").Priority(100))
		c.Advance(15 * time.Second)
		c.ExpectPlaced("stubborn", "urgent")
		expectEvicted(t, c, "first last")
	})
	t.Run("without evicting the others again and again", func(t *testing.T) {
		c := cluster(t)
		c.Apply(Pod("urgent", "cpu=3").Priority(100))
		c.Advance(10 * time.Minute)
		if len(c.Evicted) > 2 {
			t.Fatalf("evicted %v for a pod that cannot start", c.Evicted)
		}
		c.RefusesEviction = nil
		c.Advance(10 * time.Minute)
		c.ExpectPlaced("urgent")
	})
}

func TestPreemptionWaitsForMinRunTime(t *testing.T) {
	c := New(t, fileWith("{name: Berth, args: {minRunTime: 10m}}"),
		Node("n", "cpu=4"), Pod("low", "cpu=4").On("n").With(startedAgo(150*time.Second)), Pod("urgent", "cpu=4").Priority(100))
	c.Advance(449 * time.Second)
	expectEvicted(t, c, "")
	c.Advance(time.Second)
	c.ExpectPlaced("urgent")
}

func TestPreemptionStaysWithinMaxEvictionsPerMinute(t *testing.T) {
	limited := func(limit string) Options {
		return fileWith("{name: Berth, args: {maxEvictionsPerMinute: " + limit + "}}")
	}
	node, full := []Object{Node("n", "cpu=4")}, copiesOf(4, Pod("low", "cpu=1").On("n"))
	urgent := func(requests string) []Object { return []Object{Pod("urgent", requests).Priority(100)} }
	runEvictionCases(t, map[string]evictionCase{
		"zero pauses eviction":    {options: limited("0"), cluster: node, running: full, arrives: urgent("cpu=1"), says: "maxEvictionsPerMinute (0)"},
		"a plan is never divided": {options: limited("2"), cluster: node, running: full, arrives: urgent("cpu=3"), says: "would evict 3 pods"},
		"a plan may use it all":   {options: limited("2"), cluster: node, running: full, arrives: urgent("cpu=2"), evicted: "low low", started: "urgent"},
	})

	t.Run("the second plan waits its minute", func(t *testing.T) {
		c := New(t, limited("3"), append(node, full...)...)
		c.Apply(copiesOf(2, Pod("urgent", "cpu=2").Priority(100))...)
		c.Advance(59 * time.Second)
		expectEvicted(t, c, "low low")
		c.Advance(time.Second)
		c.ExpectPlaced("urgent-0", "urgent-1")
	})
}

func TestPreemptionBeginsOnceItCanHelp(t *testing.T) {
	const protecting = keys.LabelDisablePreemptible
	for name, change := range map[string]func(*Cluster){
		"the protection is lifted": func(c *Cluster) { Edit(c, "kept", func(pod *corev1.Pod) { delete(pod.Labels, protecting) }) },
		"the protected pod ends":   func(c *Cluster) { gangSetPhase(c, corev1.PodSucceeded, "kept") },
		"the node grows":           func(c *Cluster) { c.Apply(Node("n", "cpu=6")) },
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=4"),
				Pod("kept", "cpu=2").On("n").Label(protecting, "true"), Pod("low", "cpu=2").On("n"), Pod("urgent", "cpu=4").Priority(100))
			c.Advance(10 * time.Second)
			c.ExpectPlaced("kept", "low")
			change(c)
			c.Advance(5 * time.Second)
			if c.Placements()["urgent"] != "n" {
				t.Fatalf("urgent still waits: %v", c.Waits())
			}
		})
	}
}

func TestPreemptorThatHasStartedIsNoLongerSaidToWait(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("low", "cpu=4").On("n"), Pod("urgent", "cpu=4").Priority(100), Pod("small", "cpu=1"))
	c.VictimsLinger = true
	c.ExpectWaiting("small", model.Unschedulable, "kept for default/urgent")
	finishEvictions(c)
	c.Advance(5 * time.Second)
	if message := c.Waits()["small"].Message; strings.Contains(message, "kept for") {
		t.Fatalf("urgent is on node %q, and small still says: %s", c.Placements()["urgent"], message)
	}
}
