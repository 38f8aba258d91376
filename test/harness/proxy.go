package harness

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
)

// Proxy stands between schedulers and the API server, to record and to fail their
// requests. It passes their own credentials on.
type Proxy struct {
	*httptest.Server
	// Forward answers a request as if there were no proxy.
	Forward http.Handler

	mu       sync.Mutex
	faults   []*fault
	requests []*Request
	open     map[*Request]context.CancelFunc
}

type requestKey struct{}

type fault struct {
	matches Matcher
	handler http.HandlerFunc
}

// NewProxy serves the API server that config names, until the test ends.
func NewProxy(t testing.TB, config *rest.Config) *Proxy {
	t.Helper()
	target, err := url.Parse(config.Host)
	check(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(config))
	check(t, err)

	p := &Proxy{open: map[*Request]context.CancelFunc{}}
	p.Forward = &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      transport,
		FlushInterval:  -1,
		ErrorLog:       log.New(io.Discard, "", 0),
		ModifyResponse: p.noteStatus,
	}
	p.Server = ServeTLS(t, p)
	return p
}

// ServeTLS serves on loopback until the test ends.
func ServeTLS(t testing.TB, handler http.Handler) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	s.EnableHTTP2 = true
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // Clients get killed.
	s.StartTLS()
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// CertificateOf returns what a client of the server must trust, as PEM.
func CertificateOf(s *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	record := &Request{Method: r.Method, Path: r.URL.Path, Watch: r.URL.Query().Has("watch")}
	defer func() {
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, record)
	}()
	p.admit(record, cancel).ServeHTTP(w, r.WithContext(context.WithValue(ctx, requestKey{}, record)))
}

func (p *Proxy) admit(r *Request, cancel context.CancelFunc) http.Handler {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests, p.open[r] = append(p.requests, r), cancel
	for _, f := range p.faults {
		if f.matches(*r) {
			return f.handler
		}
	}
	return p.Forward
}

func (p *Proxy) noteStatus(response *http.Response) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	response.Request.Context().Value(requestKey{}).(*Request).Status = response.StatusCode
	return nil
}

// Seen returns the matching requests so far, those that met a fault included.
func (p *Proxy) Seen(matches Matcher) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []Request
	for _, r := range p.requests {
		if matches(*r) {
			found = append(found, *r)
		}
	}
	return found
}

// Count is the length of [Proxy.Seen].
func (p *Proxy) Count(matches Matcher) int { return len(p.Seen(matches)) }

// Cut breaks off the matching requests that are under way, and counts them.
func (p *Proxy) Cut(matches Matcher) (cut int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, cancel := range p.open {
		if matches(*r) {
			cancel()
			cut++
		}
	}
	return cut
}

// Intercept has handler answer the matching requests until lift is called. Of
// several that match, the first wins.
func (p *Proxy) Intercept(matches Matcher, handler http.HandlerFunc) (lift func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	added := &fault{matches, handler}
	p.faults = append(p.faults, added)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(f *fault) bool { return f == added })
	}
}
