package kube

import (
	"context"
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
	"k8s.io/client-go/discovery"
	"k8s.io/utils/clock"
)

const (
	// discoveryInterval is how soon an API is noticed after it appears.
	discoveryInterval = 2 * time.Second
	discoveryTimeout  = 10 * time.Second
)

// catalog says which APIs the server has, without asking for any that it lacks. client-go's
// cache is not used because it reads every group again, where a few are of interest.
type catalog struct {
	client discovery.DiscoveryInterfaceWithContext
	clock  clock.PassiveClock

	mu        sync.Mutex
	readAt    time.Time
	versions  []string
	resources map[schema.GroupVersion][]metav1.APIResource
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
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()

	if c.clock.Since(c.readAt) >= discoveryInterval/2 {
		groups, err := c.client.ServerGroupsWithContext(ctx)
		if err != nil {
			return nil, fmt.Errorf("discovering API groups: %w", err)
		}
		c.versions, c.readAt, c.resources = metav1.ExtractGroupVersions(groups), c.clock.Now(), map[schema.GroupVersion][]metav1.APIResource{}
	}
	version := resource.GroupVersion()
	if _, known := c.resources[version]; !known && (version.Group == "" || slices.Contains(c.versions, version.String())) {
		if list, err := c.client.ServerResourcesForGroupVersionWithContext(ctx, version.String()); err == nil {
			c.resources[version] = list.APIResources
		} else if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("discovering %s: %w", version, err)
		}
	}
	if i := slices.IndexFunc(c.resources[version], func(r metav1.APIResource) bool { return r.Name == resource.Resource }); i >= 0 {
		return &c.resources[version][i], nil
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
