package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reservation books room on one node for pods that may not exist yet. It is
// placed like a pod, and from then on only its owners can use that room.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.status.nodeName`
// +kubebuilder:printcolumn:name="TTL",type=string,JSONPath=`.spec.ttl`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expires`
// +kubebuilder:printcolumn:name="Allocatable",type=string,JSONPath=`.status.allocatable`,priority=1
// +kubebuilder:printcolumn:name="Allocated",type=string,JSONPath=`.status.allocated`,priority=1
type Reservation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ReservationSpec   `json:"spec,omitempty"`
	Status ReservationStatus `json:"status,omitzero"`
}

// ReservationSpec says what is booked, for whom, and for how long.
type ReservationSpec struct {
	// Template describes the pod that the Reservation is placed as: its
	// requests, its constraints and its scheduler. The API server neither
	// defaults nor validates the contents.
	//
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Template *corev1.PodTemplateSpec `json:"template"`

	// Owners selects the pods that may use the room. One matching entry is
	// enough.
	//
	// +kubebuilder:validation:MinItems=1
	Owners []ReservationOwner `json:"owners"`

	// TTL is the lifetime from creation, such as 90m or 24h. With 0s the
	// Reservation never expires.
	//
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$`
	TTL *metav1.Duration `json:"ttl,omitempty"`

	// Expires is when the Reservation ends. It takes the place of a non-zero TTL.
	Expires *metav1.Time `json:"expires,omitempty"`

	// AllocateOnce ends the Reservation when its first owner is bound, and
	// returns the rest of the room to the node.
	//
	// +kubebuilder:default=true
	AllocateOnce *bool `json:"allocateOnce,omitempty"`

	// AllocatePolicy is Aligned if an owner may add the node's free room to
	// what is left here, or Restricted if it must fit inside. Unset acts as
	// Aligned.
	AllocatePolicy AllocatePolicy `json:"allocatePolicy,omitempty"`

	// Unschedulable keeps new owners out, as cordoning does for a node.
	Unschedulable bool `json:"unschedulable,omitempty"`

	// Taints keep out new owners that do not tolerate them. They evict nobody.
	Taints []corev1.Taint `json:"taints,omitempty"`

	// PreAllocation asks to adopt pods that already run. It is part of the
	// API, but Berth does not implement it.
	PreAllocation bool `json:"preAllocation,omitempty"`

	// PreAllocationPolicy says which running pods PreAllocation would adopt.
	PreAllocationPolicy *PreAllocationPolicy `json:"preAllocationPolicy,omitempty"`
}

// ReservationOwner matches the pods that satisfy all of its parts. An empty
// field within a part matches anything.
//
// +kubebuilder:validation:MinProperties=1
type ReservationOwner struct {
	// Object matches one pod.
	Object *corev1.ObjectReference `json:"object,omitempty"`

	// Controller matches the pods that have this owner reference.
	Controller *ControllerReference `json:"controller,omitempty"`

	// LabelSelector matches pods in any namespace.
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// ControllerReference is an owner reference together with its namespace.
type ControllerReference struct {
	metav1.OwnerReference `json:",inline"`

	// Namespace is that of the controller and its pods.
	Namespace string `json:"namespace,omitempty"`
}

// AllocatePolicy says whether an owner must fit inside a Reservation.
//
// +kubebuilder:validation:Enum=Aligned;Restricted
type AllocatePolicy string

// The allocate policies.
const (
	AllocatePolicyUnset      AllocatePolicy = ""
	AllocatePolicyAligned    AllocatePolicy = "Aligned"
	AllocatePolicyRestricted AllocatePolicy = "Restricted"
)

// PreAllocationPolicy says which running pods a Reservation would adopt.
type PreAllocationPolicy struct {
	// Mode is Default to choose among the owners, or Cluster to choose among
	// the pods that are labelled as adoptable.
	//
	// +kubebuilder:default=Default
	Mode PreAllocationMode `json:"mode,omitempty"`

	// EnableMultiple allows more than one pod to be adopted.
	//
	// +kubebuilder:default=false
	EnableMultiple bool `json:"enableMultiple,omitempty"`
}

// PreAllocationMode says where the candidates for adoption come from.
//
// +kubebuilder:validation:Enum=Default;Cluster
type PreAllocationMode string

// The pre-allocation modes.
const (
	PreAllocationModeDefault PreAllocationMode = "Default"
	PreAllocationModeCluster PreAllocationMode = "Cluster"
)

// ReservationList is a list of Reservations.
//
// +kubebuilder:object:root=true
type ReservationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Reservation `json:"items"`
}
