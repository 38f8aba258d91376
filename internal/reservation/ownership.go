package reservation

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Owns reports whether a bound pod that says it uses r is to be believed: it must
// match r's owners, or be among its current owners. So an owner stays one when its
// labels or r's owners are edited, and no other pod can become one by an annotation.
// A placeholder has no list of current owners, so it believes any pod of a namespace that it serves.
func Owns(pod *model.Pod, r *model.Reservation) bool {
	return r.Owners.Match(pod) || r.HasAdopted(pod.UID) || r.Kind == model.KindPod && r.Serves(pod.Namespace) ||
		slices.ContainsFunc(r.Object.Status.CurrentOwners, func(owner corev1.ObjectReference) bool { return owner.UID == pod.UID })
}

// NotOwned is the fault of a pod that says it uses r, and does not own it.
func NotOwned(r *model.Reservation) model.Fault {
	return model.Fault{
		Field:   model.AnnotationField(keys.AnnotationReservationAllocated),
		Problem: fmt.Sprintf("the pod is not an owner of Reservation %q; it is ignored", r.Name),
	}
}
