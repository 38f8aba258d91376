package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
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

func (e *Engine) keep(p *promise, m *member, nodeName string, drawsOn types.UID) {
	p.members, m.promise, e.promised[m.pod.UID] = append(p.members, m), p, m
	e.ledger.Put(m.pod, nodeName, drawsOn)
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
	node := m.pod.Object.Status.NominatedNodeName
	if m.attempts > 0 || m.reason != nil || !e.owns(m.pod) || node == e.nominatedNode(m) {
		return
	}
	e.breakPromise(m.promise)
	if node != "" {
		e.keep(&promise{priority: m.pod.Priority}, m, node, "")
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
			a.kept = map[*member]*ledger.Node{}
		}
		claim := a.ledger.Claim(m.pod.UID)
		a.had, promises = append(a.had, keptRoom{m, m.promise, claim}), append(promises, m.promise)
		if node := a.ledger.Node(claim.Node.Name); node != nil {
			a.kept[m] = node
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
		a.keep(o.promise, a.pending[seat.Pod.UID], seat.Node.Name, seat.Reservation)
	}
	unchanged = len(o.seats) == len(a.had)
	for _, had := range a.had {
		if now := a.ledger.Claim(had.pod.UID); now == nil || now.Node.Name != had.claim.Node.Name || had.promise != o.promise && len(o.placed) == 0 {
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
		seats[i] = preempt.Seat{Member: preempt.Member{Subject: a.subjectOf(had.member)}, Node: had.claim.Node, Reservation: had.claim.Reservation}
	}
	return seats
}

// noteProgress lets the jobs with room kept on a node know that a pod has left it.
func (e *Engine) noteProgress(node *ledger.Node) {
	if len(e.promised) == 0 {
		return
	}
	for claim := range node.Claims() {
		if m := e.promised[claim.Pod.UID]; m != nil {
			if m.promise.hold != nil {
				m.promise.hold.progressed = e.clock.Now()
			}
			if !slices.Contains(e.waking.progressed, m.promise) && m.attempts > 0 {
				e.waking.progressed = append(e.waking.progressed, m.promise)
			}
			e.chores.Set(chore{retryJob, string(m.pod.UID)}, time.Time{})
		}
	}
}
