package placement

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/ptr"
)

// deviceIndex knows which pools of devices are near each node, and what is taken of them.
type deviceIndex struct {
	near   *nearby
	slices map[string]*resourcev1.ResourceSlice
	pools  map[poolID]sets.Set[string]

	allocations map[holder]*resourcev1.AllocationResult
	holders     map[poolID]sets.Set[holder]
	// extended has the claims that were made for each pod's extended resources.
	extended map[types.UID]sets.Set[*resourcev1.ResourceClaim]

	// sharesCapacity says that several claims may have parts of one device.
	sharesCapacity bool
	// stamps move with any change. eased stand still when devices are taken, which lifts no refusal.
	stamps, eased *stamps

	gpus *claimableGPUs
}

// effect is what a change can do for a claim that is still to be allocated.
type effect bool

const eases, tightens effect = true, false

type poolID struct{ driver, name string }

func poolOf(slice *resourcev1.ResourceSlice) poolID {
	return poolID{slice.Spec.Driver, slice.Spec.Pool.Name}
}

// holder is a claim's allocation as it is stored, or as it is about to be.
type holder struct {
	claim   types.UID
	pending bool
}

func newDeviceIndex(m *mirror, sharesCapacity bool) *deviceIndex {
	return &deviceIndex{
		near: newNearby(), slices: map[string]*resourcev1.ResourceSlice{}, pools: map[poolID]sets.Set[string]{},
		allocations: map[holder]*resourcev1.AllocationResult{}, holders: map[poolID]sets.Set[holder]{},
		extended: map[types.UID]sets.Set[*resourcev1.ResourceClaim]{}, sharesCapacity: sharesCapacity,
		gpus: newClaimableGPUs(), stamps: newStamps(m), eased: newStamps(m),
	}
}

// sliceChanged touches the whole pool, since one slice can leave it incomplete or outdated.
func (x *deviceIndex) sliceChanged(before, after *resourcev1.ResourceSlice) {
	if before == nil {
		before = after
	}
	if known := x.slices[before.Name]; known != nil {
		x.touchPool(eases, poolOf(known))
		x.near.remove(known.Name)
		x.gpus.remove(known)
		delete(x.slices, known.Name)
		deleteAt(x.pools, poolOf(known), known.Name)
	}
	if after != nil {
		x.near.add(after.Name, reachOfSlice(&after.Spec))
		x.slices[after.Name] = after
		x.gpus.add(after)
		insertAt(x.pools, poolOf(after), after.Name)
		x.touchPool(eases, poolOf(after))
	}
}

func reachOfSlice(spec *resourcev1.ResourceSliceSpec) (r reach) {
	reachOf := func(node *string, selector *corev1.NodeSelector) reach {
		if name := ptr.Deref(node, ""); name != "" {
			return reachOfNode(name)
		}
		return reachOfSelector(selector)
	}
	if !ptr.Deref(spec.PerDeviceNodeSelection, false) {
		return reachOf(spec.NodeName, spec.NodeSelector)
	}
	for _, device := range spec.Devices {
		own := reachOf(device.NodeName, device.NodeSelector)
		r.nodeLabels, r.keys = append(r.nodeLabels, own.nodeLabels...), append(r.keys, own.keys...)
	}
	return r
}

func (x *deviceIndex) touchPool(e effect, pool poolID) {
	if len(x.pools[pool]) > maxDetails {
		x.touch(e, nodeLabel{})
		return
	}
	for name := range x.pools[pool] {
		x.touch(e, x.near.reaches[name].nodeLabels...)
	}
}

func (x *deviceIndex) touch(e effect, nodeLabels ...nodeLabel) {
	if x.stamps.touch(nodeLabels...); e == eases {
		x.eased.touch(nodeLabels...)
	}
}

func (x *deviceIndex) claimChanged(before, after *resourcev1.ResourceClaim) {
	if before != nil {
		if pod := extendedFor(before); pod != "" {
			deleteAt(x.extended, pod, before)
		}
		if after == nil || after.UID != before.UID {
			x.allocate(holder{claim: before.UID}, nil)
		}
	}
	if after != nil {
		if pod := extendedFor(after); pod != "" {
			insertAt(x.extended, pod, after)
		}
		x.allocate(holder{claim: after.UID}, after.Status.Allocation)
	}
}

