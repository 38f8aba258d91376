package server

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-base/metrics/legacyregistry"
	upstream "k8s.io/kubernetes/pkg/scheduler/metrics"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
)

func (e Endpoints) serveMetrics(w http.ResponseWriter, req *http.Request) {
	s := scrape{prometheus.NewRegistry()}
	if leader := e.Leader(); leader != nil {
		s.fill(req.Context(), leader)
	}
	promhttp.HandlerFor(prometheus.Gatherers{legacyregistry.DefaultGatherer, s}, promhttp.HandlerOpts{}).ServeHTTP(w, req)
}

// scrape holds the gauges that describe the cluster. They are made anew for each
// request, so they cost nothing while pods are placed and outlive no object.
type scrape struct{ *prometheus.Registry }

func (s scrape) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	gauge := prometheus.NewGaugeVec(prometheus.GaugeOpts{Subsystem: upstream.SchedulerSubsystem, Name: name, Help: help}, labels)
	s.MustRegister(gauge)
	return gauge
}

func (s scrape) fill(ctx context.Context, leader *Leader) {
	var (
		waiting      engine.WaitingView
		quotas       []engine.QuotaView
		usage        map[model.Ref]*model.UsageRecord
		reservations []*model.Reservation
		coverage     load.Coverage
	)
	up := s.gauge("engine_up", "On the leader: 1 if the scheduling loop answered this scrape in time, and otherwise 0.").WithLabelValues()
	if err := leader.ask(ctx, func(e *engine.Engine) {
		waiting, quotas, reservations, coverage = e.ViewWaiting(), e.ViewQuotas(false), e.ViewReservations(), e.Ledger().Load.Coverage()
		usage = e.ViewUsage()
	}); err != nil {
		return
	}
	up.Set(1)
	s.addWaiting(waiting)
	s.addQuotas(quotas)
	s.addUsage(quotas, usage)
	s.addReservations(reservations)
	s.addCoverage(coverage)
}

func (s scrape) addWaiting(view engine.WaitingView) {
	pods := s.gauge("waiting_pods", "Pods and Reservations that wait, by the reason in their status.", "reason")
	oldest := s.gauge("oldest_waiting_pod_age_seconds", "Age of the oldest pod or Reservation that waits, by reason.", "reason")
	for reason, waiters := range view.ByReason {
		pods.WithLabelValues(string(reason)).Set(float64(waiters.Count))
		oldest.WithLabelValues(string(reason)).Set(waiters.Oldest.Seconds())
	}
	s.gauge("waiting_gang_group_number", "Gang groups with a member that waits.").WithLabelValues().Set(float64(view.Groups))
	s.gauge("broken_gang_group_number", "Waiting gang groups that run in part, below a minimum.").WithLabelValues().Set(float64(view.BrokenGroups))
}

func (s scrape) addQuotas(views []engine.QuotaView) {
	labels := []string{"name", "resource", "tree", "is_parent", "parent", "field"}
	spec := s.gauge("elastic_quota_spec", "A quota's min and max, with cpu in millicores.", labels...)
	status := s.gauge("elastic_quota_status", "What a quota asks for, uses and may use, with cpu in millicores.", labels...)
	for _, q := range views {
		set := func(gauge *prometheus.GaugeVec, field string, amounts, resources model.Resources) {
			for resource := range resources {
				gauge.WithLabelValues(q.Name, string(resource), q.Tree, strconv.FormatBool(q.Quota.IsParent), q.Parent, field).Set(float64(amounts[resource]))
			}
		}
		set(spec, "min", q.Min, q.Max)
		set(spec, "max", q.Max, q.Max)
		// These keep their zeros, so that they can be compared.
		set(status, "used", q.Used, q.Max)
		set(status, "request", q.Request, q.Max)
		if !q.BuiltIn {
			set(status, "runtime", q.Runtime, q.Max)
		}
		for field, amounts := range map[string]model.Resources{
			"child-request": q.ChildRequest, "guaranteed": q.Guaranteed, "allocated": q.Allocated,
			"non-preemptible-used": q.NonPreemptibleUsed, "non-preemptible-request": q.NonPreemptibleRequest,
		} {
			set(status, field, amounts, amounts)
		}
	}
}

func (s scrape) addUsage(views []engine.QuotaView, records map[model.Ref]*model.UsageRecord) {
	used := prometheus.NewCounterVec(prometheus.CounterOpts{
		Subsystem: upstream.SchedulerSubsystem, Name: "elastic_quota_usage_seconds_total",
		Help: "What a quota and its descendants have used, in core-seconds, byte-seconds or device-seconds.",
	}, []string{"name", "resource", "is_parent"})
	s.MustRegister(used)
	pastUse := s.gauge("elastic_quota_past_use_ratio", "With fair share: a quota's decayed use, as a multiple of its entitlement.", "name", "resource")
	for _, q := range views {
		if record := records[q.Quota.Ref]; record != nil {
			for resource, usage := range record.Resources {
				used.WithLabelValues(q.Name, string(resource), strconv.FormatBool(q.Quota.IsParent)).Add(math.Round(usage.Hours * time.Hour.Seconds()))
			}
		}
		for resource, fair := range q.FairShare {
			pastUse.WithLabelValues(q.Name, string(resource)).Set(fair.PastUse)
		}
	}
}

func (s scrape) addReservations(reservations []*model.Reservation) {
	phase := s.gauge("reservation_status_phase", "1 for the phase that a Reservation is in.", "name", "phase")
	amount := s.gauge("reservation_resource", "What an Available Reservation holds, and how much of it is used.", "type", "name", "resource", "unit")
	for _, r := range reservations {
		status := &r.Object.Status
		phase.WithLabelValues(r.Name, string(cmp.Or(status.Phase, schedulingv1alpha1.ReservationPending))).Set(1)
		if status.Phase != schedulingv1alpha1.ReservationAvailable {
			continue
		}
		for resource, held := range r.Allocatable {
			used := model.AmountOf(resource, status.Allocated[resource])
			unit, size := unitOf(resource)
			amount.WithLabelValues("allocatable", r.Name, string(resource), unit).Set(float64(held) / size)
			amount.WithLabelValues("allocated", r.Name, string(resource), unit).Set(float64(used) / size)
			amount.WithLabelValues("utilization", r.Name, string(resource), "ratio").Set(float64(used) / float64(held))
		}
	}
}

func unitOf(resource corev1.ResourceName) (name string, size float64) {
	switch resource {
	case corev1.ResourceCPU:
		return "core", 1000
	case corev1.ResourceMemory:
		return "Gi", 1 << 30
	}
	return "", 1
}

func (s scrape) addCoverage(coverage load.Coverage) {
	nodes := s.gauge("node_load_reports", "Nodes by the state of their load report.", "state")
	nodes.WithLabelValues("fresh").Set(float64(coverage.Fresh))
	nodes.WithLabelValues("expired").Set(float64(coverage.Expired))
	nodes.WithLabelValues("missing").Set(float64(coverage.Missing))
}
