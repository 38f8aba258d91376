package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestRoutes(t *testing.T) {
	s := newServer(t)

	s.run(t, "the secure port shows the books to those who may see them", func(t *testing.T, c *cluster) {
		c.addNode("a", "8")
		c.addQuotas(quota{name: "team", min: 1, max: 4})
		c.reserve(reservation{name: "spot", cpu: "2"})
		c.create(newPod("train-0", "1").inGang("train", 2).inQuota("team"), newPod("train-1", "1").inGang("train", 2).inQuota("team"))
		scheduler := c.newScheduler(berth).serving().start()
		c.awaitBound("train-0", "train-1")

		scheduler.awaitAnswer("/metrics", `scheduler_gang_schedule_cycle_duration_seconds_count{job_size="1-10",reason="scheduled"} 1`)
		for path, want := range map[string]string{
			"/apis/v1/nodes/a":                                `"requested":{"cpu":"4"`,
			"/apis/v1/plugins/Coscheduling/gangs":             `"onceResourceSatisfied":true`,
			"/apis/v1/plugins/ElasticQuota/quotas/team":       `"used":{"cpu":"2"}`,
			"/apis/v1/plugins/Reservation/nodeReservations/a": `"name":"spot"`,
			"/apis/v1/plugins/LoadAwareScheduling/node/a":     c.namespace + "/train-1",
			"/configz":           `"schedulerName":"berth"`,
			"/metrics":           `scheduler_reservation_status_phase{name="spot",phase="Available"} 1`,
			"/metrics/resources": `pod="train-0"`,
			"/metrics/slis":      "",
		} {
			scheduler.awaitAnswer(path, want)
			for who, token := range map[string]string{"a stranger": "", "an ordinary account": c.token(t, berthAccount)} {
				if _, err := scheduler.fetch(path, token); !apierrors.IsForbidden(err) {
					t.Errorf("GET %s as %s: got error %v, want it forbidden", path, who, err)
				}
			}
		}
	})

	s.run(t, "the open port has only health and metrics", func(_ *testing.T, c *cluster) {
		c.addNode("a", "1")
		c.create(newPod("web", "1"))
		get := c.newScheduler(berth).startOpen()
		c.awaitBound("web")
		get("/healthz") // A check has no metric until it has been run.
		for path, want := range map[string]string{
			"/healthz": "200 ok", "/readyz": "200 ok", "/metrics": "scheduler_engine_up 1", "/metrics/slis": "kubernetes_healthcheck",
			"/configz": "404 ", "/metrics/resources": "404 ", "/debug/pprof/": "404 ", "/apis/v1/nodes/a": "--serve-debug-on-open-port",
		} {
			await(c, fmt.Sprintf("%s has %q", path, want), func() string { return get(path) }, func(got string) bool { return strings.Contains(got, want) })
		}
	})

	s.run(t, "a standby answers once it leads", func(t *testing.T, c *cluster) {
		newReplica := func() *scheduler {
			return c.newScheduler(berth).flags("--leader-elect=true", "--leader-elect-retry-period=250ms", "--serve-debug-on-open-port")
		}
		c.addNode("a", "1")
		c.create(newPod("web", "1"))
		first := newReplica().start()
		c.awaitBound("web")

		get := newReplica().startOpen()
		for path, want := range map[string]string{"/apis/v1/nodes/a": `503 {"message":"the instance is not leader"}` + "\n", "/metrics/resources": "200 "} {
			if got := get(path); got != want {
				t.Errorf("GET %s: got %q, want %q", path, got, want)
			}
		}
		check(t, first.Stop())
		c.eventually("the new leader shows the pod", func() bool { return strings.Contains(get("/apis/v1/nodes/a"), `"name":"web"`) })
	})
}

// awaitAnswer asks the secure port as an administrator.
func (s *scheduler) awaitAnswer(path, part string) {
	c := s.cluster
	c.t.Helper()
	await(c, fmt.Sprintf("%s has %q", path, part), func() string {
		body, err := s.fetch(path, c.Config().BearerToken)
		check(c.t, err)
		return body
	}, func(body string) bool { return strings.Contains(body, part) })
}

// startOpen starts the scheduler with only its open port. get returns a status and a body.
func (s *scheduler) startOpen() (get func(path string) string) {
	t := s.cluster.t
	t.Helper()
	s.serving().flags("--secure-port=0", "--address=127.0.0.1", "--port="+strconv.Itoa(s.port)).start().awaitSync()
	return func(path string) string {
		t.Helper()
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d%s", s.port, path), nil)
		check(t, err)
		resp, err := http.DefaultClient.Do(req)
		check(t, err)
		body, err := io.ReadAll(resp.Body)
		check(t, errors.Join(err, resp.Body.Close()))
		return fmt.Sprintf("%d %s", resp.StatusCode, body)
	}
}
