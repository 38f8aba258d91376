package model

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// maxPlaceholderOwners bounds what one pod's annotation adds to every later look-up.
const maxPlaceholderOwners = 64

// Placeholder is a pod that keeps a place for another. It always holds its own requests
// in full, and while it is open one owner may count them as free.
type Placeholder struct {
	// Reservation is the one that it acts as.
	Reservation *Reservation
	// Open is set while it runs, is ready and has not been marked as taken.
	Open bool
}

// ActsAs returns the Reservation that a stand-in or an open placeholder is, and else nil.
func (p *Pod) ActsAs() *Reservation {
	if p.Placeholder != nil && p.Placeholder.Open {
		return p.Placeholder.Reservation
	}
	return p.Reservation
}

// Reserves reports whether the pod is a stand-in or a placeholder, open or not.
func (p *Pod) Reserves() bool { return p.Reservation != nil || p.Placeholder != nil }

// AsReservation returns a placeholder as the rules of Reservations see it.
func (p *Pod) AsReservation() *Pod {
	standIn := *p
	standIn.Reservation, standIn.Faults = p.Placeholder.Reservation, nil
	return &standIn
}

// Serves reports whether a namespace is a placeholder's own, or one in which it could have owners.
func (r *Reservation) Serves(namespace string) bool {
	return namespace == r.Namespace || slices.ContainsFunc(r.Object.Spec.Owners, func(entry schedulingv1alpha1.ReservationOwner) bool {
		return entry != (schedulingv1alpha1.ReservationOwner{}) &&
			(entry.Object == nil || reservationAllows(entry.Object.Namespace, namespace)) &&
			(entry.Controller == nil || reservationAllows(entry.Controller.Namespace, namespace))
	})
}

// parsePlaceholder is for a pod with the label. One that runs in a Reservation only warns:
// that room would return to the Reservation when the pod ends, and so be held twice.
func (p *Pod) parsePlaceholder() {
	use, field := &p.Reservations, LabelField(keys.LabelOperatingMode)
	if p.NodeName != "" && use.Allocated != "" {
		p.Faults = append(p.Faults, Fault{Field: field, Problem: "a pod that uses a Reservation cannot act as one; Runnable is used"})
		return
	}
	if use.Required || use.Ignored {
		p.Faults = append(p.Faults, Fault{Field: field, Problem: "a pod that acts as a Reservation cannot use another's room", Blocking: true})
	}
	var owners keys.ReservationOwners
	ownersField := AnnotationField(keys.AnnotationReservationOwners)
	if err := decodeAnnotation(p.Object.Annotations[keys.AnnotationReservationOwners], &owners); err != nil {
		p.Faults, owners = append(p.Faults, Fault{Field: ownersField, Problem: err.Error() + "; nobody can take the pod's place"}), nil
	} else if len(owners) == 0 || len(owners) > maxPlaceholderOwners {
		problem := fmt.Sprintf("must have from 1 to %d entries; nobody can take the pod's place", maxPlaceholderOwners)
		p.Faults, owners = append(p.Faults, Fault{Field: ownersField, Problem: problem}), nil
	}
	p.Faults = append(p.Faults, p.keepPlaceFor(owners)...)
}

// keepPlaceFor reads the pod as the Reservation that it acts as. No fault of that keeps the pod from running.
func (p *Pod) keepPlaceFor(owners keys.ReservationOwners) Faults {
	parser := &reservationParser{object: &schedulingv1alpha1.Reservation{
		ObjectMeta: metav1.ObjectMeta{Name: p.Name, UID: p.UID, Labels: p.Object.Labels},
		Spec:       schedulingv1alpha1.ReservationSpec{Owners: owners},
	}}
	r := &Reservation{
		Ref: p.Ref, Object: parser.object, Policy: schedulingv1alpha1.AllocatePolicyAligned, AllocateOnce: true,
		Order: parser.order(), Allocatable: p.Requests,
	}
	if len(owners) > 0 {
		r.Owners = parser.owners()
	}
	for i := range parser.faults {
		if fault := &parser.faults[i]; fault.Blocking {
			fault.Field = strings.Replace(fault.Field, "spec.owners", AnnotationField(keys.AnnotationReservationOwners), 1)
			fault.Problem, fault.Blocking = fault.Problem+"; the entry is ignored", false
		}
	}
	ready := p.Object.Status.Phase == corev1.PodRunning && slices.ContainsFunc(p.Object.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	taken := strings.TrimSpace(p.Object.Annotations[keys.AnnotationReservationCurrentOwner]) != ""
	p.Placeholder = &Placeholder{Reservation: r, Open: p.NodeName != "" && ready && !p.Terminating && !taken}
	return parser.faults
}

// confinePlaceholder keeps a tenant's placeholder to its own namespace. Otherwise it could
// draw other teams' pods to a full node, whose kubelet would reject them.
func (s *QuotaSettings) confinePlaceholder(pod *Pod) {
	if pod.Placeholder == nil || !s.IsolateTenants || s.IsSystem(pod) {
		return
	}
	var owners keys.ReservationOwners
	for _, entry := range pod.Placeholder.Reservation.Object.Spec.Owners {
		if entry == (schedulingv1alpha1.ReservationOwner{}) {
			continue
		}
		var object corev1.ObjectReference
		if entry.Object != nil {
			object = *entry.Object
		}
		if !reservationAllows(object.Namespace, pod.Namespace) || entry.Controller != nil && !reservationAllows(entry.Controller.Namespace, pod.Namespace) {
			pod.Faults = append(pod.Faults, Fault{
				Field: AnnotationField(keys.AnnotationReservationOwners), Problem: "may name only the pod's own namespace; the other entries are ignored",
			})
			continue
		}
		object.Namespace, entry.Object = pod.Namespace, &object
		owners = append(owners, entry)
	}
	// The first reading has reported the faults.
	_ = pod.keepPlaceFor(owners)
	pod.Placeholder.Reservation.OnlyIn = pod.Namespace
}
