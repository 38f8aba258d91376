package planner

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/timeline"
)

// startAsOwner starts a job in Reservations that share their nodes or their quota with kept
// room, which counts as taken before it is free, and would hide theirs. It reports false, and
// changes nothing, for any other job.
func (p *Planner) startAsOwner(ctx context.Context, tx *ledger.Tx, job *Job) (Decision, bool) {
	if p.ledger.KeptCount() == 0 {
		return Decision{}, false
	}
	nodes, ends, paid, booked := sets.New[*ledger.Node](), time.Time{}, false, false
	for pod := range job.pods {
		for _, owned := range p.ledger.Usable(pod) {
			if node := p.ledger.Claim(owned.StandIn.UID).Node; len(node.Kept) > 0 {
				nodes.Insert(node)
			}
			if p.settings.Quotas.ChargeReservations && !owned.Placeholder() && p.ledger.Quotas.HomeOf(owned.StandIn) == p.ledger.Quotas.HomeOf(pod) {
				paid, booked = true, booked || owned.StandIn.Span().Exists()
			}
			ends = model.Earlier(ends, owned.StandIn.Span().Until)
		}
	}
	if len(nodes) == 0 && ends.IsZero() && !paid {
		return Decision{}, false
	}
	var beside []*ledger.Claim
	var next time.Time
	home := p.ledger.Quotas.HomeOf(job.Members[0].Pod)
	for claim := range p.ledger.Booked() {
		if nodes.Has(claim.Node) {
			beside = append(beside, claim)
		}
		if start := claim.Keep.Start.At; reached(ends, start) && (nodes.Has(claim.Node) || home.Real() && p.ledger.Quotas.HomeOf(claim.Pod) == home) {
			next = model.Earlier(next, start)
		}
	}
	if paid = paid && home.Real(); !paid && len(beside) == 0 && next.IsZero() && len(p.loansToOwners(nodes, nil, ends)) == 0 {
		return Decision{}, false
	}

	owner := p.leavingBy(*job, next)
	a := p.begin(ctx, tx, &owner)
	if a.contender = p.contenderOf(&owner, a.had); paid {
		// Its Reservation has paid for it, however many jobs hold the same quota. A booking's start waits for no nominee either.
		waits := func(rank *ledger.Keep) bool {
			return rank.State == ledger.Held || booked && rank.State == ledger.Nominated
		}
		for _, claim := range slices.Collect(p.ledger.KeptWhere(waits)) {
			a.altered = append(a.altered, claim)
			tx.Release(claim.Pod.UID)
		}
	}
	ignored := slices.DeleteFunc(slices.Clone(beside), func(claim *ledger.Claim) bool { return !a.contender.ignores(claim, backfilling) })
	drawsOnOne := func(choice placement.Choice) bool { return choice.Reservation != nil }
	runsOutside := func(choice placement.Choice) bool { return choice.Reservation == nil }
	if a.invalid != nil || !a.startOver(ctx, unrecorded, ignored, p.loansToOwners(nodes, ignored, ends), p.placer.Nodes()) ||
		!slices.ContainsFunc(a.decision.Placed, drawsOnOne) || paid && !booked && slices.ContainsFunc(a.decision.Placed, runsOutside) || job.Consultation.HasQuestions() {
		tx.Abort()
		return Decision{}, false
	}
	a.settleKeptRoom(ctx)
	a.log(ctx)
	return a.decision, true
}

// leavingBy returns the job with run times that end in time for a booking, unless start is zero.
func (p *Planner) leavingBy(job Job, start time.Time) Job {
	job.Members, job.Progress = slices.Clone(job.Members), Progress{}
	now := p.clock.Now()
	for i, s := range job.Members {
		lifetime := s.Pod.Lifetime
		lifetime.Declared = (start.Sub(now) - gracePeriodOf(s.Pod) - evictionLead).Truncate(time.Second)
		if !start.IsZero() && lifetime.Yields && lifetime.Declared > 0 && !reached(p.clears(s.Pod, now, now), start) {
			job.Members[i] = p.placer.Prepare(s.Pod.WithLifetime(lifetime))
		}
	}
	return job
}

// loansToOwners makes up for what kept room has overdrawn some nodes by. It was planned
// beside their Reservations, so an owner that stays inside one is not in its way. Only a
// booking counts on a Reservation to end.
func (p *Planner) loansToOwners(nodes sets.Set[*ledger.Node], ignored []*ledger.Claim, ends time.Time) (loans []loan) {
	lifted := podsOf(ignored)
	for node := range nodes {
		l, later := loan{room: model.Resources{}}, false
		for _, claim := range node.Kept {
			if !lifted.Has(claim.Pod.UID) {
				l.lender, later = claim, later || claim.State() == ledger.Booked && reached(ends, claim.Keep.Start.At)
			}
		}
		if l.lender == nil || later {
			continue
		}
		r := p.rulerFor(node.Facts.Allocatable.Names())
		free, kept := r.free(node, nil), make(timeline.Room, len(r.axes))
		for _, claim := range node.Kept {
			if lifted.Has(claim.Pod.UID) {
				r.add(free, claim)
			} else if claim.Reservation == "" {
				r.add(kept, claim)
			}
		}
		for i, amount := range free {
			// A node that running pods have overfilled stays so.
			if overdrawn := min(-amount, kept[i]); overdrawn > 0 {
				l.room[r.axes[i]] = overdrawn
			}
		}
		if len(l.room) > 0 {
			loans = append(loans, l)
		}
	}
	return loans
}
