package status

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/reservation"
)

const (
	// RewriteAfter spaces the writes that change only a waiting pod's message.
	RewriteAfter = 2 * time.Second
	// rewritePerMember spaces them further for a large gang, to five writes a second in all.
	rewritePerMember = 200 * time.Millisecond
	// transientDelay delays the write for a wait that usually ends by itself.
	transientDelay = time.Second
	// stateBurst is how many changes of a pod's state are written before they are spaced too.
	stateBurst = 4
)

// Waiting is a pod or Reservation that is not bound, and why.
type Waiting struct {
	Pod    *model.Pod
	Reason model.Reason
	// NoReservation, if set, says why a pod that must use a Reservation has none.
	NoReservation string
	// Node is where it has room, if anywhere. It is written so that autoscalers keep the node.
	Node string
	// Nominated says that pods were evicted for that room, and Held that it is kept as pods end.
	Nominated, Held bool
	// Occupied says that pods still run in the held room. Node is then only in the message, since
	// autoscalers add no node for a pod with a nominatedNodeName, and a new node could help this one.
	Occupied bool
	// Peers is how many pods, this one included, get the same message.
	Peers int
}

// state is the part of a waiting pod's status that other programs act on.
type state struct {
	code      model.ReasonCode
	node      string
	nominated bool
	occupied  bool
}

func (w Waiting) state() state { return state{w.Reason.Code(), w.Node, w.Nominated, w.Occupied} }

func (w Waiting) pause() time.Duration {
	return max(RewriteAfter, time.Duration(w.Peers)*rewritePerMember)
}

func storedState(pod *corev1.Pod) state {
	named, held := pod.Status.NominatedNodeName, model.HeldNode(pod)
	return state{model.ReasonCode(model.WhyWaiting(pod).Reason), cmp.Or(named, held), model.Nomination(pod) != "", held != "" && named == ""}
}

// LastWrite is the last status that was sent for a waiting pod. Its zero value is none.
type LastWrite struct {
	wait  model.Wait
	state state
	// version is the object's resource version at the time.
	version string
	at      time.Time
	// changes counts the changes of state, less one for each pause that has passed.
	changes int
}

// Sent reports whether any status has been sent.
func (l *LastWrite) Sent() bool { return l.wait.Code != "" }

// shown is the pod's state once the last write has landed.
func (l *LastWrite) shown(pod *model.Pod) state {
	if pod.Reservation != nil || l.version == VersionOf(pod) {
		return l.state
	}
	return storedState(pod.Object)
}

// NextDue returns when w should be written.
func (l *LastWrite) NextDue(w Waiting, now time.Time) time.Time {
	paused := l.at.Add(w.pause())
	switch wanted, shown := w.state(), l.shown(w.Pod); {
	case wanted == shown:
		return paused
	case wanted.nominated && wanted != l.state:
		// Only the status carries a nomination over a restart.
		return now
	case wanted.code == model.Preparing:
		return now.Add(transientDelay)
	case l.changes >= stateBurst && paused.After(now):
		return paused
	case wanted.code == model.WaitingForGang && wanted.node == shown.node:
		return now.Add(transientDelay)
	}
	return now
}

// WriteWaiting writes why a pod waits, unless it says so already, and updates last. It
// is too early if the change of state that made it due has since been undone.
func (k *Keeper) WriteWaiting(w Waiting, last *LastWrite) (tooEarly bool) {
	pod, wanted, now := w.Pod, w.state(), k.Clock.Now()
	changed := wanted != last.shown(pod)
	if !changed && last.at.Add(w.pause()).After(now) {
		return true
	}
	wait := model.Wait{Code: wanted.code, Message: w.Reason.String(), NominatedNode: w.Node}
	// Unless the message tells of a hold, the next leader would take it for a preemption.
	if w.Occupied || w.Held && model.HeldNodeIn(wait.Message) == "" {
		wait.NominatedNode = ""
	}
	if wait == last.wait && VersionOf(pod) == last.version {
		return false
	}
	var events []model.Event
	// The members of a large gang get no event for a figure that has moved.
	if w.pause() == RewriteAfter || wanted != storedState(pod.Object) {
		events = w.events(wait.Message)
	}
	if k.setWaiting(pod, wait, events) {
		changes := max(last.changes-int(now.Sub(last.at)/w.pause()), 0)
		if changed {
			changes = min(changes+1, stateBurst)
		}
		*last = LastWrite{wait: wait, state: wanted, version: VersionOf(pod), at: now, changes: changes}
	}
	return false
}

// setWaiting reports whether the stored status differed.
func (k *Keeper) setWaiting(pod *model.Pod, wait model.Wait, events []model.Event) bool {
	if pod.Reservation != nil {
		status, differs := reservation.Waiting(pod, wait.Code, wait.Message, k.Clock.Now())
		if wait.Code == model.Booked {
			status, differs = reservation.Booked(pod, wait.NominatedNode, wait.Message, k.Clock.Now())
		}
		if differs {
			k.Writer.SetReservationStatus(pod.Reservation, status, events)
		}
		return differs
	}
	why := model.WhyWaiting(pod.Object)
	differs := wait != model.Wait{Code: model.ReasonCode(why.Reason), Message: why.Message, NominatedNode: pod.Object.Status.NominatedNodeName}
	if differs {
		k.Writer.SetWaiting(pod, wait, events)
	}
	return differs
}

func (w Waiting) events(message string) []model.Event {
	switch w.Reason.Code() {
	case model.Invalid:
		// The object at fault has had its warning.
		return nil
	case model.Preparing, model.Booked:
		return []model.Event{{Reason: string(w.Reason.Code()), Message: message}}
	}
	events := []model.Event{{Warning: true, Reason: "FailedScheduling", Message: message}}
	if w.NoReservation != "" {
		events = append(events, model.Event{Warning: true, Reason: "FailedScheduling-Reservation", Message: w.NoReservation})
	}
	return events
}

// VersionOf is the resource version of a pod, or of the Reservation that it stands in for.
func VersionOf(pod *model.Pod) string {
	if pod.Reservation != nil {
		return pod.Reservation.Object.ResourceVersion
	}
	return pod.Object.ResourceVersion
}
