package engine

import (
	"maps"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// adopts is true of a job whose quota was asked without some running pods. Whether that
// refusal still stands cannot be told with them.
func (j *job) adopts() bool { return slices.ContainsFunc(j.pods, (*model.Pod).Adopts) }

// offerToAdopters wakes the Reservations that wait, and may adopt a pod that is new on its node or has changed.
func (e *Engine) offerToAdopters(before, after *ledger.Claim) {
	if len(e.adopters) == 0 || after.State() != ledger.Bound || after.Reservation != "" {
		return
	}
	if before != nil && before.State() == ledger.Bound && sameMetadata(before.Pod, after.Pod) && maps.Equal(before.Pod.Requests, after.Pod.Requests) {
		return
	}
	for uid := range e.adopters {
		if standIn := e.pending[uid].pod; standIn.Adopts() && e.ledger.MayAdopt(standIn, after.Pod) {
			e.wake(uid)
		}
	}
}

// notAdoptedAfterAll returns the pods on which an earlier attempt, which a crash cut short,
// has left a Reservation's name.
func (e *Engine) notAdoptedAfterAll(standIn *model.Pod) (pods []model.Ref) {
	for uid, m := range e.members {
		if m.pod.NodeName != "" && m.pod.Reservations.Allocated == standIn.UID && !standIn.Reservation.HasAdopted(uid) {
			pods = append(pods, m.pod.Ref)
		}
	}
	return pods
}

// notePlaceholder wakes those who may use a placeholder that has opened, and the
// Reservations that one kept off its node until it was closed or taken.
func (e *Engine) notePlaceholder(before, after *ledger.Claim) {
	wasOpen, open := before != nil && before.OpenPlaceholder(), after.OpenPlaceholder()
	if wasOpen != open || open && !sameMetadata(before.Pod, after.Pod) {
		e.waking.changes.Eased(after.Node.Slot, placement.Reservations|placement.Room|placement.Selectors|placement.Ports)
	}
	if taken := e.ledger.Reservations.Get(after.Reservation); taken != nil && taken.Placeholder() && (before == nil || before.State() != after.State()) {
		e.waking.changes.Eased(after.Node.Slot, placement.Reservations)
	}
}
