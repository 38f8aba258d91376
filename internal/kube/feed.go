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

	"github.com/berth/berth/internal/kinds"
)

// feed follows one resource for the engine. It differs from an informer in two
// ways: all that a list reveals is told at once, so that nothing is decided on
// half of it; and it can be made to list again.
//
// It is the store of its own reflector.
type feed struct {
	source source
	store  cache.Store
	// keepWhole leaves pods and nodes untrimmed.
	keepWhole bool
	// tell gets an object that a namesake has replaced as gone.
	tell func(gone, seen []kinds.Object)

	stop   func()
	listed func()
}

// source lists and watches one resource.
type source interface {
	cache.ListerWatcherWithContext
	fmt.Stringer
}

// relist replaces any earlier watch by one that lasts until ctx ends. The channel is
// closed once a current list has been told.
func (f *feed) relist(ctx context.Context) <-chan struct{} {
	f.stop()

	listed := make(chan struct{})
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	f.listed = sync.OnceFunc(func() { close(listed) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	reflector := cache.NewReflectorWithOptions(ListThenWatch(f.list, f.source.WatchWithContext), nil, f,
		cache.ReflectorOptions{Name: "berth", TypeDescription: f.source.String()})
	running.Go(func() { reflector.RunWithContext(ctx) })
	return listed
}

// list trims page by page, so that a large cluster is never in memory whole.
func (f *feed) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	insistOnCurrent(&options)
	page, err := f.source.ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return page, meta.EachListItem(page, func(item runtime.Object) error {
		trimCached(item.(kinds.Object), f.keepWhole)
		return nil
	})
}

func (f *feed) stored(namesake any) (object kinds.Object, found bool) {
	item, found, _ := f.store.Get(namesake)
	object, _ = item.(kinds.Object)
	return object, found
}

func (f *feed) Add(item any) error { return f.Update(item) }

func (f *feed) Update(item any) error {
	object := item.(kinds.Object)
	trimCached(object, f.keepWhole)
	var gone []kinds.Object
	if old, found := f.stored(object); found && old.GetUID() != object.GetUID() {
		gone = append(gone, old)
	}
	defer f.tell(gone, []kinds.Object{object})
	return f.store.Update(object)
}

func (f *feed) Delete(item any) error {
	if old, found := f.stored(item); found {
		defer f.tell([]kinds.Object{old}, nil)
	}
	return f.store.Delete(item)
}

func (f *feed) Replace(items []any, resourceVersion string) error {
	var gone, seen []kinds.Object
	staying := sets.New[cache.ObjectName]()
	for i, item := range items {
		object := item.(kinds.Object)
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
		if old := item.(kinds.Object); !staying.Has(cache.MetaObjectToName(old)) {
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

func (*feed) Resync() error { return nil }
