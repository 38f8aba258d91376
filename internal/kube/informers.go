package kube

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagev1beta1 "k8s.io/api/storage/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// installOptionalInformers comes before any plugin asks the factory for one of
// these, because the first informer of a type is the one that all get.
func (c *Cluster) installOptionalInformers() {
	install := func(example runtime.Object, from *optional) *optional {
		c.install(example, newInformer(example, from))
		return from
	}
	devices := func(resource string) *optional {
		if c.settings.APIs.NoDRA {
			return c.optional()
		}
		return c.optional(typed(c.clients.Builtin.ResourceV1().RESTClient(), resourcev1.SchemeGroupVersion.WithResource(resource)))
	}
	storage := func(resource string) *version {
		return typed(c.clients.Builtin.StorageV1().RESTClient(), storagev1.SchemeGroupVersion.WithResource(resource))
	}

	c.claims = install(&resourcev1.ResourceClaim{}, devices("resourceclaims"))
	install(&resourcev1.ResourceSlice{}, devices("resourceslices"))
	install(&resourcev1.DeviceClass{}, devices("deviceclasses"))
	install(&resourcev1.DeviceTaintRule{}, devices("devicetaintrules"))
	install(&corev1.Namespace{}, c.optional(typed(c.clients.Builtin.CoreV1().RESTClient(), corev1.SchemeGroupVersion.WithResource("namespaces"))))
	install(&storagev1.VolumeAttachment{}, c.optional(storage("volumeattachments")))

	capacities := install(&storagev1.CSIStorageCapacity{}, c.optional(allowed(c.settings.APIs.Capacities,
		storage("csistoragecapacities"), c.asJSON(storagev1beta1.SchemeGroupVersion.WithResource("csistoragecapacities"), decodeCapacity))...))
	c.install(&storagev1.CSIDriver{}, driverInformer{newInformer(&storagev1.CSIDriver{}, c.optional(storage("csidrivers"))), capacities})
}

func (c *Cluster) install(example runtime.Object, informer cache.SharedIndexInformer) {
	c.Informers.InformerFor(example, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return informer })
}

func newInformer(example runtime.Object, from source) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformerWithOptions(listWatch(from.ListWithContext, from.WatchWithContext), example, cache.SharedIndexInformerOptions{
		ObjectDescription: from.String(),
		Indexers:          cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc},
	})
}

// decodeCapacity reads either version: their fields are the same.
func decodeCapacity(document []byte) runtime.Object {
	capacity, _ := DecodeParts[storagev1.CSIStorageCapacity](document)
	return capacity
}

// driverInformer hides that a driver publishes its capacity for as long as
// capacities cannot be read. Its volumes would otherwise fit on no node.
type driverInformer struct {
	cache.SharedIndexInformer
	capacities *optional
}

func (i driverInformer) GetIndexer() cache.Indexer {
	return driverIndexer{i.SharedIndexInformer.GetIndexer(), i.capacities}
}

type driverIndexer struct {
	cache.Indexer
	capacities *optional
}

func (i driverIndexer) GetByKey(key string) (item any, found bool, err error) {
	item, found, err = i.Indexer.GetByKey(key)
	if found && i.capacities.outcome().state != readable {
		driver := *item.(*storagev1.CSIDriver)
		driver.Spec.StorageCapacity = nil
		item = &driver
	}
	return item, found, err
}

// installLister returns the store behind a type's lister, for a feed to fill.
func (c *Cluster) installLister(example runtime.Object) cache.Store {
	informer := listerOnly{cache.NewSharedIndexInformer(nil, example, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})}
	c.install(example, informer)
	return informer.GetIndexer()
}

// listerOnly is an informer that never runs.
type listerOnly struct{ cache.SharedIndexInformer }

func (listerOnly) RunWithContext(context.Context)      {}
func (listerOnly) HasSynced() bool                     { return true }
func (listerOnly) HasSyncedChecker() cache.DoneChecker { return alreadyDone{} }

func (i listerOnly) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(handler, cache.HandlerOptions{})
}

func (listerOnly) AddEventHandlerWithOptions(cache.ResourceEventHandler, cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return nil, errors.New("changes to pods and nodes go to the engine only")
}

type alreadyDone struct{}

func (alreadyDone) Name() string { return "nothing" }

func (alreadyDone) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}
