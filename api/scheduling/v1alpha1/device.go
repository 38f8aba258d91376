package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Device lists the GPUs, RDMA cards and FPGAs of the node whose name it bears.
// The node's agent writes it, and the scheduler only reads it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type Device struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   DeviceSpec   `json:"spec,omitempty"`
	Status DeviceStatus `json:"status,omitzero"`
}

// DeviceSpec is the hardware of one node.
type DeviceSpec struct {
	// Devices has one entry for each card.
	Devices []DeviceInfo `json:"devices,omitempty"`
}

// DeviceType is a kind of card.
type DeviceType string

// The kinds of card that the scheduler hands out.
const (
	GPU  DeviceType = "gpu"
	RDMA DeviceType = "rdma"
	FPGA DeviceType = "fpga"
)

// DeviceInfo describes one card.
type DeviceInfo struct {
	// Type is gpu, rdma or fpga.
	Type DeviceType `json:"type,omitempty"`
	// ID is the card's own identifier, such as a GPU's UUID.
	ID string `json:"id,omitempty"`
	// Minor numbers the node's cards of one type from 0. A card without it is
	// not used.
	Minor *int32 `json:"minor,omitempty"`
	// Health must be true for the card to take more pods.
	//
	// +kubebuilder:default=false
	Health bool `json:"health"`
	// Resources is the card's capacity. A GPU has 100 koordinator.sh/gpu-core,
	// 100 koordinator.sh/gpu-memory-ratio, and its koordinator.sh/gpu-memory in
	// bytes. Other cards have 100 koordinator.sh/rdma or koordinator.sh/fpga.
	Resources corev1.ResourceList `json:"resources,omitempty"`
	// Topology says where the card is attached.
	Topology *DeviceTopology `json:"topology,omitempty"`

	// Labels describe the card, for a pod's hint to select by.
	Labels map[string]string `json:"labels,omitempty"`
	// ModuleID is the card's physical position. The scheduler does not read it.
	ModuleID *int32 `json:"moduleID,omitempty"`
	// VFGroups are the card's virtual functions.
	VFGroups []VirtualFunctionGroup `json:"vfGroups,omitempty"`
	// Conditions explain Health. The scheduler does not read them.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DeviceTopology places a card within its machine.
type DeviceTopology struct {
	// SocketID is the CPU socket.
	SocketID int32 `json:"socketID"`
	// NodeID is the NUMA zone, or -1 for none.
	NodeID int32 `json:"nodeID"`
	// PCIEID is the PCIe switch.
	PCIEID string `json:"pcieID"`
	// BusID is the PCI address, as domain:bus:device.function.
	BusID string `json:"busID,omitempty"`
}

// VirtualFunctionGroup is some virtual functions that have the same labels.
type VirtualFunctionGroup struct {
	Labels map[string]string `json:"labels,omitempty"`
	VFs    []VirtualFunction `json:"vfs,omitempty"`
}

// VirtualFunction is one slice of an SR-IOV card.
type VirtualFunction struct {
	Minor int32  `json:"minor"`
	BusID string `json:"busID,omitempty"`
}

// DeviceStatus is stored for other programs. The scheduler neither reads nor
// writes it: each pod's annotation says which cards it has.
type DeviceStatus struct {
	Allocations []DeviceAllocation `json:"allocations,omitempty"`
}

// DeviceAllocation lists the users of one type of card.
type DeviceAllocation struct {
	Type    DeviceType             `json:"type,omitempty"`
	Entries []DeviceAllocationItem `json:"entries,omitempty"`
}

// DeviceAllocationItem is one pod and its cards.
type DeviceAllocationItem struct {
	Namespace string  `json:"namespace,omitempty"`
	Name      string  `json:"name,omitempty"`
	UUID      string  `json:"uuid,omitempty"`
	Minors    []int32 `json:"minors,omitempty"`
}

// DeviceList is a list of Devices.
//
// +kubebuilder:object:root=true
type DeviceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Device `json:"items"`
}
