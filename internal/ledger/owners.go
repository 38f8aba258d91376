package ledger

import (
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// drawnOnBy returns the Reservation that a bound pod's annotation names, if that
// holds room on the pod's node and the pod is one of its owners. Otherwise it
// returns the one that has adopted the pod, if any.
func (l *Ledger) drawnOnBy(owner *Claim) types.UID {
	named := l.claims[owner.Pod.Reservations.Allocated]
	// One that is being placed has only the pods that it adopts, whichever an earlier attempt has annotated.
	if named == nil || named.Pod.ActsAs() == nil || named.Node != owner.Node || named.Pod.Adopts() && named.Pod.NodeName == "" ||
		!reservation.Owns(owner.Pod, named.Pod.ActsAs()) {
		return owner.Node.adopterOf(owner.Pod.UID)
	}
	return named.Pod.UID
}

// recheckOwners follows a change to a Reservation's claim, since the pods that name
// it may have come first.
func (l *Ledger) recheckOwners(changed *Claim) {
	if changed == nil || !changed.Pod.Reserves() {
		return
	}
	for _, claim := range changed.Node.claims {
		if claim.Pod.NodeName == "" || claim.Pod.Reservation != nil ||
			claim.Pod.Reservations.Allocated != changed.Pod.UID && claim.Reservation != changed.Pod.UID && !changed.Pod.Adopts() {
			continue
		}
		if drawsOn := l.drawnOnBy(claim); drawsOn != claim.Reservation {
			l.lift(claim)
			l.removeOwner(claim)
			l.resize(claim.Reservation)
			claim.Reservation = drawsOn
			l.addOwner(claim)
			l.resize(claim.Reservation)
			l.lay(claim)
		}
	}
}

func (l *Ledger) addOwner(claim *Claim) {
	if claim.Reservation != "" {
		l.Reservations.AddOwner(claim.Reservation, claim.Pod, claim.Node.Name)
	}
}

func (l *Ledger) removeOwner(claim *Claim) {
	if claim.Reservation != "" {
		l.Reservations.RemoveOwner(claim.Reservation, claim.Pod.UID)
	}
}

// drawsAlike reports whether two claims take the same from the same Reservation, if any.
func drawsAlike(a, b *Claim) bool {
	return a.Reservation == b.Reservation &&
		(a.Reservation == "" || a.Node == b.Node && a.Pod.Finished == b.Pod.Finished && maps.Equal(a.Pod.Requests, b.Pod.Requests))
}

// OwnerFaults says so if a bound pod names a Reservation that it does not own.
func (l *Ledger) OwnerFaults(pod *model.Pod) model.Faults {
	named := l.claims[pod.Reservations.Allocated]
	if pod.NodeName == "" || named == nil || named.Pod.Reservation == nil || reservation.Owns(pod, named.Pod.Reservation) {
		return nil
	}
	return model.Faults{reservation.NotOwned(named.Pod.Reservation)}
}
