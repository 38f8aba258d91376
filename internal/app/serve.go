package app

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"strconv"

	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/server"
)

// serve answers on both ports until stop is called.
func (p *process) serve(ctx context.Context, opts *options) (stop func(), err error) {
	endpoints, err := p.endpoints(ctx)
	if err != nil {
		return nil, err
	}
	stopOpen, err := serveOpen(ctx, opts, endpoints)
	if err != nil {
		return nil, err
	}
	// With --master, the kubeconfig alone may lead to another server.
	if opts.master == "" {
		opts.serving.DelegateTo(p.cfg.Upstream.ClientConnection.Kubeconfig)
	}
	stopSecure, err := opts.serving.Start(ctx, endpoints)
	if err != nil {
		stopOpen()
		return nil, err
	}
	return func() {
		stopOpen()
		stopSecure()
	}, nil
}

func (p *process) endpoints(ctx context.Context) (server.Endpoints, error) {
	report, err := p.cfg.Report()
	if err != nil {
		return server.Endpoints{}, err
	}
	configz, err := json.Marshal(report)
	if err != nil {
		return server.Endpoints{}, fmt.Errorf("encoding the configuration: %w", err)
	}
	endpoints := server.Endpoints{
		Ready:     []healthz.HealthChecker{healthz.NamedCheck("sync", p.checkReady), healthz.NewShutdownHealthz(ctx.Done())},
		Config:    configz,
		Profiling: p.cfg.Upstream.EnableProfiling,
		Leader:    p.leader.Load,
	}
	if p.election != nil {
		endpoints.Live = append(endpoints.Live, p.election.health)
	}
	return endpoints, nil
}

func serveOpen(ctx context.Context, opts *options, endpoints server.Endpoints) (stop func(), err error) {
	if opts.open.port == 0 {
		return func() {}, nil
	}
	address := net.JoinHostPort(opts.open.address.String(), strconv.Itoa(opts.open.port))
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve (choose another --port, or 0 for none): %w", err)
	}
	klog.FromContext(ctx).Info("Serving without authentication", "address", address, "debugRoutes", opts.open.debug)
	return server.ServeOpen(listener, endpoints, opts.open.debug)
}
