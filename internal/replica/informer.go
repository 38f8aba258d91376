package replica

import (
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube"
)

// informer calls its handlers as objects are stored, so that upstream's plugins are
// never behind the engine.
type informer struct {
	store    cache.Store
	handlers []cache.ResourceEventHandler
}

func installInformer(factory informers.SharedInformerFactory, kind *kinds.Kind) *informer {
	i := &informer{}
	i.store = kube.InstallLister(factory, kind, func(handler cache.ResourceEventHandler) { i.handlers = append(i.handlers, handler) })
	return i
}

// The store fails only on what is no API object, which an Object always is.

func (i *informer) seen(object Object) {
	before, found, err := i.store.Get(object)
	utilruntime.Must(err)
	utilruntime.Must(i.store.Add(object))
	for _, handler := range i.handlers {
		if found {
			handler.OnUpdate(before, object)
		} else {
			handler.OnAdd(object, false)
		}
	}
}

func (i *informer) gone(object Object) {
	utilruntime.Must(i.store.Delete(object))
	for _, handler := range i.handlers {
		handler.OnDelete(object)
	}
}
