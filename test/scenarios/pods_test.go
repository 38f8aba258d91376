package scenarios

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/engine"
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
			waiting: map[string]string{"low": "0/1 nodes are available: 1 Insufficient cpu. The nearest fit, node n, is short of cpu:2."},
		},
		"a pod that cannot run blocks nobody": {
			objects: []Object{Node("n", "cpu=4"), Node("m", "cpu=9").With(tainted), Pod("big", "cpu=5,memory=1Gi").Priority(1), Pod("small", "cpu=1")},
			want:    Placements{"small": "n"},
			waiting: map[string]string{"big": "0/2 nodes are available: 1 Insufficient cpu, 1 Insufficient memory, 1 node(s) had untolerated taint(s). " +
				"The nearest fit, node n, is short of cpu:2,memory:1Gi."},
		},
		"a sidecar adds to the request and an init container does not": {
			objects: []Object{
				Node("n", "cpu=3"),
				Pod("sidecar", "cpu=2").With(withInit("cpu=2", ptr.To(corev1.ContainerRestartPolicyAlways))),
				Pod("init", "cpu=2").With(withInit("cpu=2", nil)),
			},
			want:    Placements{"init": "n"},
			waiting: map[string]string{"sidecar": "0/1 nodes are available: 1 Insufficient cpu. The nearest fit, node n, is short of cpu:1."},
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
			waiting: map[string]string{"p": "0/1 nodes are available: 1 Insufficient cpu. The nearest fit, node n, is short of cpu:1."},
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

func TestFailedBindGivesItsRoomBackAndIsRetried(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("first", "cpu=3").Priority(1), Pod("second", "cpu=2"))
	c.OnBind = func(b engine.Binding) error {
		if b.Pod.Name == "first" {
			return errors.New("denied by a webhook")
		}
		return nil
	}
	c.Drain()
	if diff := cmp.Diff(Placements{"second": "n"}, c.Placements()); diff != "" {
		t.Fatalf("placements (-want +got):\n%s", diff)
	}
	if got, want := c.Waits()["first"], (Wait{Code: model.SchedulerError, Message: "denied by a webhook"}); got != want {
		t.Errorf("first says %v, want %v", got, want)
	}

	c.OnBind = nil
	c.Delete(Pod("second", ""))
	c.ExpectPlaced("first")
}

func TestNearestFitIsANodeThatCouldHoldThePod(t *testing.T) {
	c := New(t, Options{}, Node("a-plain", "cpu=64"), Node("b-gpu", "cpu=4,example.com/gpu=1"),
		Pod("busy", "cpu=4,example.com/gpu=1").On("b-gpu"), Pod("pod", "cpu=1,example.com/gpu=1"))
	c.ExpectWaiting("pod", model.Unschedulable, "The nearest fit, node b-gpu,")
}

func TestFiguresFollowFreedRoom(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=16"), Pod("busy", "cpu=12").On("n"), Pod("huge", "cpu=20"))
	c.ExpectWaiting("huge", model.Unschedulable, "short of cpu:16")
	c.Delete(Pod("busy", ""))
	c.Advance(3 * time.Second)
	c.ExpectWaiting("huge", model.Unschedulable, "short of cpu:4")
}

func TestBindInFlightKeepsItsRoom(t *testing.T) {
	c := New(t, Options{}, Node("n", "cpu=4"), Pod("first", "cpu=3"), Pod("second", "cpu=3"))
	c.HoldBinds = true
	c.Advance(time.Hour)
	c.ExpectWaiting("second", model.Unschedulable, "Insufficient cpu")

	c.Delete(Pod("first", ""))
	c.HoldBinds = false
	c.ExpectPlaced("second")
}

func TestUrgentPodDoesNotWaitBehindABacklog(t *testing.T) {
	c := New(t, Options{}, Node("n", "pods=5000"))
	for i := range 2000 {
		c.Apply(Pod(fmt.Sprint("bulk-", i), ""))
	}
	c.HoldBinds = true
	c.Drain()
	inFlight := len(c.Plans)
	c.Apply(Pod("urgent", "").Priority(1))
	c.HoldBinds = false
	c.Settle()

	if inFlight > 1000 || c.Plans[inFlight].Bindings[0].Pod.Name != "urgent" || len(c.Placements()) != 2001 {
		t.Errorf("%d binds were in flight, the next was for %s, and %d were made",
			inFlight, c.Plans[inFlight].Bindings[0].Pod.Name, len(c.Placements()))
	}
}
