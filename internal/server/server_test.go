package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apiserver/pkg/server/healthz"
)

// start serves on loopback with no API server, and returns a way to GET a path.
func start(t *testing.T, opts *Options, endpoints Endpoints) func(path string) (int, string) {
	t.Helper()
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	opts.serving.Listener = listener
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
