package app

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/berth/berth/internal/server"
)

// serve answers on both ports until stop is called.
func (p *process) serve(ctx context.Context, opts *options) (stop func(), err error) {
	endpoints, err := p.endpoints(ctx)
	if err != nil {
		return nil, err
	}
	// With --master, the kubeconfig alone may lead to another server.
	if opts.master == "" {
		opts.serving.DelegateTo(p.cfg.Upstream.ClientConnection.Kubeconfig)
	}
	return opts.serving.Start(ctx, endpoints)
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

func (s *scheduler) asLeader() *server.Leader {
	return &server.Leader{Ask: s.inbox.Ask, Pods: s.cluster.Informers.Core().V1().Pods().Lister()}
}
