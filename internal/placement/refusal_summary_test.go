package placement_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	. "github.com/berth/berth/internal/engine/enginetest"
)

func TestMessageBeginsWithWhatMattersAmongTheNodesThatThePodMayUse(t *testing.T) {
	const large = "cpu=16,memory=64Gi,nvidia.com/gpu=8"
	tainted := func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	}
	cordoned := func(node *corev1.Node) { node.Spec.Unschedulable = true }
	others := []Object{Node("x", "cpu=64").Label("pool", "cpu"), Node("y", "cpu=64").Label("pool", "cpu"), Node("z", "cpu=64").With(tainted)}
	gpus := func(name string) NodeBuilder { return Node(name, large).Label("pool", "gpu") }
	pod := func() PodBuilder { return Pod("p", "cpu=8,memory=32Gi,nvidia.com/gpu=2") }
	for want, objects := range map[string][]Object{
		"The only node that it may use (pool=gpu) has no nvidia.com/gpu free.": {gpus("a"), Pod("busy", large).On("a"), pod().Selecting("pool=gpu")},
		"The 2 nodes that it may use and that are large enough have too little nvidia.com/gpu free.": {
			gpus("a"), gpus("b"), Pod("busy", large).On("a"), Pod("less", "nvidia.com/gpu=7").On("b"), pod(),
		},
		"The only node that it may use and that is large enough has too little cpu free.": {gpus("a"), Pod("busy", "cpu=9").On("a"), pod()},
		"The 2 nodes that it may use and that are large enough have too little cpu or memory free.": {
			gpus("a"), gpus("b"), Pod("busy", "cpu=9").On("a"), Pod("fat", "memory=60Gi").On("b"), pod(),
		},
		"No node matches its node selector (pool=gpus).":                                    {gpus("a"), pod().Selecting("pool=gpus")},
		"The only node that it could use (pool=gpu) has a taint that it does not tolerate.": {gpus("a").With(tainted), pod().Selecting("pool=gpu")},
		"Of the 2 nodes that it could use (pool=gpu), 1 is cordoned and 1 has a taint that it does not tolerate.": {
			gpus("a").With(tainted), gpus("b").With(cordoned), pod().Selecting("pool=gpu"),
		},
		"The 2 nodes that it may use have less nvidia.com/gpu than it asks for, even when empty; 2 more have a taint that it does not tolerate.": {
			gpus("a").With(tainted), pod(),
		},
		"Of the 2 nodes that it may use and that are large enough, 1 is ruled out by pod anti-affinity and 1 has no nvidia.com/gpu free.": {
			gpus("a"), gpus("b"), Pod("busy", large).On("a"), Pod("db", "").Label("app", "db").On("b"), pod().ApartFrom("app=db", corev1.LabelHostname),
		},
	} {
		for _, plain := range []bool{false, true} {
			var copies []Object
			for _, object := range slices.Concat(others, objects) {
				copies = append(copies, object.DeepCopyObject().(Object))
			}
			c := New(t, Options{PlainOnly: plain}, copies...)
			if c.Settle(); !strings.HasPrefix(c.Waits()["p"].Message, want+" 0/") {
				t.Errorf("plain path %t: got %q, want it to begin with %q", plain, c.Waits()["p"].Message, want)
			}
		}
	}
}

func TestNodesThatAreTooSmallAreNotCalledForbidden(t *testing.T) {
	for _, plain := range []bool{false, true} {
		c := New(t, Options{PlainOnly: plain}, Node("big", "cpu=8"), Node("small", "cpu=4"), Pod("busy", "cpu=8").On("big"), Pod("p", "cpu=8"))
		c.ExpectWaiting("p", corev1.PodReasonUnschedulable, "The only node that is large enough has no cpu free.")
	}
}

func TestNearestFitIsANodeThatTheVolumesReach(t *testing.T) {
	for _, plain := range []bool{false, true} {
		c := New(t, Options{PlainOnly: plain}, append(boundDisk(t, "data", corev1.LabelHostname, "b"),
			Node("a", "cpu=4"), Node("b", "cpu=4"), Pod("light", "cpu=2").On("a"), Pod("heavy", "cpu=4").On("b"), Pod("p", "cpu=3").With(mounting("data")))...)
		c.ExpectWaiting("p", corev1.PodReasonUnschedulable, "The only node that it may use has no cpu free.", "The nearest fit, node b, is short of cpu:3.")
	}
}

func TestNearestFitAmongNodesThatAreTooSmallIsTheLargest(t *testing.T) {
	c := New(t, Options{}, Node("a", "cpu=4"), Node("b", "cpu=4,nvidia.com/gpu=4"), Pod("busy", "nvidia.com/gpu=4").On("b"), Pod("p", "nvidia.com/gpu=8"))
	c.ExpectWaiting("p", corev1.PodReasonUnschedulable, "The nearest fit, node b,")
}
