package e2e

import (
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
)

func TestProcess(t *testing.T) {
	s := newServer(t)

	s.run(t, "standbys take over after SIGTERM and after a crash", func(t *testing.T, c *cluster) {
		replica := func() *scheduler {
			return c.newScheduler(berth).flags("--leader-elect=true", "--leader-elect-lease-duration=8s",
				"--leader-elect-renew-deadline=7s", "--leader-elect-retry-period=250ms").start().awaitSync()
		}
		c.addNode("a", "3")
		first := replica()
		c.create(newPod("web-0", "1"))
		c.awaitBound("web-0")

		second := replica()
		c.create(newPod("web-1", "1"))
		c.awaitBound("web-1")
		c.catchUp()
		for _, r := range second.proxy.seen(isWrite) {
			t.Errorf("the standby sent %s %s", r.method, r.path)
		}

		check(t, first.Stop())
		c.create(newPod("web-2", "1"))
		c.awaitBound("web-2")

		replica()
		second.Kill()
		c.create(newPod("web-3", "1"))
		c.awaitWaiting("web-3", unschedulable, "Insufficient cpu")
		c.remove("web-0")
		c.awaitBound("web-3")
	})

	s.run(t, "SIGTERM ends it with status 0", func(t *testing.T, c *cluster) {
		c.addNode("a", "1")
		scheduler := c.startBerth()
		c.create(newPod("web", "1"))
		c.awaitBound("web")
		check(t, scheduler.Stop())
		c.awaitEvent(c.pod("web").UID, "Normal Scheduled")
	})

	s.run(t, "metrics count the pending pods", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		c.create(newPod("fits", "1"), newPod("big-0", "2"), newPod("big-1", "2"), newPod("gated", "1").gated())
		scheduler := c.newScheduler(berth).serving().start().awaitSync()
		scheduler.awaitPending(pending{Unschedulable: 2, Gated: 1})
		c.remove("big-0", "big-1", "gated")
		scheduler.awaitPending(pending{})
	})

	s.run(t, "a server that is unreachable at first is waited for", func(t *testing.T, c *cluster) {
		c.addNode("a", "1")
		c.create(newPod("web", "1"))
		scheduler := c.newScheduler(berth).serving()
		reconnect := scheduler.proxy.intercept(anyRequest, hangUp)
		scheduler.start().awaitLog("The API server is unreachable")
		check(t, scheduler.probe("/healthz"))
		if scheduler.probe("/readyz") == nil {
			t.Error("the scheduler is ready without a server")
		}

		reconnect()
		c.awaitBound("web")
		check(t, scheduler.probe("/readyz"))
	})

	s.run(t, "kube-scheduler's roles are enough for plain pods", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		scheduler := c.newScheduler(berth).as(stockAccount).start().awaitSync()
		c.create(newPod("web", "1"))
		c.awaitBound("web")
		scheduler.awaitLog("Berth may not list this API")
		scheduler.requireQuiet(isRefused)
		scheduler.requireNoRepeatedRefusal()
	})
}

func isRefused(r request) bool {
	return !isWrite(r) && (r.status == http.StatusForbidden || r.status == http.StatusNotFound)
}

// requireNoRepeatedRefusal checks that no read has met a 403 or a 404 twice, and
// that the log has no errors.
func (s *scheduler) requireNoRepeatedRefusal() {
	t := s.cluster.t
	t.Helper()
	refused := sets.New[string]()
	for _, r := range s.proxy.seen(isRefused) {
		if refused.Has(r.path) {
			t.Errorf("GET %s was answered with %d again", r.path, r.status)
		}
		refused.Insert(r.path)
	}
	for line := range strings.Lines(s.log()) {
		if strings.HasPrefix(line, "E") {
			t.Errorf("the log has an error: %s", line)
		}
	}
}
