package shadow

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth/berth/internal/model"
)

// ServeMetrics answers with the report's counts. They name no namespace, job or node.
func (s *Shadow) ServeMetrics(w http.ResponseWriter, req *http.Request) {
	promhttp.HandlerFor(s.Report().metrics(), promhttp.HandlerOpts{}).ServeHTTP(w, req)
}

func (r *Report) metrics() prometheus.Gatherer {
	const subsystem = "scheduler_shadow"
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		counter := prometheus.NewCounterVec(prometheus.CounterOpts{Subsystem: subsystem, Name: name, Help: help}, labels)
		registry.MustRegister(counter)
		return counter
	}
	gauge := func(name, help string, value float64) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Subsystem: subsystem, Name: name, Help: help}, func() float64 { return value }))
	}

	gauge("judged_timestamp_seconds", "The time up to which the cluster has been judged.", float64(r.Until.Unix()))
	counter("bound_pods_total", "Pods that the other scheduler has bound.").WithLabelValues().Add(float64(r.Bound))

	gauge("waiting_pods", "Pods that wait now, and that Berth would have started.", float64(r.Waited.PodsNow))
	counter("waited_pods_total", "Pods that have waited, and that Berth would have started.").WithLabelValues().Add(float64(r.Waited.Pods))
	counter("waited_seconds_total", "How long those pods have waited while Berth would have run them.").WithLabelValues().Add(r.Waited.PodSeconds)

	gauge("refused_pods", "Pods that run now, and that Berth would have kept waiting.", float64(r.Refused.PodsNow))
	refused := counter("refusals_total", "Pods that have run, and that Berth would have kept waiting, by its reason.", "reason")
	// A rate misses the first event of a series that did not start at zero.
	for _, reason := range []model.ReasonCode{model.Unschedulable, model.WaitingForGang, model.WaitingForQuota, model.Invalid, NeedsEviction} {
		refused.WithLabelValues(string(reason))
	}
	for reason, pods := range r.Refused.PodsByReason {
		refused.WithLabelValues(string(reason)).Add(float64(pods))
	}

	evictions := counter("evictions_total", "Pods that the other scheduler has evicted, by what Berth would have done.", "verdict")
	for _, verdict := range []Verdict{Agreed, JobWouldWait, NotNeeded, OtherVictims, NotJudged} {
		evictions.WithLabelValues(string(verdict)).Add(float64(r.Evictions.ByVerdict[verdict]))
	}
	return registry
}
