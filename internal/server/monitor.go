package server

import (
	"strconv"
	"sync"
	"time"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	upstream "k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/preempt"
)

// slowDecision is koord-scheduler's default scheduling timeout.
const slowDecision = 30 * time.Second

// Monitor turns the engine's work into Prometheus metrics. Where kube-scheduler
// has a metric for the same thing it uses that one, so that dashboards carry over.
type Monitor struct {
	nodesVisited *metrics.Histogram
	timeouts     *metrics.CounterVec
	bindFailures *metrics.Counter
	evictions    *metrics.CounterVec
}

// registeredMonitor is made once, because the registry is the process's.
var registeredMonitor = sync.OnceValue(func() *Monitor {
	upstream.Register()
	m := &Monitor{
		nodesVisited: metrics.NewHistogram(&metrics.HistogramOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "pod_scheduling_evaluated_nodes",
			Help:    "Nodes looked at in one decision, over all of the job's members.",
			Buckets: metrics.ExponentialBuckets(1, 4, 12), StabilityLevel: metrics.ALPHA,
		}),
		timeouts: metrics.NewCounterVec(&metrics.CounterOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "scheduling_timeout",
			Help: "Decisions that took longer than 30 seconds.", StabilityLevel: metrics.ALPHA,
		}, []string{"profile"}),
		bindFailures: metrics.NewCounter(&metrics.CounterOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "bind_failures_total",
			Help: "Binds that failed for certain, and whose room was given back.", StabilityLevel: metrics.ALPHA,
		}),
		evictions: metrics.NewCounterVec(&metrics.CounterOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "evictions_total",
			Help: "Pods evicted to make room for a job, by cause: priority or reclaim.", StabilityLevel: metrics.ALPHA,
		}, []string{"cause"}),
	}
	legacyregistry.MustRegister(m.nodesVisited, m.timeouts, m.bindFailures, m.evictions)
	// A rate misses the first event of a series that did not start at zero.
	m.evictions.WithLabelValues(string(preempt.ByPriority))
	m.evictions.WithLabelValues(string(preempt.ByReclaim))
	return m
})

// NewMonitor returns the process's monitor.
func NewMonitor() *Monitor { return registeredMonitor() }

// Decided implements [engine.Monitor].
func (m *Monitor) Decided(profile string, result engine.Result, took time.Duration, nodesVisited int64) {
	switch result {
	case engine.Scheduled:
		upstream.PodScheduled(profile, took.Seconds())
	case engine.Refused:
		upstream.PodUnschedulable(profile, took.Seconds())
	case engine.Failed:
		upstream.PodScheduleError(profile, took.Seconds())
	}
	upstream.SchedulingAlgorithmLatency.Observe(took.Seconds())
	m.nodesVisited.Observe(float64(nodesVisited))
	if timeouts := m.timeouts.WithLabelValues(profile); took > slowDecision {
		timeouts.Inc()
	}
}

// Bound implements [engine.Monitor].
func (*Monitor) Bound(waited time.Duration, attempts int) {
	const mostLabelled = 15
	label := strconv.Itoa(attempts)
	if attempts >= mostLabelled {
		label = "15+"
	}
	upstream.PodSchedulingAttempts.Observe(float64(attempts))
	upstream.PodSchedulingSLIDuration.WithLabelValues(label).Observe(waited.Seconds())
}

// BindFailed implements [engine.Monitor].
func (m *Monitor) BindFailed() { m.bindFailures.Inc() }

// Evicted implements [engine.Monitor].
func (m *Monitor) Evicted(cause preempt.Cause) { m.evictions.WithLabelValues(string(cause)).Inc() }

// Waiting implements [engine.Monitor].
func (*Monitor) Waiting(backlog engine.Backlog) {
	upstream.ActivePods().Set(float64(backlog.Ready))
	upstream.BackoffPods().Set(float64(backlog.BackingOff))
	upstream.UnschedulablePods().Set(float64(backlog.Refused))
	upstream.GatedPods().Set(float64(backlog.Gated))
}
