// Package kube does all reading from the API server. It finds out which APIs are
// served, watches them, and hands each object to the engine as a parsed fact.
package kube

import (
	"context"
	"fmt"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// Inbox is told of every change to the cluster.
type Inbox interface{ Add(engine.Change) }

// Config is what a [Cluster] is made of.
type Config struct {
	Clients  Clients
	Settings model.Settings
	Inbox    Inbox
	Clock    clock.Clock
	// KeepWhole leaves pods and nodes untrimmed, for extenders, which may read any field.
	KeepWhole bool
}

// Cluster is the watches on one cluster.
type Cluster struct {
	// Informers serves upstream's plugins. Those of APIs that the server may lack,
	// or may not let Berth read, are in place and stay empty while it does. Those
	// of pods and nodes have listers, but take no event handlers.
	Informers informers.SharedInformerFactory

	clients   Clients
	clock     clock.Clock
	settings  model.Settings
	inbox     Inbox
	keepWhole bool

	// The builtin feeds are listed first, because custom objects name priority classes.
	builtin, custom []*feed
	feeds           map[model.Kind]*feed
	join            *classJoin
	// sources are those of the plugins' optional informers.
	sources map[model.Kind]*optional
}

// NewCluster prepares the watches that the settings call for, and starts none.
func NewCluster(config Config) *Cluster {
	c := &Cluster{
		Informers: informers.NewSharedInformerFactoryWithOptions(noStreamedLists{config.Clients.Builtin}, 0,
			informers.WithTransform(tidy), informers.WithTweakListOptions(insistOnCurrent)),
		clients:   config.Clients,
		clock:     config.Clock,
		settings:  config.Settings,
		inbox:     config.Inbox,
		keepWhole: config.KeepWhole,
		feeds:     map[model.Kind]*feed{},
		sources:   map[model.Kind]*optional{},
	}
	c.addWatches()
	return c
}

// noStreamedLists keeps informers from asking for their first list as a stream.
// Kubernetes 1.18 takes that for a plain watch, so the list never ends.
type noStreamedLists struct{ kubernetes.Interface }

// IsWatchListSemanticsUnSupported is what informers look for.
func (noStreamedLists) IsWatchListSemanticsUnSupported() bool { return true }

// Watch starts all watches, which go on until ctx ends. It returns once the
// inbox has every object that exists, and all of alsoAwait is done.
func (c *Cluster) Watch(ctx context.Context, alsoAwait ...cache.DoneChecker) error {
	c.Informers.StartWithContext(ctx)
	if err := c.relist(ctx); err != nil {
		return err
	}
	if err := c.Informers.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		return err
	}
	if !cache.WaitFor(ctx, "", alsoAwait...) {
		return fmt.Errorf("waiting for the watches: %w", context.Cause(ctx))
	}
	if c.feeds[model.KindNodeMetric] != nil && c.settings.Load.FromMetricsAPI {
		c.pollUsage(ctx)
	}
	return nil
}
