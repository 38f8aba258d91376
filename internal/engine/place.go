package engine

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// place finds room for all that the job needs and as much more as fits, or
// leaves the ledger as it was.
func (a *attempt) place(ctx context.Context) outcome {
	o := a.placeMembers(ctx)
	if len(o.placed) > 0 {
		return o
	}
	if !a.borrows() && slices.ContainsFunc(o.refused, refusedByShare) {
		a.job.onLoan, o.postponed = true, true
		return o
	}
	// Room that is kept for others is taken only if there is no other.
	a.ignored = a.yields(true)
	yields, byQuota := slices.Clone(a.ignored), slices.ContainsFunc(o.refused, refusedByQuota)
	a.job.behindPromise = byQuota && len(yields) > 0
	if a.nominated && byQuota {
		// Its evictions were planned as if holds took no quota.
		holds := a.holdsBeyond(yields)
		yields, a.closed = append(yields, holds...), onNodesOf(holds)
		defer func() { a.closed = nil }()
	}
	if yields = a.worthTaking(yields, o); len(yields) > 0 {
		if over := a.placeOver(ctx, yields); len(over.placed) > 0 {
			return over
		}
	}
	return o
}

// borrows reports whether the job may go past its quota's share.
func (a *attempt) borrows() bool { return a.job.onLoan || len(a.had) > 0 }

func refusedByShare(r refused) bool {
	refusal, byQuota := r.reason.(*quota.Refusal)
	return byQuota && refusal.MayBeLent()
}

// placeOver places the job as if other jobs' promises were not there. Those that
// it has come in the way of then plan again.
func (a *attempt) placeOver(ctx context.Context, promises []*ledger.Claim) outcome {
	for _, claim := range promises {
		a.tx.Remove(a.ledger.Claim(claim.Pod.UID))
	}
	o := a.placeMembers(ctx)
	for _, claim := range promises {
		a.tx.Place(claim.Pod, claim.Node, claim.Reservation)
		if slices.ContainsFunc(o.placed, func(p placed) bool { return p.Node == claim.Node }) {
			a.wake(a.jobOf(a.pending[claim.Pod.UID]))
		}
	}
	return o
}

func (a *attempt) placeMembers(ctx context.Context) outcome {
	if a.job.whole() {
		return a.placeWhole(ctx)
	}
	r := round{attempt: a, skip: a.closed}
	r.try(ctx, a.job.members[0])
	return r.outcome
}

// round is one pass over a job's members.
type round struct {
	*attempt
	strategy
	trial *placement.Trial
	skip  func(*ledger.Node) bool
	outcome
}

// try places one member in the transaction, and reports whether it could.
func (r *round) try(ctx context.Context, m *member) bool {
	request, reason := r.requestFor(m)
	var choice placement.Choice
	if reason == nil {
		choice, reason = r.choose(ctx, m, request)
		if choice.Booking == nil && len(request.Bookings) > 0 {
			choice, reason = r.outsideReservations(ctx, m, request, choice, reason)
		}
	}
	if reason != nil {
		r.refused = append(r.refused, refused{m, reason})
		return false
	}
	r.tx.Place(choice.Pod, choice.Node, choice.DrawsOn())
	if choice.Setup != nil {
		r.tx.OnRollback(func() { choice.Setup.Cancel(ctx) })
	}
	r.placed = append(r.placed, placed{m, choice})
	return true
}

// outsideReservations lets an owner that got into none of its Reservations draw on the charge of one.
func (r *round) outsideReservations(ctx context.Context, m *member, request placement.Request,
	choice placement.Choice, reason model.Reason) (placement.Choice, model.Reason) {
	payer := r.ledger.PayerElsewhere(m.pod, request.Bookings, request.ReservedOnly)
	if payer != nil && request.ReservedOnly {
		request.ReservedOnly = false
		choice, reason = r.choose(ctx, m, request)
	}
	if payer != nil && reason == nil && choice.Booking == nil {
		choice.Pod = choice.Pod.ChargedTo(payer.StandIn.UID)
	}
	return choice, reason
}

func (r *round) choose(ctx context.Context, m *member, request placement.Request) (placement.Choice, model.Reason) {
	if node := r.kept[m]; node != nil && !r.pack && len(r.avoid) == 0 {
		kept := request
		kept.Only, kept.Planned, kept.IgnoreLoad = node, r.planned[m], r.nominated
		if choice, refusal := r.placer.Choose(ctx, kept); refusal == nil {
			return choice, nil
		}
	}
	return r.placer.Choose(ctx, request)
}

// requestFor says what room the member's quota and Reservations allow it.
func (r *round) requestFor(m *member) (placement.Request, model.Reason) {
	pod, profile := m.pod, r.settings.Profiles[m.pod.Profile]
	request := placement.Request{Subject: r.subjectOf(m), Pack: r.pack, Trial: r.trial, Skip: r.skip}
	if profile.Reservations {
		request.Bookings, request.ReservedOnly = r.ledger.Usable(pod), pod.Reservations.Required
	}
	refusal := r.admit(pod, nil)
	if refusal == nil {
		return request, nil
	}

	// A full quota may have paid for a Reservation already.
	request.ReservedOnly = true
	request.Bookings = slices.DeleteFunc(slices.Clone(request.Bookings), func(b *reservation.Booking) bool {
		return pod.Reservations.Ignored || r.admit(pod, &quota.Draw{StandIn: b.StandIn, Amount: b.Usable()}) != nil
	})
	if len(request.Bookings) == 0 {
		return request, refusal
	}
	return request, nil
}

func (a *attempt) admit(pod *model.Pod, draw *quota.Draw) *quota.Refusal {
	if !a.settings.Profiles[pod.Profile].Quotas {
		return nil
	}
	refusal := a.ledger.Quotas.Admit(pod, draw)
	if refusal != nil && a.borrows() && a.ledger.Quotas.Lendable(refusal) {
		return nil
	}
	return refusal
}
