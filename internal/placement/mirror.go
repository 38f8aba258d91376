package placement

import (
	"cmp"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// mirror shows the ledger to upstream's plugins, and tells the tuned path what
// has changed.
type mirror struct {
	ledger *ledger.Ledger
	// nodes is indexed by slot. A slot without a node has a nil info.
	nodes     []mirroredNode
	residents map[types.UID]*resident
	// unshown are the residents that upstream's plugins have not needed to see yet: those
	// with storage, and the others.
	unshownMounts, unshown sets.Set[*resident]

	// nodeStamps moves when a slot's node object changes, and stateStamps when
	// anything about the slot does. A cached cell is current if its stamp is.
	nodeStamps  []uint32
	stateStamps []uint32
	// blockStamps moves with the stateStamps of any slot in a block.
	blockStamps []uint32
	// version moves with any stamp.
	version uint64

	// order is nil until it is asked for after a node came or went.
	order []int32
	// ranks has each slot's place in order.
	ranks []int32
	// infos and entries are in order too.
	infos   []fwk.NodeInfo
	entries []*ledger.Node

	neighbours *neighbours
	topology   *topology
	images     imageIndex
	claimUsers map[string]int
	// mounts moves when the volumes on a node may have changed.
	mounts *stamps

	maintenance maintenance
}

type mirroredNode struct {
	entry *ledger.Node
	info  *framework.NodeInfo
}

// resident is a pod or a Reservation on a node.
type resident struct {
	info     fwk.PodInfo
	slot     int32
	declares []*declaredTerm
}

// standInInfo shows a Reservation's labels, ports and affinity but no requests:
// the room it holds follows its owners, and is set by shift.
type standInInfo struct{ *framework.PodInfo }

func (standInInfo) CalculateResource() fwk.PodResource {
	return fwk.PodResource{Resource: &framework.Resource{}}
}

func newMirror(books *ledger.Ledger) *mirror {
	m := &mirror{
		ledger:        books,
		residents:     map[types.UID]*resident{},
		unshownMounts: sets.New[*resident](),
		unshown:       sets.New[*resident](),
		neighbours:    newNeighbours(),
		images:        imageIndex{byName: map[string]*image{}},
		claimUsers:    map[string]int{},
	}
	m.maintenance = maintenance{ledger: books, bySlot: map[int]model.Window{}}
	m.topology, m.mounts = newTopology(m), newStamps(m)
	return m
}

// NodeChanged implements [ledger.Observer].
func (m *mirror) NodeChanged(entry *ledger.Node) {
	slot := entry.Slot
	m.nodes = padded(m.nodes, slot+1)
	m.nodeStamps = padded(m.nodeStamps, slot+1)
	m.stateStamps = padded(m.stateStamps, slot+1)
	m.blockStamps = padded(m.blockStamps, slot/blockSize+1)

	node := &m.nodes[slot]
	if node.info == nil || entry.Facts == nil {
		m.order = nil
	}
	if node.info == nil {
		*node = mirroredNode{entry: entry, info: framework.NewNodeInfo()}
	}
	var object *corev1.Node
	if entry.Facts != nil {
		object = withPoolLabel(entry)
	}
	m.maintenance.update(entry)
	m.images.update(int32(slot), node.info, object)
	m.topology.update(node.info.Node(), object)
	if object == nil {
		*node = mirroredNode{}
	} else {
		node.info.SetNode(object)
		m.syncPodSlots(slot, 0)
	}
	m.nodeStamps[slot]++
	m.touch(slot)
}

// ClaimAdded implements [ledger.Observer].
func (m *mirror) ClaimAdded(claim *ledger.Claim) {
	// Terms that do not parse are left out, as upstream does for running pods.
	info, _ := framework.NewPodInfo(claim.Pod.Object)
	r := &resident{info: info, slot: int32(claim.Node.Slot)}
	if claim.Pod.Reserves() {
		r.info = standInInfo{info}
		m.shift(r.slot, claim.Held, +1)
	}
	m.shift(r.slot, claim.Lent, -1)
	m.residents[claim.Pod.UID] = r
	// Of a node's pods, the tuned path reads only their ports from upstream's view, and seldom their volumes.
	switch {
	case len(schedulerutil.GetHostPorts(claim.Pod.Object)) > 0:
		m.show(r)
	case usesStorage(claim.Pod.Object):
		m.unshownMounts.Insert(r)
	default:
		m.unshown.Insert(r)
	}
	m.neighbours.add(r)
	m.touch(claim.Node.Slot)
}

// ClaimRemoved implements [ledger.Observer].
func (m *mirror) ClaimRemoved(claim *ledger.Claim) {
	r := m.residents[claim.Pod.UID]
	if claim.Pod.Reserves() {
		m.shift(r.slot, claim.Held, -1)
	}
	m.shift(r.slot, claim.Lent, +1)
	delete(m.residents, claim.Pod.UID)
	if m.unshown.Has(r) || m.unshownMounts.Has(r) {
		m.unshown.Delete(r)
		m.unshownMounts.Delete(r)
		m.syncPodSlots(claim.Node.Slot, 0)
	} else {
		m.hide(r)
	}
	m.neighbours.remove(r)
	m.touch(claim.Node.Slot)
}

// ReportChanged implements [ledger.Observer].
func (m *mirror) ReportChanged(slot int) { m.touch(slot) }

func (m *mirror) touch(slot int) {
	m.stateStamps[slot]++
	m.blockStamps[slot/blockSize]++
	m.version++
}

// showAll must come before upstream's plugins look at any node's pods.
func (m *mirror) showAll() {
	m.showMounts()
	m.showEach(&m.unshown)
}

// showMounts must come before anything looks at the volumes of a node's pods, or at claimUsers.
func (m *mirror) showMounts() { m.showEach(&m.unshownMounts) }

func (m *mirror) showEach(residents *sets.Set[*resident]) {
	if len(*residents) == 0 {
		return
	}
	for r := range *residents {
		m.show(r)
	}
	// A map that was once large stays slow to go through.
	*residents = sets.New[*resident]()
}

// show puts a resident where upstream's plugins see it.
func (m *mirror) show(r *resident) {
	m.nodes[r.slot].info.AddPodInfo(r.info)
	for key := range framework.PodPVCKeys(r.info.GetPod()) {
		m.claimUsers[key]++
	}
	if usesStorage(r.info.GetPod()) {
		m.mounts.touchSlot(r.slot)
	}
	m.syncPodSlots(int(r.slot), 0)
}

func (m *mirror) hide(r *resident) {
	pod, info := r.info.GetPod(), m.nodes[r.slot].info
	// The only error is a pod that is not there, and show has put it there.
	_ = info.RemovePod(logr.Discard(), pod)
	for key := range framework.PodPVCKeys(pod) {
		if m.claimUsers[key]--; m.claimUsers[key] == 0 {
			delete(m.claimUsers, key)
		}
	}
	if usesStorage(pod) {
		m.mounts.touchSlot(r.slot)
	}
	// Used ports are a set, and an owner shares its ports with its Reservation.
	if len(schedulerutil.GetHostPorts(pod)) > 0 {
		for _, other := range info.Pods {
			for _, port := range schedulerutil.GetHostPorts(other.GetPod()) {
				info.UsedPorts.Add(port.HostIP, string(port.Protocol), port.HostPort)
			}
		}
	}
	m.syncPodSlots(int(r.slot), 0)
}

// shift adds reserved room to what upstream's plugins see as requested.
func (m *mirror) shift(slot int32, room model.Resources, sign int64) {
	info := m.nodes[slot].info
	for name, amount := range room {
		switch name {
		case corev1.ResourceCPU:
			info.Requested.MilliCPU += sign * amount
			info.NonZeroRequested.MilliCPU += sign * amount
		case corev1.ResourceMemory:
			info.Requested.Memory += sign * amount
			info.NonZeroRequested.Memory += sign * amount
		case corev1.ResourceEphemeralStorage:
			info.Requested.EphemeralStorage += sign * amount
		default:
			info.Requested.AddScalar(name, sign*amount)
		}
	}
}

// syncPodSlots makes upstream, which counts its pods, see as many free pod slots
// as the ledger does, plus extra. A Reservation with owners takes none.
func (m *mirror) syncPodSlots(slot int, extra int64) {
	info := m.nodes[slot].info
	info.Allocatable.AllowedPodNumber = len(info.Pods) + int(m.ledger.Column(corev1.ResourcePods).Free(slot)+extra)
}

// inOrder lists the slots that have a node, by node name.
func (m *mirror) inOrder() []int32 {
	if m.order != nil {
		return m.order
	}
	m.order = make([]int32, 0, len(m.nodes))
	for slot, node := range m.nodes {
		if node.info != nil {
			m.order = append(m.order, int32(slot))
		}
	}
	slices.SortFunc(m.order, func(a, b int32) int { return cmp.Compare(m.nodes[a].entry.Name, m.nodes[b].entry.Name) })
	m.infos, m.ranks = make([]fwk.NodeInfo, len(m.order)), make([]int32, len(m.nodes))
	m.entries = make([]*ledger.Node, len(m.order))
	for i, slot := range m.order {
		m.infos[i], m.entries[i], m.ranks[slot] = m.nodes[slot].info, m.nodes[slot].entry, int32(i)
	}
	return m.order
}
