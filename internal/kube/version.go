package kube

import (
	"context"
	"io"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
)

// version is a source that reads one version of a resource.
type version struct {
	cache.ListerWatcherWithContext
	resource schema.GroupVersionResource
}

func (v *version) String() string { return v.resource.GroupResource().String() }

// Keep returns what a list or a watch yields for an object that was read from JSON.
type Keep func(kinds.Decoded) runtime.Object

func keepObject(d kinds.Decoded) runtime.Object { return d.Object }

// KeepUnread yields a [kinds.Decoded], which also says what could not be read.
func KeepUnread(d kinds.Decoded) runtime.Object { return &d }

// NewListerWatcher reads one version of a kind. Custom resources and old versions are read
// as JSON, and pass through keep. The others are decoded by the client, of whatever API group it is.
func NewListerWatcher(client rest.Interface, kind *kinds.Kind, version string, keep Keep) cache.ListerWatcherWithContext {
	resource := kind.ResourceIn(version)
	if kind.Has(kinds.Custom) || version != kind.Version {
		return jsonSource{client, Path(resource, ""), func(document []byte) runtime.Object { return keep(kind.DecodeParts(document, version)) }}
	}
	return cache.NewFilteredListWatchFromClient(rooted{client, rootOf(resource.GroupVersion())}, kind.Resource, metav1.NamespaceAll, func(*metav1.ListOptions) {})
}

// rooted points a client at another API group.
type rooted struct {
	client rest.Interface
	root   string
}

func (r rooted) Get() *rest.Request { return r.client.Get().AbsPath(r.root) }

func (c *Cluster) version(kind *kinds.Kind, name string, keep Keep) *version {
	client := c.clients.Builtin.CoreV1().RESTClient()
	if kind.Has(kinds.Sole) {
		sole := c.settings.TemplatesConfigMap()
		byName := fields.OneTermEqualSelector(metav1.ObjectNameField, sole.Name)
		return &version{cache.NewListWatchFromClient(client, kind.Resource, sole.Namespace, byName), kind.ResourceIn(name)}
	}
	return &version{NewListerWatcher(client, kind, name, keep), kind.ResourceIn(name)}
}

// allowedVersions returns those that the operator's settings leave, best first.
func allowedVersions(kind *kinds.Kind, apis model.APISettings) []string {
	choice := map[model.Kind]model.APIChoice{model.KindBudget: apis.Budgets, kindCapacity: apis.Capacities}[kind.Name]
	switch {
	case choice == model.APIAbsent, apis.NoDRA && kind.Group == resourcev1.GroupName:
		return nil
	case choice == model.APIBeta:
		return []string{kinds.Beta}
	}
	return kind.Versions()
}

// insistOnCurrent keeps a first list from a cache of any age, which could lack
// what the last leader placed.
func insistOnCurrent(options *metav1.ListOptions) {
	if options.ResourceVersion == "0" {
		options.ResourceVersion = ""
	}
}

// ListThenWatch is a source for a reflector that lists before it watches, as old servers need.
func ListThenWatch(list cache.ListWithContextFunc, open cache.WatchFuncWithContext) cache.ListerWatcher {
	// A watch that is stopped while it is being opened has not failed.
	openQuietly := func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		w, err := open(ctx, options)
		if err != nil && ctx.Err() != nil {
			return nil, io.EOF
		}
		return w, err
	}
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: openQuietly}, noStreamedLists{})
}

// Path is where a collection is served. An empty namespace stands for all, or none.
func Path(resource schema.GroupVersionResource, namespace string) string {
	path := rootOf(resource.GroupVersion())
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + resource.Resource
}

func rootOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}
