package enginetest

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Timestamp prints the time that is so long after [Start].
func Timestamp(after time.Duration) string { return model.FormatTime(Start().Add(after)) }

// InMaintenance gives the node a window, counted from [Start].
func (b NodeBuilder) InMaintenance(from, until time.Duration) NodeBuilder {
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, keys.AnnotationMaintenance, Timestamp(from)+"/"+Timestamp(until))
	return b
}

// Booking makes the Reservation begin so long after [Start], and last for ttl.
func (b ReservationBuilder) Booking(from, ttl time.Duration) ReservationBuilder {
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, keys.AnnotationStartTime, Timestamp(from))
	b.Spec.TTL = &metav1.Duration{Duration: ttl}
	return b
}

// Booked maps each booking that has its node, and has not begun, to that node.
func (c *Cluster) Booked() Placements {
	booked := Placements{}
	for _, r := range All[*schedulingv1alpha1.Reservation](c) {
		if r.Status.Phase == schedulingv1alpha1.ReservationWaiting {
			booked[r.Name] = r.Status.NodeName
		}
	}
	return booked
}
