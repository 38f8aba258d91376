package ledger

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// Adoptable returns, in no order, the pods of a node that a Reservation may adopt.
func (l *Ledger) Adoptable(standIn *model.Pod, node *Node) (pods []*model.Pod) {
	for _, claim := range node.claims {
		if claim.Reservation == "" && claim.State() == Bound && l.MayAdopt(standIn, claim.Pod) {
			pods = append(pods, claim.Pod)
		}
	}
	return pods
}

// MayAdopt reports whether a bound pod is on offer to a Reservation. Nobody evicts an owner
// for a stranger, so a tenant's label must not get its pod into another team's Reservation.
func (l *Ledger) MayAdopt(standIn, pod *model.Pod) bool {
	if !l.Reservations.MayAdopt(standIn, pod) {
		return false
	}
	r := standIn.Reservation
	return !r.Adoption.Cluster || !l.quotaSettings.IsolateTenants || l.quotaSettings.IsSystem(pod) || r.Owners.Match(pod) ||
		l.Quotas.HomeOf(pod) == l.Quotas.HomeOf(standIn)
}

// adopterOf returns the Reservation on the node that lists a pod as adopted, if any.
func (n *Node) adopterOf(pod types.UID) (adopter types.UID) {
	for _, r := range n.adopters {
		if r.HasAdopted(pod) && (adopter == "" || r.UID < adopter) {
			adopter = r.UID
		}
	}
	return adopter
}

func (n *Node) addAdopter(claim *Claim) {
	if claim.Pod.Adopts() {
		n.adopters = append(n.adopters, claim.Pod.Reservation)
	}
}

func (n *Node) removeAdopter(claim *Claim) {
	if claim.Pod.Adopts() {
		n.adopters = slices.DeleteFunc(n.adopters, func(r *model.Reservation) bool { return r == claim.Pod.Reservation })
	}
}
