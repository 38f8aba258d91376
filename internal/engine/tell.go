package engine

import (
	"strings"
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
	// retellPerMember spaces them further for a large gang, to five writes a second in all.
	retellPerMember = 200 * time.Millisecond
	// quickChanges is how many changes of a member's gist are told before they are spaced too.
	quickChanges = 4
)

// gist is the part of a waiting pod's status that other programs act on.
type gist struct {
	code model.ReasonCode
	node string
	// won says that pods have been evicted for it on that node.
	won bool
}

// told is the last reason that was handed to the writer for a member.
type told struct {
	Wait
	gist gist
	// version is the object's resource version at the time.
	version string
	at      time.Time
	// changes counts the changes of gist, less one for each pause that has passed.
	changes int
}

// explain sets why a member waits. A nil reason is not told.
func (e *Engine) explain(m *member, reason model.Reason) {
	m.reason = reason
	e.planTelling(m)
	if len(m.pod.Object.Spec.ResourceClaims) > 0 && e.inGang(m.pod) {
		e.chores.Set(chore{freeDevices, string(m.pod.UID)}, e.clock.Now())
	}
}

// gistOf names the node of any room that the member has, so that autoscalers keep it.
func (e *Engine) gistOf(m *member) gist {
	g := gist{code: m.reason.Code(), won: e.nominatedNode(m) != ""}
	if m.flight != nil || e.keepOf(m.pod.UID) != nil {
		g.node = e.ledger.Claim(m.pod.UID).Node.Name
	}
	return g
}

func storedGist(pod *corev1.Pod) gist {
	return gist{model.ReasonCode(model.WhyWaiting(pod).Reason), pod.Status.NominatedNodeName, model.Nomination(pod) != ""}
}

// shownGist is what the member's status says, or will once the write in flight has landed.
func (m *member) shownGist() gist {
	if m.pod.Reservation != nil || m.told.version == versionOf(m.pod) {
		return m.told.gist
	}
	return storedGist(m.pod.Object)
}

// retellPause grows with the number of pods that are told the same.
func (e *Engine) retellPause(m *member) time.Duration {
	peers := 1
	if e.inGang(m.pod) {
		peers = e.podGroups.members[m.pod.Gang.ID].waiting
		if j := e.jobOf(m); j != nil {
			peers = max(peers, len(j.members))
		}
	}
	return max(retellAfter, time.Duration(peers)*retellPerMember)
}

func (e *Engine) planTelling(m *member) {
	if m.reason == nil {
		return
	}
	at, paused := e.clock.Now(), m.told.at.Add(e.retellPause(m))
	switch wanted, shown := e.gistOf(m), m.shownGist(); {
	case wanted == shown:
		at = paused
	case wanted.won && wanted != m.told.gist:
		// Nothing else keeps its room over a restart.
	case wanted.code == model.Preparing:
		at = at.Add(passingWait)
	case m.told.changes >= quickChanges && paused.After(at):
		at = paused
	case wanted.code == model.WaitingForGang && wanted.node == shown.node:
		at = at.Add(passingWait)
	}
	e.chores.Set(chore{tellReason, string(m.pod.UID)}, at)
}

// tell writes a member's reason on it, unless it is there already.
func (e *Engine) tell(m *member) {
	if m == nil || m.reason == nil || e.expired(m.pod) {
		return
	}
	pod, wanted, pause := m.pod, e.gistOf(m), e.retellPause(m)
	if paused := m.told.at.Add(pause); wanted == m.shownGist() && paused.After(e.clock.Now()) {
		// The change of gist that this was planned for has been undone.
		e.planTelling(m)
		return
	}
	now := told{Wait: Wait{wanted.code, m.reason.String(), wanted.node}, gist: wanted, version: versionOf(pod), at: e.clock.Now()}
	if e.keepOf(m.pod.UID) != nil && !wanted.won && !strings.Contains(now.Message, model.RoomHeld) {
		// The next leader would take the hold for a preemption.
		now.NominatedNode = ""
	}
	if now.Wait == m.told.Wait && now.version == m.told.version {
		return
	}
	if now.changes = max(m.told.changes-int(now.at.Sub(m.told.at)/pause), 0); wanted != m.shownGist() {
		now.changes = min(now.changes+1, quickChanges)
	}
	var events []Event
	// The members of a large gang get no event for a figure that has moved.
	if pause == retellAfter || wanted != storedGist(pod.Object) {
		events = eventsFor(m.reason, now.Message)
	}

	if pod.Reservation != nil {
		status, differs := reservation.Waiting(pod, now.Code, now.Message, e.clock.Now())
		if !differs {
			return
		}
		e.writer.SetReservationStatus(pod.Reservation, status, events)
	} else {
		if saysSo(pod.Object, now.Wait) {
			return
		}
		e.writer.SetWaiting(pod, now.Wait, events)
	}
	m.told = now
}

func versionOf(pod *model.Pod) string {
	if pod.Reservation != nil {
		return pod.Reservation.Object.ResourceVersion
	}
	return pod.Object.ResourceVersion
}

func saysSo(pod *corev1.Pod, wait Wait) bool {
	why := model.WhyWaiting(pod)
	return why.Reason == string(wait.Code) && why.Message == wait.Message && pod.Status.NominatedNodeName == wait.NominatedNode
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
