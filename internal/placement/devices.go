package placement

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/kubernetes"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/dynamic-resource-allocation/resourceslice/tracker"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/util/assumecache"
	"k8s.io/utils/keymutex"

	"github.com/berth/berth/internal/model"
)

// claimLocks bounds how many claims are written at once.
const claimLocks = 256

const maxExpressions = 32

// devices is the state of dynamic resource allocation, which all profiles share.
type devices struct {
	manager *dynamicresources.DefaultDRAManager
	// tracker is the manager's, and must be used in its place.
	tracker *reportingTracker
	index   *deviceIndex
	counts  *lru[string, *[]deviceCount]
	claims  *assumecache.AssumeCache
	slices  *tracker.Tracker
	// classes maps extended resources to device classes. [Placer.Notify] feeds it.
	classes *extendedresourcecache.ExtendedResourceCache
	// copies holds the claims of the pod that is being decided, by the names that its plugins ask for.
	copies      map[string]*resourcev1.ResourceClaim
	expressions *cel.Cache

	client  kubernetes.Interface
	writing keymutex.KeyMutex
}

func newDevices(ctx context.Context, config Config, m *mirror, updates *updates) (*devices, error) {
	api := config.Informers.Resource().V1()
	options := tracker.Options{
		EnableDeviceTaintRules:   utilfeature.DefaultFeatureGate.Enabled(features.DRADeviceTaintRules),
		EnableConsumableCapacity: utilfeature.DefaultFeatureGate.Enabled(features.DRAConsumableCapacity),
		SliceInformer:            api.ResourceSlices(),
		KubeClient:               config.Client,
	}
	if options.EnableDeviceTaintRules {
		options.TaintInformer = api.DeviceTaintRules()
	}
	tracked, err := tracker.StartTracker(ctx, options)
	if err != nil {
		return nil, err
	}
	claims := assumecache.NewAssumeCache(klog.FromContext(ctx), api.ResourceClaims().Informer(), "ResourceClaim", "", nil)
	manager := dynamicresources.NewDRAManager(ctx, claims, tracked, config.Informers)
	index := newDeviceIndex(m, options.EnableConsumableCapacity)
	return &devices{
		tracker:     &reportingTracker{ResourceClaimTracker: manager.ResourceClaims(), index: index, updates: updates},
		index:       index,
		counts:      newLRU[string, *[]deviceCount](maxDeviceClasses),
		manager:     manager,
		claims:      claims,
		slices:      tracked,
		copies:      map[string]*resourcev1.ResourceClaim{},
		expressions: cel.NewCache(maxExpressions, cel.Features{EnableConsumableCapacity: options.EnableConsumableCapacity}),
		client:      config.Client,
		writing:     keymutex.NewHashed(claimLocks),
		classes:     manager.DeviceClassResolver().(*extendedresourcecache.ExtendedResourceCache),
	}, nil
}

// AllocatesDevices reports whether the pod would get devices on the node by dynamic resource
// allocation. The ledger has no account of those, so kept room does not include them.
func (p *Placer) AllocatesDevices(s *Subject, node *model.Node) bool {
	return len(s.object.Spec.ResourceClaims) > 0 || slices.ContainsFunc(s.extended, func(name corev1.ResourceName) bool {
		return node.Allocatable[name] == 0 && p.devices.backs(name)
	})
}

// backs reports whether a request for name may be met by a device class.
func (d *devices) backs(name corev1.ResourceName) bool {
	return d.classes.GetDeviceClass(name) != nil
}
