package app

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/server"
	"github.com/berth/berth/internal/writer"
)

// scheduler is the engine, between the watches that feed it and its writer.
type scheduler struct {
	cluster *kube.Cluster
	inbox   *engine.Inbox
	engine  *engine.Engine
	writer  *writer.Writer
	// standsBy is set if another replica may lead between watch and lead.
	standsBy bool
	// stopFollowing takes the engine back from the standby's goroutine.
	stopFollowing func()
}

func newScheduler(ctx context.Context, restConfig *rest.Config, cfg *config.Config) (*scheduler, error) {
	clients, err := kube.NewClients(restConfig)
	if err != nil {
		return nil, err
	}
	s := &scheduler{inbox: engine.NewInbox(), standsBy: cfg.Upstream.LeaderElection.LeaderElect && !cfg.Upstream.DelayCacheUntilActive}
	s.cluster = kube.NewCluster(kube.Config{
		Clients: clients, Settings: cfg.Settings, Inbox: s.inbox, Clock: clock.RealClock{},
		KeepWhole: len(cfg.Upstream.Extenders) > 0,
	})
	s.writer = writer.New(clients, s.inbox, clock.RealClock{})
	s.engine, err = engine.New(ctx, engine.Config{
		Placement: placement.Config{
			Upstream:  cfg.Upstream,
			Settings:  cfg.Settings,
			Client:    clients.Builtin,
			Informers: s.cluster.Informers,
			Recorder:  s.writer.Recorder(),
		},
		Inbox:   s.inbox,
		Writer:  s.writer,
		Monitor: server.NewMonitor(),
		Clock:   clock.RealClock{},
	})
	return s, err
}

func (s *scheduler) watch(ctx context.Context) error {
	plugins, err := s.engine.Placer().Notify(func(topics placement.Topics) { s.inbox.Add(engine.PluginObjectsChanged{Topics: topics}) })
	if err != nil {
		return err
	}
	if err := s.cluster.Watch(ctx, plugins...); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() { s.engine.Follow(ctx) })
	s.stopFollowing = func() {
		cancel()
		following.Wait()
	}
	return nil
}

func (s *scheduler) lead(ctx context.Context) error {
	err := s.catchUp(ctx)
	s.stopFollowing()
	if err != nil {
		return err
	}

	// Writes outlive a request to stop, so that they can finish, but not the lease.
	writing, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), errLeaseLost) {
			abort()
		}
	})
	defer s.writer.Start(writing)()

	var creating sync.WaitGroup
	defer creating.Wait()
	creating.Go(func() { s.writer.CreateQuotas(ctx, s.cluster.MissingQuotas(ctx)) })

	s.engine.Run(ctx)
	return nil
}

// catchUp makes sure of all that the last leader wrote. The engine's first step
// applies it before it decides anything.
func (s *scheduler) catchUp(ctx context.Context) error {
	if !s.standsBy {
		return nil
	}
	began := time.Now()
	if err := s.cluster.CatchUp(ctx); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Caught up with the cluster, and leading", "took", time.Since(began).Round(time.Millisecond))
	return nil
}

func (s *scheduler) asLeader() *server.Leader {
	return &server.Leader{Ask: s.inbox.Ask, Pods: s.cluster.Informers.Core().V1().Pods().Lister()}
}
