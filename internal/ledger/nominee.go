package ledger

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// SeatNominee lets a pod that an earlier leader has nominated draw on the Reservation that
// it will use on that node. The pod's status names only the node. It returns the claim
// that it has replaced, if any.
func (l *Ledger) SeatNominee(uid types.UID) (replaced *Claim) {
	claim := l.claims[uid]
	if claim.Pod.Reservations.Ignored || l.Reservations.Booking(claim.Reservation) != nil {
		return nil
	}
	var best *reservation.Booking
	for _, booking := range l.Usable(claim.Pod) {
		if booking.Slot == claim.Node.Slot && l.willHold(booking, claim) && (best == nil || reservation.Prefer(booking, best, claim.Pod) < 0) {
			best = booking
		}
	}
	if best == nil {
		return nil
	}
	l.put(claim.Pod, claim.Node.Name, best.StandIn.UID, claim.Keep)
	return claim
}

// willHold reports whether a Reservation lets a nominee in, once its owners that are being deleted have gone.
func (l *Ledger) willHold(booking *reservation.Booking, nominee *Claim) bool {
	var leaving []*model.Pod
	for _, claim := range nominee.Node.claims {
		if claim.Reservation == booking.StandIn.UID && claim.Pod.Terminating {
			leaving = append(leaving, claim.Pod)
		}
	}
	return booking.Without(leaving).Holds(nominee.Pod)
}
