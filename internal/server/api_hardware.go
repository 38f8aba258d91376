package server

import (
	"fmt"
	"net/http"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/numa"
)

// asIs renders a view that is its own body.
func asIs[Body any](body Body) Body { return body }

func listDevices(e *engine.Engine, _ *http.Request) (map[string]device.Summary, error) {
	return e.Ledger().Devices.Summaries(), nil
}

func findDevices(e *engine.Engine, req *http.Request) (device.Summary, error) {
	summary, found := e.Ledger().Devices.Summary(req.PathValue("name"))
	if !found {
		return summary, fmt.Errorf("cannot find node %s, or its Device", req.PathValue("name"))
	}
	return summary, nil
}

func findCPUs(e *engine.Engine, req *http.Request) (numa.Summary, error) {
	summary, found := e.Ledger().CPUs.Summary(req.PathValue("nodeName"))
	if !found {
		// koord-scheduler's clients expect 500 of this route alone.
		return summary, serverError{fmt.Errorf("cannot find node %s, or its NodeResourceTopology", req.PathValue("nodeName"))}
	}
	return summary, nil
}
