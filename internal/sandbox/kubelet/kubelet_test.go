package kubelet_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/berth/berth/internal/sandbox/kubelet"
	"github.com/berth/berth/internal/sandbox/sandboxtest"
)

const cluster = `
{apiVersion: v1, kind: Node, metadata: {name: bare}, status: {capacity: {cpu: 4}}}
---
apiVersion: v1
kind: Node
metadata: {name: stated, labels: {kubernetes.io/hostname: own}}
status:
  capacity: {cpu: 4, pods: 9}
  allocatable: {cpu: 3}
  conditions: [{type: Ready, status: "False"}]
---
apiVersion: v1
kind: Pod
metadata: {name: plain}
spec:
  nodeName: bare
  initContainers: [{name: init, image: i}, {name: sidecar, image: i, restartPolicy: Always}]
  containers: [{name: c, image: i}]
---
apiVersion: v1
kind: Pod
metadata:
  name: job
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: j, controller: true}]
spec: {nodeName: bare, restartPolicy: Never, containers: [{name: c, image: i}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: orphan}, spec: {nodeName: stated, containers: [{name: c, image: i}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: lost}, spec: {nodeName: none, containers: [{name: c, image: i}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: unbound}, spec: {containers: [{name: c, image: i}]}}
`

func TestKubelets(t *testing.T) {
	config := sandboxtest.ControlPlane(t).Config()
	core := kubernetes.NewForConfigOrDie(config).CoreV1()
	clock := clocktesting.NewFakeClock(time.Now())
	sandboxtest.Apply(t, config, cluster)
	stop, err := kubelet.Start(t.Context(), config, kubelet.Options{Clock: clock, JobRunTime: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	defer stop()

	for name, want := range map[string]string{
		"bare":   "host bare, 4 CPUs, 110 pods, ready True",
		"stated": "host own, 3 CPUs, 9 pods, ready False",
	} {
		var node *v1.Node
		sandboxtest.Eventually(t, name+" is registered", func(ctx context.Context) (bool, error) {
			node, err = core.Nodes().Get(ctx, name, metav1.GetOptions{})
			return err == nil && kubelet.Registered(node), err
		})
		room := node.Status.Allocatable
		got := fmt.Sprintf("host %s, %s CPUs, %s pods, ready %s", node.Labels[v1.LabelHostname], room.Cpu(), room.Pods(), node.Status.Conditions[0].Status)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}

	const gone v1.PodPhase = "gone"
	await := func(name string, phase v1.PodPhase, step time.Duration) {
		t.Helper()
		sandboxtest.Eventually(t, name+" is "+string(phase), func(ctx context.Context) (bool, error) {
			clock.Step(step)
			pod, err := core.Pods("default").Get(ctx, name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return phase == gone, nil
			}
			return pod.Status.Phase == phase && podutil.IsPodReady(pod) == (phase == v1.PodRunning), err
		})
	}
	for _, name := range []string{"plain", "job", "orphan"} {
		await(name, v1.PodRunning, time.Second) // A pod seen before its node looks again a second later.
	}
	await("job", v1.PodSucceeded, time.Hour)
	await("lost", gone, time.Minute)
	await("plain", v1.PodRunning, 0)
	await("unbound", v1.PodPending, 0)

	if err := core.Pods("default").Delete(t.Context(), "plain", *metav1.NewDeleteOptions(3600)); err != nil {
		t.Fatal(err)
	}
	await("plain", gone, 0)
	if err := core.Nodes().Delete(t.Context(), "stated", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	await("orphan", gone, 0)
}
