package placement

import (
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/ledger"
)

// volumeIndex knows which free volumes and which capacities are near each node.
type volumeIndex struct {
	ledger  *ledger.Ledger
	claims  corelisters.PersistentVolumeClaimLister
	volumes corelisters.PersistentVolumeLister
	classes storagelisters.StorageClassLister
	drivers storagelisters.CSIDriverLister

	// free and capacities are by storage class.
	free, capacities map[string]*nearby
	// reserved has the volumes that name each claim.
	reserved map[cache.ObjectName]sets.Set[string]
	// assumed has the unbound claims for which upstream's binder may have set something aside.
	assumed map[types.UID]*assumption
	// stamps move with any change, and classStamps only with those that bear on one storage class.
	stamps      *stamps
	classStamps map[string]*stamps
}

type assumption struct {
	nodes sets.Set[string]
	pods  int
}

func newVolumeIndex(m *mirror, factory informers.SharedInformerFactory) *volumeIndex {
	core, storage := factory.Core().V1(), factory.Storage().V1()
	return &volumeIndex{
		ledger: m.ledger,
		claims: core.PersistentVolumeClaims().Lister(), volumes: core.PersistentVolumes().Lister(),
		classes: storage.StorageClasses().Lister(), drivers: storage.CSIDrivers().Lister(),
		free: map[string]*nearby{}, capacities: map[string]*nearby{},
		reserved: map[cache.ObjectName]sets.Set[string]{}, assumed: map[types.UID]*assumption{},
		stamps: newStamps(m), classStamps: map[string]*stamps{},
	}
}

// stampsFor returns the stamps that move least while still covering some unbound claims.
func (x *volumeIndex) stampsFor(claims []*corev1.PersistentVolumeClaim) *stamps {
	class := volume.GetPersistentVolumeClaimClass(claims[0])
	if slices.ContainsFunc(claims, func(c *corev1.PersistentVolumeClaim) bool { return volume.GetPersistentVolumeClaimClass(c) != class }) {
		return x.stamps
	}
	if x.classStamps[class] == nil {
		x.classStamps[class] = newStamps(x.stamps.mirror)
	}
	return x.classStamps[class]
}

func (x *volumeIndex) touch(class string, nodeLabels ...nodeLabel) {
	x.stamps.touch(nodeLabels...)
	if stamps := x.classStamps[class]; stamps != nil {
		stamps.touch(nodeLabels...)
	}
}

func (x *volumeIndex) touchEveryClass(where nodeLabel) {
	x.stamps.touch(where)
	for _, stamps := range x.classStamps {
		stamps.touch(where)
	}
}

// stillHas reports whether the informers have these very objects.
func (x *volumeIndex) stillHas(claims []*corev1.PersistentVolumeClaim, volumes []*corev1.PersistentVolume) bool {
	return !slices.ContainsFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool {
		latest, _ := x.claims.PersistentVolumeClaims(claim.Namespace).Get(claim.Name)
		return latest != claim
	}) && !slices.ContainsFunc(volumes, func(v *corev1.PersistentVolume) bool {
		latest, _ := x.volumes.Get(v.Name)
		return latest != v
	})
}

func (x *volumeIndex) volumeChanged(before, after *corev1.PersistentVolume) {
	if before != nil && before.Spec.ClaimRef == nil {
		x.remove(x.free, volume.GetPersistentVolumeClass(before), before.Name)
	} else if before != nil {
		deleteAt(x.reserved, claimNameIn(before), before.Name)
	}
	if after != nil && after.Spec.ClaimRef == nil {
		x.add(x.free, volume.GetPersistentVolumeClass(after), after.Name, reachOfSelector(affinityOf(after)))
	} else if after != nil {
		insertAt(x.reserved, claimNameIn(after), after.Name)
	}
}

func claimNameIn(v *corev1.PersistentVolume) cache.ObjectName {
	return cache.NewObjectName(v.Spec.ClaimRef.Namespace, v.Spec.ClaimRef.Name)
}

func (x *volumeIndex) capacityChanged(before, after *storagev1.CSIStorageCapacity) {
	if before != nil {
		x.remove(x.capacities, before.StorageClassName, cache.MetaObjectToName(before).String())
	}
	if after != nil {
		x.add(x.capacities, after.StorageClassName, cache.MetaObjectToName(after).String(), reachOfLabels(after.NodeTopology))
	}
}

func (x *volumeIndex) claimChanged(before, after *corev1.PersistentVolumeClaim) {
	if before != nil && (after == nil || after.UID != before.UID || after.Spec.VolumeName != "") {
		delete(x.assumed, before.UID)
	}
}

func (x *volumeIndex) add(byClass map[string]*nearby, class, name string, r reach) {
	if byClass[class] == nil {
		byClass[class] = newNearby()
	}
	byClass[class].add(name, r)
	x.touch(class, r.nodeLabels...)
}

func (x *volumeIndex) remove(byClass map[string]*nearby, class, name string) {
	if objects := byClass[class]; objects != nil {
		if x.touch(class, objects.remove(name)...); len(objects.reaches) == 0 {
			delete(byClass, class)
		}
	}
}

