package kube

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// forbiddenInterval is how soon a permission is noticed after it is granted.
const forbiddenInterval = 5 * time.Minute

// installOptionalInformers comes before any plugin asks the factory for one of
// these, because the first informer of a type is the one that all get.
func (c *Cluster) installOptionalInformers() {
	install := func(example runtime.Object, client rest.Interface, resource schema.GroupVersionResource) {
		c.Informers.InformerFor(example, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
			source := cache.NewListWatchFromClient(client, resource.Resource, metav1.NamespaceAll, fields.Everything())
			return c.optionalInformer(example, resource, source)
		})
	}
	devices, storage := c.clients.Builtin.ResourceV1().RESTClient(), c.clients.Builtin.StorageV1().RESTClient()
	install(&resourcev1.ResourceClaim{}, devices, resourcev1.SchemeGroupVersion.WithResource("resourceclaims"))
	install(&resourcev1.ResourceSlice{}, devices, resourcev1.SchemeGroupVersion.WithResource("resourceslices"))
	install(&resourcev1.DeviceClass{}, devices, resourcev1.SchemeGroupVersion.WithResource("deviceclasses"))
	install(&resourcev1.DeviceTaintRule{}, devices, resourcev1.SchemeGroupVersion.WithResource("devicetaintrules"))
	install(&storagev1.CSIStorageCapacity{}, storage, storagev1.SchemeGroupVersion.WithResource("csistoragecapacities"))
	install(&storagev1.VolumeAttachment{}, storage, storagev1.SchemeGroupVersion.WithResource("volumeattachments"))
	install(&corev1.Namespace{}, c.clients.Builtin.CoreV1().RESTClient(), corev1.SchemeGroupVersion.WithResource("namespaces"))
	if c.features.Reservations {
		install(&schedulingv1.PriorityClass{}, c.clients.Builtin.SchedulingV1().RESTClient(), schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"))
	}
}

func (c *Cluster) optionalInformer(example runtime.Object, resource schema.GroupVersionResource, source cache.ListerWatcherWithContext) cache.SharedIndexInformer {
	o := &optional{cluster: c, resource: resource, source: source}
	listThenWatch := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: o.list, WatchFuncWithContext: o.watch}, o)
	return cache.NewSharedIndexInformerWithOptions(listThenWatch, example, cache.SharedIndexInformerOptions{
		ObjectDescription: resource.GroupResource().String(),
		Indexers:          cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc},
	})
}

// optional makes an API that cannot be read look like one without objects, until
// it can. Only its informer calls it, one call at a time.
type optional struct {
	cluster  *Cluster
	resource schema.GroupVersionResource
	source   cache.ListerWatcherWithContext
	state    access
}

type access uint8

const (
	untried access = iota
	readable
	absent
	forbidden
)

// IsWatchListSemanticsUnSupported makes the informer begin with a list.
func (*optional) IsWatchListSemanticsUnSupported() bool { return true }

func (o *optional) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	served, err := o.cluster.catalog.serves(ctx, o.resource)
	if err != nil {
		return nil, err
	}
	if !served {
		o.become(ctx, absent, "The API is not served, so there are no such objects until it is")
		return &metainternalversion.List{}, nil
	}
	// A first list accepts a cache of any age, which could lack what the last leader placed.
	if options.ResourceVersion == "0" {
		options.ResourceVersion = ""
	}
	list, err := o.source.ListWithContext(ctx, options)
	// A permission that is lost later is an error: the objects are still there.
	if apierrors.IsForbidden(err) && o.state != readable {
		o.become(ctx, forbidden, "Warning: Berth may not list this API, so it acts as if there were no such objects")
		return &metainternalversion.List{}, nil
	}
	if err == nil && o.state != untried {
		o.become(ctx, readable, "The API can now be read")
	} else if err == nil {
		o.state = readable
	}
	return list, err
}

func (o *optional) become(ctx context.Context, state access, message string) {
	if o.state != state {
		o.state = state
		klog.FromContext(ctx).Info(message, "resource", o.resource.GroupResource().String(), "version", o.resource.Version)
	}
}

// watch waits, while there is nothing to watch, until a new list is worth trying.
func (o *optional) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if o.state == readable {
		return o.source.WatchWithContext(ctx, options)
	}
	interval := discoveryInterval
	if o.state == forbidden {
		interval = forbiddenInterval
	}
	for o.cluster.pause(ctx, interval) {
		if served, _ := o.cluster.catalog.serves(ctx, o.resource); served {
			break
		}
	}
	return nil, apierrors.NewResourceExpired("the API may have appeared")
}

// pause reports whether ctx is still live afterwards.
func (c *Cluster) pause(ctx context.Context, duration time.Duration) bool {
	timer := c.clock.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-timer.C():
		return true
	}
}
