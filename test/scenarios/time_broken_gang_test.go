package scenarios

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// brokenGang has two members running, and no room for the third.
func brokenGang(t *testing.T, options Options, member PodBuilder, more ...Object) *Cluster {
	t.Helper()
	c := New(t, options, append(copiesOf(3, member.InGang("train", 3)), Node("n0", "cpu=4"), Node("n1", "cpu=4"), Node("n2", "cpu=4"))...)
	c.Apply(more...)
	expectRunning(t, c, "train train train")
	c.Delete(Node(c.Placements()["train-2"], ""), Pod("train-2", ""))
	member.Name = "train-3"
	c.Apply(member)
	c.Drain()
	return c
}

func TestBrokenGangGivesUpItsRoomInTime(t *testing.T) {
	member := func() PodBuilder { return Pod("train", "cpu=4").Priority(100).Label("app", "train").With(MakeReady) }
	for name, tc := range map[string]struct {
		options Options
		member  PodBuilder
		more    []Object
		evicted string
	}{
		"whole, to any job":            {member: member(), evicted: "train train"},
		"under any match policy":       {member: member().Annotate(keys.AnnotationGangMatchPolicy, string(model.MatchWaitingAndRunning)), evicted: "train train"},
		"within its min too":           {member: member().InQuota("a"), more: []Object{Quota("a", "cpu=12", "cpu=12")}, evicted: "train train"},
		"not past its budget":          {member: member(), more: []Object{Budget("b", "app=train", 1)}},
		"not if it is protected":       {member: member().Label(keys.LabelDisablePreemptible, "true")},
		"not under a Koordinator file": {member: member(), options: fileWith()},
	} {
		t.Run(name, func(t *testing.T) {
			c := brokenGang(t, tc.options, tc.member, tc.more...)
			c.Apply(Pod("small", "cpu=1"))
			c.Advance(14 * time.Minute)
			expectEvicted(t, c, "")
			c.Restart()
			c.Advance(2 * time.Minute)
			expectEvicted(t, c, tc.evicted)
			expectCause(t, c, policy.ByBrokenGang)
			if tc.evicted != "" {
				expectRunning(t, c, "small")
			}
		})
	}
}

func TestBrokenGangStaysWhileNobodyNeedsItsRoom(t *testing.T) {
	c := brokenGang(t, Options{}, Pod("train", "cpu=4"))
	c.ExpectWaiting("train-3", model.Unschedulable, "Its gang is broken: from 2030-01-01T00:15")
	c.Apply(Pod("huge", "cpu=5"))
	c.Advance(time.Hour)
	expectRunning(t, c, "train train")

	c.Apply(Node("new", "cpu=4"))
	expectRunning(t, c, "train train train")
	c.Apply(Pod("small", "cpu=1"))
	c.Advance(time.Hour)
	expectRunning(t, c, "train train train")
}

func TestBrokenGangTimesOutWhateverBecomesOfItsMissingMember(t *testing.T) {
	again := func(name string) PodBuilder { return Pod(name, "cpu=4").InGang("train", 3) }
	for name, meanwhile := range map[string]func(*Cluster){
		"absent": func(c *Cluster) { c.Delete(again("train-3")) },
		"gated, over a restart": func(c *Cluster) {
			gated := again("train-4")
			gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
			c.Delete(again("train-3"))
			c.Apply(gated)
			c.Advance(10 * time.Minute)
			c.Restart()
		},
		"made again": func(c *Cluster) {
			c.Advance(10 * time.Minute)
			c.Delete(again("train-3"))
			c.Drain()
			c.Apply(again("train-4"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := brokenGang(t, Options{}, Pod("train", "cpu=4"))
			meanwhile(c)
			c.Apply(Pod("other", "cpu=1"))
			advanceTo(c, 14*time.Minute)
			expectEvicted(t, c, "")
			advanceTo(c, 16*time.Minute)
			expectEvicted(t, c, "train train")
			expectCause(t, c, policy.ByBrokenGang)
		})
	}
}

func TestAGangWhoseOtherMembersHaveSucceededKeepsItsRoom(t *testing.T) {
	c := New(t, Options{}, append(copiesOf(2, Pod("train", "cpu=4").InGang("train", 2)), Node("n0", "cpu=4"), Node("n1", "cpu=4"))...)
	expectRunning(t, c, "train train")
	node := c.Placements()["train-1"]
	Edit(c, "train-1", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded })
	c.Drain()
	c.Delete(Node(node, ""), Pod("train-1", ""))
	c.Apply(Pod("small", "cpu=1"))
	c.Advance(time.Hour)
	c.Restart()
	c.Advance(time.Hour)
	expectEvicted(t, c, "")
}
