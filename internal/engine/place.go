package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// outcome is what became of a job's members.
type outcome struct {
	placed  []placed
	refused []refused
	// shortfall is set if the job could not start. Nothing is placed then.
	shortfall *gang.Shortfall
}

type placed struct {
	*member
	placement.Choice
}

type refused struct {
	*member
	reason model.Reason
}

func (o outcome) result() Result {
	switch {
	case len(o.placed) > 0:
		return Scheduled
	case o.brokeDown():
		return Failed
	}
	return Refused
}

func (o outcome) brokeDown() bool {
	return slices.ContainsFunc(o.refused, func(r refused) bool { return r.reason.Code() == model.SchedulerError })
}

// place finds room for all that the job needs and as much more as fits, or
// leaves the ledger as it was.
func (e *Engine) place(ctx context.Context, tx *ledger.Tx, j *job) outcome {
	for _, m := range j.members {
		m.attempts++
	}
	if j.whole() {
		return e.placeWhole(ctx, tx, j)
	}
	round := round{Engine: e, tx: tx}
	for _, m := range j.members {
		round.try(ctx, m)
	}
	return round.outcome
}

// round is one pass over a job's members.
type round struct {
	*Engine
	tx    *ledger.Tx
	trial *placement.Trial
	pack  bool
	outcome
}

// try places one member in the transaction, and reports whether it could.
func (r *round) try(ctx context.Context, m *member) bool {
	request, reason := r.requestFor(m)
	var choice placement.Choice
	if reason == nil {
		choice, reason = r.placer.Choose(ctx, request)
	}
	if reason != nil {
		r.refused = append(r.refused, refused{m, reason})
		return false
	}

	var drawsOn types.UID
	if choice.Booking != nil {
		drawsOn = choice.Booking.StandIn.UID
	}
	r.tx.Place(m.pod, choice.Node, drawsOn)
	if choice.Setup != nil {
		r.tx.OnRollback(func() { choice.Setup.Cancel(ctx) })
	}
	r.placed = append(r.placed, placed{m, choice})
	return true
}

// requestFor says what room the member's quota and Reservations allow it.
func (r *round) requestFor(m *member) (placement.Request, model.Reason) {
	pod, profile := m.pod, r.settings.Profiles[m.pod.Profile]
	request := placement.Request{Subject: r.subjectOf(m), Pack: r.pack, Trial: r.trial}
	if profile.Reservations {
		request.Bookings = r.ledger.Reservations.Matching(pod)
		request.ReservedOnly = pod.Reservations.Required
	}
	if !profile.Quotas {
		return request, nil
	}
	refusal := r.ledger.Quotas.Admit(pod, nil)
	if refusal == nil {
		return request, nil
	}

	// A full quota may have paid for a Reservation already.
	request.ReservedOnly = true
	request.Bookings = slices.DeleteFunc(slices.Clone(request.Bookings), func(b *reservation.Booking) bool {
		return pod.Reservations.Ignored || r.ledger.Quotas.Admit(pod, &quota.Draw{StandIn: b.StandIn, Amount: b.Usable()}) != nil
	})
	if len(request.Bookings) == 0 {
		return request, refusal
	}
	return request, nil
}
