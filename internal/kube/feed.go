package kube

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/engine"
)

// feed follows one resource for the engine. It differs from an informer in two
// ways: all that a list reveals is told at once, so that nothing is decided on
// half of it; and it can be made to list again.
//
// It is the store of its own reflector.
type feed[Object metav1.Object] struct {
	source source
	store  cache.Store
	trim   func(Object)
	// tell gets an object that a namesake has replaced as gone.
	tell func(gone, seen []Object)

	stop   func()
	listed func()
}

// source lists and watches one resource.
type source interface {
	cache.ListerWatcherWithContext
	fmt.Stringer
}

type relister interface {
	// relist replaces any earlier watch by one that lasts until ctx ends. The
	// channel is closed once a current list has been told.
	relist(ctx context.Context) <-chan struct{}
}

func newFeed[Object metav1.Object](from source, tell func(gone, seen []Object)) *feed[Object] {
	return &feed[Object]{source: from, store: cache.NewStore(cache.MetaNamespaceKeyFunc), trim: func(Object) {}, tell: tell, stop: func() {}}
}

func (f *feed[Object]) relist(ctx context.Context) <-chan struct{} {
	f.stop()

	listed := make(chan struct{})
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	f.listed = sync.OnceFunc(func() { close(listed) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	reflector := cache.NewReflectorWithOptions(listWatch(f.list, f.source.WatchWithContext), nil, f,
		cache.ReflectorOptions{Name: "berth", TypeDescription: f.source.String()})
	running.Go(func() { reflector.RunWithContext(ctx) })
	return listed
}

// list trims page by page, so that a large cluster is never in memory whole.
func (f *feed[Object]) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	insistOnCurrent(&options)
	page, err := f.source.ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return page, meta.EachListItem(page, func(item runtime.Object) error {
		f.trim(item.(Object))
		return nil
	})
}

func (f *feed[Object]) stored(namesake any) (object Object, found bool) {
	item, found, _ := f.store.Get(namesake)
	object, _ = item.(Object)
	return object, found
}

func (f *feed[Object]) Add(item any) error { return f.Update(item) }

func (f *feed[Object]) Update(item any) error {
	object := item.(Object)
	f.trim(object)
	var gone []Object
	if old, found := f.stored(object); found && old.GetUID() != object.GetUID() {
		gone = append(gone, old)
	}
	defer f.tell(gone, []Object{object})
	return f.store.Update(object)
}

func (f *feed[Object]) Delete(item any) error {
	if old, found := f.stored(item); found {
		defer f.tell([]Object{old}, nil)
	}
	return f.store.Delete(item)
}

func (f *feed[Object]) Replace(items []any, resourceVersion string) error {
	var gone, seen []Object
	staying := sets.New[cache.ObjectName]()
	for i, item := range items {
		object := item.(Object)
		old, found := f.stored(object)
		if found = found && old.GetUID() == object.GetUID(); found {
			staying.Insert(cache.MetaObjectToName(object))
		}
		if found && old.GetResourceVersion() == object.GetResourceVersion() {
			items[i] = old // The engine holds this copy.
		} else {
			seen = append(seen, object)
		}
	}
	for _, item := range f.store.List() {
		if old := item.(Object); !staying.Has(cache.MetaObjectToName(old)) {
			gone = append(gone, old)
		}
	}
	if err := f.store.Replace(items, resourceVersion); err != nil {
		return err
	}
	f.tell(gone, seen)
	f.listed()
	return nil
}

func (*feed[Object]) Resync() error { return nil }

// tellEach makes one change of each object.
func tellEach[Object any](inbox Inbox, seen, gone func(Object) engine.Change) func(gone, seen []Object) {
	return func(went, came []Object) {
		batch := make(engine.Batch, 0, len(went)+len(came))
		for _, object := range went {
			batch = append(batch, gone(object))
		}
		for _, object := range came {
			batch = append(batch, seen(object))
		}
		inbox.Add(batch)
	}
}

func tellFacts[Fact any](inbox Inbox, seen, gone func(Fact) engine.Change) func(gone, seen []*parsed[Fact]) {
	return tellEach(inbox,
		func(p *parsed[Fact]) engine.Change { return seen(p.fact) },
		func(p *parsed[Fact]) engine.Change { return gone(p.fact) })
}
