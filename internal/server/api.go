package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/berth/berth/internal/engine"
)

const (
	apiPrefix = "/apis/v1/"
	// askTimeout is well inside the ten seconds that Prometheus gives a scrape.
	askTimeout = 3 * time.Second
)

// apiRoutes is the JSON routes, by koord-scheduler's paths.
func apiRoutes() []route {
	return []route{
		newRoute("nodes/:nodeName", findNode, newNodeBody),
		newRoute("plugins/Coscheduling/gangs", listGangs, newGangBodies),
		newRoute("plugins/Coscheduling/gang/:namespace/:name", findGang, newGangBody),
		newRoute("plugins/DeviceShare/nodeDeviceSummaries", listDevices, asIs),
		newRoute("plugins/DeviceShare/nodeDeviceSummaries/:name", findDevices, asIs),
		newRoute("plugins/ElasticQuota/quotas", listQuotas, newQuotaBodies),
		newRoute("plugins/ElasticQuota/quotas/:name", findQuota, newQuotaBody),
		newRoute("plugins/ElasticQuota/quota/:name", findQuota, newQuotaBody),
		newRoute("plugins/LoadAwareScheduling/node/:nodeName", findLoad, newLoadBody),
		newRoute("plugins/NodeNUMAResource/nodes/:nodeName", findCPUs, asIs),
		newRoute("plugins/Reservation/nodeReservations/:nodeName", findNode, newReservationsBody),
	}
}

type route struct {
	// path has a colon before each segment that is a parameter.
	path  string
	serve func(http.ResponseWriter, *http.Request, *Leader)
}

// serverError is answered with 500 in place of 404.
type serverError struct{ error }

// newRoute makes a route of two halves. find runs on the engine's goroutine, and so
// only takes a view; its error means that there is no such thing. render runs after.
func newRoute[View, Body any](path string, find func(*engine.Engine, *http.Request) (View, error), render func(View) Body) route {
	return route{path: apiPrefix + path, serve: func(w http.ResponseWriter, req *http.Request, leader *Leader) {
		var view View
		var missing error
		switch err := leader.ask(req.Context(), func(e *engine.Engine) { view, missing = find(e, req) }); {
		case err != nil:
			refuse(w, http.StatusServiceUnavailable, "the scheduler is busy: try again")
		case errors.As(missing, new(serverError)):
			refuse(w, http.StatusInternalServerError, missing.Error())
		case missing != nil:
			refuse(w, http.StatusNotFound, missing.Error())
		default:
			reply(w, http.StatusOK, render(view))
		}
	}}
}

func (l *Leader) ask(ctx context.Context, look func(*engine.Engine)) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return l.Ask(ctx, look)
}

func (e Endpoints) api() http.Handler {
	var paths []string
	index := route{path: apiPrefix + "__services__", serve: func(w http.ResponseWriter, _ *http.Request, _ *Leader) {
		reply(w, http.StatusOK, map[string][]string{http.MethodGet: paths})
	}}

	router, parameter := http.NewServeMux(), regexp.MustCompile(`:(\w+)`)
	for _, r := range append(apiRoutes(), index) {
		paths = append(paths, r.path)
		router.HandleFunc(parameter.ReplaceAllString(r.path, "{$1}"), func(w http.ResponseWriter, req *http.Request) {
			switch leader := e.Leader(); {
			case req.Method != http.MethodGet:
				w.Header().Set("Allow", http.MethodGet)
				refuse(w, http.StatusMethodNotAllowed, "only GET is served")
			case leader == nil:
				refuse(w, http.StatusServiceUnavailable, "the instance is not leader")
			default:
				r.serve(w, req, leader)
			}
		})
	}
	slices.Sort(paths)
	router.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "no such route: see "+index.path)
	})
	return router
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, struct {
		Message string `json:"message"`
	}{message})
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A caller that has hung up needs no answer.
}
