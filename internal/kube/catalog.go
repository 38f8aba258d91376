package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
