package ledger

import (
	"iter"
	"maps"
	"math"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// BookingKeep returns the keep of a booking for that span, as yet without members.
func BookingKeep(span model.Window) *Keep {
	return &Keep{State: Booked, Priority: math.MaxInt32, Start: model.Start{At: span.From, Promised: true}}
}

// Book keeps room on a node, which need not exist, as the booking's status says.
func (l *Ledger) Book(standIn *model.Pod, nodeName string) {
	keep := BookingKeep(standIn.Span())
	keep.Members = []types.UID{standIn.UID}
	l.put(standIn, nodeName, "", keep)
}

// Bookings yields, in no order, the keep of each booking that has not begun.
func (l *Ledger) Bookings() iter.Seq[*Keep] { return maps.Keys(l.index.bookings) }

// HasBookings reports whether [Ledger.Bookings] yields any.
func (l *Ledger) HasBookings() bool { return len(l.index.bookings) > 0 }

// Booked yields the claims of those bookings, in no order.
func (l *Ledger) Booked() iter.Seq[*Claim] {
	return l.KeptWhere(func(rank *Keep) bool { return rank.State == Booked })
}
