package model

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// Adoption is how a Reservation with preAllocation picks the running pods whose room it takes over.
type Adoption struct {
	// Cluster picks among the pods that are labelled as on offer, and not among its owners.
	Cluster  bool
	Multiple bool
	// Required rules out free room alone.
	Required bool
}

// AdoptionSettings configures pre-allocation.
type AdoptionSettings struct {
	ClusterMode bool
	// PreferFreeRoom adopts only if no node has the room without.
	PreferFreeRoom bool
	// OfferLabel and PriorityAnnotation, if set, replace the keys of Cluster mode.
	OfferLabel, PriorityAnnotation string
}

// Adopts reports whether the pod stands for a Reservation with preAllocation.
func (p *Pod) Adopts() bool { return p.Reservation != nil && p.Reservation.Adoption != nil }

// Adopting returns a stand-in on its way to the node of the pods, which become its owners.
func (p *Pod) Adopting(pods []*Pod) *Pod {
	standIn, r := *p, *p.Reservation
	standIn.Reservation, r.Adopted = &r, make([]Ref, len(pods))
	for i, pod := range pods {
		r.Adopted[i] = pod.Ref
	}
	return &standIn
}

// PlacedAs returns the latest version of a stand-in with what a plan has decided for it.
func (p *Pod) PlacedAs(planned *Pod) *Pod {
	standIn, r := *p, *p.Reservation
	standIn.Reservation, r.Adopted, r.Allocatable = &r, planned.Reservation.Adopted, planned.Reservation.Allocatable
	return &standIn
}

// HasAdopted reports whether a pod is an owner whatever it says of itself.
func (r *Reservation) HasAdopted(pod types.UID) bool {
	return slices.ContainsFunc(r.Adopted, func(ref Ref) bool { return ref.UID == pod })
}

// adoption takes the adopted pods from the status, which is written in one piece with the
// node. Their annotations come by another watch, and so may come later.
func (r *reservationParser) adoption(reservation *Reservation) {
	spec := &r.object.Spec
	if !spec.PreAllocation {
		return
	}
	required, known := optionalWord(r.object.Labels[keys.LabelPreAllocationRequired], "true", "false")
	if !known {
		r.warn(LabelField(keys.LabelPreAllocationRequired), "must be true or false; false is used")
	}
	reservation.Adoption = &Adoption{Required: required == "true"}
	if policy := spec.PreAllocationPolicy; policy != nil {
		mode, known := optionalWord(policy.Mode, schedulingv1alpha1.PreAllocationModeDefault, schedulingv1alpha1.PreAllocationModeCluster)
		if !known {
			r.block("spec.preAllocationPolicy.mode", "must be Default or Cluster")
		}
		reservation.Adoption.Cluster, reservation.Adoption.Multiple = mode == schedulingv1alpha1.PreAllocationModeCluster, policy.EnableMultiple
	}
	if r.nodeName() != "" {
		for _, owner := range r.object.Status.CurrentOwners {
			reservation.Adopted = append(reservation.Adopted, Ref{Kind: KindPod, Namespace: owner.Namespace, Name: owner.Name, UID: owner.UID})
		}
		return
	}
	if reservation.Policy != schedulingv1alpha1.AllocatePolicyRestricted {
		r.block("spec.allocatePolicy", "must be Restricted beside preAllocation (node(s) reservation pre allocation is unsupported with current attributes)")
	}
	if reservation.AllocateOnce {
		r.warn("spec.allocateOnce", "is true, so the Reservation ends as soon as it adopts a pod; set it to false to keep the room")
	}
}

func (s AdoptionSettings) faults(standIn *Pod) Faults {
	if !standIn.Adopts() || !standIn.Reservation.Adoption.Cluster || s.ClusterMode || !standIn.Pending() {
		return nil
	}
	return Faults{{
		Field:    "spec.preAllocationPolicy.mode",
		Problem:  "reservation requires cluster mode pre-allocation which is disabled; set the Reservation plugin's arg preAllocationConfig.enableClusterMode",
		Blocking: true,
	}}
}
