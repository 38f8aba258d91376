package placement

import (
	"hash/maphash"
	"iter"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/utils/ptr"
)

const maxDrivers = 32

// attachments counts each driver's volumes on each node, to group the nodes for
// NodeVolumeLimits: those with room, and those without.
type attachments struct {
	mirror   *mirror
	index    *volumeIndex
	csiNodes storagelisters.CSINodeLister
	// byNode has the VolumeAttachments, which can outlast their pods.
	byNode map[string]sets.Set[*storagev1.VolumeAttachment]
	// limited counts the nodes on which each driver has a limit.
	limited  map[string]int
	byDriver *lru[string, *[]attached]
	readers  storageReaders
	seed     maphash.Seed
}

// attached is one driver on one node.
type attached struct {
	stamp uint32
	// spare is how many more volumes it takes. Unless exact, it may take more.
	spare            int32
	exact, installed bool
	// handles are those of its pods' volumes.
	handles sets.Set[string]
	// sketch has a bit of each handle, and spares most look-ups.
	sketch uint64
}

// attachable is a volume that counts against a driver's limit.
type attachable struct {
	driver, handle string
	// inTree says that it counts only on some nodes, and that it may have other handles.
	inTree bool
}

func newAttachments(m *mirror, index *volumeIndex, factory informers.SharedInformerFactory) *attachments {
	return &attachments{
		mirror: m, index: index, csiNodes: factory.Storage().V1().CSINodes().Lister(), byDriver: newLRU[string, *[]attached](maxDrivers),
		limited: map[string]int{}, byNode: map[string]sets.Set[*storagev1.VolumeAttachment]{}, readers: newStorageReaders(), seed: maphash.MakeSeed(),
	}
}

func (a *attachments) objectChanged(object storageObject) {
	for slot := range a.readers.take(object) {
		a.mirror.mounts.touchSlot(slot)
	}
}

func (a *attachments) csiNodeChanged(before, after *storagev1.CSINode) {
	count := func(node *storagev1.CSINode, delta int) {
		for _, driver := range ptr.Deref(node, storagev1.CSINode{}).Spec.Drivers {
			if hasLimit(driver) {
				a.limited[driver.Name] += delta
			}
		}
	}
	count(before, -1)
	count(after, +1)
}

func hasLimit(driver storagev1.CSINodeDriver) bool {
	return driver.Allocatable != nil && driver.Allocatable.Count != nil
}

// mayRefuse is false if no node has a limit on the pod's volumes, or could lack their driver.
func (a *attachments) mayRefuse(pod *corev1.Pod) bool {
	for v := range a.volumesOf(pod, func(storageObject) {}) {
		if v.inTree || a.limited[v.driver] > 0 || a.isRequired(v.driver) {
			return true
		}
	}
	return false
}

// isRequired reports whether a driver rules out the nodes that it is not on.
func (a *attachments) isRequired(name string) bool {
	driver, err := a.index.drivers.Get(name)
	return err == nil && ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false)
}

func (a *attachments) attachmentChanged(before, after *storagev1.VolumeAttachment) {
	if before != nil {
		for known := range a.byNode[before.Spec.NodeName] {
			if known.Name == before.Name {
				deleteAt(a.byNode, before.Spec.NodeName, known)
			}
		}
		a.mirror.mounts.touch(nodeLabel{nodeNameKey, before.Spec.NodeName})
	}
	if after != nil {
		insertAt(a.byNode, after.Spec.NodeName, after)
		a.mirror.mounts.touch(nodeLabel{nodeNameKey, after.Spec.NodeName})
	}
}

// wanted is a pod's volumes of one driver.
type wanted struct {
	driver   string
	handles  []string
	sketch   uint64
	nodes    []attached
	required bool
}

func (a *attachments) groupsFor(pod *corev1.Pod) groups {
	const withRoom, full, firstMissing, unsure = 0, 1, 2, -1
	wants, inTree := a.wantedBy(pod)
	return groups{results: make([]filterResult, firstMissing+len(wants)), of: func(slot int32) int {
		group, stamp := withRoom, a.mirror.mounts.at(slot)
		for i := range wants {
			want := &wants[i]
			node := &want.nodes[slot]
			if node.stamp != stamp {
				*node = a.count(want.driver, slot)
			}
			switch missing := want.required && !node.installed; {
			case !missing && len(want.handles) <= int(node.spare):
			case inTree || !missing && !node.exact:
				return unsure
			case missing:
				return firstMissing + i
			case node.sketch&want.sketch == 0 || node.lacksRoomFor(want.handles):
				group = full
			}
		}
		return group
	}}
}

func (a *attachments) bitOf(handle string) uint64 { return 1 << (maphash.String(a.seed, handle) % 64) }

func (n *attached) lacksRoomFor(handles []string) bool {
	added := 0
	for _, handle := range handles {
		if !n.handles.Has(handle) {
			added++
		}
	}
	return added > 0 && added > int(n.spare)
}

