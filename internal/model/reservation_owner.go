package model

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// ReservationOwners selects the pods that may use a Reservation.
type ReservationOwners []ReservationOwner

// ReservationOwner selects the pods that satisfy all of its parts. A nil part,
// or an empty field within one, is satisfied by any pod.
type ReservationOwner struct {
	Object     *corev1.ObjectReference
	Controller *schedulingv1alpha1.ControllerReference
	Selector   labels.Selector
}

// Match reports whether any entry selects pod.
func (owners ReservationOwners) Match(pod *Pod) bool {
	for i := range owners {
		owner := &owners[i]
		if owner.matchesObject(pod) && owner.matchesController(pod) && owner.matchesLabels(pod) {
			return true
		}
	}
	return false
}

func (o *ReservationOwner) matchesObject(pod *Pod) bool {
	want := o.Object
	return want == nil ||
		reservationAllows(want.UID, pod.UID) && reservationAllows(want.Name, pod.Name) &&
			reservationAllows(want.Namespace, pod.Namespace) && reservationAllows(want.APIVersion, "v1")
}

func (o *ReservationOwner) matchesController(pod *Pod) bool {
	want := o.Controller
	if want == nil {
		return true
	}
	return reservationAllows(want.Namespace, pod.Namespace) &&
		slices.ContainsFunc(pod.Object.OwnerReferences, func(have metav1.OwnerReference) bool {
			return reservationAllows(want.UID, have.UID) && reservationAllows(want.Name, have.Name) &&
				reservationAllows(want.Kind, have.Kind) && reservationAllows(want.APIVersion, have.APIVersion) &&
				(want.Controller == nil || *want.Controller == ptr.Deref(have.Controller, false))
		})
}

func (o *ReservationOwner) matchesLabels(pod *Pod) bool {
	return o.Selector == nil || o.Selector.Matches(labels.Set(pod.Object.Labels))
}

func reservationAllows[T ~string](want, have T) bool { return want == "" || want == have }

// owners leaves out the entries that it cannot read.
func (r *reservationParser) owners() ReservationOwners {
	if len(r.object.Spec.Owners) == 0 {
		r.block("spec.owners", "must have at least one entry")
	}
	var owners ReservationOwners
	for i, entry := range r.object.Spec.Owners {
		if entry == (schedulingv1alpha1.ReservationOwner{}) {
			r.block(fmt.Sprintf("spec.owners[%d]", i), "must have an object, a controller or a labelSelector")
			continue
		}
		owner := ReservationOwner{Object: entry.Object, Controller: entry.Controller}
		if entry.LabelSelector != nil {
			selector, valid := r.selector(fmt.Sprintf("spec.owners[%d].labelSelector", i), entry.LabelSelector)
			if !valid {
				continue
			}
			owner.Selector = selector
		}
		owners = append(owners, owner)
	}
	return owners
}

func (r *reservationParser) selector(field string, selector *metav1.LabelSelector) (labels.Selector, bool) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err == nil {
		return parsed, true
	}
	// The conversion stops at whichever bad label the map yields first, and
	// the message must not change from one reading to the next.
	if labelErr := reservationLabelsError(selector.MatchLabels); labelErr != nil {
		err = labelErr
	}
	r.block(field, err.Error())
	return nil, false
}

// reservationLabelsError describes the first malformed label, in key order.
func reservationLabelsError(set map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if _, err := labels.NewRequirement(key, selection.Equals, []string{set[key]}); err != nil {
			return err
		}
	}
	return nil
}
