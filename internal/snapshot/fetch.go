package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

const pageSize = 2000

// Fetch reads the cluster. A kind that the server lacks is empty, and one that may
// not be read is a warning, unless it is essential. progress, which may be nil, is
// told from any goroutine how many objects have been read.
func (c *Client) Fetch(ctx context.Context, progress func(objects int)) (*Snapshot, error) {
	kinds := replica.Kinds()
	f := fetch{Client: c, leaders: c.findLeaders(ctx), progress: progress}
	lists := make([]listing, len(kinds))
	group, fetching := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		group.Go(func() error {
			if lists[i] = f.list(fetching, kind); kind.Has(replica.Essential) && lists[i].err != nil {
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
		switch resource := (schema.GroupResource{Group: kinds[i].Group, Resource: kinds[i].Resource}); {
		case list.err == nil:
			for _, item := range list.items {
				s.add(item)
			}
			candidates = append(candidates, list.candidates...)
		case apierrors.IsNotFound(list.err):
		case apierrors.IsForbidden(list.err):
			forbidden = append(forbidden, resource.String())
		case kinds[i].Has(replica.Sampled):
			s.warnf("%s cannot be read, so answers leave them out: %v", resource, list.err)
		default:
			return nil, fmt.Errorf("reading %s: %w", resource, list.err)
		}
	}
	if len(forbidden) > 0 {
		s.warnf("you may not list %s in all namespaces, so answers leave them out and may be wrong", strings.Join(forbidden, ", "))
	}
	s.findSchedulers(f.leaders, candidates, func(namespace, name string) (*corev1.ConfigMap, error) {
		configMap := &corev1.ConfigMap{}
		return configMap, c.rest.Get().AbsPath("/api/v1").Namespace(namespace).Resource("configmaps").Name(name).Do(ctx).Into(configMap)
	})
	return s, s.complete()
}

// Peek reads one kind, and of pods only those without a node.
func (c *Client) Peek(ctx context.Context, name model.Kind) (objects []replica.Object, err error) {
	f := fetch{Client: c}
	if name == model.KindPod {
		f.fields = "spec.nodeName="
	}
	for _, kind := range replica.Kinds() {
		if kind.Kind == string(name) {
			list := f.list(ctx, kind)
			for _, item := range list.items {
				objects = append(objects, item.object)
			}
			err = list.err
		}
	}
	return objects, err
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
	*Client
	leaders leaders
	// fields is a field selector.
	fields   string
	progress func(int)
	objects  atomic.Int64
}

// listing is all objects of one kind.
type listing struct {
	items []decoded
	// candidates are untrimmed copies of the pods that may run a scheduler.
	candidates []*corev1.Pod
	err        error
}

func (f *fetch) list(ctx context.Context, kind *replica.Kind) listing {
	list := f.listAs(ctx, kind, kind.GroupVersion())
	if apierrors.IsNotFound(list.err) && kind.Has(replica.WasBeta) {
		return f.listAs(ctx, kind, schema.GroupVersion{Group: kind.Group, Version: beta})
	}
	return list
}

func (f *fetch) listAs(ctx context.Context, kind *replica.Kind, version schema.GroupVersion) (list listing) {
	root, readPage := "/apis", readProtobuf
	if version.Group == "" {
		root = "/api"
	}
	if kind.Has(replica.Custom) || version != kind.GroupVersion() {
		readPage = func(ctx context.Context, request *rest.Request) ([]decoded, string, error) {
			return readJSON(ctx, request, kind, version)
		}
	}
	for next := ""; ; {
		var page []decoded
		request := f.rest.Get().AbsPath(root, version.String(), kind.Resource).
			Param("limit", strconv.Itoa(pageSize)).Param("continue", next).Param("fieldSelector", f.fields)
		if page, next, list.err = readPage(ctx, request); list.err != nil {
			return list
		}
		for _, item := range page {
			if pod, isPod := item.object.(*corev1.Pod); isPod && f.leaders.concerns(pod) {
				list.candidates = append(list.candidates, pod.DeepCopy())
			}
			trim(item.object)
		}
		list.items = append(list.items, page...)
		if total := f.objects.Add(int64(len(page))); f.progress != nil {
			f.progress(int(total))
		}
		if next == "" {
			return list
		}
	}
}

func readProtobuf(ctx context.Context, request *rest.Request) (page []decoded, next string, err error) {
	list, err := request.SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON).Do(ctx).Get()
	if err != nil {
		return nil, "", err
	}
	if next, err = meta.NewAccessor().Continue(list); err != nil {
		return nil, "", err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		page = append(page, decoded{object: item.(replica.Object)})
		return nil
	})
	return page, next, err
}

func readJSON(ctx context.Context, request *rest.Request, kind *replica.Kind, version schema.GroupVersion) (page []decoded, next string, err error) {
	body, err := request.SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if err != nil {
		return nil, "", err
	}
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, "", err
	}
	for _, item := range list.Items {
		result := decodeStored(document.Document{TypeMeta: metav1.TypeMeta{APIVersion: version.String(), Kind: kind.Kind}, JSON: item}, kind)
		if result.err != nil {
			return nil, "", result.err
		}
		page = append(page, result)
	}
	return page, list.Metadata.Continue, nil
}
