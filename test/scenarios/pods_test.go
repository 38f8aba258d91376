package scenarios

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	. "github.com/berth/berth/internal/engine/enginetest"
	"github.com/berth/berth/internal/model"
)

func tainted(node *corev1.Node) {
	node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
}

func withInit(requests string, restart *corev1.ContainerRestartPolicy) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.InitContainers = []corev1.Container{{Name: "init", RestartPolicy: restart, Resources: corev1.ResourceRequirements{Requests: Amounts(requests)}}}
	}
}

func TestPlainPods(t *testing.T) {
	ofWeb := func(pod *corev1.Pod) {
		pod.Labels["app"] = "web"
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: ptr.To(true)}}
	}
	for name, test := range map[string]struct {
		objects []Object
		want    Placements
		waiting map[string]string
	}{
		"the emptiest node wins, and the lowest name a tie": {
			objects: []Object{Node("c", "cpu=8"), Node("b", "cpu=8"), Node("a", "cpu=8"), Pod("old", "cpu=4").On("a"), Pod("p", "cpu=1")},
			want:    Placements{"old": "a", "p": "b"},
		},
		"higher priority goes first": {
			objects: []Object{Node("n", "cpu=4"), Pod("low", "cpu=3"), Pod("high", "cpu=3").Priority(1)},
			want:    Placements{"high": "n"},
			waiting: map[string]string{"low": "The only node that it may use has too little cpu free. 0/1 nodes are available: 1 Insufficient cpu. The nearest fit, node n, is short of cpu:2."},
		},
		"a pod that cannot run blocks nobody": {
			objects: []Object{Node("n", "cpu=4"), Node("m", "cpu=9").With(tainted), Pod("big", "cpu=5,memory=1Gi").Priority(1), Pod("small", "cpu=1")},
			want:    Placements{"small": "n"},
			waiting: map[string]string{"big": "The only node that it may use has less cpu than it asks for, even when empty; 1 more has a taint that it does not tolerate. " +
				"0/2 nodes are available: 1 Insufficient cpu, 1 Insufficient memory, 1 node(s) had untolerated taint(s). " +
				"The nearest fit, node n, is short of cpu:2,memory:1Gi."},
		},
		"a sidecar adds to the request and an init container does not": {
			objects: []Object{
				Node("n", "cpu=3"),
				Pod("sidecar", "cpu=2").With(withInit("cpu=2", ptr.To(corev1.ContainerRestartPolicyAlways))),
				Pod("init", "cpu=2").With(withInit("cpu=2", nil)),
			},
			want: Placements{"init": "n"},
			waiting: map[string]string{"sidecar": "The only node that it may use has less cpu than it asks for, even when empty. " +
				"0/1 nodes are available: 1 Insufficient cpu. The nearest fit, node n, is short of cpu:1."},
		},
		"the replicas of a ReplicaSet spread by default": {
			objects: []Object{
				Node("huge", "cpu=100"), Node("small", "cpu=8"), replicaSet("web"),
				Pod("w1", "cpu=1").With(ofWeb), Pod("w2", "cpu=1").With(ofWeb), Pod("lone", "cpu=1"),
			},
			want: Placements{"w1": "huge", "w2": "small", "lone": "huge"},
		},
		"pods of other schedulers take room and are left alone": {
			objects: []Object{
				Node("n", "cpu=4"),
				Pod("running", "cpu=4").On("n").With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" }),
				Pod("pending", "").With(func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" }),
				Pod("p", "cpu=1"),
			},
			want:    Placements{"running": "n"},
			waiting: map[string]string{"p": "The only node that it may use has no cpu free. 0/1 nodes are available: 1 Insufficient cpu. The nearest fit, node n, is short of cpu:1."},
		},
		"no nodes": {
			objects: []Object{Pod("p", "")},
			want:    Placements{},
			waiting: map[string]string{"p": "no nodes available to schedule pods"},
		},
		"an absurd request is named, and overflows nothing": {
			objects: []Object{Node("n", "cpu=4"), Pod("p", "cpu=1e17")},
			want:    Placements{},
			waiting: map[string]string{"p": "spec.containers[*].resources.requests[cpu]: must add up to between 0 and 9007199254740992m"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := New(t, Options{}, test.objects...)
			c.ExpectPlacements(test.want)
			var waiting map[string]string
			for name, wait := range c.Waits() {
				if waiting == nil {
					waiting = map[string]string{}
				}
				waiting[name] = wait.Message
			}
			if diff := cmp.Diff(test.waiting, waiting); diff != "" {
				t.Errorf("messages (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNearestFitIsANodeThatCouldHoldThePod(t *testing.T) {
	c := New(t, Options{}, Node("a-plain", "cpu=64"), Node("b-gpu", "cpu=4,example.com/gpu=1"),
		Pod("busy", "cpu=4,example.com/gpu=1").On("b-gpu"), Pod("pod", "cpu=1,example.com/gpu=1"))
	c.ExpectWaiting("pod", model.Unschedulable, "The nearest fit, node b-gpu,")
}
