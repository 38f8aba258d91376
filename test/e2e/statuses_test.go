package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/test/harness"
)

func TestStatusesOfWaitingGangs(t *testing.T) {
	s := newServer(t)

	s.run(t, "held room that is free is nominated until it is given up", func(_ *testing.T, c *cluster) {
		c.addNode("free", "2")
		c.addNode("taken", "2")
		c.create(newPod("busy", "2").on("taken").spec(func(spec *corev1.PodSpec) { spec.RestartPolicy = corev1.RestartPolicyNever }))
		c.startBerth()
		for name, node := range map[string]string{"worker-0": "free", "worker-1": "taken"} {
			c.create(newPod(name, "2").selecting(corev1.LabelHostname, node).inGang("train", 2).annotate(keys.AnnotationGangMode, "NonStrict"))
		}
		c.awaitWaiting("worker-1", unschedulable, "Room is being held")
		c.awaitNominatedFor("free", "worker-0")
		c.awaitNominatedFor("", "worker-1")
		c.remove("worker-1")
		c.awaitNominatedFor("", "worker-0")
	})

	s.run(t, "moving figures cost a gang five writes a second", func(t *testing.T, c *cluster) {
		const members, writesPerSecond = 100, 5
		c.addNode("first", "1")
		for i := range members {
			c.create(newPod(fmt.Sprint("worker-", i), "1").inGang("train", members))
		}
		began := time.Now()
		scheduler := c.startBerth()
		for i := range members {
			c.awaitWaiting(fmt.Sprint("worker-", i), unschedulable, "only 1 of")
		}
		for i := range 7 {
			c.addNode(fmt.Sprint("node-", i), "1")
			c.catchUp()
		}
		allowed := members + int(writesPerSecond*time.Since(began).Seconds())
		if writes := scheduler.proxy.Count(harness.WritesTo("/pods/worker-")); writes > allowed {
			t.Errorf("the members were written %d times, want at most %d", writes, allowed)
		}
		c.awaitWaiting("worker-0", unschedulable, "only 8 of")
		if events := c.events(c.pod("worker-0").UID); len(events) != 1 {
			t.Errorf("a member has %d events, want 1", len(events))
		}
	})
}
