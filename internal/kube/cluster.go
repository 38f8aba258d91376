// Package kube does all reading from the API server. It finds out which APIs are
// served, watches them, and hands each object to the engine as a parsed fact.
package kube

import (
	"context"
	"fmt"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// Clients share one connection. All but Events share one rate limit.
type Clients struct {
	Builtin kubernetes.Interface
	// JSON reaches custom resources and discovery, by absolute path.
	JSON rest.Interface
	// Events has a rate limit of its own, so that events never delay a bind.
	Events kubernetes.Interface
}

// NewClients does not contact the server.
func NewClients(config *rest.Config) (clients Clients, err error) {
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return clients, err
	}
	if clients.Events, err = kubernetes.NewForConfigAndClient(config, connection); err != nil {
		return clients, err
	}
	config = rest.CopyConfig(config)
	if config.QPS > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst)
	}
	if clients.Builtin, err = kubernetes.NewForConfigAndClient(config, connection); err != nil {
		return clients, err
	}
	clients.JSON, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), connection)
	return clients, err
}

// Cluster is the watches on one cluster.
type Cluster struct {
	// Informers serves upstream's plugins. Those of APIs that the server may lack,
	// or may not let Berth read, are in place and stay empty while it does.
	Informers informers.SharedInformerFactory

	clients  Clients
	catalog  *catalog
	clock    clock.Clock
	features model.ProfileSettings
	settings model.Settings
	inbox    *engine.Inbox

	synced  []cache.DoneChecker
	quotas  cache.Store
	reports cache.Store
}

// NewCluster prepares the watches that settings call for, and starts none.
func NewCluster(clients Clients, settings model.Settings, inbox *engine.Inbox, clock clock.Clock) *Cluster {
	c := &Cluster{
		Informers: informers.NewSharedInformerFactoryWithOptions(clients.Builtin, 0, informers.WithTransform(trim)),
		clients:   clients,
		catalog:   newCatalog(clients.JSON, clock),
		clock:     clock,
		settings:  settings,
		inbox:     inbox,
	}
	for _, profile := range settings.Profiles {
		c.features.Gangs = c.features.Gangs || profile.Gangs
		c.features.Reservations = c.features.Reservations || profile.Reservations
		c.features.Quotas = c.features.Quotas || profile.Quotas
		c.features.Load = c.features.Load || profile.Load
	}
	c.installOptionalInformers()
	return c
}

// Watch starts all watches, which go on until ctx ends. It returns once the
// inbox has every object that exists, and all of alsoAwait is done.
func (c *Cluster) Watch(ctx context.Context, alsoAwait ...cache.DoneChecker) error {
	c.synced = alsoAwait
	if err := c.watchNodesAndPods(); err != nil {
		return err
	}
	classes, err := c.watchPriorityClasses()
	if err != nil {
		return err
	}
	c.Informers.StartWithContext(ctx)
	if err := c.Informers.WaitForCacheSyncWithContext(ctx).AsError(); err != nil {
		return err
	}

	if err := c.watchCustomResources(ctx, classes); err != nil {
		return err
	}
	if !cache.WaitFor(ctx, "", c.synced...) {
		return fmt.Errorf("waiting for the watches: %w", context.Cause(ctx))
	}
	if c.features.Load && c.settings.Load.FromMetricsAPI {
		c.pollUsage(ctx)
	}
	return nil
}
