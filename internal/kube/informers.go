package kube

import (
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

// The kinds for plugins that need more than their row in the table.
const (
	kindResourceClaim model.Kind = "ResourceClaim"
	kindDriver        model.Kind = "CSIDriver"
	kindCapacity      model.Kind = "CSIStorageCapacity"
)

func (c *Cluster) installOptional(kind *kinds.Kind) {
	from := c.optional(kind, keepObject)
	c.sources[kind.Name] = from
	informer := newInformer(kind, ListThenWatch(from.ListWithContext, from.WatchWithContext))
	if kind.Name == kindDriver {
		informer = driverInformer{informer, func() bool { return c.sources[kindCapacity].outcome().state == readable }}
	}
	install(c.Informers, kind, informer)
}

// driverInformer hides that a driver publishes its capacity for as long as
// capacities cannot be read. Its volumes would otherwise fit on no node.
type driverInformer struct {
	cache.SharedIndexInformer
	capacitiesReadable func() bool
}

func (i driverInformer) GetIndexer() cache.Indexer {
	return driverIndexer{i.SharedIndexInformer.GetIndexer(), i.capacitiesReadable}
}

type driverIndexer struct {
	cache.Indexer
	capacitiesReadable func() bool
}

func (i driverIndexer) GetByKey(key string) (item any, found bool, err error) {
	item, found, err = i.Indexer.GetByKey(key)
	if found && !i.capacitiesReadable() {
		driver := *item.(*storagev1.CSIDriver)
		driver.Spec.StorageCapacity = nil
		item = &driver
	}
	return item, found, err
}
