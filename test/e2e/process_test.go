package e2e

import (
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/test/harness"
)

func TestProcess(t *testing.T) {
	s := newServer(t)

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
		c.create(newPod("fits", "1"), newPod("big-0", "2"), newPod("big-1", "2"))
		scheduler := c.newScheduler(berth).serving().start().awaitSync()
		scheduler.awaitPending(pending{Unschedulable: 2})
		c.remove("big-0", "big-1")
		scheduler.awaitPending(pending{})

		if c.minor >= sinceSchedulingGates {
			c.create(newPod("gated", "1").gated())
			scheduler.awaitPending(pending{Gated: 1})
			c.remove("gated")
			scheduler.awaitPending(pending{})
		}
	})

	s.run(t, "a server that is unreachable at first is waited for", func(t *testing.T, c *cluster) {
		c.addNode("a", "1")
		c.create(newPod("web", "1"))
		scheduler := c.newScheduler(berth).serving()
		reconnect := scheduler.proxy.Intercept(harness.AnyRequest, harness.HangUp)
		scheduler.start().awaitLog("The API server is unreachable")
		check(t, scheduler.probe("/healthz"))
		if scheduler.probe("/readyz") == nil {
			t.Error("the scheduler is ready without a server")
		}

		reconnect()
		c.awaitBound("web")
		check(t, scheduler.probe("/readyz"))
	})

	s.run(t, "kube-scheduler's roles are enough for plain pods and their preemption", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		scheduler := c.newScheduler(berth).as(stockAccount).start().awaitSync()
		c.create(newPod("web", "1"))
		c.awaitBound("web")
		c.createRanked(100, newPod("urgent", "1"))
		c.finishEviction("web")
		c.awaitBound("urgent")
		scheduler.awaitLog("Berth may not list this API")
		scheduler.requireQuiet(isRefused)
		scheduler.requireNoRepeatedRefusal()
	})
}

func isRefused(r harness.Request) bool {
	// An object may be deleted while a write to it is on its way.
	return r.Status == http.StatusForbidden || r.Status == http.StatusNotFound && !harness.IsWrite(r)
}

// requireNoRepeatedRefusal checks that no request has met a 403 or a 404 twice, and
// that the log has no errors.
func (s *scheduler) requireNoRepeatedRefusal() {
	t := s.cluster.t
	t.Helper()
	refused := sets.New[string]()
	for _, r := range s.proxy.Seen(isRefused) {
		if refused.Has(r.Path) {
			t.Errorf("%s %s was answered with %d again", r.Method, r.Path, r.Status)
		}
		refused.Insert(r.Path)
	}
	for line := range strings.Lines(s.log()) {
		if strings.HasPrefix(line, "E") {
			t.Errorf("the log has an error: %s", line)
		}
	}
}
