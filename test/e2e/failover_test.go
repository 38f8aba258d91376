//go:build unix

package e2e

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/test/harness"
)

func TestFailover(t *testing.T) {
	s := newServer(t)

	s.run(t, "standbys take over after SIGTERM and after a crash", func(t *testing.T, c *cluster) {
		c.addNode("a", "3")
		first := c.startReplica()
		c.create(newPod("web-0", "1"))
		c.awaitBound("web-0")

		second := c.startReplica()
		c.create(newPod("web-1", "1"))
		c.awaitBound("web-1")
		c.catchUp()
		for _, r := range second.proxy.Seen(harness.IsWrite) {
			t.Errorf("the standby sent %s %s", r.Method, r.Path)
		}

		check(t, first.Stop())
		c.create(newPod("web-2", "1"))
		c.awaitBound("web-2")

		c.startReplica()
		second.Kill()
		c.create(newPod("web-3", "1"))
		c.awaitWaiting("web-3", unschedulable, "Insufficient cpu")
		c.remove("web-0")
		c.awaitBound("web-3")
	})

	s.run(t, "a standby whose watches lag does not give the same room away again", func(_ *testing.T, c *cluster) {
		c.addNode("a", "3")
		c.create(newPod("third", "1").selecting("open", "yes"))
		leader := c.startReplica()
		c.awaitWaiting("third", unschedulable, "selector")
		standby := c.startReplica()
		resumePods := standby.delayWatches("pods")
		defer standby.delayWatches("reservations")()

		c.create(newPod("first", "1"), newPod("second", "1"))
		c.reserve(reservation{name: "spare", cpu: "1"})
		c.awaitBound("first", "second")
		c.awaitReservation("spare", schedulingv1alpha1.ReservationAvailable)
		leader.Kill()

		c.labelNode("a", "open", "yes")
		c.awaitWaiting("third", unschedulable, "Insufficient cpu")
		resumePods()
		c.requireUnbound("third")
		c.remove("first")
		c.awaitBound("third")
		standby.requireNoRepeatedRefusal()
	})

	s.run(t, "a cold standby reads the cluster only once it leads", func(t *testing.T, c *cluster) {
		c.addNode("a", "1")
		leader := c.startReplica()
		c.create(newPod("first", "1"))
		c.awaitBound("first")
		standby := c.newReplica().configf("delayCacheUntilActive: true\nprofiles: [{schedulerName: berth}]").
			flags("--leader-elect-resource-name=berth").start()
		c.eventually("the standby has asked for the lease again and again", func() bool { return standby.proxy.Count(harness.ReadsOf("/leases/berth")) >= 3 })
		if reads := standby.proxy.Count(harness.ReadsOf("/pods")); reads > 0 {
			t.Errorf("the standby has read pods %d times", reads)
		}

		check(t, leader.Stop())
		c.create(newPod("second", "1"))
		c.awaitWaiting("second", unschedulable, "Insufficient cpu")
	})
}

func TestLostLease(t *testing.T) {
	s := newServer(t)

	s.run(t, "a leader that wakes from a pause writes nothing", func(t *testing.T, c *cluster) {
		c.addNode("a", "64")
		paused := c.startReplica()
		paused.awaitLog("and leading")
		check(t, syscall.Kill(paused.PID(), syscall.SIGSTOP))
		successor := c.startReplica()
		successor.awaitLog("and leading")
		successor.Kill()

		for i := range 10 {
			c.create(newPod(fmt.Sprint("web-", i), "1"))
		}
		check(t, syscall.Kill(paused.PID(), syscall.SIGCONT))
		paused.awaitLostLease()
		for _, r := range paused.proxy.Seen(harness.WritesTo("/pods/")) {
			t.Errorf("the old leader sent %s %s", r.Method, r.Path)
		}
	})

	s.run(t, "a leader whose lease is given to another exits", func(t *testing.T, c *cluster) {
		leader := c.startReplica()
		leader.awaitLog("and leading")
		_, err := c.client.CoordinationV1().Leases(metav1.NamespaceSystem).Patch(t.Context(), "berth", types.MergePatchType,
			[]byte(`{"spec": {"holderIdentity": "other"}}`), metav1.PatchOptions{})
		check(t, err)
		leader.awaitLostLease()
	})
}

// newReplica has a short lease, which goes with the case.
func (c *cluster) newReplica() *scheduler {
	c.t.Helper()
	c.t.Cleanup(func() {
		check(c.t, c.client.CoordinationV1().Leases(metav1.NamespaceSystem).
			DeleteCollection(context.WithoutCancel(c.t.Context()), metav1.DeleteOptions{}, metav1.ListOptions{FieldSelector: "metadata.name=berth"}))
	})
	return c.newScheduler(berth).flags("--leader-elect=true", "--leader-elect-lease-duration=8s",
		"--leader-elect-renew-deadline=7s", "--leader-elect-retry-period=250ms")
}

func (c *cluster) startReplica() *scheduler {
	c.t.Helper()
	return c.newReplica().start().awaitSync()
}

func (s *scheduler) awaitLostLease() {
	c := s.cluster
	c.t.Helper()
	c.eventually("the scheduler exits", func() bool { return s.Err() != nil })
	if exit := s.Err().Error(); !strings.Contains(exit, "exit status 1") || !strings.Contains(s.log(), "it has another holder") {
		c.t.Errorf("want exit status 1 for a lease that has another holder, but %s", exit)
	}
}