func (a *attachments) wantedBy(pod *corev1.Pod) (wants []wanted, inTree bool) {
	a.mirror.mounts.settle()
	for v := range a.volumesOf(pod, func(storageObject) {}) {
		at := slices.IndexFunc(wants, func(w wanted) bool { return w.driver == v.driver })
		if at < 0 {
			nodes := a.byDriver.get(v.driver, func(*[]attached) *[]attached { return new([]attached) })
			*nodes = padded(*nodes, len(a.mirror.nodes))
			at, wants = len(wants), append(wants, wanted{driver: v.driver, nodes: *nodes, required: a.isRequired(v.driver)})
		}
		if inTree = inTree || v.inTree; !slices.Contains(wants[at].handles, v.handle) {
			wants[at].handles = append(wants[at].handles, v.handle)
			wants[at].sketch |= a.bitOf(v.handle)
		}
	}
	return wants, inTree
}

func (a *attachments) count(driver string, slot int32) attached {
	info := a.mirror.nodes[slot].info
	node := a.limitOn(driver, info.Node())
	node.stamp = a.mirror.mounts.at(slot)
	if a.readers.forgetOutdated(slot, node.stamp); node.spare == math.MaxInt32 {
		return node
	}
	read := func(object storageObject) { a.readers.add(slot, object) }
	node.handles = sets.New[string]()
	for _, resident := range info.Pods {
		for v := range a.volumesOf(resident.GetPod(), read) {
			if v.driver == driver {
				node.handles.Insert(v.handle)
				node.sketch |= a.bitOf(v.handle)
				node.exact = node.exact && !v.inTree
			}
		}
	}
	leftOver := sets.New[string]()
	for attachment := range a.byNode[info.Node().Name] {
		if name := attachment.Spec.Source.PersistentVolumeName; name != nil && attachment.Spec.Attacher == driver {
			read(storageObject{name: *name})
			if v, err := a.index.volumes.Get(*name); err == nil && v.Spec.CSI != nil && !node.handles.Has(v.Spec.CSI.VolumeHandle) {
				leftOver.Insert(v.Spec.CSI.VolumeHandle)
			}
		}
	}
	node.spare -= int32(len(node.handles) + len(leftOver))
	return node
}

// limitOn returns the driver as it would be on an empty node.
func (a *attachments) limitOn(driver string, node *corev1.Node) attached {
	empty := attached{spare: math.MaxInt32}
	if csiNode, err := a.csiNodes.Get(node.Name); err == nil {
		for _, d := range csiNode.Spec.Drivers {
			if d.Name != driver {
				continue
			}
			if empty.installed = true; hasLimit(d) {
				empty.spare, empty.exact = *d.Allocatable.Count, true
				return empty
			}
		}
	}
	for _, kind := range diskKinds {
		if limit, limited := node.Status.Allocatable[kind.limit]; limited && kind.driver == driver {
			empty.spare = int32(min(limit.Value(), math.MaxInt32))
		}
	}
	return empty
}

// volumesOf calls read with each claim and volume that it looks up.
func (a *attachments) volumesOf(pod *corev1.Pod, read func(storageObject)) iter.Seq[attachable] {
	return func(yield func(attachable) bool) {
		for i := range pod.Spec.Volumes {
			var found attachable
			if v := &pod.Spec.Volumes[i]; isInline(*v) {
				plugin, _ := csitranslation.New().GetInTreePluginNameFromSpec(nil, v)
				found = inTreeVolume(plugin, string(pod.UID)+"/"+v.Name)
			} else if name := claimNameOf(pod, v); name != "" {
				found = a.claimed(storageObject{pod.Namespace, name}, read)
			}
			if found.driver != "" && !yield(found) {
				return
			}
		}
	}
}

// claimed takes a claim that has no volume yet for one of its class's provisioner.
func (a *attachments) claimed(name storageObject, read func(storageObject)) attachable {
	read(name)
	claim, err := a.index.claims.PersistentVolumeClaims(name.namespace).Get(name.name)
	if err != nil {
		return attachable{}
	}
	// No driver's handle begins so.
	handle, translator := "\x00"+name.namespace+"/"+name.name, csitranslation.New()
	if claim.Spec.VolumeName != "" {
		read(storageObject{name: claim.Spec.VolumeName})
		if bound, err := a.index.volumes.Get(claim.Spec.VolumeName); err == nil && bound.Spec.CSI != nil {
			return attachable{driver: bound.Spec.CSI.Driver, handle: bound.Spec.CSI.VolumeHandle}
		} else if err == nil {
			plugin, _ := translator.GetInTreePluginNameFromSpec(bound, nil)
			return inTreeVolume(plugin, handle)
		}
	}
	class, err := a.index.classes.Get(volume.GetPersistentVolumeClaimClass(claim))
	if err != nil {
		return attachable{}
	}
	if translator.IsMigratableIntreePluginByName(class.Provisioner) {
		return inTreeVolume(class.Provisioner, handle)
	}
	return attachable{driver: class.Provisioner, handle: handle}
}

// inTreeVolume has no driver if none has replaced the plugin.
func inTreeVolume(plugin, handle string) attachable {
	driver, _ := csitranslation.New().GetCSINameFromInTreeName(plugin)
	return attachable{driver: driver, handle: handle, inTree: true}
}
