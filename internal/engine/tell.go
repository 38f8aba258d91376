package engine

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/reservation"
)

const (
	// passingWait is how long a wait that usually ends by itself goes untold.
	passingWait = time.Second
	// retellAfter spaces the writes that change a message but not its reason.
	retellAfter = 2 * time.Second
)

// told is the last reason that was handed to the writer for a member.
type told struct {
	Wait
	// version is the object's resource version at the time.
	version string
	at      time.Time
}

// explain sets why a member waits. A nil reason is not told.
func (e *Engine) explain(m *member, reason model.Reason) {
	m.reason = reason
	e.planTelling(m)
}

func (e *Engine) planTelling(m *member) {
	if m.reason == nil {
		return
	}
	at := e.clock.Now()
	switch code := m.reason.Code(); {
	case e.nominatedNode(m) != m.told.NominatedNode:
	case code == m.told.Code:
		at = m.told.at.Add(retellAfter)
	case code == model.WaitingForGang || code == model.Preparing:
		at = at.Add(passingWait)
	}
	e.chores.Set(chore{tellReason, string(m.pod.UID)}, at)
}

// tell writes a member's reason on it, unless it is there already.
func (e *Engine) tell(m *member) {
	if m == nil || m.reason == nil || e.expired(m.pod) {
		return
	}
	pod := m.pod
	now := told{Wait: Wait{m.reason.Code(), m.reason.String(), e.nominatedNode(m)}, version: versionOf(pod), at: m.told.at}
	if now == m.told {
		return
	}
	if pod.Reservation != nil {
		status, differs := reservation.Waiting(pod, now.Code, now.Message, e.clock.Now())
		if !differs {
			return
		}
		e.writer.SetReservationStatus(pod.Reservation, status, eventsFor(m.reason, now.Message))
	} else {
		if saysSo(pod.Object, now.Wait) {
			return
		}
		e.writer.SetWaiting(pod, now.Wait, eventsFor(m.reason, now.Message))
	}
	now.at = e.clock.Now()
	m.told = now
}

func versionOf(pod *model.Pod) string {
	if pod.Reservation != nil {
		return pod.Reservation.Object.ResourceVersion
	}
	return pod.Object.ResourceVersion
}

func saysSo(pod *corev1.Pod, wait Wait) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition.Status == corev1.ConditionFalse && condition.Reason == string(wait.Code) &&
				condition.Message == wait.Message && pod.Status.NominatedNodeName == wait.NominatedNode
		}
	}
	return false
}

func eventsFor(reason model.Reason, message string) []Event {
	switch reason.Code() {
	case model.Invalid:
		// The object at fault has had its warning.
		return nil
	case model.Preparing:
		return []Event{{Reason: string(model.Preparing), Message: message}}
	}
	events := []Event{{Warning: true, Reason: "FailedScheduling", Message: message}}
	if noted, has := reason.(withNote); has {
		reason = noted.Reason
	}
	if shortfall, ofGang := reason.(*gang.Shortfall); ofGang {
		reason = shortfall.Cause
	}
	if refusal, byNodes := reason.(*placement.Refusal); byNodes && refusal.NoReservation != "" {
		events = append(events, Event{Warning: true, Reason: "FailedScheduling-Reservation", Message: refusal.NoReservation})
	}
	return events
}