func extendedFor(claim *resourcev1.ResourceClaim) (pod types.UID) {
	if owner := metav1.GetControllerOfNoCopy(claim); owner != nil && claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true" {
		return owner.UID
	}
	return ""
}

// allocate replaces a holder's allocation. Either may be nil.
func (x *deviceIndex) allocate(h holder, after *resourcev1.AllocationResult) {
	before, twin := x.allocations[h], x.allocations[holder{h.claim, !h.pending}]
	// To write an allocation that was pending takes nothing more.
	forEachPool := func(allocation, other *resourcev1.AllocationResult, e effect, update func(map[poolID]sets.Set[holder], poolID, holder)) {
		if allocation == nil {
			return
		}
		matters := !sameDevices(allocation, other) && !sameDevices(allocation, twin)
		for _, result := range allocation.Devices.Results {
			pool := poolID{result.Driver, result.Pool}
			if update(x.holders, pool, h); matters {
				x.touchPool(e, pool)
			}
		}
	}
	forEachPool(before, after, eases, deleteAt)
	forEachPool(after, before, tightens, insertAt)
	x.gpus.allocate(before, -1)
	x.gpus.allocate(after, +1)
	if x.allocations[h] = after; after == nil {
		delete(x.allocations, h)
	}
}

func (x *deviceIndex) poolsNear(node *corev1.Node) sets.Set[poolID] {
	pools := sets.New[poolID]()
	for _, name := range x.near.near(node) {
		pools.Insert(poolOf(x.slices[name]))
	}
	return pools
}

// slicesFor returns whole pools, which the allocator needs even for a part of one.
func (x *deviceIndex) slicesFor(node *corev1.Node) (slices []*resourcev1.ResourceSlice) {
	for pool := range x.poolsNear(node) {
		for name := range x.pools[pool] {
			slices = append(slices, x.slices[name])
		}
	}
	return slices
}

func (x *deviceIndex) allocatedFor(node *corev1.Node) *structured.AllocatedState {
	state := &structured.AllocatedState{
		AllocatedDevices: sets.New[structured.DeviceID](), AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection(),
	}
	for pool := range x.poolsNear(node) {
		for h := range x.holders[pool] {
			if h.pending && sameDevices(x.allocations[h], x.allocations[holder{claim: h.claim}]) {
				continue
			}
			for _, result := range x.allocations[h].Devices.Results {
				switch id := structured.MakeDeviceID(result.Driver, result.Pool, result.Device); {
				case pool != poolID{result.Driver, result.Pool} || ptr.Deref(result.AdminAccess, false):
				case result.ShareID == nil || !x.sharesCapacity:
					state.AllocatedDevices.Insert(id)
				default:
					state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, result.ShareID))
					if result.ConsumedCapacity != nil {
						state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, result.ConsumedCapacity))
					}
				}
			}
		}
	}
	return state
}

// reportingTracker tells the index of pending allocations, which no event does.
type reportingTracker struct {
	fwk.ResourceClaimTracker
	index   *deviceIndex
	updates *updates
	// mu keeps the reports in the order of the changes.
	mu sync.Mutex
}

func (t *reportingTracker) SignalClaimPendingAllocation(uid types.UID, claim *resourcev1.ResourceClaim) error {
	t.mu.Lock()
	defer t.report(uid)
	return t.ResourceClaimTracker.SignalClaimPendingAllocation(uid, claim)
}

func (t *reportingTracker) MaybeRemoveClaimPendingAllocation(uid types.UID, force bool) bool {
	t.mu.Lock()
	defer t.report(uid)
	return t.ResourceClaimTracker.MaybeRemoveClaimPendingAllocation(uid, force)
}

// AssumedClaimRestore does nothing. A claim is assumed only as the server has returned it, and
// the cache ignores the event for a version that it has assumed. So restoring would bring back an
// older one for good, such as an allocation that has since been freed.
func (*reportingTracker) AssumedClaimRestore(_, _ string) {}

// report releases mu.
func (t *reportingTracker) report(uid types.UID) {
	defer t.mu.Unlock()
	pending := t.GetPendingAllocation(uid)
	t.updates.add(func() { t.index.allocate(holder{claim: uid, pending: true}, pending) })
}
