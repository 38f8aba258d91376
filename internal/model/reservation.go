package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

const reservationDefaultTTL = 24 * time.Hour

// Reservation is room that is reserved ahead of its pods. Its faults are on its
// stand-in.
type Reservation struct {
	Ref
	// Object is shared: never modify it.
	Object *schedulingv1alpha1.Reservation

	Owners       ReservationOwners
	Policy       schedulingv1alpha1.AllocatePolicy
	AllocateOnce bool
	// Order ranks it for its owners, lowest first. Zero is unranked.
	Order int64
	// Taints has only those that keep owners out.
	Taints []corev1.Taint
	// Start is zero unless it is a booking.
	Start time.Time
	// Expires is zero if it never does.
	Expires time.Time

	// Allocatable is the room that it reserves, without zero amounts. Under the
	// Restricted policy, "pods" caps the number of owners.
	Allocatable Resources
	// SetAside is the share of Allocatable that owners cannot use.
	SetAside Resources
	// Restricted lists, in order, the resources in which an owner must fit
	// inside. It is empty under any other policy.
	Restricted []corev1.ResourceName

	// Adoption is nil without preAllocation. Adopted is the pods that it is being
	// placed over and, once it is Available, its current owners.
	Adoption *Adoption
	Adopted  []Ref
	// OnlyIn is the namespace that a tenant's placeholder is kept to, and else empty.
	OnlyIn string
}

// reservationParser collects the faults that it finds in one Reservation.
type reservationParser struct {
	object *schedulingv1alpha1.Reservation
	faults Faults
}

// ParseReservation reads a Reservation and returns its stand-in: the pod that
// it is placed as. classPriority looks up the value of a PriorityClass.
func ParseReservation(object *schedulingv1alpha1.Reservation, classPriority func(name string) (int32, bool)) *Pod {
	parser := &reservationParser{object: object}
	standIn := parser.standIn(classPriority)
	reservation := standIn.Reservation
	reservation.Owners = parser.owners()
	reservation.Policy = parser.policy()
	reservation.AllocateOnce = ptr.Deref(object.Spec.AllocateOnce, true)
	reservation.Order = parser.order()
	reservation.Taints = parser.taints()
	reservation.Start = parser.start()
	reservation.Expires = parser.expires(reservation.Start)
	if ttl := object.Spec.TTL; ttl != nil && ttl.Duration < 0 {
		parser.warn("spec.ttl", "must not be negative; 24h is used")
	}
	reservation.SetAside = parser.setAside(standIn.Requests)
	if reservation.Policy == schedulingv1alpha1.AllocatePolicyRestricted {
		reservation.Restricted = parser.restricted(standIn.Requests)
	}
	parser.adoption(reservation)
	standIn.Faults = append(standIn.Faults, parser.faults...)
	return standIn
}

func (r *reservationParser) block(field, problem string) {
	r.faults = append(r.faults, Fault{Field: field, Problem: problem, Blocking: true})
}

func (r *reservationParser) warn(field, problem string) {
	r.faults = append(r.faults, Fault{Field: field, Problem: problem})
}

func (r *reservationParser) policy() schedulingv1alpha1.AllocatePolicy {
	policy, known := findWord(r.object.Spec.AllocatePolicy, schedulingv1alpha1.AllocatePolicyUnset,
		schedulingv1alpha1.AllocatePolicyAligned, schedulingv1alpha1.AllocatePolicyRestricted)
	if !known {
		r.block("spec.allocatePolicy", "must be Aligned or Restricted")
	}
	return policy
}

func (r *reservationParser) order() int64 {
	value := cmp.Or(strings.TrimSpace(r.object.Labels[keys.LabelReservationOrder]), "0")
	order, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		r.warn(LabelField(keys.LabelReservationOrder), fmt.Sprintf("%q is not a 64-bit integer; it is ignored", value))
		return 0
	}
	return order
}

func (r *reservationParser) taints() []corev1.Taint {
	var taints []corev1.Taint
	for i, taint := range r.object.Spec.Taints {
		effect, known := reservationEffect(taint.Effect)
		switch {
		case !known:
			r.warn(fmt.Sprintf("spec.taints[%d].effect", i), "must be NoSchedule, PreferNoSchedule or NoExecute; the taint is ignored")
		case effect != corev1.TaintEffectPreferNoSchedule:
			taint.Effect = effect
			taints = append(taints, taint)
		}
	}
	return taints
}

// expires counts the ttl from the start, if there is one, and else from creation.
func (r *reservationParser) expires(start time.Time) time.Time {
	spec, ttl := &r.object.Spec, reservationDefaultTTL
	if spec.TTL != nil && spec.TTL.Duration >= 0 {
		ttl = spec.TTL.Duration
	}
	switch {
	case ttl == 0:
		return time.Time{}
	case !spec.Expires.IsZero():
		return spec.Expires.Time
	case !start.IsZero():
		return start.Add(ttl)
	case r.object.CreationTimestamp.IsZero():
		// A manifest that no server has stored has not begun to age.
		return time.Time{}
	}
	return r.object.CreationTimestamp.Add(ttl)
}

func (r *reservationParser) setAside(reserved Resources) Resources {
	share, err := parseSetAside(r.object.Annotations)
	if err != nil {
		r.warn(AnnotationField(keys.AnnotationNodeReservation), err.Error()+"; nothing is set aside")
	}
	for name, amount := range share {
		if share[name] = min(amount, reserved[name]); share[name] == 0 {
			delete(share, name)
		}
	}
	return share
}

func (r *reservationParser) restricted(reserved Resources) []corev1.ResourceName {
	var options keys.ReservationRestrictedOptions
	if err := decodeAnnotation(r.object.Annotations[keys.AnnotationReservationRestrictedOptions], &options); err != nil {
		r.block(AnnotationField(keys.AnnotationReservationRestrictedOptions), err.Error())
	}
	named := slices.DeleteFunc(reserved.Names(), func(name corev1.ResourceName) bool {
		return !slices.Contains(options.Resources, name)
	})
	if len(named) == 0 {
		return reserved.Names()
	}
	return named
}

func reservationEffect(effect corev1.TaintEffect) (corev1.TaintEffect, bool) {
	return findWord(effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}
