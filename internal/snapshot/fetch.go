package snapshot

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

const pageSize = 2000

// Fetch reads the cluster. A kind that the server lacks is empty, and one that may
// not be read is a warning, unless it is essential. progress, which may be nil, is
// told from any goroutine how many objects have been read.
func (c *Client) Fetch(ctx context.Context, progress func(objects int)) (*Snapshot, error) {
	all := kinds.All()
	f := fetch{client: c.rest, leaders: c.findLeaders(ctx), progress: progress}
	lists := make([]listing, len(all))
	group, fetching := errgroup.WithContext(ctx)
	for i, kind := range all {
		if kind.Has(kinds.Sole) {
			continue
		}
		group.Go(func() error {
			if lists[i] = f.list(fetching, kind); kind.Has(kinds.Essential) && lists[i].err != nil {
				return fmt.Errorf("reading %s: %w", kind.Resource, lists[i].err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	s := &Snapshot{Taken: time.Now().Truncate(time.Second)}
	var candidates []*corev1.Pod
	var forbidden []string
	for i, list := range lists {
		switch resource := all[i].ResourceIn(all[i].Version).GroupResource(); {
		case list.err == nil:
			for _, item := range list.items {
				s.add(item)
			}
			candidates = append(candidates, list.candidates...)
		case apierrors.IsNotFound(list.err):
		case apierrors.IsForbidden(list.err):
			forbidden = append(forbidden, resource.String())
		case all[i].Has(kinds.Sampled):
			s.Warnings = append(s.Warnings, unsampled(resource.String(), list.err))
		default:
			return nil, fmt.Errorf("reading %s: %w", resource, list.err)
		}
	}
	s.warnOfForbidden(forbidden)
	s.findSchedulers(f.leaders, candidates, c.configMaps(ctx))
	s.addTemplates(c.configMaps(ctx))
	return s, s.complete()
}

func unsampled(resource string, err error) string {
	return fmt.Sprintf("%s cannot be read, so answers leave them out: %v", resource, err)
}

func (s *Snapshot) warnOfForbidden(resources []string) {
	if len(resources) > 0 {
		s.warnf("you may not list %s in all namespaces, so answers leave them out and may be wrong", strings.Join(resources, ", "))
	}
}

// get reads one object of the core group.
func (c *Client) get(ctx context.Context, resource, namespace, name string, into runtime.Object) error {
	return c.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource(resource).Name(name).Do(ctx).Into(into)
}

func (c *Client) configMaps(ctx context.Context) configMapGetter {
	return func(namespace, name string) (*corev1.ConfigMap, error) {
		configMap := &corev1.ConfigMap{}
		return configMap, c.get(ctx, "configmaps", namespace, name, configMap)
	}
}

// Peek reads one kind, and of pods only those without a node.
func (c *Client) Peek(ctx context.Context, name model.Kind) (objects []replica.Object, err error) {
	f := fetch{client: c.rest}
	if name == model.KindPod {
		f.fields = "spec.nodeName="
	}
	kind := kinds.Named(name)
	if kind == nil {
		return nil, nil
	}
	list := f.list(ctx, kind)
	for _, item := range list.items {
		objects = append(objects, item.Object)
	}
	return objects, list.err
}

// findLeaders leaves out the Leases that cannot be read. A scheduler that is missed for it gets a warning.
func (c *Client) findLeaders(ctx context.Context) leaders {
	var leases []coordinationv1.Lease
	for _, namespace := range c.leaseNamespaces {
		var list coordinationv1.LeaseList
		if c.rest.Get().AbsPath("/apis", coordinationv1.SchemeGroupVersion.String()).Namespace(namespace).Resource("leases").Do(ctx).Into(&list) == nil {
			leases = append(leases, list.Items...)
		}
	}
	return newLeaders(c.leaseNamespaces, leases)
}

type fetch struct {
	client  rest.Interface
	leaders leaders
	// fields is a field selector.
	fields   string
	progress func(int)
	objects  atomic.Int64
}

// listing is all objects of one kind.
type listing struct {
	items []kinds.Decoded
	// candidates are untrimmed copies of the pods that may run a scheduler.
	candidates []*corev1.Pod
	err        error
}

// list reads the best version of the kind that the server has.
func (f *fetch) list(ctx context.Context, kind *kinds.Kind) (list listing) {
	for _, version := range kind.Versions() {
		list = listing{}
		pages := pager.ListPager{PageSize: pageSize, PageFn: kube.NewListerWatcher(f.client, kind, version, kube.KeepUnread).ListWithContext}
		list.err = pages.EachListItem(ctx, metav1.ListOptions{FieldSelector: f.fields}, func(item runtime.Object) error {
			f.add(&list, item)
			return nil
		})
		if !apierrors.IsNotFound(list.err) {
			break
		}
	}
	return list
}

func decodedFrom(item runtime.Object) kinds.Decoded {
	if d, fromJSON := item.(*kinds.Decoded); fromJSON {
		return *d
	}
	return kinds.Decoded{Object: item.(kinds.Object)}
}

func (f *fetch) add(list *listing, item runtime.Object) {
	d := decodedFrom(item)
	if pod, isPod := d.Object.(*corev1.Pod); isPod && f.leaders.concerns(pod) {
		list.candidates = append(list.candidates, pod.DeepCopy())
	}
	trim(d.Object)
	list.items = append(list.items, d)
	if f.progress != nil {
		f.progress(int(f.objects.Add(1)))
	}
}
