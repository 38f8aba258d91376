package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

func movable(name, requests, node string) PodBuilder {
	return Pod(name, requests).On(node).With(startedAgo(time.Hour)).With(labelledInterruptible).With(madeByJob(name))
}

// replaceVictim plays the victim's controller.
func replaceVictim(c *Cluster, victim PodBuilder) {
	c.Apply(Pod(victim.Name+"-again", "").With(func(pod *corev1.Pod) {
		pod.Labels, pod.OwnerReferences, pod.Spec = victim.Labels, victim.OwnerReferences, *victim.Spec.DeepCopy()
	}).On(""))
}

func TestDefragmentation(t *testing.T) {
	nodes := []Object{Node("n1", "cpu=4").Label("disk", "fast"), Node("n2", "cpu=4")}
	fixed, large := Pod("fixed", "cpu=2").On("n2").With(asService), []Object{Pod("large", "cpu=4")}
	small := func() PodBuilder { return movable("small", "cpu=2", "n1") }
	tuned := func(tune func(*model.PreemptionSettings)) Options {
		return Options{Tune: func(s *model.Settings) { tune(&s.Preemption) }}
	}
	withoutRetries := Job("small", 1)
	withoutRetries.UID, withoutRetries.Spec.BackoffLimit = "small", new(int32(0))
	stays := func(running ...Object) evictionCase {
		return evictionCase{cluster: nodes, running: append(running, fixed), arrives: large}
	}
	staysUnder := func(options Options) evictionCase {
		tc := stays(small())
		tc.options = options
		return tc
	}
	runEvictionCases(t, map[string]evictionCase{
		"moves a pod that has a place": {cluster: nodes, running: []Object{small(), fixed}, arrives: large, evicted: "small", started: "large"},
		"moves for a gang": {
			cluster: append(slices.Clone(nodes), Node("n3", "cpu=4")), running: []Object{small(), fixed}, arrives: gangOf("g", 2, 2, "cpu=4"), evicted: "small", started: "g g",
		},
		"moves rather than preempts": {
			cluster: nodes, running: []Object{small().Priority(3), Pod("low", "cpu=2").On("n2")}, arrives: []Object{Pod("large", "cpu=4").Priority(5)},
			evicted: "small", started: "large",
		},
		"moves another if the cheapest has no place": {
			cluster: nodes, running: []Object{movable("pinned", "cpu=1", "n1").Selecting("disk=fast"), movable("free", "cpu=2", "n2")}, arrives: large,
			evicted: "free", started: "large",
		},
		"not if its Job would fail":    stays(small(), withoutRetries),
		"not without the label":        stays(Pod("small", "cpu=2").On("n1").With(madeByJob("j"))),
		"not without a controller":     stays(Pod("small", "cpu=2").On("n1").With(labelledInterruptible)),
		"not without a place":          stays(small().Selecting("disk=fast")),
		"not unless all have a place":  stays(movable("a", "cpu=1", "n1"), movable("b", "cpu=1", "n1").Selecting("disk=fast")),
		"not past a budget":            stays(small().Label("app", "small").With(MakeReady), Budget("b", "app=small", 0)),
		"not before minRunTime":        staysUnder(tuned(func(s *model.PreemptionSettings) { s.MinRunTime = 2 * time.Hour })),
		"not while paused":             staysUnder(tuned(func(s *model.PreemptionSettings) { s.MaxEvictionsPerMinute = new(0) })),
		"not under a Koordinator file": staysUnder(fileWith()),
	})
}

func TestMovedPodKeepsItsPlaceForItsReplacement(t *testing.T) {
	small := movable("small", "cpu=2", "n1")
	moved := func(t *testing.T) *Cluster {
		c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), small, Pod("fixed", "cpu=2").On("n2").With(asService), Pod("large", "cpu=4"))
		expectRunning(t, c, "fixed large")
		expectCause(t, c, policy.ByMove)
		c.Apply(Pod("stranger", "cpu=2"))
		c.ExpectWaiting("stranger", model.Unschedulable, "Room on node n2 is kept for the replacement of default/small")
		return c
	}
	t.Run("until that comes", func(t *testing.T) {
		c := moved(t)
		c.Advance(time.Minute)
		replaceVictim(c, small)
		c.ExpectPlacements(Placements{"fixed": "n2", "large": "n1", "small-again": "n2"})
	})
	t.Run("but not for ever", func(t *testing.T) {
		c := moved(t)
		c.Advance(10 * time.Minute)
		expectRunning(t, c, "fixed large stranger")
	})
	t.Run("nor if the pod stays", func(t *testing.T) {
		c := New(t, Options{}, Node("n1", "cpu=4"), Node("n2", "cpu=4"), small, Pod("fixed", "cpu=2").On("n2").With(asService))
		c.RefusesEviction = func(*corev1.Pod) bool { return true }
		c.Apply(Pod("large", "cpu=4"))
		c.Settle()
		c.Apply(copiesOf(2, Pod("stranger", "cpu=2"))...)
		expectRunning(t, c, "fixed small stranger stranger")
	})
}

func TestMoveTakesNoRoomThatIsPromised(t *testing.T) {
	c := holding(t, Node("n1", "cpu=4"), Node("n2", "cpu=6"), movable("small", "cpu=2", "n1").With(asService),
		runningFor("busy", "cpu=3", "n2", time.Hour), Pod("holder", "cpu=6"))
	c.Apply(Pod("large", "cpu=4"))
	expectRunning(t, c, "busy small")
	expectStarts(t, c, starts{"holder": promisedBy(time.Hour)})
}
