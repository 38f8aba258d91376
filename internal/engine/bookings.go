package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/planner"
)

// A booking waits like any other job until it starts, and its room is kept for it.

// ahead reports whether the pod is a booking whose time has not come.
func (e *Engine) ahead(pod *model.Pod) bool {
	return pod.Span().Exists() && pod.Span().From.After(e.clock.Now())
}

// bookedNode is empty unless the member is a booking that has its room.
func (e *Engine) bookedNode(m *member) string {
	if claim := e.ledger.Claim(m.pod.UID); claim != nil && claim.State() == ledger.Booked {
		return claim.Node.Name
	}
	return ""
}

// adoptBookings gives a new job's members the nodes that an earlier leader has booked for them.
func (e *Engine) adoptBookings(j *job) {
	for _, m := range j.members {
		if e.ahead(m.pod) {
			e.timers.Set(timer{startBooking, m.pod.UID}, m.pod.Span().From)
		}
		if e.storedBookingDiffers(m) {
			if e.release(m); m.pod.BookedOn() != "" {
				e.ledger.Book(m.pod, m.pod.BookedOn())
			}
		}
	}
}

// storedBookingDiffers is false once this engine has had its own say.
func (e *Engine) storedBookingDiffers(m *member) bool {
	return m.pod.Span().Exists() && m.attempts == 0 && m.pod.BookedOn() != e.bookedNode(m)
}

// dropEditedBooking has a booking planned anew if it now asks for something else.
func (e *Engine) dropEditedBooking(m *member, before *model.Pod) {
	if before == nil || !before.Span().Exists() {
		return
	}
	e.timers.Stop(timer{startBooking, m.pod.UID})
	if !before.Span().Equal(m.pod.Span()) || !maps.Equal(before.Requests, m.pod.Requests) || before.Quota != m.pod.Quota ||
		before.Object.Namespace != m.pod.Object.Namespace || before.Profile != m.pod.Profile {
		e.giveUp(e.keepOf(m.pod.UID))
	}
}

// noteBookings sets when the bookings must look at a running pod that may have to make way for them.
func (e *Engine) noteBookings(pod *model.Pod) {
	if pod.Span().Exists() {
		// It is charged from now on, and no longer only supposed to be.
		e.waking.changes.Topics |= backfillTopic
	}
	for keep := range e.ledger.Bookings() {
		if from, _ := e.planner.MakesWay(pod, keep.Start.At); !from.IsZero() {
			e.timers.Set(timer{retryJob, keep.Members[0]}, from)
		}
	}
}

// wakeKept has the job of a kept claim plan again. A booking has its own times for that.
func (e *Engine) wakeKept(claim *ledger.Claim) {
	if claim.State() != ledger.Booked || !e.ahead(claim.Pod) {
		e.wake(claim.Pod.UID)
	}
}

func books(decision *planner.Decision) bool {
	return decision.Keep != nil && decision.Keep.State == ledger.Booked
}

// explainBooked gives the members that have booked room their reason and their start.
func (e *Engine) explainBooked(j *job, decision *planner.Decision) {
	if !j.members[0].pod.Span().Exists() {
		return
	}
	var trouble model.Reason
	if slices.ContainsFunc(decision.Refused, func(r planner.Refusal) bool { return e.keepOf(r.Pod.UID) != nil }) {
		trouble = decision.Reason()
	}
	for _, m := range j.members {
		if e.bookedNode(m) == "" {
			if e.ahead(m.pod) {
				m.start = model.Start{}
			}
			continue
		}
		m.start = model.Start{At: m.pod.Span().From, Promised: trouble == nil}
		e.explain(m, e.noted(Booked{Span: m.pod.Span(), Trouble: trouble}, m, &decision.Obstacles))
	}
}

// Booked is the reason of a booking that has its node.
type Booked struct {
	Span model.Window
	// Trouble, unless nil, is why it could not start there as things stand.
	Trouble model.Reason
}

// Code implements [model.Reason].
func (Booked) Code() model.ReasonCode { return model.Booked }

func (b Booked) String() string {
	if b.Trouble == nil {
		return model.BookedMessage(b.Span)
	}
	return fmt.Sprintf("%s As things stand it cannot start, and no other node will do: %s.", model.BookedMessage(b.Span), model.Summary(b.Trouble))
}

type aheadNote struct{ span model.Window }

func (n aheadNote) String() string {
	return fmt.Sprintf("That is how things will stand in the time that it asks for, %s.", n.span)
}

type bookedNote struct {
	node    string
	standIn *model.Pod
}

func (n bookedNote) String() string {
	return fmt.Sprintf("Room on node %s is booked for Reservation %s from %s: until then it serves pods that end in time, or are interruptible.",
		n.node, n.standIn.Name, model.FormatTime(n.standIn.Span().From))
}

// EarliestBooking returns the first time that a booking which has been refused could have,
// from the one that it asks for on, or zero. It changes nothing.
func (e *Engine) EarliestBooking(ctx context.Context, uid types.UID) time.Time {
	m := e.pending[uid]
	if m == nil || !m.pod.Span().Exists() || e.bookedNode(m) != "" || e.jobOf(m) == nil || len(e.jobOf(m).members) == 0 {
		return time.Time{}
	}
	return e.planner.EarliestBooking(ctx, *e.forPlanner(e.jobOf(m)))
}
