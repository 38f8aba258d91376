package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReservationStatus says where the room is and who uses it.
type ReservationStatus struct {
	// Phase is Pending, Available, Succeeded or Failed.
	//
	// +kubebuilder:default=Pending
	Phase ReservationPhase `json:"phase,omitempty"`

	// Conditions give the reasons for the phase.
	Conditions []ReservationCondition `json:"conditions,omitempty"`

	// NodeName is the node that holds the room.
	NodeName string `json:"nodeName,omitempty"`

	// Allocatable is the room that was booked. It is fixed at placement.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// Allocated is what the current owners request of the booked resources.
	// Under the Aligned policy it can exceed Allocatable.
	Allocated corev1.ResourceList `json:"allocated,omitempty"`

	// CurrentOwners lists the pods that use the room, sorted by UID.
	CurrentOwners []corev1.ObjectReference `json:"currentOwners,omitempty"`
}

// ReservationPhase is a stage in the life of a Reservation.
type ReservationPhase string

// The phases of a Reservation. Succeeded and Failed are final.
const (
	// ReservationPending means that it has no node yet.
	ReservationPending ReservationPhase = "Pending"
	// ReservationAvailable means that it holds room on a node.
	ReservationAvailable ReservationPhase = "Available"
	// ReservationSucceeded means that its single use has been made.
	ReservationSucceeded ReservationPhase = "Succeeded"
	// ReservationFailed means that it expired or lost its node.
	ReservationFailed ReservationPhase = "Failed"
	// ReservationWaiting means that it has a node, and that its start time has not come.
	ReservationWaiting ReservationPhase = "Waiting"
)

// ReservationConditionType names a condition of a Reservation.
type ReservationConditionType string

// The conditions of a Reservation.
const (
	// ReservationScheduled is true once it has a node.
	ReservationScheduled ReservationConditionType = "Scheduled"
	// ReservationReady is true while owners can use it.
	ReservationReady ReservationConditionType = "Ready"
)

// The reasons of a Reservation's conditions.
const (
	ReasonScheduled     = "Scheduled"
	ReasonUnschedulable = "Unschedulable"
	ReasonAvailable     = "Available"
	ReasonSucceeded     = "Succeeded"
	ReasonExpired       = "Expired"
)

// ReservationCondition is one observation about a Reservation.
type ReservationCondition struct {
	// Type is Scheduled or Ready.
	Type ReservationConditionType `json:"type,omitempty"`

	// Status is True, False or Unknown.
	Status corev1.ConditionStatus `json:"status,omitempty"`

	// Reason is the cause in one word, for programs.
	Reason string `json:"reason,omitempty"`

	// Message is the cause in full, for people.
	Message string `json:"message,omitempty"`

	// LastProbeTime is when the condition was last written.
	LastProbeTime metav1.Time `json:"lastProbeTime,omitzero"`

	// LastTransitionTime is when Status last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}
