package dashboard

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

const (
	// readingWait is how long a page's poll waits for a reading that is under way.
	readingWait = 2 * time.Second
	maxRows     = 100
	maxSearch   = 256
)

// refusal is an error with the status that it is answered with.
type refusal struct {
	status int
	error
}

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

// notShown is the same for what does not exist as for what the reader may not see.
func notShown(object advice.Object) error {
	return refuse(http.StatusNotFound, "%s does not exist, or is not among what you may see", object)
}

// route answers from the latest edition, as the reader may see it.
func route[Body any](d *Dashboard, serve func(view, *http.Request) (Body, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var body Body
		v, err := d.viewFor(req)
		if err == nil && v.edition == nil {
			err = refuse(http.StatusServiceUnavailable, "the cluster has not been read yet")
		}
		if err == nil {
			body, err = serve(v, req)
		}
		reply(w, req, body, err)
	}
}

func (d *Dashboard) viewFor(req *http.Request) (view, error) {
	v := view{edition: d.feed.state().latest, rights: allRights()}
	if d.team == nil {
		return v, nil
	}
	var err error
	v.rights, err = d.team.rightsOf(req, v.edition)
	return v, err
}

func reply[Body any](w http.ResponseWriter, req *http.Request, body Body, err error) {
	if err != nil {
		refused, _ := errors.AsType[refusal](err)
		http.Error(w, err.Error(), cmp.Or(refused.status, http.StatusInternalServerError))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	var out io.Writer = w
	if strings.Contains(req.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
		defer packed.Close()
		out = packed
	}
	_ = json.NewEncoder(out).Encode(body) // It fails only if the page has gone.
}

// status is what a page asks for each second.
type status struct {
	// Edition changes with the figures. It is empty until there are some.
	Edition string `json:"edition,omitempty"`
	Live    bool   `json:"live"`
	// Age is the seconds since the figures were last known to be true.
	Age     float64 `json:"age"`
	Failure string  `json:"failure,omitempty"`
	Reader  string  `json:"reader,omitempty"`
}

func (d *Dashboard) serveStatus(w http.ResponseWriter, req *http.Request) {
	v, err := d.viewFor(req)
	if err != nil {
		reply(w, req, status{}, err)
		return
	}
	select {
	case <-d.feed.refresh():
	case <-time.After(readingWait):
	}
	state := d.feed.state()
	s := status{Live: d.feed.source.Freshness != nil, Reader: v.reader}
	if state.latest != nil {
		s.Edition, s.Age = state.latest.tag, d.feed.clock.Since(state.asOf).Seconds()
	}
	if err := cmp.Or(state.failure, state.lapse); err != nil {
		if s.Failure = "the dashboard cannot read the cluster"; v.everything() {
			s.Failure = err.Error()
		}
	}
	reply(w, req, s, nil)
}

// listing is one page of a long list.
type listing[Item any] struct {
	Total int    `json:"total"`
	Items []Item `json:"items"`
}

func pageOf[Item any](all []Item, req *http.Request) (listing[Item], error) {
	offset, offsetErr := strconv.Atoi(cmp.Or(req.FormValue("offset"), "0"))
	limit, limitErr := strconv.Atoi(cmp.Or(req.FormValue("limit"), strconv.Itoa(maxRows)))
	if offsetErr != nil || limitErr != nil || offset < 0 || limit < 0 || limit > maxRows {
		return listing[Item]{}, refuse(http.StatusBadRequest, "offset must be a count, and limit a count of at most %d", maxRows)
	}
	rest := all[min(offset, len(all)):]
	return listing[Item]{Total: len(all), Items: append([]Item{}, rest[:min(limit, len(rest))]...)}, nil
}

func objectIn(req *http.Request) advice.Object {
	return advice.Object{Kind: model.Kind(req.FormValue("kind")), Namespace: req.FormValue("namespace"), Name: req.FormValue("name")}
}

func searchIn(req *http.Request) (string, error) {
	if len(req.FormValue("q")) > maxSearch {
		return "", refuse(http.StatusBadRequest, "a search may have at most %d bytes", maxSearch)
	}
	return strings.TrimSpace(req.FormValue("q")), nil
}
