package e2e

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
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// proxy stands between one scheduler and the API server, to record and to fail
// its requests. It passes the scheduler's own credentials on.
type proxy struct {
	*httptest.Server
	forward http.Handler

	mu       sync.Mutex
	faults   []*fault
	requests []*request
}

// request is what the proxy remembers of one.
type request struct {
	method, path string
	watch        bool
	// status is the API server's answer, or 0 if there has been none.
	status int
	cancel context.CancelFunc
}

type requestKey struct{}

type matcher func(request) bool

type fault struct {
	matches matcher
	handler http.HandlerFunc
}

func anyRequest(request) bool { return true }

func isWrite(r request) bool { return r.method != http.MethodGet }

func writesTo(part string) matcher {
	return func(r request) bool { return isWrite(r) && strings.Contains(r.path, part) }
}

func readsOf(suffix string) matcher {
	return func(r request) bool { return !isWrite(r) && strings.HasSuffix(r.path, suffix) }
}

func watchesOf(suffix string) matcher {
	return func(r request) bool { return r.watch && strings.HasSuffix(r.path, suffix) }
}

func bindsOf(pod string) matcher { return writesTo("/pods/" + pod + "/binding") }

func (c *cluster) newProxy() *proxy {
	c.t.Helper()
	target, err := url.Parse(c.Config().Host)
	check(c.t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.Config()))
	check(c.t, err)

	p := &proxy{}
	p.forward = &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      transport,
		FlushInterval:  -1,
		ErrorLog:       log.New(io.Discard, "", 0),
		ModifyResponse: p.noteStatus,
	}
	p.Server = c.serveTLS(p)
	return p
}

// serveTLS serves on loopback until the case ends.
func (c *cluster) serveTLS(handler http.Handler) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	s.EnableHTTP2 = true
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // Clients get killed.
	s.StartTLS()
	c.t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func certificateOf(s *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	record := &request{method: r.Method, path: r.URL.Path, watch: r.URL.Query().Has("watch"), cancel: cancel}
	p.admit(record).ServeHTTP(w, r.WithContext(context.WithValue(ctx, requestKey{}, record)))
}

func (p *proxy) admit(r *request) http.Handler {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, r)
	for _, f := range p.faults {
		if f.matches(*r) {
			return f.handler
		}
	}
	return p.forward
}

func (p *proxy) noteStatus(response *http.Response) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	response.Request.Context().Value(requestKey{}).(*request).status = response.StatusCode
	return nil
}

// seen returns the matching requests so far, those that met a fault included.
func (p *proxy) seen(matches matcher) []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []request
	for _, r := range p.requests {
		if matches(*r) {
			found = append(found, *r)
		}
	}
	return found
}

func (p *proxy) count(matches matcher) int { return len(p.seen(matches)) }

// intercept has handler answer the matching requests until lift is called.
func (p *proxy) intercept(matches matcher, handler http.HandlerFunc) (lift func()) {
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

func answerError(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "injected fault", http.StatusInternalServerError)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func neverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// loseReply lets the server carry the request out, and then hangs up.
func (p *proxy) loseReply(w http.ResponseWriter, r *http.Request) {
	p.forward.ServeHTTP(httptest.NewRecorder(), r)
	hangUp(w, r)
}

// cutWatches keeps all news of a resource from the scheduler. After restore, its
// watch cannot be resumed, so it must list again.
func (p *proxy) cutWatches(resource string) (restore func()) {
	restored := make(chan struct{})
	reads := readsOf("/" + resource)
	lift := p.intercept(reads, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-restored:
		case <-r.Context().Done():
			return
		}
		if query := r.URL.Query(); query.Has("watch") && !query.Has("sendInitialEvents") {
			http.Error(w, "too old resource version", http.StatusGone)
			return
		}
		p.forward.ServeHTTP(w, r)
	})
	for _, r := range p.seen(reads) {
		r.cancel()
	}
	return func() {
		lift()
		close(restored)
	}
}

// delayWatches leaves a resource's watches silent until resume. Lists are answered.
func (s *scheduler) delayWatches(resource string) (resume func()) {
	s.cluster.t.Helper()
	watches := watchesOf("/" + resource)
	resumed := make(chan struct{})
	var held atomic.Bool
	lift := s.proxy.intercept(watches, func(w http.ResponseWriter, r *http.Request) {
		held.Store(true)
		select {
		case <-resumed:
			s.proxy.forward.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
	for _, r := range s.proxy.seen(watches) {
		r.cancel()
	}
	s.cluster.eventually("a watch of "+resource+" is held", held.Load)
	return func() {
		lift()
		close(resumed)
	}
}
