package engine

import (
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/status"
)

// explain sets why a member waits. A nil reason is not written.
func (e *Engine) explain(m *member, reason model.Reason) {
	m.reason = reason
	e.writeReasonWhenDue(m)
	if reason != nil && m.pod.Gang.NeedsPodGroup {
		e.status.MemberRefused(m.pod.Gang.ID, reason.Code())
	}
	if len(m.pod.Object.Spec.ResourceClaims) > 0 && e.inGang(m.pod) {
		e.timers.Set(timer{freeDevices, m.pod.UID}, e.clock.Now())
	}
}

func (e *Engine) writeReasonWhenDue(m *member) {
	if m.reason != nil && !e.unobserved {
		e.timers.Set(timer{writeReason, m.pod.UID}, m.lastWrite.NextDue(e.forStatus(m), e.clock.Now()))
	}
}

func (e *Engine) writeReason(m *member) {
	if m == nil || m.reason == nil || e.expired(m.pod) {
		return
	}
	if tooEarly := e.status.WriteWaiting(e.forStatus(m), &m.lastWrite); tooEarly {
		e.writeReasonWhenDue(m)
	}
}

func (e *Engine) forStatus(m *member) status.Waiting {
	w := status.Waiting{Pod: m.pod, Reason: m.reason, NoReservation: noReservation(m.reason), Nominated: e.nominatedNode(m) != "", Peers: 1}
	if keep := e.keepOf(m.pod.UID); keep != nil || m.bindRequest != nil {
		node := e.ledger.Claim(m.pod.UID).Node
		w.Node, w.Held = node.Name, keep != nil && keep.State == ledger.Held
		w.Occupied = w.Held && !node.FreeFor(keep)
	}
	if start := e.startOf(m); start.Known() && m.reason.Code() != model.Booked {
		w.Reason = withNote{w.Reason, start}
	}
	if e.inGang(m.pod) {
		w.Peers = e.status.WaitingIn(m.pod.Gang.ID)
		if j := e.jobOf(m); j != nil {
			w.Peers = max(w.Peers, len(j.members))
		}
	}
	return w
}

func noReservation(reason model.Reason) string {
	for noted, has := reason.(withNote); has; noted, has = reason.(withNote) {
		reason = noted.Reason
	}
	if shortfall, ofGang := reason.(*gang.Shortfall); ofGang {
		reason = shortfall.Cause
	}
	if refusal, byNodes := reason.(*placement.Refusal); byNodes {
		return refusal.NoReservation
	}
	return ""
}
