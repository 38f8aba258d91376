package scenarios

import (
	"testing"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func pinned(name, cpu string) PodBuilder { return Pod(name, "cpu="+cpu).Pinned() }

func TestPinnedLayouts(t *testing.T) {
	for name, tc := range map[string]struct{ spec, strategy, want string }{
		"whole cores":      {"{}", "LeastAllocated", "cpus:8-11"},
		"the fuller zone":  {"{}", "MostAllocated", "cpus:2-5"},
		"one CPU per core": {`{"preferredCPUBindPolicy":"SpreadByPCPUs"}`, "LeastAllocated", "cpus:8,10,12,14"},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, Node("n", "cpu=14").Label(keys.LabelNUMAAllocateStrategy, tc.strategy),
				Topology("n", "cpu=8", "cpu=8").Annotate(keys.AnnotationKubeletCPUManagerPolicy, `{"reservedCPUs":"0-1"}`),
				pinned("odd", "3").Annotate(keys.AnnotationResourceSpec, `{"requiredCPUBindPolicy":"FullPCPUs"}`),
				pinned("pod", "4").Annotate(keys.AnnotationResourceSpec, tc.spec))
			expectGrants(t, c, grants{"pod": tc.want})
			c.ExpectWaiting("odd", model.Unschedulable, "not multiple cpus per core")
		})
	}
}

func TestNUMAPolicies(t *testing.T) {
	for policy, want := range map[string]grants{"SingleNUMANode": {}, "Restricted": {"pod": "zone0:3 zone1:7"}} {
		c := New(t, Options{}, Node("n", "cpu=11").Label(keys.LabelNUMATopologyPolicy, policy), Topology("n", "cpu=3", "cpu=8"), Pod("pod", "cpu=10"))
		expectGrants(t, c, want)
	}
}

func TestPinnedCPUsAreNotAmplified(t *testing.T) {
	for _, tc := range []struct {
		pod  PodBuilder
		fits bool
	}{{Pod("pod", "cpu=8"), true}, {Pod("pod", "cpu=9"), false}, {pinned("pod", "4"), true}, {pinned("pod", "5"), false}} {
		node := Node("n", "cpu=32")
		node.Annotations[keys.AnnotationAmplificationRatio] = `{"cpu":2}`
		c := New(t, Options{}, node, Topology("n", "cpu=16"), pinned("own", "4"), Pod("shared", "cpu=16"))
		c.ExpectPlaced("own", "shared")
		c.Apply(tc.pod)
		if c.Settle(); (c.Placements()["pod"] != "") != tc.fits {
			t.Errorf("%v, %s: want fits=%t, got %v", tc.pod.Labels, requestsOf(tc.pod.Pod), tc.fits, c.Waits())
		}
	}
}

func TestCardAndCPUsShareAZone(t *testing.T) {
	cards, topology := hardwareOf("n")
	c := New(t, Options{}, Node("n", "cpu=8").Offering(cards).Label(keys.LabelNUMATopologyPolicy, "SingleNUMANode"), cards, topology)
	c.Apply(copiesOf(3, Pod("pod", "cpu=2,koordinator.sh/gpu=60").Pinned())...)
	expectGrants(t, c, grants{"pod-0": "gpu0 cpus:0-1 zone0:2", "pod-1": "gpu1 cpus:4-5 zone1:2"})
}

func TestPinnedCPUsAreCountedInAnyOrder(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=64"), pinned("old", "2").On("n").Annotate(keys.AnnotationResourceStatus, `{"cpuset":"0-1"}`), pinned("new", "2"))
	c.ExpectWaiting("new", model.Unschedulable, "invalid CPU Topology")
	c.Apply(Topology("n", "cpu=4"), pinned("late", "2"))
	expectGrants(t, c, grants{"old": "cpus:0-1", "new": "cpus:2-3"})
	c.Restart()
	c.ExpectWaiting("late", model.Unschedulable, "not enough cpus")
}

func TestMalformedTopologyAffectsOnlyItsNode(t *testing.T) {
	c := New(t, Options{}, Node("bad", "cpu=64"), Topology("bad", "cpu=8").Annotate(keys.AnnotationCPUTopology, "{"),
		Node("good", "cpu=4"), Topology("good", "cpu=4"), pinned("pinned", "4"), Pod("plain", "cpu=4"), pinned("part", "1500m"))
	c.ExpectPlacements(Placements{"pinned": "good", "plain": "bad"})
	c.ExpectWaiting("part", model.Invalid, "must be integer")
	if events := c.EventsOf("bad"); len(events) != 1 || !events[0].Warning {
		t.Errorf("want one warning about the topology, got %v", events)
	}
}

func TestOwnersTakeTheirReservationsCPUs(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=64"), Topology("n", "cpu=6"), Reservation(pinned("booked", "4"), "app=a").Reusable(schedulingv1alpha1.AllocatePolicyAligned))
	c.Settle()
	c.Apply(pinned("outsider", "2"), pinned("second", "2"), pinned("owner", "2").Label("app", "a"))
	expectGrants(t, c, grants{"booked": "cpus:0-3", "outsider": "cpus:4-5", "owner": "cpus:0-1"})
}

func TestEvictionsFreePinnedCPUs(t *testing.T) {
	runEvictionCases(t, map[string]evictionCase{"only a pinned pod is in the way": {
		cluster: []Object{Node("n", "cpu=64"), Topology("n", "cpu=4")},
		running: []Object{pinned("mid", "2").Priority(5), pinned("low", "2").Priority(1), Pod("bystander", "cpu=2")},
		arrives: []Object{pinned("urgent", "2").Priority(9)}, evicted: "low", started: "urgent",
	}})
}
