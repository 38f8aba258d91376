package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
)

// keepOf returns nil unless room is kept for the pod.
func (e *Engine) keepOf(uid types.UID) *ledger.Keep {
	if claim := e.ledger.Claim(uid); claim != nil {
		return claim.Keep
	}
	return nil
}

// nominatedNode is empty unless pods are leaving a node for the member's sake.
func (e *Engine) nominatedNode(m *member) string {
	if claim := e.ledger.Claim(m.pod.UID); claim != nil && claim.State() == ledger.Nominated {
		return claim.Node.Name
	}
	return ""
}

// quieten has a job whose kept room keeps changing pause and wake nobody, and reports
// whether it has. Jobs could otherwise move out of each other's way without end.
func (e *Engine) quieten(j *job, decision *planner.Decision) bool {
	const mostMoves, period, pause = 8, 10 * time.Second, time.Second
	hold := j.hold()
	if decision.Keep == nil || len(decision.Released) == 0 && (hold == nil || !hold.changesTo(decision.Keep)) {
		return false
	}
	m := j.members[0]
	if e.clock.Since(m.movingSince) >= period {
		m.moves, m.movingSince = 0, e.clock.Now()
	}
	if m.moves++; m.moves <= mostMoves {
		return false
	}
	decision.Released, decision.Overlapped, m.backoffUntil = nil, nil, e.clock.Now().Add(pause)
	return true
}

// noteKeptRoom wakes the jobs that a decision's changes to kept room concern.
func (e *Engine) noteKeptRoom(decision *planner.Decision) {
	for _, claim := range decision.Released {
		if e.noteLeft(claim); decision.Keep == nil {
			e.noteProgress(claim.Node)
		} else {
			// Of the other holders there, only those that it overlaps have to plan again.
			e.waking.noteKept(claim.Node)
		}
	}
	for _, claim := range decision.Overlapped {
		e.wakeKept(claim)
	}
	for _, peer := range decision.Peers {
		e.wake(peer.UID)
	}
	for _, keep := range decision.Displaced {
		e.giveUp(keep)
	}
}

// giveUp frees kept room for whoever can use it, and lets its job try again. keep may be nil.
func (e *Engine) giveUp(keep *ledger.Keep) {
	if keep == nil {
		return
	}
	for _, uid := range keep.Members {
		e.dropPlace(uid)
		if m := e.pending[uid]; m != nil && e.keepOf(uid) == keep {
			m.callOffEviction()
			m.start = model.Start{}
			e.setHold(m, nil)
			e.release(m)
			e.markStale(m)
		}
	}
}

// adoptKeptRoom keeps the room for which an earlier leader has evicted pods, or which it held.
func (e *Engine) adoptKeptRoom(m *member) {
	if m.attempts > 0 || m.reason != nil || m.eviction != nil || m.replaces || !e.owns(m.pod) && !e.settings.Preemption.OthersNominees {
		return
	}
	nominated, held := model.Nomination(m.pod.Object), ""
	if e.owns(m.pod) && e.settings.Preemption.HoldAfter > 0 {
		held = model.HeldNode(m.pod.Object)
	}
	if held == "" && m.hold == nil && nominated == e.nominatedNode(m) {
		return
	}
	e.giveUp(e.keepOf(m.pod.UID))
	switch {
	case held != "":
		e.adoptHold(m, held)
	case nominated != "":
		e.ledger.Nominate(m.pod, nominated)
		if e.settings.Profiles[m.pod.Profile].Reservations {
			e.inherited.Insert(m.pod.UID)
		}
	}
	e.markStale(m)
}

// noteProgress lets the jobs with room kept on a node know that a pod has left it.
func (e *Engine) noteProgress(node *ledger.Node) {
	for _, claim := range node.Kept {
		e.wakeKept(claim)
	}
	e.waking.noteKept(node)
}

// withoutKeptRoom calls read while kept room counts as asked for in its quota, not as used.
func (e *Engine) withoutKeptRoom(read func()) {
	tx := e.ledger.Begin()
	defer tx.Abort()
	for _, claim := range slices.Collect(e.ledger.Kept()) {
		if claim.Reservation != "" || claim.Pod.Reservations.Charged != "" {
			// Its Reservation must get that much of its charge back.
			tx.Remove(claim.Pod.UID)
		} else {
			tx.Release(claim.Pod.UID)
		}
	}
	read()
}
