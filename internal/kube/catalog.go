package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
)

const (
	// discoveryInterval is how soon an API is noticed after it appears.
	discoveryInterval = 2 * time.Second
	discoveryTimeout  = 10 * time.Second
)

// catalog says which APIs the server has, without asking for any that it lacks.
type catalog struct {
	client rest.Interface
	clock  clock.PassiveClock

	mu        sync.Mutex
	readAt    time.Time
	groups    metav1.APIGroupList
	resources map[schema.GroupVersion]metav1.APIResourceList
}

func newCatalog(client rest.Interface, clock clock.PassiveClock) *catalog {
	return &catalog{client: client, clock: clock}
}

func (c *catalog) serves(ctx context.Context, resource schema.GroupVersionResource) (bool, error) {
	if resource.Group == "" {
		return true, nil
	}
	entry, err := c.find(ctx, resource)
	return entry != nil, err
}

// find returns nil if the resource is not served.
func (c *catalog) find(ctx context.Context, resource schema.GroupVersionResource) (*metav1.APIResource, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.clock.Since(c.readAt) >= discoveryInterval/2 {
		groups, err := get[metav1.APIGroupList](ctx, c.client, "/apis")
		if err != nil {
			return nil, fmt.Errorf("discovering API groups: %w", err)
		}
		c.groups, c.readAt, c.resources = groups, c.clock.Now(), map[schema.GroupVersion]metav1.APIResourceList{}
	}
	version := resource.GroupVersion()
	if version.Group != "" && !slices.ContainsFunc(c.groups.Groups, func(group metav1.APIGroup) bool {
		return slices.ContainsFunc(group.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.GroupVersion == version.String() })
	}) {
		return nil, nil
	}

	list, known := c.resources[version]
	if !known {
		var err error
		if list, err = get[metav1.APIResourceList](ctx, c.client, rootOf(version)); err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("discovering %s: %w", version, err)
		}
		c.resources[version] = list
	}
	if i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }); i >= 0 {
		return &list.APIResources[i], nil
	}
	return nil, nil
}

// NewEviction returns an Eviction in the version that the server takes today.
func (c Clients) NewEviction(ctx context.Context, pod metav1.ObjectMeta, options *metav1.DeleteOptions) (runtime.Object, error) {
	entry, err := c.catalog.find(ctx, corev1.SchemeGroupVersion.WithResource("pods/eviction"))
	if entry != nil && entry.Version == policyv1beta1.SchemeGroupVersion.Version {
		return &policyv1beta1.Eviction{ObjectMeta: pod, DeleteOptions: options}, nil
	}
	return &policyv1.Eviction{ObjectMeta: pod, DeleteOptions: options}, err
}

func get[Document any](ctx context.Context, client rest.Interface, path string) (document Document, err error) {
	body, err := client.Get().AbsPath(path).Timeout(discoveryTimeout).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &document)
	}
	return document, err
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
