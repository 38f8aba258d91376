package replica

import (
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// informer is never run. It calls its handlers as objects are stored, so that
// upstream's plugins are never behind the engine.
type informer struct {
	cache.SharedIndexInformer
	handlers []cache.ResourceEventHandler
}

func installInformer(factory informers.SharedInformerFactory, kind *Kind) *informer {
	indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	i := &informer{SharedIndexInformer: cache.NewSharedIndexInformer(&cache.ListWatch{}, kind.New(), 0, indexers)}
	factory.InformerFor(kind.New(), func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return i })
	return i
}

// The indexer fails only on what is no API object, which an Object always is.

func (i *informer) seen(object Object) {
	before, found, err := i.GetIndexer().Get(object)
	utilruntime.Must(err)
	utilruntime.Must(i.GetIndexer().Add(object))
	for _, handler := range i.handlers {
		if found {
			handler.OnUpdate(before, object)
		} else {
			handler.OnAdd(object, false)
		}
	}
}

func (i *informer) gone(object Object) {
	utilruntime.Must(i.GetIndexer().Delete(object))
	for _, handler := range i.handlers {
		handler.OnDelete(object)
	}
}

func (i *informer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	i.handlers = append(i.handlers, handler)
	return synced{}, nil
}

func (i *informer) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, _ cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (*informer) RemoveEventHandler(cache.ResourceEventHandlerRegistration) error { return nil }
func (*informer) HasSynced() bool                                                 { return true }
func (*informer) HasSyncedChecker() cache.DoneChecker                             { return synced{} }

type synced struct{}

func (synced) HasSynced() bool                       { return true }
func (s synced) HasSyncedChecker() cache.DoneChecker { return s }
func (synced) Name() string                          { return "replica" }

func (synced) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}
