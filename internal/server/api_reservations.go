package server

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

type reservationsBody struct {
	Items []reservationBody `json:"items"`
}

type reservationBody struct {
	Name           string                            `json:"name"`
	UID            types.UID                         `json:"uid"`
	State          claimState                        `json:"state"`
	AllocateOnce   bool                              `json:"allocateOnce"`
	AllocatePolicy schedulingv1alpha1.AllocatePolicy `json:"allocatePolicy"`
	Allocatable    corev1.ResourceList               `json:"allocatable"`
	Allocated      corev1.ResourceList               `json:"allocated"`
	Remaining      corev1.ResourceList               `json:"remaining"`
	AssignedPods   []claimBody                       `json:"assignedPods"`
}

func newReservationsBody(view engine.NodeView) reservationsBody {
	owners := map[types.UID][]engine.ClaimView{}
	for _, claim := range view.Claims {
		owners[claim.Reservation] = append(owners[claim.Reservation], claim)
	}
	body := reservationsBody{Items: []reservationBody{}}
	for _, claim := range view.Claims {
		if claim.Pod.Reservation != nil {
			body.Items = append(body.Items, newReservationBody(claim, owners[claim.Pod.UID]))
		}
	}
	return body
}

func newReservationBody(claim engine.ClaimView, owners []engine.ClaimView) reservationBody {
	r := claim.Pod.Reservation
	allocated, assigned := model.Resources{}, []claimBody{}
	for _, owner := range owners {
		assigned = append(assigned, newClaimBody(owner))
		for name := range r.Allocatable {
			allocated.Add(model.Resources{name: owner.Held[name]})
		}
	}
	return reservationBody{
		Name: r.Name, UID: r.UID, State: stateOf(claim), AllocateOnce: r.AllocateOnce, AllocatePolicy: r.Policy,
		Allocatable: r.Allocatable.List(), Allocated: allocated.List(), Remaining: claim.Held.List(), AssignedPods: assigned,
	}
}
