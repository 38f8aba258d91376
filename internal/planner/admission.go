package planner

import (
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// requestFor asks for any node, in free room or in the member's Reservations.
func (p *Planner) requestFor(m *member) placement.Request {
	request := placement.Request{Subject: m.Subject}
	if p.settings.Profiles[m.Pod.Profile].Reservations {
		request.Reservations, request.ReservedOnly = p.ledger.Usable(m.Pod), m.Pod.Reservations.Required
	}
	return request
}

// requestOn asks whether a member fits a node on which room is being made. Load and
// extenders are checked apart, since both still see the victims.
func (p *Planner) requestOn(m *member, node *ledger.Node) placement.Request {
	request := p.requestFor(m)
	request.Only, request.IgnoreLoad, request.SkipExtenders, request.DryRun = node, true, true, true
	return request
}

// admit returns nil if the pod's quotas would have it. from is the Reservation that it
// would draw on, if any.
func (p *Planner) admit(pod *model.Pod, from *reservation.Info, borrows bool) *quota.Refusal {
	if !p.settings.Profiles[pod.Profile].Quotas {
		return nil
	}
	var draw *quota.Draw
	if from != nil {
		draw = &quota.Draw{StandIn: from.StandIn, Amount: from.Usable()}
	}
	if p.calendar != nil && p.calendar.books {
		return p.calendar.admit(pod, draw)
	}
	refusal := p.ledger.Quotas.Admit(pod, draw)
	if refusal != nil && (!borrows || !p.ledger.Quotas.Lendable(refusal)) {
		return refusal
	}
	if p.calendar != nil {
		return p.calendar.admit(pod, draw)
	}
	return nil
}

// paidFor returns the Reservations whose charge would let a member into its quota.
func (p *Planner) paidFor(m *member, reservations []*reservation.Info, borrows bool) []*reservation.Info {
	return slices.DeleteFunc(slices.Clone(reservations), func(info *reservation.Info) bool {
		return m.Pod.Reservations.Ignored || p.admit(m.Pod, info, borrows) != nil
	})
}

// withPayer lets an owner that runs outside its Reservations take over the charge of one.
func (p *Planner) withPayer(m *member, choice placement.Choice, borrows bool) placement.Choice {
	if choice.Reservation != nil {
		return choice
	}
	reservations := p.requestFor(m).Reservations
	if len(reservations) == 0 {
		return choice
	}
	quotaIsFull := p.admit(m.Pod, nil, borrows) != nil
	if quotaIsFull {
		reservations = p.paidFor(m, reservations, borrows)
	}
	if payer := p.ledger.PayerElsewhere(m.Pod, reservations, quotaIsFull); payer != nil {
		choice.Pod = choice.Pod.ChargedTo(payer.StandIn.UID)
	}
	return choice
}

// payerOf returns the Reservation whose charge a choice takes over, or nil.
func (p *Planner) payerOf(choice placement.Choice) *reservation.Info {
	if choice.Reservation != nil {
		return choice.Reservation
	}
	return p.ledger.Reservations.Get(choice.Pod.Reservations.Charged)
}
