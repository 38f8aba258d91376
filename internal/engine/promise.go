package engine

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/preempt"
)

// promise is room that is kept for a waiting job while other pods leave it: a
// nomination after evictions, or a hold. Each of its members has a claim in the
// ledger, so every rule keeps others out. It stands or falls as a whole.
type promise struct {
	members  []*member
	priority int32
	// hold is nil for a nomination.
	hold *hold
	// eviction is set while the writer has it, and thwarted once a part was refused.
	eviction *Eviction
	thwarted bool
}

// keptRoom is one member's part of a promise.
type keptRoom struct {
	*member
	promise *promise
	claim   *ledger.Claim
}

func (e *Engine) keep(p *promise, claimant *model.Pod, nodeName string, drawsOn types.UID) {
	m := e.pending[claimant.UID]
	p.members, m.promise, e.promised[m.pod.UID] = append(p.members, m), p, m
	e.ledger.Put(claimant, nodeName, drawsOn)
	e.ledger.Quotas.RemoveDemand(m.pod.UID)
}

// breakPromise gives the room to whoever can use it, and lets the job try again.
func (e *Engine) breakPromise(p *promise) {
	if p == nil {
		return
	}
	if p.eviction != nil {
		p.eviction.withdraw()
	}
	for _, m := range p.members {
		m.promise = nil
		delete(e.promised, m.pod.UID)
		if m.pod.Pending() {
			e.release(m)
			e.markStale(m)
		}
	}
	p.members = nil
}

// adoptNomination takes over what an earlier leader has promised a pod.
func (e *Engine) adoptNomination(m *member) {
	node := model.Nomination(m.pod.Object)
	if m.attempts > 0 || m.reason != nil || !e.owns(m.pod) || node == e.nominatedNode(m) {
		return
	}
	e.breakPromise(m.promise)
	if node != "" {
		e.keep(&promise{priority: m.pod.Priority}, m.pod, node, "")
		e.markStale(m)
	}
}

func (e *Engine) nominatedNode(m *member) string {
	if m.promise == nil || m.promise.hold != nil {
		return ""
	}
	return e.ledger.Claim(m.pod.UID).Node.Name
}

// takeBackPromises makes the job's own room free for it.
func (a *attempt) takeBackPromises() {
	var promises []*promise
	for _, m := range a.job.members {
		if m.promise == nil {
			continue
		}
		if a.kept == nil {
			a.kept, a.planned = map[*member]*ledger.Node{}, map[*member]*model.Pod{}
		}
		claim := a.ledger.Claim(m.pod.UID)
		a.had, promises = append(a.had, keptRoom{m, m.promise, claim}), append(promises, m.promise)
		if node := a.ledger.Node(claim.Node.Name); node != nil {
			a.kept[m], a.planned[m] = node, claim.Pod
		}
		a.nominated = m.promise.hold == nil

		m.promise.members = slices.DeleteFunc(m.promise.members, func(other *member) bool { return other == m })
		m.promise = nil
		delete(a.promised, m.pod.UID)
		a.ledger.Remove(m.pod.UID)
	}
	// Whoever is left in them has since gone to another job.
	for _, p := range promises {
		if len(p.members) > 0 {
			a.breakPromise(p)
		}
	}
	if len(a.had) > 0 {
		a.countDemand(a.job)
	}
}

// renewPromise keeps the room that the outcome calls for, and reports whether that
// is what was kept before.
func (a *attempt) renewPromise(o outcome) (unchanged bool) {
	for _, seat := range o.seats {
		a.keep(o.promise, seat.Claimant, seat.Node.Name, seat.Reservation)
	}
	unchanged = len(o.seats) == len(a.had)
	for _, had := range a.had {
		now := a.ledger.Claim(had.pod.UID)
		if now == nil || now.Node.Name != had.claim.Node.Name || !now.Pod.SameGrants(had.claim.Pod) || had.promise != o.promise && len(o.placed) == 0 {
			unchanged = false
			a.noteLeft(had.claim)
		}
		if eviction := had.promise.eviction; eviction != nil && had.promise != o.promise {
			eviction.withdraw()
		}
	}
	return unchanged
}

// asBefore is the outcome's seats, if the job is to keep just what it had.
func (a *attempt) asBefore() []preempt.Seat {
	seats := make([]preempt.Seat, len(a.had))
	for i, had := range a.had {
		seats[i] = preempt.Seat{
			Member:   preempt.Member{Subject: a.subjectOf(had.member)},
			Claimant: had.claim.Pod, Node: had.claim.Node, Reservation: had.claim.Reservation,
		}
	}
	return seats
}

// dropCrowdedOut ends, least first, the lesser nominations for which the job has left
// no room. Otherwise they would stand in the way of their equals and betters.
func (a *attempt) dropCrowdedOut(o outcome) {
	if len(a.ignored) == 0 {
		return
	}
	ignored := sets.New[types.UID]()
	for _, claim := range a.ignored {
		ignored.Insert(claim.Pod.UID)
	}
	nodes := sets.New[*ledger.Node]()
	for _, p := range o.placed {
		nodes.Insert(p.Node)
	}
	for _, seat := range o.seats {
		if o.promise.hold == nil && seat.Node.Facts != nil {
			nodes.Insert(seat.Node)
		}
	}
	for node := range nodes {
		for lesser := a.crowdedOutOf(node, ignored); lesser != nil; lesser = a.crowdedOutOf(node, ignored) {
			a.breakPromise(lesser.promise)
		}
	}
}

func (a *attempt) crowdedOutOf(node *ledger.Node, ignored sets.Set[types.UID]) (least *member) {
	staying := model.Resources{}
	for claim := range node.Claims() {
		other := a.promised[claim.Pod.UID]
		if other != nil && other.promise.hold != nil || a.planner.Leaving(claim.Pod) {
			continue
		}
		staying.Add(claim.Held)
		if other != nil && ignored.Has(other.pod.UID) &&
			(least == nil || cmp.Or(cmp.Compare(other.promise.priority, least.promise.priority), cmp.Compare(least.arrival, other.arrival)) < 0) {
			least = other
		}
	}
	for name, amount := range staying {
		if amount > node.Facts.Allocatable[name] {
			return least
		}
	}
	return nil
}

// noteProgress lets the jobs with room kept on a node know that a pod has left it.
func (e *Engine) noteProgress(node *ledger.Node) {
	if len(e.promised) == 0 {
		return
	}
	for claim := range node.Claims() {
		if m := e.promised[claim.Pod.UID]; m != nil {
			if !slices.Contains(e.waking.progressed, m.promise) && m.attempts > 0 {
				e.waking.progressed = append(e.waking.progressed, m.promise)
			}
			e.chores.Set(chore{retryJob, string(m.pod.UID)}, time.Time{})
		}
	}
}
