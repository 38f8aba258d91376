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

// DelayWatches leaves a resource's watches silent until resume. Lists are answered.
func (p *Proxy) DelayWatches(resource string) (resume func()) {
	return p.holdBack(WatchesOf("/"+resource), p.Forward.ServeHTTP)
}

// CutWatches keeps all news of a resource from the scheduler. After restore, its
// watch cannot be resumed, so it must list again.
func (p *Proxy) CutWatches(resource string) (restore func()) {
	return p.holdBack(ReadsOf("/"+resource), func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Has("watch") && !query.Has("sendInitialEvents") {
			http.Error(w, "too old resource version", http.StatusGone)
			return
		}
		p.Forward.ServeHTTP(w, r)
	})
}

// holdBack cuts the matching requests, and keeps new ones from answer until release.
func (p *Proxy) holdBack(matches Matcher, answer http.HandlerFunc) (release func()) {
	released := make(chan struct{})
	lift := p.Intercept(matches, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
			answer(w, r)
		case <-r.Context().Done():
		}
	})
	p.Cut(matches)
	return func() {
		lift()
		close(released)
	}
}
