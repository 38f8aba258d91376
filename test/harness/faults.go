package harness

import (
	"net/http"
	"net/http/httptest"
)

// AnswerError answers 500.
func AnswerError(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "injected fault", http.StatusInternalServerError)
}

// HangUp breaks the request off.
func HangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// NeverAnswer waits until the client gives up.
func NeverAnswer(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// LoseReply lets the server carry the request out, and then hangs up.
func (p *Proxy) LoseReply(w http.ResponseWriter, r *http.Request) {
	p.Forward.ServeHTTP(httptest.NewRecorder(), r)
	HangUp(w, r)
}

// CutWatches keeps all news of a resource from the scheduler. After restore, its
// watch cannot be resumed, so it must list again.
func (p *Proxy) CutWatches(resource string) (restore func()) {
	restored := make(chan struct{})
	reads := ReadsOf("/" + resource)
	lift := p.Intercept(reads, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-restored:
		case <-r.Context().Done():
			return
		}
		if query := r.URL.Query(); query.Has("watch") && !query.Has("sendInitialEvents") {
			http.Error(w, "too old resource version", http.StatusGone)
			return
		}
		p.Forward.ServeHTTP(w, r)
	})
	p.Cut(reads)
	return func() {
		lift()
		close(restored)
	}
}
