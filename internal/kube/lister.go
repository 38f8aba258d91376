package kube

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/kinds"
)

// InstallLister gives a factory an informer that never runs, and returns the store behind
// its lister for the caller to fill. Event handlers go to subscribe, or are refused if it is nil.
func InstallLister(factory informers.SharedInformerFactory, kind *kinds.Kind, subscribe func(cache.ResourceEventHandler)) cache.Store {
	informer := listerOnly{newInformer(kind, &cache.ListWatch{}), subscribe}
	install(factory, kind, informer)
	return informer.GetIndexer()
}

// install must come before any plugin asks for the kind: a factory keeps the first informer of a type.
func install(factory informers.SharedInformerFactory, kind *kinds.Kind, informer cache.SharedIndexInformer) {
	factory.InformerFor(kind.New(), func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return informer })
}

func newInformer(kind *kinds.Kind, from cache.ListerWatcher) cache.SharedIndexInformer {
	return cache.NewSharedIndexInformerWithOptions(from, kind.New(), cache.SharedIndexInformerOptions{
		ObjectDescription: kind.ResourceIn(kind.Version).GroupResource().String(),
		Indexers:          cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc},
	})
}

type listerOnly struct {
	cache.SharedIndexInformer
	subscribe func(cache.ResourceEventHandler)
}

func (listerOnly) RunWithContext(context.Context)                                  {}
func (listerOnly) HasSynced() bool                                                 { return true }
func (listerOnly) HasSyncedChecker() cache.DoneChecker                             { return synced{} }
func (listerOnly) RemoveEventHandler(cache.ResourceEventHandlerRegistration) error { return nil }

func (i listerOnly) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	if i.subscribe == nil {
		return nil, errors.New("changes to this kind go to the engine only")
	}
	i.subscribe(handler)
	return synced{}, nil
}

func (i listerOnly) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, _ cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

type synced struct{}

func (synced) HasSynced() bool                       { return true }
func (s synced) HasSyncedChecker() cache.DoneChecker { return s }
func (synced) Name() string                          { return "lister" }

func (synced) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}
