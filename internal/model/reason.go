package model

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ReasonCode is the reason of a waiting pod's PodScheduled condition.
type ReasonCode string

const (
	// Unschedulable means that more nodes could help. Autoscalers act on it.
	Unschedulable ReasonCode = corev1.PodReasonUnschedulable
	// SchedulerError means that an attempt broke down and will be repeated.
	SchedulerError ReasonCode = corev1.PodReasonSchedulerError
	// WaitingForGang means that members, or the gang's definition, are missing.
	WaitingForGang ReasonCode = "WaitingForGang"
	// WaitingForQuota means that a quota's own limit stands in the way.
	WaitingForQuota ReasonCode = "WaitingForQuota"
	// Preparing means that a node is chosen, and volumes or devices are not ready.
	Preparing ReasonCode = "Preparing"
	// Booked means that a booking has its node, and waits for its start.
	Booked ReasonCode = "Booked"
	// Invalid means that the object has to be corrected first.
	Invalid ReasonCode = "Invalid"
)

// Reason says why a job waits. Each rule has its own type, which keeps the
// figures apart until String prints them.
type Reason interface {
	Code() ReasonCode
	String() string
}

// Failure is the Reason of an attempt that broke down.
type Failure struct{ Err error }

// Code implements [Reason].
func (Failure) Code() ReasonCode { return SchedulerError }

func (f Failure) String() string { return f.Err.Error() }

// Fault is one thing that is wrong with an object.
type Fault struct {
	// Field is the path to the value, such as metadata.labels[app].
	Field   string
	Problem string
	// Blocking is set unless a default can safely take the value's place.
	Blocking bool
}

func (f Fault) String() string { return f.Field + ": " + f.Problem }

// Faults is the Reason of an object that cannot be scheduled as it stands.
type Faults []Fault

// Blocking returns the faults that no default makes up for.
func (faults Faults) Blocking() Faults {
	var blocking Faults
	for _, fault := range faults {
		if fault.Blocking {
			blocking = append(blocking, fault)
		}
	}
	return blocking
}

// with adds those that it does not have yet.
func (faults Faults) with(more Faults) Faults {
	for _, fault := range more {
		if !slices.Contains(faults, fault) {
			faults = append(faults, fault)
		}
	}
	return faults
}

// Code implements [Reason].
func (Faults) Code() ReasonCode { return Invalid }

func (faults Faults) String() string {
	parts := make([]string, len(faults))
	for i, fault := range faults {
		parts[i] = fault.String()
	}
	return strings.Join(parts, "; ")
}
