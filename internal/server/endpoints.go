package server

import (
	"encoding/json"
	"net/http"
	"slices"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	apifilters "k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	serverfilters "k8s.io/apiserver/pkg/server/filters"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/server/mux"
	"k8s.io/apiserver/pkg/server/routes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/component-base/metrics/legacyregistry"
)

// Endpoints is what the server has to tell.
type Endpoints struct {
	// Live decides /healthz and /livez. Live and Ready together decide /readyz.
	Live  []healthz.HealthChecker
	Ready []healthz.HealthChecker
	// Config is the body of /configz.
	Config json.RawMessage
	// Profiling adds /debug/pprof.
	Profiling bool
}

func (e Endpoints) handler() http.Handler {
	paths := mux.NewPathRecorderMux("berth-scheduler")
	live := slices.Concat([]healthz.HealthChecker{healthz.PingHealthz}, e.Live)
	healthz.InstallHandler(paths, live...)
	healthz.InstallLivezHandler(paths, live...)
	healthz.InstallReadyzHandler(paths, slices.Concat(live, e.Ready)...)
	paths.Handle("/metrics", legacyregistry.Handler())
	paths.HandleFunc("/configz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, _ = w.Write(e.Config) // A caller that has hung up needs no answer.
	})
	if e.Profiling {
		routes.Profiling{}.Install(paths)
	}
	return paths
}

// guard lets through only the requests that are authorised.
func guard(handler http.Handler, authn authenticator.Request, authz authorizer.UnconditionalAuthorizer) http.Handler {
	resolver := &request.RequestInfoFactory{}
	handler = apifilters.WithAuthorization(handler, authz, scheme.Codecs)
	handler = apifilters.WithAuthentication(handler, authn, apifilters.Unauthorized(scheme.Codecs), nil, nil)
	handler = apifilters.WithRequestInfo(handler, resolver)
	handler = apifilters.WithCacheControl(handler)
	return serverfilters.WithPanicRecovery(handler, resolver)
}