// claimsOf yields the pod's volumes whose claims exist.
func (x *volumeIndex) claimsOf(pod *corev1.Pod) iter.Seq2[*corev1.Volume, *corev1.PersistentVolumeClaim] {
	return func(yield func(*corev1.Volume, *corev1.PersistentVolumeClaim) bool) {
		for i := range pod.Spec.Volumes {
			v := &pod.Spec.Volumes[i]
			if name := claimNameOf(pod, v); name != "" {
				if claim, err := x.claims.PersistentVolumeClaims(pod.Namespace).Get(name); err == nil && !yield(v, claim) {
					return
				}
			}
		}
	}
}

// needsSoleUse reports whether one of the pod's claims may be mounted by one pod only.
func (x *volumeIndex) needsSoleUse(pod *corev1.Pod) bool {
	for _, claim := range x.claimsOf(pod) {
		if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
			return true
		}
	}
	return false
}

// claimNameOf is empty for a volume without a claim.
func claimNameOf(pod *corev1.Pod, v *corev1.Volume) string {
	switch {
	case v.PersistentVolumeClaim != nil:
		return v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, v)
	}
	return ""
}

// keysOf returns the node labels that decide where a class can give a volume.
func (x *volumeIndex) keysOf(className string) (keys []string) {
	for _, objects := range []*nearby{x.free[className], x.capacities[className]} {
		if objects != nil {
			keys = slices.AppendSeq(keys, maps.Keys(objects.keys))
		}
	}
	if class, err := x.classes.Get(className); err == nil {
		keys = append(keys, allowedTopologyKeys(class)...)
	}
	return keys
}

func allowedTopologyKeys(class *storagev1.StorageClass) (keys []string) {
	for _, term := range class.AllowedTopologies {
		for _, requirement := range term.MatchLabelExpressions {
			keys = append(keys, requirement.Key)
		}
	}
	return keys
}

// tracksCapacity can change without an event, when capacities turn out to be unreadable.
func (x *volumeIndex) tracksCapacity(className string) bool {
	class, err := x.classes.Get(className)
	if err != nil {
		return false
	}
	driver, err := x.drivers.Get(class.Provisioner)
	return err == nil && ptr.Deref(driver.Spec.StorageCapacity, false)
}

// selectedNodes returns those that an unbound claim may be meant for already.
func (x *volumeIndex) selectedNodes(claim *corev1.PersistentVolumeClaim) (nodes []string) {
	if assumed := x.assumed[claim.UID]; assumed != nil {
		nodes = assumed.nodes.UnsortedList()
	}
	if node, selected := claim.Annotations[volume.AnnSelectedNode]; selected {
		nodes = append(nodes, node)
	}
	return nodes
}

func (x *volumeIndex) reservedFor(claim *corev1.PersistentVolumeClaim) []*corev1.PersistentVolume {
	return x.named(sets.List(x.reserved[cache.MetaObjectToName(claim)]))
}

// candidates returns the volumes that an unbound claim could have on a node.
func (x *volumeIndex) candidates(claim *corev1.PersistentVolumeClaim, node *corev1.Node) []*corev1.PersistentVolume {
	volumes := x.reservedFor(claim)
	if free := x.free[volume.GetPersistentVolumeClaimClass(claim)]; free != nil {
		volumes = append(volumes, x.named(free.near(node))...)
		// One that has been set aside for the claim rules out all others, wherever it is.
		for _, name := range x.selectedNodes(claim) {
			if selected := x.ledger.Node(name); selected != nil && node != nil && name != node.Name {
				volumes = append(volumes, x.named(free.near(selected.Facts.Object))...)
			}
		}
	}
	return volumes
}

func (x *volumeIndex) named(names []string) (volumes []*corev1.PersistentVolume) {
	for _, name := range names {
		if found, err := x.volumes.Get(name); err == nil {
			volumes = append(volumes, found)
		}
	}
	return volumes
}

// assume notes that the binder sets volumes aside for a pod's unbound claims, which no
// event tells. It returns the call for when they are given back.
func (x *volumeIndex) assume(pod *corev1.Pod, node *corev1.Node) (forget func()) {
	var claims []types.UID
	nodeLabels := map[string]sets.Set[nodeLabel]{}
	for _, claim := range x.claimsOf(pod) {
		if claim.Spec.VolumeName != "" {
			continue
		}
		if x.assumed[claim.UID] == nil {
			x.assumed[claim.UID] = &assumption{nodes: sets.New[string]()}
		}
		x.assumed[claim.UID].nodes.Insert(node.Name)
		x.assumed[claim.UID].pods++
		claims = append(claims, claim.UID)
		class := volume.GetPersistentVolumeClaimClass(claim)
		if free := x.free[class]; free != nil {
			for _, name := range free.near(node) {
				for _, a := range free.reaches[name].nodeLabels {
					insertAt(nodeLabels, class, a)
				}
			}
		}
	}
	touch := func() {
		for class, near := range nodeLabels {
			x.touch(class, near.UnsortedList()...)
		}
	}
	touch()
	return func() {
		touch()
		for _, claim := range claims {
			if assumed := x.assumed[claim]; assumed != nil {
				if assumed.pods--; assumed.pods == 0 {
					delete(x.assumed, claim)
				}
			}
		}
	}
}
