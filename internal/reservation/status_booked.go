package reservation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Booked returns the status of a booking that has its node and has not begun, and whether
// it differs from the stored one. The message must begin with [model.BookedMessage].
func Booked(standIn *model.Pod, nodeName, message string, now time.Time) (schedulingv1alpha1.ReservationStatus, bool) {
	d := draftOf(standIn, now)
	if standIn.Finished || standIn.NodeName != "" {
		return d.status, false
	}
	d.status.Phase, d.status.NodeName, d.status.Allocatable = schedulingv1alpha1.ReservationWaiting, nodeName, standIn.Reservation.Allocatable.List()
	d.set(schedulingv1alpha1.ReservationScheduled, corev1.ConditionTrue, schedulingv1alpha1.ReasonScheduled, "")
	d.set(schedulingv1alpha1.ReservationReady, corev1.ConditionFalse, string(model.Booked), message)
	return d.result()
}

// unbook takes back what [Booked] has written.
func (d *draft) unbook() {
	if d.status.Phase != schedulingv1alpha1.ReservationWaiting {
		return
	}
	d.status.NodeName, d.status.Allocatable = "", nil
	d.status.Conditions = slices.DeleteFunc(d.status.Conditions, func(c schedulingv1alpha1.ReservationCondition) bool {
		return c.Type == schedulingv1alpha1.ReservationReady
	})
}
