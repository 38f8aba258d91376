package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apiserver/pkg/server/healthz"
)

// start serves on loopback and returns a way to GET a path.
func start(t *testing.T, opts *Options, endpoints Endpoints) func(path string) (int, string) {
	t.Helper()
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	opts.serving.Listener, endpoints.Leader = listener, standby
	stop, err := opts.Start(t.Context(), endpoints)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)

	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	return func(path string) (int, string) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+listener.Addr().String()+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		resp, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(resp.Body)
		if err := errors.Join(err, resp.Body.Close()); err != nil {
			t.Fatal(err)
		}
		return resp.StatusCode, string(body)
	}
}

func TestStrangersSeeOnlyHealth(t *testing.T) {
	notReady := healthz.NamedCheck("sync", func(*http.Request) error { return errors.New("not yet") })
	get := start(t, NewOptions(), Endpoints{Ready: []healthz.HealthChecker{notReady}, Profiling: true})
	for path, want := range map[string]int{
		"/healthz":      http.StatusOK,
		"/livez":        http.StatusOK,
		"/readyz":       http.StatusInternalServerError,
		"/metrics":      http.StatusForbidden,
		"/configz":      http.StatusForbidden,
		"/debug/pprof/": http.StatusForbidden,
	} {
		if got, _ := get(path); got != want {
			t.Errorf("GET %s: status %d, want %d", path, got, want)
		}
	}
}

func TestAuthorisedEndpoints(t *testing.T) {
	for _, profiling := range []bool{false, true} {
		opts := NewOptions()
		opts.authorization.AlwaysAllowPaths = []string{"/*"}
		get := start(t, opts, Endpoints{Config: []byte(`{"a":1}`), Profiling: profiling})
		for path, want := range map[string]string{"/readyz": "ok", "/configz": `{"a":1}`, "/metrics": "process_cpu_seconds_total"} {
			if status, body := get(path); status != http.StatusOK || !strings.Contains(body, want) {
				t.Errorf("GET %s: status %d, want 200 with %q in:\n%s", path, status, want, body)
			}
		}
		if status, _ := get("/debug/pprof/"); (status == http.StatusOK) != profiling {
			t.Errorf("with profiling %v, /debug/pprof/ gives %d", profiling, status)
		}
	}
}

// kubeconfigFor returns the path of a kubeconfig for a stand-in API server.
func kubeconfigFor(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	text := fmt.Appendf(nil, "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOwnKubeconfigAuthorisesCallers(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	opts := NewOptions()
	opts.DelegateTo(kubeconfigFor(t, func(w http.ResponseWriter, req *http.Request) {
		if !strings.HasSuffix(req.URL.Path, "/subjectaccessreviews") {
			t.Errorf("unexpected request for %s", req.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion":"authorization.k8s.io/v1","kind":"SubjectAccessReview","status":{"allowed":true}}`)
	}))
	if status, body := start(t, opts, Endpoints{})("/metrics"); status != http.StatusOK {
		t.Errorf("GET /metrics: status %d: %s", status, body)
	}
}

func TestDiscoveryPermissionDoesNotOpenTheRoutes(t *testing.T) {
	for allowed, want := range map[string]int{"/apis/": http.StatusForbidden, "/debug/apis/v1/": http.StatusServiceUnavailable} {
		t.Setenv("KUBERNETES_SERVICE_HOST", "")
		opts := NewOptions()
		opts.authorization.AlwaysAllowPaths = []string{allowed + "*"}
		if status, _ := start(t, opts, Endpoints{})("/apis/v1/nodes/a"); status != want {
			t.Errorf("with %s* allowed: status %d, want %d", allowed, status, want)
		}
	}
}

func TestOpenPort(t *testing.T) {
	for _, debug := range []bool{false, true} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		endpoints := leading(busyCluster(t))
		endpoints.Config, endpoints.Profiling = []byte("{}"), true
		stop, err := ServeOpen(listener, endpoints, debug)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(stop)
		for target, public := range map[string]bool{
			"GET /healthz": true, "GET /livez": true, "GET /readyz": true, "GET /metrics": true, "GET /metrics/slis": true,
			"GET /configz": false, "GET /metrics/resources": false, "GET /apis/v1/nodes/a": false,
			"GET /debug/pprof/": false, "PUT /debug/flags/v": false,
		} {
			method, path, _ := strings.Cut(target, " ")
			req, err := http.NewRequestWithContext(t.Context(), method, "http://"+listener.Addr().String()+path, strings.NewReader("0\n"))
			if err != nil {
				t.Fatal(err)
			}
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			if err := resp.Body.Close(); err != nil || (resp.StatusCode == http.StatusOK) != (public || debug) {
				t.Errorf("%s with debug %v: status %d, error %v", target, debug, resp.StatusCode, err)
			}
		}
	}
}

func TestSilentAPIServerDoesNotHoldUpProbes(t *testing.T) {
	var asked atomic.Bool
	opts := NewOptions()
	opts.authentication.RemoteKubeConfigFile = kubeconfigFor(t, func(_ http.ResponseWriter, req *http.Request) {
		asked.Store(true)
		<-req.Context().Done()
	})
	if status, _ := start(t, opts, Endpoints{})("/healthz"); status != http.StatusOK || !asked.Load() {
		t.Errorf("GET /healthz: status %d; API server asked: %v", status, asked.Load())
	}
}
