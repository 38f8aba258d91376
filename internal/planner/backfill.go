package planner

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// Kept room counts as taken in the ledger's columns, so a job that fits beside it pays nothing
// for the time axis. Only one that does not gets a second try, in which time counts.

// startOverKeptRoom takes room that is kept for jobs which this one goes ahead of, that it will
// have left before they need it, or that they will not need.
func (a *attempt) startOverKeptRoom(ctx context.Context) bool {
	if a.planner.ledger.KeptCount() == 0 {
		return false
	}
	a.outranked = a.keptRoomToIgnore(backfilling)
	ignored, nodes := slices.Clone(a.outranked), a.planner.placer.Nodes()
	dated := a.datedNodes()
	if len(ignored)+len(dated) == 0 && !a.nominated() {
		return false
	}
	if a.overQuota() {
		if a.decision.Obstacles.BehindKeptRoom = len(ignored) > 0; a.nominated() {
			// Its evictions were planned as if holds took no quota.
			holds := a.holdsBeyond(ignored)
			ignored, nodes = append(ignored, holds...), without(nodes, holds)
		}
	}
	size := a.contender.newSizer()
	if size != nil && len(a.job.Least) > 1 && !size.enough(nodes) {
		return false
	}
	if !a.overQuota() && size != nil && !a.usesQuota() {
		ignored = slices.DeleteFunc(ignored, func(claim *ledger.Claim) bool { return size.places(claim.Node) == 0 })
	}
	loans := a.contender.loansOn(dated, size)
	return len(ignored)+len(loans) > 0 && a.startOver(ctx, overKeptRoom, ignored, loans, nodes)
}

// usesQuota reports whether members after the one that was refused might need a hold's charge gone.
func (a *attempt) usesQuota() bool {
	return len(a.job.Least) > 1 && a.planner.ledger.Quotas.HomeOf(a.job.Least[0]).Real()
}

// datedNodes returns those on which the job must respect a hold whose start is known.
func (a *attempt) datedNodes() (nodes []*ledger.Node) {
	seen := sets.New[*ledger.Node]()
	for claim := range a.planner.ledger.Dated() {
		if node := claim.Node; node.Facts != nil && countsTwice(node) && !seen.Has(node) &&
			!a.contender.ignores(claim, backfilling) && !a.contender.awaitsNominee(node) {
			seen.Insert(node)
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// countsTwice is false if no two claims on the node can have the same room one after the other.
func countsTwice(node *ledger.Node) bool { return len(node.Kept) > 0 && node.Timed+len(node.Kept) > 1 }

// loan is room that a node's columns count as taken, though it is free for as long as a job stays.
type loan struct {
	lender *ledger.Claim
	room   model.Resources
}

// loansOn takes the contender's sizer, which may be nil.
func (c *contender) loansOn(nodes []*ledger.Node, size *sizer) (loans []loan) {
	if len(nodes) == 0 {
		return nil
	}
	asked := model.Resources{}
	for pod := range c.job.pods {
		asked.Add(pod.Requests)
	}
	r := c.planner.rulerFor(asked.Names())
	for _, node := range nodes {
		// Room that is kept inside a Reservation is not idle meanwhile: it is the Reservation's.
		if size != nil && size.places(node) == 0 || slices.ContainsFunc(node.Kept, func(claim *ledger.Claim) bool { return claim.Reservation != "" }) {
			continue
		}
		l, counted := loan{room: model.Resources{}}, r.free(node, nil)
		for _, claim := range node.Kept {
			if c.ignores(claim, backfilling) {
				r.add(counted, claim)
			} else {
				l.lender = claim
			}
		}
		for i, least := range c.lineOf(node, &r).Least(c.stayOn(node)) {
			if least > max(counted[i], 0) {
				l.room[r.axes[i]] = least - counted[i]
			}
		}
		if len(l.room) > 0 {
			loans = append(loans, l)
		}
	}
	return loans
}

// startOver starts the job as if some kept room were free.
func (a *attempt) startOver(ctx context.Context, s stage, ignored []*ledger.Claim, loans []loan, nodes []*ledger.Node) bool {
	mark := a.tx.Checkpoint()
	for _, claim := range ignored {
		a.tx.Remove(claim.Pod.UID)
	}
	loans = slices.DeleteFunc(loans, func(l loan) bool { return a.planner.ledger.Claim(l.lender.Pod.UID) == nil })
	for _, l := range loans {
		a.tx.Lend(l.lender.Pod.UID, l.room)
	}
	if failed := a.start(ctx, s, nodes); failed != nil {
		a.tx.Rollback(mark)
		a.decision.Obstacles.Topics |= failed.topics
		return false
	}
	for _, l := range loans {
		a.altered = append(a.altered, l.lender)
	}
	if len(loans) > 0 || slices.ContainsFunc(ignored, func(claim *ledger.Claim) bool {
		return claim.State() == ledger.Booked || !a.contender.ignores(claim, staying)
	}) {
		a.pinDeadlines()
	}
	used := a.nodesUsed()
	for _, claim := range ignored {
		// A job that ends in time changes nothing for the holder.
		if a.tx.Restore(claim); used.Has(claim.Node) && (claim.State() == ledger.Nominated || a.contender.ignores(claim, staying)) {
			a.decision.Overlapped = append(a.decision.Overlapped, claim)
		}
	}
	return true
}
