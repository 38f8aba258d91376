package server

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/server/mux"
	"k8s.io/apiserver/pkg/server/routes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/component-base/logs"
	"k8s.io/component-base/metrics/prometheus/slis"
	"k8s.io/kubernetes/pkg/scheduler/metrics/resources"

	"github.com/berth/berth/internal/engine"
)

// Endpoints is what the server has to tell.
type Endpoints struct {
	// Live decides /healthz and /livez. Live and Ready together decide /readyz.
	Live  []healthz.HealthChecker
	Ready []healthz.HealthChecker
	// Config is the body of /configz.
	Config json.RawMessage
	// Profiling adds /debug/pprof and /debug/flags/v.
	Profiling bool
	// Leader returns nil unless this process is the one that schedules.
	Leader func() *Leader
}

// Leader is the scheduler at work.
type Leader struct {
	// Ask is [engine.Inbox.Ask].
	Ask  func(context.Context, func(*engine.Engine)) error
	Pods corelisters.PodLister
}

// public serves what names no pod and changes nothing.
func (e Endpoints) public() *mux.PathRecorderMux {
	paths := mux.NewPathRecorderMux("berth-scheduler")
	live := slices.Concat([]healthz.HealthChecker{healthz.PingHealthz}, e.Live)
	healthz.InstallHandler(paths, live...)
	healthz.InstallLivezHandler(paths, live...)
	healthz.InstallReadyzHandler(paths, slices.Concat(live, e.Ready)...)
	paths.HandleFunc("/metrics", e.serveMetrics)
	slis.SLIMetrics{}.Install(paths)
	return paths
}

func (e Endpoints) all() *mux.PathRecorderMux {
	paths := e.public()
	paths.HandleFunc("/configz", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, e.Config) })
	paths.HandleFunc("/metrics/resources", e.servePodResources)
	paths.HandlePrefix(apiPrefix, e.api())
	if e.Profiling {
		const maxLevelBytes = 64
		routes.Profiling{}.Install(paths)
		setLevel := routes.StringFlagPutHandler(func(level string) (string, error) { return logs.GlogSetter(strings.TrimSpace(level)) })
		paths.Handle("/debug/flags/v", http.MaxBytesHandler(setLevel, maxLevelBytes))
	}
	return paths
}

// servePodResources is empty on a standby, so that no pod is counted twice.
func (e Endpoints) servePodResources(w http.ResponseWriter, req *http.Request) {
	if leader := e.Leader(); leader != nil {
		resources.Handler(leader.Pods).ServeHTTP(w, req)
	}
}
