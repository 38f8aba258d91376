package planner

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
)

// use is how a job would use room that is kept for another.
type use uint8

const (
	// staying is for a job that may still be there when the room is needed.
	staying use = iota
	// backfilling is for one that starts now, and so ends by its declared run time.
	backfilling
)

// contender is a job, as far as that decides which of the others' kept room it may take.
//
// Holds cannot wait for each other in a ring. Among those of equal standing, a promised
// one waits for no other, and the rest wait only for those and for older ones.
type contender struct {
	planner *Planner
	job     *Job
	now     time.Time
	policy.Standing
	stay policy.Stay
	// leaves is by when a booking can count on it to be gone if it starts now, and leavesIfLater if it
	// must wait for room. Each is zero for never, and in a cluster without bookings.
	leaves, leavesIfLater time.Time
	// own is the room that is kept for it, on ownNodes, or nil.
	own      *ledger.Keep
	ownNodes sets.Set[*ledger.Node]
	// inLine says that it has a hold or is getting one, and so goes ahead of later turns.
	inLine bool
	turn   ledger.Turn
	// firstHeld is the job's [Job.FirstHeld].
	firstHeld time.Time
}

// contenderOf is given the claims that are kept for the job.
func (p *Planner) contenderOf(job *Job, kept []*ledger.Claim) contender {
	now := p.clock.Now()
	c := contender{planner: p, job: job, now: now, Standing: p.Standing(job), stay: p.stayOf(job, now), turn: job.Turn, firstHeld: job.FirstHeld}
	if p.ledger.HasBookings() {
		c.leaves, c.leavesIfLater = p.jobClears(job, now), p.jobClears(job, now.Add(victimsLeaveIn))
	}
	if len(kept) > 0 {
		c.own, c.ownNodes, c.inLine = kept[0].Keep, nodesOf(kept), kept[0].State() == ledger.Held
	}
	// A Reservation without a priority goes ahead of no hold that came before its own.
	if !c.Ranked {
		c.turn.Created = model.Earlier(job.FirstHeld, now)
	}
	return c
}

// holding returns what the job will be once it has that hold.
func (c *contender) holding(keep *ledger.Keep, nodes sets.Set[*ledger.Node]) *contender {
	holder := *c
	holder.own, holder.ownNodes, holder.firstHeld = keep, nodes, model.Earlier(c.firstHeld, c.now)
	return &holder
}

func (c *contender) nominated() bool { return c.own != nil && c.own.State == ledger.Nominated }
func (c *contender) promised() bool  { return c.own != nil && c.own.Start.Promised }

// mayIgnore is false if ignores is for all kept room of that state, priority and borrowing.
func (c *contender) mayIgnore(rank *ledger.Keep, how use) bool {
	if rank.State == ledger.Booked {
		return !c.leaves.IsZero()
	}
	return c.Outranks(rank) || rank.State == ledger.Held &&
		(c.IgnoresHold(rank) || c.nominated() || c.inLine && c.Equals(rank) || how == backfilling && c.stay.Limited())
}

// ignores reports whether the job may take another's kept room.
func (c *contender) ignores(claim *ledger.Claim, how use) bool {
	keep := claim.Keep
	switch {
	case keep.State == ledger.Booked && c.awaitsNominee(claim.Node):
		return false
	case keep.State == ledger.Booked && how == backfilling:
		return reached(c.leaves, keep.Start.At)
	case keep.State == ledger.Booked:
		return reached(c.leavesIfLater, keep.Start.At)
	case c.own != nil && c.own.State == ledger.Booked && c.ownNodes.Has(claim.Node):
		return true
	}
	if keep.State == ledger.Nominated {
		if !c.Outranks(keep) {
			return false
		}
		quotas := c.planner.ledger.Quotas
		claimant := policy.Claimant{Home: quotas.HomeOf(c.job.Members[0].Pod), Critical: c.Critical}
		return policy.MayDisplace(&c.planner.settings, &claimant, c.WithinMin, quotas.HomeOf(claim.Pod))
	}
	return c.IgnoresHold(keep) || c.nominated() && c.ownNodes.Has(claim.Node) || c.precedes(claim) || how == backfilling && c.stay.EndsBy(keep.Start.At)
}

// awaitsNominee reports whether the job is interruptible, and must leave a node's booked room alone until
// a nominee has started there. The nominee cannot tell whose room it is in, and would evict it again.
func (c *contender) awaitsNominee(node *ledger.Node) bool {
	return c.job.Members[0].Pod.Lifetime.Interruptible && !c.nominated() && slices.ContainsFunc(node.Kept, func(claim *ledger.Claim) bool {
		return claim.State() == ledger.Nominated && !c.ignores(claim, staying)
	})
}

func (c *contender) precedes(held *ledger.Claim) bool {
	return c.inLine && c.Equals(held.Keep) && !held.Keep.Start.Promised && (c.turn.Before(held.Keep.Turn) || c.promised() && c.ownNodes.Has(held.Node))
}

// isBehind reports whether a hold that the job must respect is on the node.
func (c *contender) isBehind(node *ledger.Node) bool {
	for _, claim := range node.Kept {
		if claim.State() == ledger.Held && !c.ignores(claim, staying) {
			return true
		}
	}
	return false
}
