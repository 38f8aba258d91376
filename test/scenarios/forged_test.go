package scenarios

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

// These tests have a bound pod write on itself what only the scheduler should.

func TestAStrangersAnnotationDoesNotUseUpAReservation(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=8"), reservationOf("r", "cpu=6"))
	c.Apply(Pod("a/stranger", "cpu=1m").On("n").Annotate(keys.AnnotationReservationAllocated,
		fmt.Sprintf(`{"name":"r","uid":%q}`, Get[*reservationObject](c, "r").UID)), Pod("a/large", "cpu=7"))
	for range 2 {
		c.ExpectPlaced("r", "a/stranger")
		c.Restart()
	}
	c.Apply(reservationOwner("owner", "cpu=6"))
	reservationExpectUse(t, c, "owner", "r")
}

func TestAnOwnerStaysOneWhenItsLabelsChange(t *testing.T) {
	c := reservationCluster(t, Node("n", "cpu=8"), reservationOf("r", "cpu=6").Reusable(reservationAligned))
	c.Apply(reservationOwner("owner", "cpu=6"))
	reservationExpectUse(t, c, "owner", "r")
	Edit(c, "owner", func(pod *corev1.Pod) { pod.Labels = nil })
	c.Settle()
	c.Restart()
	c.Apply(Pod("beside", "cpu=2"))
	c.ExpectPlaced("r", "owner", "beside")
}

func TestAnAnnotationHoldsNoMoreCardsThanThePodRequests(t *testing.T) {
	const card = `{"minor":%d,"resources":{"koordinator.sh/gpu-core":"100","koordinator.sh/gpu-memory-ratio":"100"}}`
	both := fmt.Sprintf(`{"gpu":[`+card+`,`+card+`]}`, 0, 1)
	for name, s := range map[string]struct {
		cluster  []Object
		requests string
	}{
		"no card":             {gpuNode(GPUs("n", 2, "16Gi")), "cpu=1m"},
		"one card":            {gpuNode(GPUs("n", 2, "16Gi")), "nvidia.com/gpu=1"},
		"a sliver":            {gpuNode(GPUs("n", 2, "16Gi")), "koordinator.sh/gpu=1"},
		"a node of no Device": {[]Object{Node("n", "cpu=8,nvidia.com/gpu=2")}, "nvidia.com/gpu=1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, s.cluster...)
			c.Apply(Pod("a/stranger", s.requests).On("n").Annotate(keys.AnnotationDeviceAllocated, both), Pod("b/pod", "nvidia.com/gpu=1"))
			c.ExpectPlaced("a/stranger", "b/pod")
		})
	}
}

func TestAnAnnotationHoldsNoMoreCPUsThanThePodRequests(t *testing.T) {
	for _, status := range []string{`{"cpuset":"0-7"}`, `{"numaNodeResources":[{"node":0,"resources":{"cpu":"8"}}]}`} {
		c := New(t, Options{}, Node("n", "cpu=8"), Topology("n", "cpu=8"),
			Pod("a/stranger", "cpu=2").On("n").Annotate(keys.AnnotationResourceStatus, status),
			Pod("b/pod", "cpu=6").Pinned().Annotate(keys.AnnotationNUMATopologySpec, `{"numaTopologyPolicy":"SingleNUMANode"}`))
		c.ExpectPlaced("a/stranger", "b/pod")
	}
}

func TestListingAnotherGangNeitherShieldsNorEndangers(t *testing.T) {
	for _, priority := range []int32{0, 1000} {
		c := New(t, Options{}, Node("n1", "cpu=2"), Node("n2", "cpu=2"),
			Pod("a/bait", "cpu=2").On("n1").InGang("x", 1).Annotate(keys.AnnotationGangGroups, `["b/train"]`),
			Pod("b/train", "cpu=2").On("n2").InGang("train", 1).Priority(priority),
			Pod("a/urgent", "cpu=2").Priority(100).Selecting(corev1.LabelHostname+"=n1"))
		c.ExpectPlacements(Placements{"a/urgent": "n1", "b/train": "n2"})
	}
}

func TestOnlyTheGangThatListsAnotherWaitsForIt(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=8"), Pod("a/x", "cpu=1").InGang("x", 1).Annotate(keys.AnnotationGangGroups, `["b/train"]`))
	c.ExpectWaiting("a/x", model.WaitingForGang, `gang "b/train" has no PodGroup and no members`)
	c.Apply(Pod("b/train", "cpu=1").InGang("train", 1))
	c.ExpectPlaced("b/train")
	c.ExpectWaiting("a/x", model.WaitingForGang, `lists "b/train" in its group, and waits for that gang to list it in return`)
	gangExpectEvent(t, c, "a/x", "Invalid", keys.AnnotationGangGroups)

	Edit(c, "b/train", func(pod *corev1.Pod) { pod.Annotations[keys.AnnotationGangGroups] = `["a/x"]` })
	c.ExpectPlaced("a/x", "b/train")
}
