package numa

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Figures is what the books hold under one node name.
type Figures struct {
	// HasNode and HasTopology say which of the two objects is known.
	HasNode, HasTopology bool
	Policy               keys.NUMAPolicy
	BindPolicy           model.CPUBindPolicy
	Ratio                model.Ratio
	Holders, Pinned      int
	FreeCPUs             model.CPUSet
	// Total and Used are amplified. A Reservation uses what its owners have left.
	Total, Used []model.ZoneAmounts
}

// Snapshot copies the books, by node name. Books that hold the same objects
// give deeply equal snapshots, whatever their slots and history.
func (b *Books) Snapshot() map[string]Figures {
	snapshot := make(map[string]Figures, len(b.slots))
	for name := range b.topologies {
		snapshot[name] = Figures{HasTopology: true}
	}
	for name, slot := range b.slots {
		n := b.nodes[slot]
		snapshot[name] = Figures{
			HasNode: true, HasTopology: b.topologies[name] != nil,
			Policy: n.policy, BindPolicy: n.bindPolicy, Ratio: n.ratio,
			Holders: len(n.holders), Pinned: n.open.pinned,
			FreeCPUs: n.cpusWhere(func(id int) bool { return n.open.freeCPUs[id] }),
			Total:    n.byZone(n.total), Used: n.byZone(n.open.used),
		}
	}
	return snapshot
}

// Summary is one node, in the JSON form of the debug route.
type Summary struct {
	Name                string                   `json:"name"`
	CPUTopology         LayoutSummary            `json:"cpuTopology"`
	ReservedCPUs        string                   `json:"reservedCPUs"`
	NUMATopologyPolicy  keys.NUMAPolicy          `json:"numaTopologyPolicy"`
	NUMANodeResources   []keys.NUMANodeResource  `json:"numaNodeResources"`
	AmplificationRatios keys.AmplificationRatios `json:"amplificationRatios,omitempty"`

	AvailableCPUs              string                  `json:"availableCPUs"`
	AllocatedCPUs              map[int]CPUSummary      `json:"allocatedCPUs"`
	AllocatedPods              []PodSummary            `json:"allocatedPods"`
	AllocatedNUMANodeResources []keys.NUMANodeResource `json:"allocatedNUMANodeResources"`
	RemainingNUMANodeResources []keys.NUMANodeResource `json:"remainingNUMANodeResources"`
}

// LayoutSummary is all the CPUs of a node, by id.
type LayoutSummary struct {
	NumCPUs    int                `json:"numCPUs"`
	NumCores   int                `json:"numCores"`
	NumNodes   int                `json:"numNodes"`
	NumSockets int                `json:"numSockets"`
	CPUDetails map[int]CPUSummary `json:"cpuDetails"`
}

// CPUSummary is one logical CPU.
type CPUSummary struct {
	CPUID    int `json:"cpuID"`
	CoreID   int `json:"coreID"`
	NodeID   int `json:"nodeID"`
	SocketID int `json:"socketID"`
	// RefCount is how many pods and Reservations hold it, in AllocatedCPUs.
	RefCount int `json:"refCount"`
}

// PodSummary is the grant of one pod or Reservation.
type PodSummary struct {
	UID                types.UID               `json:"uid"`
	Namespace          string                  `json:"namespace,omitempty"`
	Name               string                  `json:"name"`
	CPUSet             string                  `json:"cpuset"`
	CPUExclusivePolicy keys.CPUExclusivePolicy `json:"cpuExclusivePolicy,omitempty"`
	NUMANodeResources  []keys.NUMANodeResource `json:"numaNodeResources,omitempty"`
}

// Summary describes a node, if both it and its topology are known. It shares
// nothing with the books.
func (b *Books) Summary(name string) (Summary, bool) {
	slot, found := b.slots[name]
	topology := b.topologies[name]
	if !found || topology == nil {
		return Summary{}, false
	}
	n := b.nodes[slot]
	s := Summary{
		Name:                       name,
		CPUTopology:                n.describeLayout(topology.CPUs),
		ReservedCPUs:               n.cpusWhere(func(id int) bool { return n.cpus[id].reserved }).String(),
		NUMATopologyPolicy:         n.policy,
		NUMANodeResources:          listed(n.byZone(n.total)),
		AmplificationRatios:        map[corev1.ResourceName]float64{},
		AvailableCPUs:              n.cpusWhere(func(id int) bool { return n.open.freeCPUs[id] }).String(),
		AllocatedCPUs:              map[int]CPUSummary{},
		AllocatedPods:              []PodSummary{},
		AllocatedNUMANodeResources: listed(n.byZone(n.open.used)),
		RemainingNUMANodeResources: listed(n.byZone(n.open.free)),
	}
	for resource, ratio := range n.own.Ratios {
		s.AmplificationRatios[resource] = ratio.Float()
	}
	for _, h := range n.holders {
		s.AllocatedPods = append(s.AllocatedPods, PodSummary{
			UID: h.pod.UID, Namespace: h.pod.Namespace, Name: h.pod.Name, CPUSet: h.cpus().String(),
			CPUExclusivePolicy: h.pod.CPUs.Spec.PreferredCPUExclusivePolicy, NUMANodeResources: listed(h.pod.CPUs.Granted.Amounts),
		})
		for _, id := range h.cpus() {
			if detail, exists := s.CPUTopology.CPUDetails[id]; exists {
				detail.RefCount = s.AllocatedCPUs[id].RefCount + 1
				s.AllocatedCPUs[id] = detail
			}
		}
	}
	slices.SortFunc(s.AllocatedPods, func(x, y PodSummary) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name), cmp.Compare(x.UID, y.UID))
	})
	return s, true
}

func (m *machine) describeLayout(infos []keys.CPUInfo) LayoutSummary {
	details := make(map[int]CPUSummary, len(infos))
	zones, sockets := sets.New[int](), sets.New[int]()
	for _, info := range infos {
		details[info.ID] = CPUSummary{CPUID: info.ID, CoreID: info.Core, NodeID: info.Node, SocketID: info.Socket}
		zones.Insert(info.Node)
		sockets.Insert(info.Socket)
	}
	return LayoutSummary{NumCPUs: len(infos), NumCores: len(m.cores), NumNodes: len(zones), NumSockets: len(sockets), CPUDetails: details}
}

func (m *machine) cpusWhere(test func(id int) bool) (cpus model.CPUSet) {
	for id := range m.cpus {
		if test(id) {
			cpus = append(cpus, id)
		}
	}
	return cpus
}

func (m *machine) byZone(of amounts) (zones []model.ZoneAmounts) {
	for zone := range members(m.zones) {
		resources := make(model.Resources, len(m.names))
		for i, name := range m.names {
			resources[name] = of[m.cell(zone, i)]
		}
		zones = append(zones, model.ZoneAmounts{Zone: zone, Resources: resources})
	}
	return zones
}
