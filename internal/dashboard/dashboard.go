// Package dashboard is a read-only web page about one cluster: its nodes, its
// quotas, and the jobs that wait. Its routes serve that page alone, and may change.
package dashboard

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
)

//go:embed page
var files embed.FS

// Reading is the cluster at one moment.
type Reading struct {
	// Advisor must not have been asked anything yet.
	Advisor *advice.Advisor
	// Cluster names where it was read, and Configuration what the advisor assumes.
	Cluster, Configuration string
	Warnings               []string
}

// Source is where a dashboard's figures come from.
type Source struct {
	// Read is called once at a time. Its context ends when the reading is dropped.
	Read func(context.Context) (Reading, error)
	// Live has the cluster read again and again, for as long as a page asks.
	Live bool
}

// Dashboard is the page and its data.
type Dashboard struct {
	http.Handler
	feed *feed
}

// New reads nothing yet. The dashboard works until ctx ends.
func New(ctx context.Context, source Source, clock clock.PassiveClock) *Dashboard {
	page, err := fs.Sub(files, "page")
	runtime.Must(err)
	d := &Dashboard{feed: &feed{ctx: ctx, source: source, clock: clock}}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.HandleFunc("GET /api/overview", d.serveOverview)
	routes.HandleFunc("GET /api/node", d.serveNode)
	routes.HandleFunc("GET /api/explanation", d.serveExplanation)
	d.Handler = guard(routes)
	return d
}

// Load reads the cluster now, and not when a page first asks.
func (d *Dashboard) Load() error {
	_, err := d.feed.fresh()
	return err
}

// Listen opens a port on loopback, or any free one for zero, and returns the page's address.
func Listen(port uint16) (_ net.Listener, url string, _ error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return nil, "", err
	}
	return listener, "http://" + listener.Addr().String() + "/", nil
}

// Serve returns nil once the dashboard's context has ended. It closes the listener.
func (d *Dashboard) Serve(listener net.Listener) error {
	server := &http.Server{Handler: d, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(d.feed.ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (d *Dashboard) serveOverview(w http.ResponseWriter, req *http.Request) {
	current, err := d.feed.fresh()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", strconv.Quote(current.tag))
	http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(current.overview))
}

func (d *Dashboard) serveNode(w http.ResponseWriter, req *http.Request) {
	node, err := d.feed.node(req.FormValue("name"))
	reply(w, node, err)
}

func (d *Dashboard) serveExplanation(w http.ResponseWriter, req *http.Request) {
	object := advice.Object{Kind: model.Kind(req.FormValue("kind")), Namespace: req.FormValue("namespace"), Name: req.FormValue("name")}
	explanation, err := d.feed.explain(req.Context(), object)
	reply(w, explanation, err)
}

func reply[Body any](w http.ResponseWriter, body *Body, err error) {
	switch {
	case errors.Is(err, errNotShown):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // It fails only if the page has gone.
	}
}
