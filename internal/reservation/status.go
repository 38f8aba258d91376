package reservation

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Status returns the status that a Reservation should have now, and whether it
// differs from the stored one. nodeExists matters only if it is Available.
func (b *Books) Status(standIn *model.Pod, nodeExists bool, now time.Time) (schedulingv1alpha1.ReservationStatus, bool) {
	d := draftOf(standIn, now)
	if standIn.Finished {
		return d.status, false
	}
	available := standIn.NodeName != ""
	if available {
		d.status.CurrentOwners, d.status.Allocated = b.boundOwners(standIn)
	}
	expiry, expires := Expiry(standIn)
	blocking := standIn.Faults.Blocking()
	switch {
	case available && standIn.Reservation.AllocateOnce && len(d.status.CurrentOwners) > 0:
		d.end(schedulingv1alpha1.ReservationSucceeded, schedulingv1alpha1.ReasonSucceeded, "")
	case expires && !now.Before(expiry):
		d.end(schedulingv1alpha1.ReservationFailed, schedulingv1alpha1.ReasonExpired, "expired at "+model.FormatTime(expiry))
	case available && !nodeExists:
		d.end(schedulingv1alpha1.ReservationFailed, schedulingv1alpha1.ReasonExpired, "node "+standIn.NodeName+" was deleted")
	case available && len(blocking) > 0:
		d.set(schedulingv1alpha1.ReservationReady, corev1.ConditionFalse, string(blocking.Code()), blocking.String())
	case available:
		d.set(schedulingv1alpha1.ReservationReady, corev1.ConditionTrue, schedulingv1alpha1.ReasonAvailable, "")
	}
	return d.result()
}

// boundOwners leaves out the owners in flight, whose bind may yet fail.
func (b *Books) boundOwners(standIn *model.Pod) ([]corev1.ObjectReference, corev1.ResourceList) {
	var owners []corev1.ObjectReference
	allocated := model.Resources{}
	for _, o := range b.owners[standIn.UID] {
		if o.pod.NodeName == standIn.NodeName {
			owners = append(owners, corev1.ObjectReference{Namespace: o.pod.Namespace, Name: o.pod.Name, UID: o.pod.UID})
			allocated.Add(o.pod.Requests)
		}
	}
	slices.SortFunc(owners, byUID)
	maps.DeleteFunc(allocated, func(name corev1.ResourceName, _ int64) bool { return standIn.Requests[name] == 0 })
	if len(allocated) == 0 {
		return owners, nil
	}
	return owners, allocated.List()
}

func byUID(a, b corev1.ObjectReference) int { return cmp.Compare(a.UID, b.UID) }

// Placed returns the status of a Reservation that has just been given a node.
func Placed(standIn *model.Pod, nodeName string, now time.Time) schedulingv1alpha1.ReservationStatus {
	d := draftOf(standIn, now)
	d.status = schedulingv1alpha1.ReservationStatus{
		Phase:       schedulingv1alpha1.ReservationAvailable,
		NodeName:    nodeName,
		Allocatable: standIn.Reservation.Allocatable.List(),
		Conditions:  d.status.Conditions,
	}
	for _, pod := range standIn.Reservation.Adopted {
		d.status.CurrentOwners = append(d.status.CurrentOwners, corev1.ObjectReference{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID})
	}
	slices.SortFunc(d.status.CurrentOwners, byUID)
	d.set(schedulingv1alpha1.ReservationScheduled, corev1.ConditionTrue, schedulingv1alpha1.ReasonScheduled, "")
	d.set(schedulingv1alpha1.ReservationReady, corev1.ConditionTrue, schedulingv1alpha1.ReasonAvailable, "")
	return d.status
}

// Waiting returns the status of a Reservation that found no node, and whether
// it differs from the stored one. One that is placed or has ended stays so.
func Waiting(standIn *model.Pod, code model.ReasonCode, message string, now time.Time) (schedulingv1alpha1.ReservationStatus, bool) {
	d := draftOf(standIn, now)
	if standIn.Finished || standIn.NodeName != "" {
		return d.status, false
	}
	d.unbook()
	d.status.Phase = schedulingv1alpha1.ReservationPending
	d.set(schedulingv1alpha1.ReservationScheduled, corev1.ConditionFalse, string(code), message)
	return d.result()
}

// Expiry returns when a Reservation that has not ended yet will run out.
func Expiry(standIn *model.Pod) (time.Time, bool) {
	if standIn.Finished || standIn.Reservation.Expires.IsZero() {
		return time.Time{}, false
	}
	return standIn.Reservation.Expires, true
}

// Collectable returns the time from which a Reservation that has ended is to be
// deleted. nodeExists is about the node in its status, if it ever had one.
func Collectable(standIn *model.Pod, nodeExists bool, settings model.ReservationSettings) (time.Time, bool) {
	if !settings.CollectGarbage || !standIn.Finished || standIn.Terminating {
		return time.Time{}, false
	}
	status := &standIn.Reservation.Object.Status
	ended := standIn.Created
	for _, condition := range status.Conditions {
		if condition.Type == schedulingv1alpha1.ReservationReady {
			// If it was not ready before it ended, only the probe time moved.
			times := []time.Time{ended, condition.LastTransitionTime.Time, condition.LastProbeTime.Time}
			ended = slices.MaxFunc(times, time.Time.Compare)
		}
	}
	if status.NodeName != "" && !nodeExists {
		return ended, true
	}
	return ended.Add(settings.GCAfter), true
}

// draft is a status being edited, which leaves the stored one alone.
type draft struct {
	stored *schedulingv1alpha1.ReservationStatus
	status schedulingv1alpha1.ReservationStatus
	now    metav1.Time
}

func draftOf(standIn *model.Pod, now time.Time) draft {
	stored := &standIn.Reservation.Object.Status
	// The API server keeps whole seconds.
	d := draft{stored: stored, status: *stored, now: metav1.NewTime(now.Truncate(time.Second))}
	d.status.Conditions = slices.Clone(stored.Conditions)
	return d
}

func (d *draft) end(phase schedulingv1alpha1.ReservationPhase, reason, message string) {
	d.status.Phase = phase
	d.set(schedulingv1alpha1.ReservationReady, corev1.ConditionFalse, reason, message)
}

// set moves a condition's times only if it changes.
func (d *draft) set(kind schedulingv1alpha1.ReservationConditionType, status corev1.ConditionStatus, reason, message string) {
	i := slices.IndexFunc(d.status.Conditions, func(c schedulingv1alpha1.ReservationCondition) bool { return c.Type == kind })
	if i < 0 {
		i = len(d.status.Conditions)
		d.status.Conditions = append(d.status.Conditions, schedulingv1alpha1.ReservationCondition{Type: kind})
	}
	condition := &d.status.Conditions[i]
	if condition.Status != status {
		condition.LastTransitionTime = d.now
	}
	if condition.Status != status || condition.Reason != reason || condition.Message != message {
		condition.Status, condition.Reason, condition.Message, condition.LastProbeTime = status, reason, message, d.now
	}
}

func (d *draft) result() (schedulingv1alpha1.ReservationStatus, bool) {
	return d.status, !equality.Semantic.DeepEqual(&d.status, d.stored)
}
