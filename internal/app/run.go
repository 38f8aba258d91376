package app

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/server"
)

// workload is the scheduler, as the process sees it.
type workload interface {
	// watch returns once the watches are in sync. They go on until ctx ends.
	watch(ctx context.Context) error
	// lead schedules until ctx ends, and returns once no write is in flight.
	lead(ctx context.Context) error
	// asLeader is what the routes and metrics read while it leads.
	asLeader() *server.Leader
}

// newWorkload is called once the API server is reachable.
type newWorkload func(context.Context, *rest.Config, *config.Config) (workload, error)

// process is one run of the scheduler, from a valid configuration to exit.
type process struct {
	cfg        *config.Config
	restConfig *rest.Config
	election   *election // Nil without leader election.
	ready      atomic.Bool
	leader     atomic.Pointer[server.Leader]
}

// run returns nil if it stopped because ctx ended.
func run(ctx context.Context, opts *options, build newWorkload) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	p, err := newProcess(opts)
	if err != nil {
		return err
	}
	p.announce(klog.FromContext(ctx))
	if p.cfg.Upstream.EnableProfiling && p.cfg.Upstream.EnableContentionProfiling {
		runtime.SetBlockProfileRate(1)
	}

	stopServing, err := p.serve(ctx, opts)
	if err != nil {
		return err
	}
	defer stopServing()

	if err := p.schedule(ctx, build); err != nil {
		if ctx.Err() == nil || errors.Is(err, errLeaseLost) {
			return err
		}
		klog.FromContext(ctx).Info("Interrupted", "reason", err)
	}
	klog.FromContext(ctx).Info("Stopped")
	return nil
}

func newProcess(opts *options) (*process, error) {
	cfg, err := opts.config()
	if err != nil {
		return nil, err
	}
	restConfig, err := newRESTConfig(cfg.Upstream.ClientConnection, opts.master)
	if err != nil {
		return nil, err
	}
	p := &process{cfg: cfg, restConfig: restConfig}
	if cfg.Upstream.LeaderElection.LeaderElect {
		lock, err := newLeaseLock(restConfig, cfg.Upstream.LeaderElection)
		if err != nil {
			return nil, err
		}
		if p.election, err = newElection(lock, cfg.Upstream.LeaderElection); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *process) announce(logger klog.Logger) {
	names := slices.Sorted(maps.Keys(p.cfg.Settings.Profiles))
	logger.Info("Starting Berth", "schedulerNames", names, "server", p.restConfig.Host)
	for _, name := range names {
		if off := p.cfg.Settings.Profiles[name].FeaturesOff(); len(off) > 0 {
			logger.Info("These features are off, because the profile does not enable their plugins", "profile", name, "plugins", off)
		}
	}
	if off := config.ArgsOff(p.cfg.Settings); len(off) > 0 {
		logger.Info("These args are off, though Berth's defaults have them on", "args", off)
	}
	if len(p.cfg.NoEffect) > 0 {
		logger.Info("Warning: these settings are accepted, but have no effect", "settings", p.cfg.NoEffect)
	}
	if p.cfg.SharesKubeSchedulerLease() {
		logger.Info("Warning: Berth competes for kube-scheduler's lease, so only one of the two will run. " +
			"To run both, set schedulerName and leaderElection.resourceName")
	}
}

func (p *process) checkReady(*http.Request) error {
	if !p.ready.Load() {
		return errors.New("not in sync with the cluster yet")
	}
	return nil
}

func (p *process) schedule(ctx context.Context, build newWorkload) error {
	if err := awaitServer(ctx, p.restConfig, clock.RealClock{}); err != nil {
		return err
	}
	work, err := build(ctx, rest.CopyConfig(p.restConfig), p.cfg)
	if err != nil {
		return err
	}
	lead := func(ctx context.Context) error {
		p.leader.Store(work.asLeader())
		// The engine stops with ctx, though lead waits for the writes in flight.
		context.AfterFunc(ctx, func() { p.leader.Store(nil) })
		return work.lead(ctx)
	}

	if p.election != nil && p.cfg.Upstream.DelayCacheUntilActive {
		// A cold standby is all that it will be until it leads. Were it not
		// ready, a rolling update would never stop the old leader.
		p.ready.Store(true)
		return p.election.run(ctx, func(ctx context.Context) error {
			if err := p.sync(ctx, work); err != nil {
				return err
			}
			return lead(ctx)
		})
	}
	if err := p.sync(ctx, work); err != nil {
		return err
	}
	if p.election != nil {
		return p.election.run(ctx, lead)
	}
	return lead(ctx)
}

func (p *process) sync(ctx context.Context, work workload) error {
	p.ready.Store(false)
	if err := work.watch(ctx); err != nil {
		return err
	}
	p.ready.Store(true)
	klog.FromContext(ctx).Info("In sync with the cluster")
	return nil
}
