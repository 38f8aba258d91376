package keys

import corev1 "k8s.io/api/core/v1"

// Annotations that change what a node offers.
const (
	// AnnotationNodeReservation is a NodeReservation. On a Reservation it is a
	// share that the owners cannot use.
	AnnotationNodeReservation = nodePrefix + "reservation"
	// AnnotationNodeRawAllocatable is a corev1.ResourceList: the node's
	// allocatable before it was amplified.
	AnnotationNodeRawAllocatable = nodePrefix + "raw-allocatable"
)

// NodeReservation sets part of a node aside for programs outside Kubernetes.
type NodeReservation struct {
	Resources corev1.ResourceList `json:"resources,omitempty"`
	// ReservedCPUs is a CPU list such as "0-3". Its size replaces the cpu of Resources.
	ReservedCPUs string                `json:"reservedCPUs,omitempty"`
	ApplyPolicy  NodeReservationPolicy `json:"applyPolicy,omitempty"`
}

// NodeReservationPolicy says what a NodeReservation takes away.
type NodeReservationPolicy string

// The node reservation policies.
const (
	// NodeReservationDefault lowers the node's allocatable. Empty means the same.
	NodeReservationDefault NodeReservationPolicy = "Default"
	// NodeReservationCPUsOnly keeps pinned pods off the CPUs, and leaves allocatable alone.
	NodeReservationCPUsOnly NodeReservationPolicy = "ReservedCPUsOnly"
)
