package model

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// Span is the time that a booking is for. It is the zero Window for any other pod or Reservation.
func (p *Pod) Span() Window {
	if p.Reservation == nil || p.Reservation.Start.IsZero() {
		return Window{}
	}
	return Window{From: p.Reservation.Start, Until: p.Reservation.Expires}
}

// BookedMessage begins that of the Ready condition of a booking that has its node. It records
// the span that the node was given for.
func BookedMessage(span Window) string { return "Booked " + span.String() + "." }

// BookedOn returns the node that a booking's status gives it, unless its span or its size
// has been edited since.
func (p *Pod) BookedOn() string {
	if !p.Span().Exists() {
		return ""
	}
	status := &p.Reservation.Object.Status
	sameSpan := slices.ContainsFunc(status.Conditions, func(c schedulingv1alpha1.ReservationCondition) bool {
		return c.Type == schedulingv1alpha1.ReservationReady && strings.HasPrefix(c.Message, BookedMessage(p.Span()))
	})
	if status.Phase != schedulingv1alpha1.ReservationWaiting || !sameSpan || !maps.Equal(ResourcesOf(status.Allocatable), p.Reservation.Allocatable) {
		return ""
	}
	return status.NodeName
}

// Postponed returns a booking that begins and ends so much later.
func (p *Pod) Postponed(by time.Duration) *Pod {
	if !p.Span().Exists() {
		return p
	}
	standIn, booking := *p, *p.Reservation
	if standIn.Reservation, booking.Start = &booking, booking.Start.Add(by); !booking.Expires.IsZero() {
		booking.Expires = booking.Expires.Add(by)
	}
	return &standIn
}

// KeptTo returns a booking that has started within the span that it was given, whatever it
// has been edited to since. The room may be booked for others from the end of that span on.
func (p *Pod) KeptTo(given Window) *Pod {
	until := Earlier(p.Reservation.Expires, given.Until)
	if p.Reservation.Start.Equal(given.From) && p.Reservation.Expires.Equal(until) {
		return p
	}
	standIn, booking := *p, *p.Reservation
	standIn.Reservation, booking.Start, booking.Expires = &booking, given.From, until
	standIn.Faults = append(slices.Clip(p.Faults), Fault{
		Field: "spec", Problem: "a booking that has started cannot be moved or made longer, so it stays booked " + standIn.Span().String(),
	})
	return &standIn
}

func (r *reservationParser) start() time.Time {
	value, given := r.object.Annotations[keys.AnnotationStartTime]
	if template := r.object.Spec.Template; !given && template != nil {
		value, given = template.Annotations[keys.AnnotationStartTime]
	}
	if !given {
		return time.Time{}
	}
	field := r.fieldOf(AnnotationField(keys.AnnotationStartTime))
	start, err := parseTime(value)
	switch expires := r.expires(start); {
	case err != nil:
		r.block(field, err.Error())
	case r.object.Spec.PreAllocation:
		r.block(field, "cannot be combined with spec.preAllocation")
	case !expires.IsZero() && !expires.After(start):
		r.block("spec.expires", "must be after the start time, "+FormatTime(start))
	}
	return start
}
