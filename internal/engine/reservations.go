package engine

import (
	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

func (e *Engine) planUpkeep(standIn *model.Pod) {
	e.chores.Set(chore{keepReservation, string(standIn.UID)}, e.clock.Now().Add(settleTime))
}

// planOwnerUpkeep lets the status of a Reservation follow one of its owners.
func (e *Engine) planOwnerUpkeep(owner *ledger.Claim) {
	if !e.reservations.Has(owner.Reservation) {
		return
	}
	standIn := e.members[owner.Reservation].pod
	if standIn.Reservation.AllocateOnce && owner.Pod.NodeName != "" {
		// Others may be waiting for the rest of its room.
		e.chores.Set(chore{keepReservation, string(standIn.UID)}, e.clock.Now())
	}
	e.planUpkeep(standIn)
}

// keepReservation brings a Reservation's status up to date, and ends it when
// its time has come.
func (e *Engine) keepReservation(m *member) {
	standIn, now := m.pod, e.clock.Now()
	// One that another scheduler has yet to place is that scheduler's to report on.
	if standIn.Pending() && (!e.owns(standIn) || m.flight != nil) {
		return
	}
	nodeExists := e.ledger.Node(standIn.Reservation.Object.Status.NodeName) != nil
	if status, differs := e.ledger.Reservations.Status(standIn, nodeExists, now); differs {
		e.writer.SetReservationStatus(standIn.Reservation, status, nil)
	}

	again := chore{keepReservation, string(standIn.UID)}
	if at, expires := reservation.Expiry(standIn); expires && at.After(now) {
		e.chores.Set(again, at)
	} else if expires && m.waiting != nil {
		e.markStale(m)
		e.refreshJobs()
	}
	if at, ended := reservation.Collectable(standIn, nodeExists, e.settings.Reservations); ended {
		// Waiting for the next sweep lets users see how it ended.
		interval := e.settings.Reservations.GCInterval
		e.chores.Set(chore{collectReservation, string(standIn.UID)}, now.Add(max(at.Sub(now), 0)).Truncate(interval).Add(interval))
	}
}

func (e *Engine) collectReservation(standIn *model.Pod) {
	nodeExists := e.ledger.Node(standIn.Reservation.Object.Status.NodeName) != nil
	if at, ended := reservation.Collectable(standIn, nodeExists, e.settings.Reservations); ended && !at.After(e.clock.Now()) {
		e.writer.DeleteReservation(standIn.Reservation)
	} else {
		e.planUpkeep(standIn)
	}
}

func (e *Engine) forgetReservation(standIn *model.Pod) {
	e.reservations.Delete(standIn.UID)
	e.chores.Stop(chore{keepReservation, string(standIn.UID)})
	e.chores.Stop(chore{collectReservation, string(standIn.UID)})

	node := e.ledger.Node(standIn.Reservation.Object.Status.NodeName)
	if node == nil || !e.settings.Reservations.CleanExpiredAllocated {
		return
	}
	for claim := range node.Claims() {
		if claim.Pod.NodeName != "" && claim.Pod.Reservations.Allocated == standIn.UID || claim.Reservation == standIn.UID {
			e.writer.RemoveAnnotation(claim.Pod, keys.AnnotationReservationAllocated)
		}
	}
}
