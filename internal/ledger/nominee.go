package ledger

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// MatchNominee lets a pod that an earlier leader has nominated draw on the Reservation that
// it will use on that node. The pod's status names only the node. It returns the claim
// that it has replaced, if any.
func (l *Ledger) MatchNominee(uid types.UID) (replaced *Claim) {
	claim := l.claims[uid]
	if claim.Pod.Reservations.Ignored || l.Reservations.Get(claim.Reservation) != nil {
		return nil
	}
	var best *reservation.Info
	for _, info := range l.Usable(claim.Pod) {
		if info.Slot == claim.Node.Slot && l.willHold(info, claim) && (best == nil || reservation.Prefer(info, best, claim.Pod) < 0) {
			best = info
		}
	}
	if best == nil {
		return nil
	}
	l.put(claim.Pod, claim.Node.Name, best.StandIn.UID, claim.Keep)
	return claim
}

// willHold reports whether a Reservation lets a nominee in, once its owners that are being deleted have gone.
func (l *Ledger) willHold(info *reservation.Info, nominee *Claim) bool {
	var leaving []*model.Pod
	for _, claim := range nominee.Node.claims {
		if claim.Reservation == info.StandIn.UID && claim.Pod.Terminating {
			leaving = append(leaving, claim.Pod)
		}
	}
	return info.Without(leaving).Holds(nominee.Pod)
}
