package keys

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// Keys on pods that use Reservations.
const (
	// AnnotationReservationAllocated is a ReservationAllocated. The scheduler writes it.
	AnnotationReservationAllocated = schedulingPrefix + "reservation-allocated"
	// AnnotationReservationCharged is the UID of the Reservation whose quota charge an
	// owner has taken over, though it runs outside it. The scheduler writes it.
	AnnotationReservationCharged = "berth.dev/reservation-charged"
	// AnnotationReservationAffinity is a ReservationAffinity. Even when it is
	// empty, the pod runs only in a Reservation.
	AnnotationReservationAffinity = schedulingPrefix + "reservation-affinity"
	// AnnotationExactMatchReservation is an ExactMatchReservation.
	AnnotationExactMatchReservation = schedulingPrefix + "exact-match-reservation"
	// LabelReservationIgnored set to "true" lets a pod use reserved room
	// without becoming an owner.
	LabelReservationIgnored = schedulingPrefix + "reservation-ignored"
)

// Keys on Reservations.
const (
	// LabelReservationOrder is a non-zero integer. Owners prefer the lowest.
	LabelReservationOrder = schedulingPrefix + "reservation-order"
	// AnnotationReservationRestrictedOptions is a ReservationRestrictedOptions.
	AnnotationReservationRestrictedOptions = schedulingPrefix + "reservation-restricted-options"
	// AnnotationReservationResizeAllocatable is a ReservationResizeAllocatable.
	AnnotationReservationResizeAllocatable = schedulingPrefix + "reservation-resize-allocatable"
)

// Keys for Reservations that adopt running pods.
const (
	// LabelPreAllocationRequired set to "true" makes a Reservation wait for a pod to adopt.
	LabelPreAllocationRequired = schedulingPrefix + "pre-allocation-required"
	// LabelIsPreAllocatable set to "true" offers a pod for adoption.
	LabelIsPreAllocatable = podPrefix + "is-pre-allocatable"
	// AnnotationPreAllocatablePriority ranks the pods on offer, highest first.
	AnnotationPreAllocatablePriority = podPrefix + "pre-allocatable-priority"
)

// Keys for pods that act as Reservations.
const (
	// LabelOperatingMode is an OperatingMode.
	LabelOperatingMode = schedulingPrefix + "operating-mode"
	// AnnotationReservationOwners is a ReservationOwners.
	AnnotationReservationOwners = schedulingPrefix + "reservation-owners"
	// AnnotationReservationCurrentOwner is a corev1.ObjectReference to the pod that took the room.
	AnnotationReservationCurrentOwner = schedulingPrefix + "reservation-current-owner"
)

// ReservationAllocated records which Reservation a pod uses.
type ReservationAllocated struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// ReservationAffinity narrows the Reservations that a pod may use. Selectors
// see the node's labels overlaid by the Reservation's.
type ReservationAffinity struct {
	// Name picks one Reservation, whatever the other fields say.
	Name string `json:"name,omitempty"`
	// ReservationSelector lists labels that must all be present.
	ReservationSelector map[string]string `json:"reservationSelector,omitempty"`
	// Required must hold as well as ReservationSelector.
	Required *ReservationSelectorTerms `json:"requiredDuringSchedulingIgnoredDuringExecution,omitempty"`
	// Tolerations apply to the Reservation's taints.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// ReservationSelectorTerms holds when any one of its terms does. The field
// metadata.name is the Reservation's name.
type ReservationSelectorTerms struct {
	Terms []corev1.NodeSelectorTerm `json:"reservationSelectorTerms,omitempty"`
}

// ExactMatchReservation lists resources of which a Reservation must hold
// exactly what the pod requests.
type ExactMatchReservation struct {
	ResourceNames []corev1.ResourceName `json:"resourceNames,omitempty"`
}

// ReservationRestrictedOptions limits the Restricted policy to some resources.
type ReservationRestrictedOptions struct {
	Resources []corev1.ResourceName `json:"resources,omitempty"`
}

// ReservationResizeAllocatable overrides amounts that a Reservation's template requests.
type ReservationResizeAllocatable struct {
	Resources corev1.ResourceList `json:"resources,omitempty"`
}

// ReservationOwners selects who may take the room of a pod that acts as a Reservation.
type ReservationOwners []schedulingv1alpha1.ReservationOwner

// OperatingMode says whether a pod does work or only keeps a place.
type OperatingMode string

// The operating modes. Runnable is the default.
const (
	OperatingModeRunnable    OperatingMode = "Runnable"
	OperatingModeReservation OperatingMode = "Reservation"
)
