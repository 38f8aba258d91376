package server

import (
	"strconv"
	"sync"
	"time"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	upstream "k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/policy"
)

// slowDecision is koord-scheduler's default scheduling timeout.
const slowDecision = 30 * time.Second

// Monitor turns the engine's work into Prometheus metrics. Where kube-scheduler
// has a metric for the same thing it uses that one, so that dashboards carry over.
type Monitor struct {
	nodesVisited *metrics.Histogram
	gangs        *metrics.HistogramVec
	searches     *metrics.HistogramVec
	timeouts     *metrics.CounterVec
	bindFailures *metrics.Counter
	evictions    *metrics.CounterVec
	panics       *metrics.Counter
}

// registeredMonitor is made once, because the registry is the process's.
var registeredMonitor = sync.OnceValue(func() *Monitor {
	upstream.Register()
	seconds := metrics.ExponentialBuckets(0.001, 2, 15)
	m := &Monitor{
		nodesVisited: metrics.NewHistogram(&metrics.HistogramOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "pod_scheduling_evaluated_nodes",
			Help:    "Nodes looked at in one decision, over all of the job's members.",
			Buckets: metrics.ExponentialBuckets(1, 4, 12), StabilityLevel: metrics.ALPHA,
		}),
		gangs: metrics.NewHistogramVec(&metrics.HistogramOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "gang_schedule_cycle_duration_seconds",
			Help:    "Time of one decision on a whole gang group, by its result and its waiting members.",
			Buckets: seconds, StabilityLevel: metrics.ALPHA,
		}, []string{"reason", "job_size"}),
		searches: metrics.NewHistogramVec(&metrics.HistogramOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "job_preemption_duration_seconds",
			Help:    "Time of one search for a job's victims, by whether it found room.",
			Buckets: seconds, StabilityLevel: metrics.ALPHA,
		}, []string{"result"}),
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
			Help: "Pods evicted to make room for a job, by cause: priority, reclaim, interruption, overrun, move or broken-gang.", StabilityLevel: metrics.ALPHA,
		}, []string{"cause"}),
		panics: metrics.NewCounter(&metrics.CounterOpts{
			Subsystem: upstream.SchedulerSubsystem, Name: "decision_panics_total",
			Help: "Decisions that a bug cut short. Their jobs are tried again.", StabilityLevel: metrics.ALPHA,
		}),
	}
	legacyregistry.MustRegister(m.nodesVisited, m.gangs, m.searches, m.timeouts, m.bindFailures, m.evictions, m.panics)
	// A rate misses the first event of a series that did not start at zero.
	for _, cause := range policy.Causes() {
		m.evictions.WithLabelValues(string(cause))
	}
	return m
})

// NewMonitor returns the process's monitor.
func NewMonitor() *Monitor { return registeredMonitor() }

// Decided implements [engine.Monitor].
func (m *Monitor) Decided(d engine.Attempt) {
	seconds := d.Took.Seconds()
	switch d.Result {
	case engine.Scheduled:
		upstream.PodScheduled(d.Profile, seconds)
	case engine.Refused:
		upstream.PodUnschedulable(d.Profile, seconds)
	case engine.Failed:
		upstream.PodScheduleError(d.Profile, seconds)
	}
	upstream.SchedulingAlgorithmLatency.Observe(seconds)
	m.nodesVisited.Observe(float64(d.NodesVisited))
	if d.GangMembers > 0 {
		m.gangs.WithLabelValues(string(d.Result), sizeClass(d.GangMembers)).Observe(seconds)
	}
	if timeouts := m.timeouts.WithLabelValues(d.Profile); d.Took > slowDecision {
		timeouts.Inc()
	}
}

// sizeClass keeps the number of series small.
func sizeClass(members int) string {
	switch {
	case members <= 10:
		return "1-10"
	case members <= 100:
		return "11-100"
	case members <= 1000:
		return "101-1000"
	}
	return "1001+"
}

// Searched implements [engine.Monitor].
func (m *Monitor) Searched(found bool, took time.Duration) {
	result := "none"
	if found {
		result = "found"
	}
	m.searches.WithLabelValues(result).Observe(took.Seconds())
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
func (m *Monitor) Evicted(cause policy.Cause) { m.evictions.WithLabelValues(string(cause)).Inc() }

// Panicked implements [engine.Monitor].
func (m *Monitor) Panicked() { m.panics.Inc() }

// Waiting implements [engine.Monitor].
func (*Monitor) Waiting(backlog engine.Backlog) {
	upstream.ActivePods().Set(float64(backlog.Ready))
	upstream.BackoffPods().Set(float64(backlog.BackingOff))
	upstream.UnschedulablePods().Set(float64(backlog.Refused))
	upstream.GatedPods().Set(float64(backlog.Gated))
}
