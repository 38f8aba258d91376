package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.clock.Since(c.readAt) >= discoveryInterval/2 {
		groups, err := get[metav1.APIGroupList](ctx, c.client, "/apis")
		if err != nil {
			return false, fmt.Errorf("discovering API groups: %w", err)
		}
		c.groups, c.readAt, c.resources = groups, c.clock.Now(), map[schema.GroupVersion]metav1.APIResourceList{}
	}
	version := resource.GroupVersion()
	if !slices.ContainsFunc(c.groups.Groups, func(group metav1.APIGroup) bool {
		return slices.ContainsFunc(group.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.GroupVersion == version.String() })
	}) {
		return false, nil
	}

	list, known := c.resources[version]
	if !known {
		var err error
		if list, err = get[metav1.APIResourceList](ctx, c.client, "/apis/"+version.String()); err != nil && !apierrors.IsNotFound(err) {
			return false, fmt.Errorf("discovering %s: %w", version, err)
		}
		c.resources[version] = list
	}
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }), nil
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
	path := "/apis/" + resource.GroupVersion().String()
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + resource.Resource
}
