package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func share(name, percent string) PodBuilder { return Pod(name, "koordinator.sh/gpu="+percent) }

func TestStrategyDecidesWhetherAWholeCardIsLeft(t *testing.T) {
	for strategy, want := range map[model.StrategyType]grants{
		model.LeastAllocated: {"a": "gpu0", "b": "gpu1"},
		model.MostAllocated:  {"a": "gpu0", "b": "gpu0", "whole": "gpu1"},
		model.LeastStranded:  {"a": "gpu0", "b": "gpu0", "whole": "gpu1"},
	} {
		t.Run(string(strategy), func(t *testing.T) {
			c := New(t, cardStrategy(strategy), gpuNode(GPUs("n", 2, "16Gi"))...)
			c.Apply(share("a", "50"), share("b", "50"), Pod("whole", "nvidia.com/gpu=1"))
			expectGrants(t, c, want)
		})
	}
}

func TestAnnotationIsWhatTheNodeAgentReads(t *testing.T) {
	for requests, want := range map[string]string{
		"koordinator.sh/gpu=50": `{"gpu":[{"minor":0,"id":"gpu0","resources":` +
			`{"koordinator.sh/gpu-core":"50","koordinator.sh/gpu-memory":"12Gi","koordinator.sh/gpu-memory-ratio":"50"}}]}`,
		"koordinator.sh/gpu-memory=5Gi": `{"gpu":[{"minor":0,"id":"gpu0","resources":{"koordinator.sh/gpu-memory":"5Gi","koordinator.sh/gpu-memory-ratio":"20"}}]}`,
		"koordinator.sh/gpu.shared=2,koordinator.sh/gpu-core=60,koordinator.sh/gpu-memory-ratio=50": `{"gpu":[` +
			`{"minor":0,"id":"gpu0","resources":{"koordinator.sh/gpu-core":"30","koordinator.sh/gpu-memory":"6Gi","koordinator.sh/gpu-memory-ratio":"25"}},` +
			`{"minor":1,"id":"gpu1","resources":{"koordinator.sh/gpu-core":"30","koordinator.sh/gpu-memory":"6Gi","koordinator.sh/gpu-memory-ratio":"25"}}]}`,
		"koordinator.sh/rdma=30": `{"rdma":[{"minor":0,"id":"rdma0","resources":{"koordinator.sh/rdma":"30"}}]}`,
	} {
		c := New(t, Options{}, append(gpuNode(GPUs("n", 2, "24Gi").NICs(1)), Pod("pod", requests))...)
		c.ExpectPlaced("pod")
		if got := Get[*corev1.Pod](c, "pod").Annotations[keys.AnnotationDeviceAllocated]; got != want {
			t.Errorf("%s:\n got %s\nwant %s", requests, got, want)
		}
	}
}

func TestCardsComeFromTheTightestScope(t *testing.T) {
	for requests, want := range map[string]string{"nvidia.com/gpu=1": "gpu3", "nvidia.com/gpu=2": "gpu0 gpu1"} {
		c := New(t, cardStrategy(model.LeastAllocated), gpuNode(GPUs("n", 4, "16Gi").At("0a 0a 0b 0b"))...)
		c.Apply(Pod("busy", "nvidia.com/gpu=1").On("n").Annotate(keys.AnnotationDeviceAllocated,
			`{"gpu":[{"minor":2,"id":"gpu2","resources":{"koordinator.sh/gpu-core":"100","koordinator.sh/gpu-memory-ratio":"100"}}]}`), Pod("pod", requests))
		expectGrants(t, c, grants{"busy": "gpu2", "pod": want})
	}
}

func TestSliversAreNoCard(t *testing.T) {
	c := New(t, Options{}, append(gpuNode(GPUs("n", 2, "16Gi")), share("a", "60"), share("b", "60"), share("c", "60"))...)
	c.ExpectWaiting("c", model.Unschedulable, "Insufficient gpu devices", "60% free on 0 of its 2 gpu devices", "the next has 40%")
	c.Apply(Node("no-gpus", "cpu=64"))
	if c.Advance(time.Minute); strings.Contains(c.Waits()["c"].Message, "nearest fit") {
		t.Errorf("a node without GPUs is called near: %s", c.Waits()["c"].Message)
	}
	c.Restart()
	expectGrants(t, c, grants{"a": "gpu0", "b": "gpu1"})
	c.Delete(share("b", "60"))
	expectGrants(t, c, grants{"a": "gpu0", "c": "gpu1"})
}

