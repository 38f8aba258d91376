package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodGroup defines a gang: pods that start together or not at all. A pod joins
// by naming it in the label pod-group.scheduling.sigs.k8s.io.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pg;pgs
// +kubebuilder:metadata:annotations="api-approved.kubernetes.io=https://github.com/kubernetes-sigs/scheduler-plugins/pull/52"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Min",type=integer,JSONPath=`.spec.minMember`
// +kubebuilder:printcolumn:name="Scheduled",type=integer,JSONPath=`.status.scheduled`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.running`
// +kubebuilder:printcolumn:name="Succeeded",type=integer,JSONPath=`.status.succeeded`,priority=1
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.failed`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PodGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PodGroupSpec   `json:"spec,omitempty"`
	Status PodGroupStatus `json:"status,omitzero"`
}

// PodGroupSpec says when a gang may start.
type PodGroupSpec struct {
	// MinMember is how many members must fit at once before any is bound.
	//
	// +kubebuilder:validation:Minimum=0
	MinMember int32 `json:"minMember,omitempty"`

	// MinResources is accepted for compatibility and has no effect: the
	// members' own requests decide.
	MinResources corev1.ResourceList `json:"minResources,omitempty"`

	// ScheduleTimeoutSeconds is how long the gang may hold room while it is
	// incomplete. Absent or not positive, the scheduler's default applies.
	ScheduleTimeoutSeconds *int32 `json:"scheduleTimeoutSeconds,omitempty"`
}

// PodGroupPhase sums up the state of a gang's members.
type PodGroupPhase string

// The phases of a PodGroup. Failed and Finished are final.
const (
	// PodGroupPending means that too few members exist.
	PodGroupPending PodGroupPhase = "Pending"
	// PodGroupPreScheduling means that enough members have just come to exist.
	PodGroupPreScheduling PodGroupPhase = "PreScheduling"
	// PodGroupScheduling means that fewer than MinMember are bound.
	PodGroupScheduling PodGroupPhase = "Scheduling"
	// PodGroupScheduled means that at least MinMember are bound.
	PodGroupScheduled PodGroupPhase = "Scheduled"
	// PodGroupRunning means that at least MinMember run or have succeeded.
	PodGroupRunning PodGroupPhase = "Running"
	// PodGroupFailed means that the gang started and a member failed.
	PodGroupFailed PodGroupPhase = "Failed"
	// PodGroupFinished means that at least MinMember have succeeded.
	PodGroupFinished PodGroupPhase = "Finished"
	// PodGroupUnknown is part of the API, but Berth never writes it.
	PodGroupUnknown PodGroupPhase = "Unknown"
)

// PodGroupStatus is written by the scheduler. It is not a subresource.
type PodGroupStatus struct {
	// Phase is Pending, PreScheduling, Scheduling, Scheduled, Running, Failed
	// or Finished.
	Phase PodGroupPhase `json:"phase,omitempty"`

	// OccupiedBy lists the owners of one member as namespace/name, sorted and
	// joined by commas.
	OccupiedBy string `json:"occupiedBy,omitempty"`

	// Scheduled counts the members that are bound to a node.
	Scheduled int32 `json:"scheduled,omitempty"`

	// Running counts the members in phase Running.
	Running int32 `json:"running,omitempty"`

	// Succeeded counts the members in phase Succeeded.
	Succeeded int32 `json:"succeeded,omitempty"`

	// Failed counts the members in phase Failed.
	Failed int32 `json:"failed,omitempty"`

	// ScheduleStartTime is when the gang first reached the phase Scheduling.
	ScheduleStartTime *metav1.Time `json:"scheduleStartTime,omitempty"`
}

// PodGroupList is a list of PodGroups.
//
// +kubebuilder:object:root=true
type PodGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PodGroup `json:"items"`
}
