package status

import (
	"iter"
	"maps"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

// SetReservation follows a Reservation that is new or updated, or whose bind has failed.
func (k *Keeper) SetReservation(standIn *model.Pod) {
	k.reservations[standIn.UID] = standIn
	k.syncReservationSoon(standIn)
}

// RemoveReservation undoes [Keeper.SetReservation].
func (k *Keeper) RemoveReservation(standIn *model.Pod) {
	delete(k.reservations, standIn.UID)
	k.timers.Stop(timer{syncReservation, string(standIn.UID)})
	k.timers.Stop(timer{collectReservation, string(standIn.UID)})

	node := k.nodeOf(standIn)
	if node == nil || !k.Reservations.CleanExpiredAllocated {
		return
	}
	for claim := range node.Claims() {
		if claim.Pod.NodeName != "" && claim.Pod.Reservations.Allocated == standIn.UID || claim.Reservation == standIn.UID {
			k.Writer.RemoveAnnotation(claim.Pod, keys.AnnotationReservationAllocated)
		}
	}
}

// StandIns yields every Reservation, in no order.
func (k *Keeper) StandIns() iter.Seq[*model.Pod] { return maps.Values(k.reservations) }

// NodeRemoved ends the Reservations on a node that has been deleted.
func (k *Keeper) NodeRemoved(name string) {
	for _, standIn := range k.reservations {
		if standIn.Reservation.Object.Status.NodeName == name {
			k.syncReservationSoon(standIn)
		}
	}
}

// ClaimChanged updates the Reservation that a claim draws or drew on, if any.
func (k *Keeper) ClaimChanged(owner *ledger.Claim) {
	standIn := k.reservations[owner.Reservation]
	if standIn == nil {
		return
	}
	if standIn.Reservation.AllocateOnce && owner.Pod.NodeName != "" {
		// Others may be waiting for the rest of its room.
		k.timers.Set(timer{syncReservation, string(standIn.UID)}, k.Clock.Now())
	}
	k.syncReservationSoon(standIn)
}

func (k *Keeper) nodeOf(standIn *model.Pod) *ledger.Node {
	return k.Ledger.Node(standIn.Reservation.Object.Status.NodeName)
}

func (k *Keeper) syncReservationSoon(standIn *model.Pod) {
	k.timers.Set(timer{syncReservation, string(standIn.UID)}, k.Clock.Now().Add(SettleTime))
}

// syncReservation brings a Reservation's status up to date, and ends it when it expires.
func (k *Keeper) syncReservation(standIn *model.Pod) {
	// One that another scheduler has yet to place is that scheduler's to report on.
	if standIn.Pending() && (!k.Owns(standIn) || k.Binding(standIn.UID)) {
		return
	}
	now, nodeExists := k.Clock.Now(), k.nodeOf(standIn) != nil
	if status, differs := k.Ledger.Reservations.Status(standIn, nodeExists, now); differs {
		k.Writer.SetReservationStatus(standIn.Reservation, status, nil)
	}

	if at, expires := reservation.Expiry(standIn); expires && at.After(now) {
		k.timers.Set(timer{syncReservation, string(standIn.UID)}, at)
	} else if expires && standIn.Pending() {
		k.Expired(standIn.UID)
	}
	if at, ended := reservation.Collectable(standIn, nodeExists, k.Reservations); ended {
		// Waiting for the next sweep lets users see how it ended.
		interval := k.Reservations.GCInterval
		k.timers.Set(timer{collectReservation, string(standIn.UID)}, now.Add(max(at.Sub(now), 0)).Truncate(interval).Add(interval))
	}
}

func (k *Keeper) collectReservation(standIn *model.Pod) {
	if at, ended := reservation.Collectable(standIn, k.nodeOf(standIn) != nil, k.Reservations); ended && !at.After(k.Clock.Now()) {
		k.Writer.DeleteReservation(standIn.Reservation)
	} else {
		k.syncReservationSoon(standIn)
	}
}