func TestBadCardsAndRequestsStopNothingElse(t *testing.T) {
	cards := GPUs("n", 3, "16Gi").
		Card(0, func(card *schedulingv1alpha1.DeviceInfo) { card.Health = false }).
		Card(1, func(card *schedulingv1alpha1.DeviceInfo) { card.Minor = nil })
	c := New(t, Options{}, append(gpuNode(cards), share("odd", "150"), Pod("core", "koordinator.sh/gpu-core=50"), share("a", "100"), share("b", "100"))...)
	c.ExpectWaiting("odd", model.Invalid, "invalid resource unit")
	c.ExpectWaiting("core", model.Invalid, "invalid resource device requests")
	c.ExpectWaiting("b", model.Unschedulable, "unhealthy")
	expectGrants(t, c, grants{"a": "gpu2"})
	if events := c.EventsOf("n"); len(events) != 1 || !events[0].Warning {
		t.Errorf("want one warning about the Device, got %v", events)
	}

	Edit(c, "n", func(device *schedulingv1alpha1.Device) { device.Spec.Devices[0].Health = true })
	expectGrants(t, c, grants{"a": "gpu2", "b": "gpu0"})
}

func TestGangGetsAllItsCardsOrNone(t *testing.T) {
	c := New(t, Options{}, slices.Concat(gpuNode(GPUs("n", 2, "16Gi")), copiesOf(3, share("big", "60").InGang("big", 3)))...)
	c.ExpectWaiting("big-0", model.Unschedulable, "2 of 3")
	c.Apply(copiesOf(4, share("small", "50").InGang("small", 4))...)
	expectGrants(t, c, grants{"small-0": "gpu0", "small-1": "gpu0", "small-2": "gpu1", "small-3": "gpu1"})
}

func TestOwnersTakeTheirReservationsCard(t *testing.T) {
	c := New(t, Options{}, append(gpuNode(GPUs("n", 2, "16Gi")), Reservation(share("booked", "80"), "app=a").Reusable(schedulingv1alpha1.AllocatePolicyRestricted))...)
	c.Settle()
	c.Apply(share("outsider", "50"), share("second", "60"), share("owner", "70").Label("app", "a"))
	expectGrants(t, c, grants{"booked": "gpu0", "outsider": "gpu1", "owner": "gpu0"})
}

func TestQuotaLimitsShares(t *testing.T) {
	c := New(t, Options{}, append(gpuNode(GPUs("n", 2, "16Gi")), Quota("team", "koordinator.sh/gpu=0", "koordinator.sh/gpu=100"),
		share("a", "60").InQuota("team"), share("b", "60").InQuota("team"))...)
	c.ExpectWaiting("b", model.WaitingForQuota, "koordinator.sh/gpu")
	expectGrants(t, c, grants{"a": "gpu0"})
}

func TestEvictionsFreeTheRightCard(t *testing.T) {
	node := gpuNode(GPUs("n", 2, "16Gi"))
	runEvictionCases(t, map[string]evictionCase{
		"the totals suffice, and no card does": {
			cluster: node, running: []Object{share("mid", "60").Priority(5), share("low", "60"), Pod("bystander", "cpu=1")},
			arrives: []Object{share("urgent", "80").Priority(9)}, evicted: "low", started: "urgent",
		},
		"no card can be cleared": {
			cluster: node, running: []Object{share("top-0", "60").Priority(9), share("top-1", "60").Priority(9), share("low-0", "40"), share("low-1", "40")},
			arrives: []Object{share("urgent", "50").Priority(5)}, says: "Insufficient",
		},
		"a lender reclaims a card": {
			cluster: append(node, Quota("lender", "koordinator.sh/gpu=100", "koordinator.sh/gpu=200"), Quota("borrower", "koordinator.sh/gpu=0", "koordinator.sh/gpu=200")),
			running: copiesOf(2, share("loan", "60").InQuota("borrower")),
			arrives: []Object{share("owed", "100").InQuota("lender")}, evicted: "loan", started: "owed",
		},
	})
}

func TestHoldKeepsACardThatFreesUpBitByBit(t *testing.T) {
	c := New(t, Options{}, slices.Concat(gpuNode(GPUs("n", 1, "16Gi")), copiesOf(2, share("old", "50")))...)
	c.Settle()
	c.Apply(Pod("whole", "nvidia.com/gpu=1"))
	c.Advance(6 * time.Minute)
	c.Delete(share("old-0", "50"))
	c.Apply(share("young", "50"))
	c.ExpectPlaced("old-1")
	c.Delete(share("old-1", "50"))
	expectGrants(t, c, grants{"whole": "gpu0"})
}
