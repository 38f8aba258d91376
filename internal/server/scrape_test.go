package server

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	sigsv1alpha1 "github.com/berth/berth/api/sigs/v1alpha1"
	"github.com/berth/berth/internal/engine"
	et "github.com/berth/berth/internal/engine/enginetest"
)

func expectSamples(t *testing.T, endpoints Endpoints, samples ...string) {
	t.Helper()
	body := get(t, endpoints, "/metrics")
	for _, sample := range samples {
		if !strings.Contains(body, "\nscheduler_"+sample+"\n") {
			t.Errorf("no sample %s", sample)
		}
	}
}

func TestUsageCountersGoOnAfterARestart(t *testing.T) {
	c := et.New(t, et.Options{}, et.Node("a", "nvidia.com/gpu=8"), et.Quota("team", "", "cpu=1"), et.Pod("train", "nvidia.com/gpu=2").InQuota("team"))
	c.Advance(time.Second)
	const counter = `elastic_quota_usage_seconds_total{is_parent="false",name="team",resource="gpu"}`
	c.Advance(30 * time.Minute)
	expectSamples(t, leading(c), counter+" 3600")
	c.Restart()
	c.Advance(time.Hour)
	expectSamples(t, leading(c), counter+" 10800")
}

func TestScrapeDescribesTheCluster(t *testing.T) {
	c := busyCluster(t)
	endpoints := leading(c)
	const team = `is_parent="false",name="team",parent="org",resource="cpu",tree=""}`
	expectSamples(t, endpoints,
		`engine_up 1`,
		`elastic_quota_spec{field="min",`+team+` 2000`,
		`elastic_quota_spec{field="max",`+team+` 3000`,
		`elastic_quota_status{field="used",`+team+` 2000`,
		`elastic_quota_status{field="request",`+team+` 4000`,
		`elastic_quota_status{field="runtime",`+team+` 3000`,
		`reservation_status_phase{name="spot",phase="Available"} 1`,
		`reservation_resource{name="spot",resource="cpu",type="allocatable",unit="core"} 4`,
		`reservation_resource{name="spot",resource="memory",type="allocated",unit="Gi"} 1`,
		`reservation_resource{name="spot",resource="cpu",type="utilization",unit="ratio"} 0.25`,
		`waiting_pods{reason="Invalid"} 1`,
		`waiting_pods{reason="WaitingForGang"} 1`,
		`waiting_pods{reason="WaitingForQuota"} 1`,
		`waiting_gang_group_number 1`,
		`broken_gang_group_number 0`,
		`node_load_reports{state="fresh"} 1`,
	)

	c.Delete(et.Get[*sigsv1alpha1.ElasticQuota](c, "team"), et.Get[*schedulingv1alpha1.Reservation](c, "spot"))
	c.Advance(time.Hour)
	expectSamples(t, endpoints, `node_load_reports{state="expired"} 1`, `node_load_reports{state="fresh"} 0`)
	if body := get(t, endpoints, "/metrics"); strings.Contains(body, `"team"`) || strings.Contains(body, `"spot"`) {
		t.Errorf("deleted objects still have series:\n%s", body)
	}
}

func TestScrapeShowsABrokenGangAndItsAge(t *testing.T) {
	c := et.New(t, et.Options{}, et.Node("a", "cpu=1"), et.Pod("p-0", "cpu=1").InGang("p", 2).On("a"), et.Pod("p-1", "cpu=1").InGang("p", 2))
	c.Advance(90 * time.Second)
	expectSamples(t, leading(c), `broken_gang_group_number 1`, `oldest_waiting_pod_age_seconds{reason="Unschedulable"} 90`)
}

func TestStandbyDescribesNothing(t *testing.T) {
	endpoints := Endpoints{Leader: standby}
	if body := get(t, endpoints, "/metrics"); strings.Contains(body, "scheduler_engine_up") {
		t.Errorf("a standby has the leader's metrics:\n%s", body)
	}
}

func TestSilentEngineHoldsUpNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endpoints := Endpoints{Leader: func() *Leader { return &Leader{Ask: engine.NewInbox().Ask} }}
		expectSamples(t, endpoints, "engine_up 0")
		if status, body := call(t, endpoints, http.MethodGet, apiPrefix+"nodes/a"); status != http.StatusServiceUnavailable {
			t.Errorf("got %d %s, want 503", status, body)
		}
	})
}

func TestOnlySlowDecisionsAreTimeouts(t *testing.T) {
	monitor := NewMonitor()
	monitor.timeouts.Reset()
	monitor.Decided(engine.Attempt{Profile: "quick", Result: engine.Scheduled, Took: time.Second})
	monitor.Decided(engine.Attempt{Profile: "slow", Result: engine.Scheduled, Took: time.Minute})
	expectSamples(t, Endpoints{Leader: standby}, `scheduling_timeout{profile="quick"} 0`, `scheduling_timeout{profile="slow"} 1`)
}
