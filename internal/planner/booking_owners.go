package planner

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// startAsOwner starts a job in Reservations that share their nodes or their quota with a
// booking. That booking's room counts as taken, and would hide theirs. It reports false, and
// changes nothing, for any other job.
func (p *Planner) startAsOwner(ctx context.Context, tx *ledger.Tx, job *Job) (Decision, bool) {
	if !p.ledger.HasBookings() {
		return Decision{}, false
	}
	nodes, ends := sets.New[*ledger.Node](), time.Time{}
	for pod := range job.pods {
		for _, owned := range p.ledger.Usable(pod) {
			nodes.Insert(p.ledger.Claim(owned.StandIn.UID).Node)
			ends = model.Earlier(ends, owned.StandIn.Span().Until)
		}
	}
	if len(nodes) == 0 {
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
	if len(beside) == 0 && next.IsZero() {
		return Decision{}, false
	}

	owner := p.leavingBy(*job, next)
	a := p.begin(ctx, tx, &owner)
	a.contender = p.contenderOf(&owner, a.had)
	ignored := slices.DeleteFunc(slices.Clone(beside), func(claim *ledger.Claim) bool { return !a.contender.ignores(claim, backfilling) })
	drawsOnOne := func(choice placement.Choice) bool { return choice.Booking != nil }
	if a.invalid != nil || !a.startOver(ctx, unrecorded, ignored, p.loansToOwners(beside, ignored, ends), p.placer.Nodes()) ||
		!slices.ContainsFunc(a.decision.Placed, drawsOnOne) || job.Consultation.HasQuestions() {
		tx.Abort()
		return Decision{}, false
	}
	a.settleKeptRoom()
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
			job.Members[i] = p.placer.Prepare(s.Pod.Living(lifetime))
		}
	}
	return job
}

// loansToOwners makes up for what the bookings that begin before an owner's Reservation ends
// have overdrawn their nodes by. They were planned beside that Reservation, so an owner that
// stays inside it is not in their way.
func (p *Planner) loansToOwners(booked, ignored []*ledger.Claim, ends time.Time) (loans []loan) {
	lifted := podsOf(ignored)
	for node := range nodesOf(booked) {
		l, later := loan{room: model.Resources{}}, false
		for _, claim := range node.Kept {
			if claim.State() == ledger.Booked && !lifted.Has(claim.Pod.UID) {
				l.lender, later = claim, later || reached(ends, claim.Keep.Start.At)
			}
		}
		if l.lender == nil || later {
			continue
		}
		r := p.rulerFor(node.Facts.Allocatable.Names())
		free := r.free(node, nil)
		for _, claim := range node.Kept {
			if lifted.Has(claim.Pod.UID) {
				r.add(free, claim)
			}
		}
		for i, amount := range free {
			if amount < 0 {
				l.room[r.axes[i]] = -amount
			}
		}
		loans = append(loans, l)
	}
	return loans
}
