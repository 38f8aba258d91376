package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/test/harness"
)

func TestPlainPods(t *testing.T) {
	s := newServer(t)

	s.run(t, "a pod binds when a node is added, and events tell the story", func(_ *testing.T, c *cluster) {
		c.addNode("small", "1")
		c.startBerth()
		c.create(newPod("web", "2"))
		c.awaitWaiting("web", unschedulable, "0/1 nodes are available: 1 Insufficient cpu.")
		c.awaitEvent(c.pod("web").UID, "Warning FailedScheduling: The only node that it may use has less cpu than it asks for, even when empty. 0/1 nodes are available: 1 Insufficient cpu.")

		c.addNode("large", "2")
		c.awaitBoundTo("large", "web")
		c.awaitEvent(c.pod("web").UID, fmt.Sprintf("Normal Scheduled: Successfully assigned %s/web to large", c.namespace))
	})

	s.run(t, "a pod binds when a taint goes", func(t *testing.T, c *cluster) {
		c.addNode("a", "1", tainted("repair"))
		c.startBerth()
		c.create(newPod("web", "1"))
		c.awaitWaiting("web", unschedulable, "untolerated taint")

		_, err := c.client.CoreV1().Nodes().Patch(t.Context(), "a", types.MergePatchType, []byte(`{"spec": {"taints": null}}`), metav1.PatchOptions{})
		check(t, err)
		c.awaitBound("web")
	})

	s.run(t, "a pod causes no writes until another is deleted", func(t *testing.T, c *cluster) {
		c.addNode("a", "1")
		c.create(newPod("blocker", "1").on("a"), newPod("web", "1"))
		scheduler := c.startBerth()
		c.awaitWaiting("web", unschedulable, "Insufficient cpu")
		scheduler.requireQuiet(harness.WritesTo("/pods/web"))
		if events := c.events(c.pod("web").UID); len(events) != 1 {
			t.Errorf("the waiting pod has %d events, want 1: %v", len(events), events)
		}

		c.remove("blocker")
		c.awaitBound("web")
	})

	s.run(t, "a pod binds when its gate is removed", func(_ *testing.T, c *cluster) {
		c.needs(sinceSchedulingGates)
		c.addNode("a", "1")
		c.startBerth()
		c.create(newPod("web", "1").gated())
		c.requireUnbound("web")
		c.awaitWaiting("web", corev1.PodReasonSchedulingGated)

		c.removeGates("web")
		c.awaitBound("web")
	})

	s.run(t, "higher priorities go first", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		for value, name := range []string{"low", "middle", "high"} {
			c.applyf(`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}`, name, value)
			pod := newPod(name, "1").spec(func(spec *corev1.PodSpec) { spec.PriorityClassName = name })
			c.createOnceAdmitted(pod)
		}
		c.startBerth()
		c.awaitBound("high")
		c.awaitWaiting("middle", unschedulable)
		c.awaitWaiting("low", unschedulable)

		c.remove("high")
		c.awaitBound("middle")
		c.requireUnbound("low")
	})

	s.run(t, "shrinking a pod frees room once its kubelet has done it", func(_ *testing.T, c *cluster) {
		c.needs(sinceResize)
		report := func(cpu string) {
			c.patchPod("db", fmt.Sprintf(`{"status": {"phase": "Running", "containerStatuses": [{"name": "main", "state": {"running": {}},
				"allocatedResources": {"cpu": %[1]q}, "resources": {"requests": {"cpu": %[1]q}}}]}}`, cpu), "status")
		}
		c.addNode("a", "2")
		c.create(newPod("db", "2").on("a"), newPod("web", "1"))
		report("2")
		c.startBerth()
		c.awaitWaiting("web", unschedulable, "Insufficient cpu")

		c.patchPod("db", `{"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}}`, "resize")
		c.requireUnbound("web")
		report("1")
		c.awaitBound("web")
	})
}
