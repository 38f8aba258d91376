// Package dashboard is a read-only web page about one cluster: its nodes, its
// quotas, its jobs and their times. Its routes serve that page alone, and may change.
package dashboard

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/snapshot"
)

//go:embed page
var files embed.FS

// Reading is the cluster at one moment.
type Reading struct {
	// NewAdvisor is called for the figures, and again for each explanation, from any goroutine.
	NewAdvisor func(context.Context) (*advice.Advisor, error)
	Freshness  snapshot.Freshness
	// Cluster names where it was read, and Configuration what the advisor assumes.
	Cluster, Configuration string
	Warnings               []string
}

// Source is where a dashboard's figures come from.
type Source struct {
	// Read is called once at a time.
	Read func(context.Context) (Reading, error)
	// Freshness tells when to read again. It is nil for a cluster that never changes.
	Freshness func() snapshot.Freshness
}

// Dashboard is the page and its data.
type Dashboard struct {
	http.Handler
	feed *feed
	team *Team
}

// New reads nothing yet. The dashboard works until ctx ends. With a team, each reader signs in and
// sees what the cluster allows. Without one, it shows everything, but only under loopback's names.
func New(ctx context.Context, source Source, team *Team, clock clock.PassiveClock) *Dashboard {
	page, err := fs.Sub(files, "page")
	runtime.Must(err)
	d := &Dashboard{feed: newFeed(ctx, source, clock), team: team}
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.HandleFunc("GET /api/status", d.serveStatus)
	routes.Handle("GET /api/overview", route(d, serveOverview))
	routes.Handle("GET /api/jobs", route(d, serveJobs))
	routes.Handle("GET /api/job", route(d, serveJob))
	routes.Handle("GET /api/node", route(d, serveNode))
	routes.Handle("GET /api/timeline", route(d, serveTimeline))
	routes.Handle("GET /api/explanation", route(d, d.serveExplanation))
	if team == nil {
		d.Handler = guard(onlyLoopback(routes))
		return d
	}
	routes.HandleFunc("POST /api/session", team.signIn)
	routes.HandleFunc("DELETE /api/session", signOut)
	d.Handler = guard(routes)
	return d
}

// Load reads the cluster now, and not when a page first asks.
func (d *Dashboard) Load() error {
	<-d.feed.refresh()
	return d.feed.state().failure
}

// Serve returns nil once the dashboard's context has ended. It closes the listener.
func (d *Dashboard) Serve(listener net.Listener) error {
	server := &http.Server{
		Handler: d, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	defer context.AfterFunc(d.feed.ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
