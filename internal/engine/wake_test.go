package engine_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func TestWaitingPodIsWokenByWhatHelps(t *testing.T) {
	blocker := func() PodBuilder { return Pod("blocker", "cpu=3").Label("app", "db").HostPort(80).On("n") }
	editNode := func(edit func(*corev1.Node)) func(*Cluster) { return func(c *Cluster) { Edit(c, "n", edit) } }
	editBlocker := func(edit func(*corev1.Pod)) func(*Cluster) { return func(c *Cluster) { Edit(c, "blocker", edit) } }
	deleteBlocker := func(c *Cluster) { c.Delete(blocker()) }

	for name, test := range map[string]struct {
		pod    PodBuilder
		change func(*Cluster)
	}{
		"a pod is deleted":  {Pod("p", "cpu=2"), deleteBlocker},
		"a pod finishes":    {Pod("p", "cpu=2"), editBlocker(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed })},
		"a pod is resized":  {Pod("p", "cpu=2"), editBlocker(func(pod *corev1.Pod) { pod.Spec.Containers[0].Resources.Requests = Amounts("cpu=1") })},
		"a port is freed":   {Pod("p", "").HostPort(80), deleteBlocker},
		"a node grows":      {Pod("p", "cpu=2"), editNode(func(node *corev1.Node) { node.Status.Allocatable = Amounts("cpu=5,pods=9") })},
		"a node is added":   {Pod("p", "cpu=2"), func(c *Cluster) { c.Apply(Node("m", "cpu=2")) }},
		"a label is added":  {Pod("p", "").Selecting("pool=a"), editNode(func(node *corev1.Node) { node.Labels["pool"] = "a" })},
		"a rival relabels":  {Pod("p", "").ApartFrom("app=db", corev1.LabelHostname), editBlocker(func(pod *corev1.Pod) { pod.Labels = nil })},
		"a friend is bound": {Pod("p", "").Beside("app=cache", corev1.LabelHostname), func(c *Cluster) { c.Apply(Pod("cache", "").Label("app", "cache")) }},
		"its gate is removed": {
			Pod("p", "").With(func(pod *corev1.Pod) { pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "hold"}} }),
			func(c *Cluster) { Edit(c, "p", func(pod *corev1.Pod) { pod.Spec.SchedulingGates = nil }) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=4"), blocker(), test.pod)
			c.ExpectPlaced("blocker")
			test.change(c)
			c.Drain()
			if c.Placements()["p"] == "" {
				t.Errorf("p still waits, though no time should have to pass: %v", c.Waits()["p"])
			}
		})
	}
}

func TestWaitingPodCostsNothingWhileNothingHelps(t *testing.T) {
	noHolds := Options{Tune: func(s *model.Settings) { s.Preemption.HoldAfter = 0 }}
	c := New(t, noHolds, Node("n", "cpu=4"), Pod("tiny", "cpu=100m").On("n"), Pod("rest", "cpu=3").On("n"), Pod("p", "cpu=2"))
	c.ExpectWaiting("p", model.Unschedulable, "short of cpu:1100m")
	decisions, writes := c.Decisions, c.Writes

	Edit(c, "n", func(node *corev1.Node) { node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady}} })
	Edit(c, "rest", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodRunning })
	c.Settle()
	if c.Decisions != decisions {
		t.Errorf("a heartbeat caused %d decisions", c.Decisions-decisions)
	}
	c.Advance(time.Hour)
	if c.Writes != writes {
		t.Errorf("an hour without change caused %d writes", c.Writes-writes)
	}

	decisions = c.Decisions
	c.Delete(Pod("tiny", ""))
	c.Drain()
	if c.Decisions != decisions {
		t.Errorf("freeing too little caused %d decisions", c.Decisions-decisions)
	}
	c.Advance(time.Minute)
	c.ExpectWaiting("p", model.Unschedulable, "short of cpu:1.")
}

func TestFiguresFollowFreedRoom(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=16"), Pod("busy", "cpu=12").On("n"), Pod("huge", "cpu=20"))
	c.ExpectWaiting("huge", model.Unschedulable, "short of cpu:16")
	c.Delete(Pod("busy", ""))
	c.Advance(3 * time.Second)
	c.ExpectWaiting("huge", model.Unschedulable, "short of cpu:4")
}

func TestRetriesThatFailGiveWayToAFreshJob(t *testing.T) {
	const backlog = 1000
	c := New(t, Options{}, Node("n", "cpu=1"))
	c.Apply(copiesOf(backlog, Pod("stuck", "cpu=2").Priority(1))...)
	c.Settle()

	// A new node wakes the whole backlog, which outranks the fresh pod.
	c.Apply(Node("m", "cpu=1"), Pod("fresh", "cpu=1"))
	retries := 0
	for len(c.Plans) == 0 && c.Engine.Step(t.Context()) {
		retries++
	}
	if len(c.Plans) != 1 || retries < 2 || retries > backlog/2 {
		t.Errorf("%d binds after %d decisions, want one after some but not most of the %d retries", len(c.Plans), retries, backlog)
	}
}
