package quota

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// A booking is not charged before it starts. Limits are checked for the times to come
// instead, by supposing the charges that will have come and gone by then.

// Booked is what some bookings will be charged. It is valid until a quota is edited.
type Booked struct{ charges supposition }

// AddBooking adds one that has a node in that pool.
func (b *Books) AddBooking(to *Booked, pool model.PoolName, standIn *model.Pod) {
	if b.settings.ChargeReservations {
		to.charges = to.charges.with(b.current(), b.chargeOf(pool, standIn, standIn.Requests, nil), 0, 1)
	}
}

// Moment is how the books will differ at some time.
type Moment struct {
	At     time.Time
	Booked []*Booked
	// Gone is the pods that will have left.
	Gone []types.UID
}

// AdmitAt is [Books.Admit] for another time. Shares do not count, since nobody knows what they will be.
func (b *Books) AdmitAt(pod *model.Pod, from *Draw, then *Moment) *Refusal {
	return b.admit(pod, from, then)
}

func (b *Books) supposeMoment(s supposition, then *Moment) supposition {
	for _, uid := range then.Gone {
		if e := b.entries[uid]; e != nil {
			s = s.with(b.tree, e.placed, 0, -1)
		}
	}
	for _, booked := range then.Booked {
		s = append(s, booked.charges...)
	}
	return s
}

func isShare(c check) bool { return c.bound == shareBound }

// Ahead reports whether the limit would be passed at the time of a booking, and not now.
func (r *Refusal) Ahead() bool { return !r.when.IsZero() }

// Overbooked is the reason of a booking that would let its quota close more of the cluster
// to others than it could ever use at once.
type Overbooked struct {
	quota   string
	limit   Limit
	lacking []corev1.ResourceName
}

// Code implements [model.Reason].
func (*Overbooked) Code() model.ReasonCode { return model.WaitingForQuota }

func (o *Overbooked) String() string {
	return fmt.Sprintf("the nodes that quota %s has booked for other times do not suit it, and with more nodes its bookings would cover more %v than its %s allows",
		o.quota, o.lacking, o.limit)
}

// AdmitBooked returns nil if the stand-in's quota may have bookings on so much room, at
// whatever times. Pods with no declared end can use none of that room in the meantime, so an
// isolated tenant gets no more of it than it could have in one Reservation.
func (b *Books) AdmitBooked(standIn *model.Pod, room model.Resources) *Overbooked {
	if !b.settings.IsolateTenants || !b.HomeOf(standIn).Real() {
		return nil
	}
	asked := b.chargeOf(b.poolOf(standIn), standIn, room, nil)
	position := b.current().positionOf(asked.member)
	over := Overbooked{quota: position.node.quota.Name, limit: LimitMin}
	for _, amount := range asked.amounts {
		a := position.account(amount.resource)
		switch {
		case a == nil:
			continue
		case amount.value > a.max:
			over.limit = LimitMax
		case !position.protected || !a.minBinds() || amount.value <= a.min || a.leavesAllMins(max(amount.value-a.protectedUsed.clamped(), 0)):
			continue
		}
		over.lacking = append(over.lacking, amount.resource)
	}
	if len(over.lacking) == 0 {
		return nil
	}
	return &over
}
