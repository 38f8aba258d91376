package kube

import (
	"context"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/model"
)

// version is a source that reads one version of a resource.
type version struct {
	cache.ListerWatcherWithContext
	resource schema.GroupVersionResource
}

func (v *version) String() string { return v.resource.GroupResource().String() }

func typed(client rest.Interface, resource schema.GroupVersionResource) *version {
	return &version{cache.NewListWatchFromClient(client, resource.Resource, metav1.NamespaceAll, fields.Everything()), resource}
}

func (c *Cluster) asJSON(resource schema.GroupVersionResource, decode func([]byte) runtime.Object) *version {
	return &version{jsonSource{client: c.clients.JSON, path: Path(resource, ""), decode: decode}, resource}
}

// allowed returns the versions that the operator's choice leaves, best first.
func allowed(choice model.APIChoice, stable, beta *version) []*version {
	switch choice {
	case model.APIAbsent:
		return nil
	case model.APIBeta:
		return []*version{beta}
	default:
		return []*version{stable, beta}
	}
}

// insistOnCurrent keeps a first list from a cache of any age, which could lack
// what the last leader placed.
func insistOnCurrent(options *metav1.ListOptions) {
	if options.ResourceVersion == "0" {
		options.ResourceVersion = ""
	}
}

func listWatch(list cache.ListWithContextFunc, open cache.WatchFuncWithContext) cache.ListerWatcher {
	// A watch that is stopped while it is being opened has not failed.
	openQuietly := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		w, err := open(ctx, options)
		if err != nil && ctx.Err() != nil {
			return nil, io.EOF
		}
		return w, err
	}
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: openQuietly}, listThenWatch{})
}
