package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube"
)

const (
	// The server is asked to end each watch after watchTime. One that outlasts that by
	// watchGrace has been lost on the way.
	watchTime  = 30 * time.Second
	watchGrace = 10 * time.Second
	// pollInterval is for the kinds that cannot be watched.
	pollInterval = 15 * time.Second
)

// mirroredKind is the objects of one kind, and the store of the reflector that follows them.
type mirroredKind struct {
	mirror *Mirror
	kind   *kinds.Kind

	// objects is nil until the first list.
	objects map[string]kinds.Decoded
	// source is the version that was last listed. It is nil if there is nothing to watch.
	source    cache.ListerWatcherWithContext
	forbidden bool
	warning   string
	// While the kind is not followed, its objects are those of asOf, and err may say why.
	followed bool
	asOf     time.Time
	err      error
}

func (k *mirroredKind) String() string {
	return k.kind.ResourceIn(k.kind.Version).GroupResource().String()
}

func (k *mirroredKind) locked(change func()) {
	k.mirror.mu.Lock()
	defer k.mirror.mu.Unlock()
	change()
}

func (k *mirroredKind) follow(ctx context.Context) {
	source := kube.ListThenWatch(k.list, k.watch)
	// The default backoff grows to a minute, by which a page would outlast an outage.
	backoff := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 2 * time.Second, Steps: math.MaxInt}
	reflector := cache.NewReflectorWithOptions(source, nil, k, cache.ReflectorOptions{Name: "berth", TypeDescription: k.String(), Backoff: &backoff})
	reflector.WatchListPageSize = pageSize
	reflector.RunWithContext(ctx)
}

// list returns one page of the best version that the server has. It forgives what [Client.Fetch] does.
func (k *mirroredKind) list(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options.ResourceVersion = "" // Not from a cache of any age.
	var source cache.ListerWatcherWithContext
	for _, version := range k.kind.Versions() {
		source = kube.NewListerWatcher(k.mirror.client.rest, k.kind, version, kube.KeepUnread)
		if page, err = source.ListWithContext(ctx, options); !apierrors.IsNotFound(err) {
			break
		}
	}
	var warning string
	switch {
	case err == nil:
		// Page by page, so that a large cluster is never in memory whole.
		err = meta.EachListItem(page, func(item runtime.Object) error {
			trim(decodedFrom(item).Object)
			return nil
		})
		k.listed(source, false, "")
		return page, err
	case k.kind.Has(kinds.Essential):
		return nil, k.fail(err)
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
	case k.kind.Has(kinds.Sampled) && k.mirror.answers():
		warning = unsampled(k.String(), err)
	default:
		return nil, k.fail(err)
	}
	k.listed(nil, apierrors.IsForbidden(err), warning)
	return &metainternalversion.List{}, nil
}

func (k *mirroredKind) listed(source cache.ListerWatcherWithContext, forbidden bool, warning string) {
	k.locked(func() {
		if forbidden != k.forbidden || warning != k.warning {
			k.mirror.changes++
		}
		k.source, k.forbidden, k.warning = source, forbidden, warning
	})
}

func (k *mirroredKind) fail(err error) error {
	k.locked(func() {
		k.interrupt()
		k.err = fmt.Errorf("reading %s: %w", k, err)
	})
	return err
}

func (k *mirroredKind) interrupt() {
	if k.followed {
		k.followed, k.asOf = false, time.Now()
	}
}

func (k *mirroredKind) resume() { k.followed, k.err = true, nil }

func (k *mirroredKind) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	var source cache.ListerWatcherWithContext
	k.locked(func() { source = k.source })
	if source == nil || k.kind.Has(kinds.Sampled) {
		return nil, k.awaitNextList(ctx)
	}
	options.TimeoutSeconds = new(int64(watchTime.Seconds()))
	bounded, cancel := context.WithTimeout(ctx, watchTime+watchGrace)
	events, err := source.WatchWithContext(bounded, options)
	// The client reports a timeout as an empty watch.
	if err = cmp.Or(err, bounded.Err()); err != nil {
		cancel()
		if apierrors.IsForbidden(err) {
			return nil, k.awaitNextList(ctx)
		}
		return nil, k.fail(err)
	}
	k.locked(k.resume)
	return endingWatch{events, sync.OnceFunc(func() {
		cancel()
		k.locked(k.interrupt)
	})}, nil
}

// awaitNextList stands in for a watch, and ends as one does that cannot be resumed.
// Only the age of essential kinds is held against the mirror.
func (k *mirroredKind) awaitNextList(ctx context.Context) error {
	k.locked(func() {
		if k.resume(); k.kind.Has(kinds.Essential) {
			k.followed, k.err = false, fmt.Errorf("you may not watch %s, so they are read every %s", k, pollInterval)
		}
	})
	select {
	case <-ctx.Done():
	case <-time.After(pollInterval):
	}
	return apierrors.NewResourceExpired("it is time to list again")
}

type endingWatch struct {
	watch.Interface
	ended func()
}

func (w endingWatch) Stop() {
	w.Interface.Stop()
	w.ended()
}

func keyOf(object metav1.Object) string { return cache.MetaObjectToName(object).String() }

// admit does to one object what [Snapshot.complete] does to all, and reports whether it is
// news. Most updates, such as a node's heartbeat, change only what is trimmed away.
func (k *mirroredKind) admit(item any) (d kinds.Decoded, news bool) {
	d = decodedFrom(item.(runtime.Object))
	d.GetObjectKind().SetGroupVersionKind(k.kind.GroupVersionKind)
	trim(d.Object)
	var old kinds.Decoded
	if k.locked(func() { old = k.objects[keyOf(d)] }); old.Object == nil {
		return d, true
	}
	version := d.GetResourceVersion()
	if d.SetResourceVersion(old.GetResourceVersion()); reflect.DeepEqual(d, old) {
		return old, false
	}
	d.SetResourceVersion(version)
	return d, true
}

func (k *mirroredKind) Add(item any) error { return k.Update(item) }

func (k *mirroredKind) Update(item any) error {
	if d, news := k.admit(item); news {
		k.locked(func() {
			k.objects[keyOf(d)] = d
			k.mirror.journal.note(d.Object, d)
			k.mirror.changes++
		})
	}
	return nil
}

func (k *mirroredKind) Delete(item any) error {
	gone := decodedFrom(item.(runtime.Object)).Object
	k.locked(func() {
		delete(k.objects, keyOf(gone))
		k.mirror.journal.note(gone, kinds.Decoded{})
		k.mirror.changes++
	})
	return nil
}

func (k *mirroredKind) Replace(items []any, _ string) error {
	objects := make(map[string]kinds.Decoded, len(items))
	for _, item := range items {
		d, _ := k.admit(item)
		objects[keyOf(d)] = d
	}
	k.locked(func() {
		if !maps.EqualFunc(objects, k.objects, func(a, b kinds.Decoded) bool { return a.Object == b.Object }) {
			k.mirror.journal.noteList(k.objects, objects)
			k.mirror.changes++
		}
		k.objects, k.asOf, k.err = objects, time.Now(), nil
	})
	return nil
}

func (*mirroredKind) Resync() error { return nil }
