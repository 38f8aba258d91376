package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/status"
)

// timer is work that falls due at some time. Most kinds are about one member.
type timer struct {
	kind   timerKind
	member types.UID
}

type timerKind uint8

const (
	writeReason timerKind = iota
	freeDevices
	releaseQuota
	retryJob
	searchAgain
	publishFigures
	publishNetwork
	outOfPatience
	endMaintenance
	startBooking
	abandonGang
	forecast
	dropPlace
	weighAgain
)

// runTimers does all that is due, for the engine and for the status keeper.
func (e *Engine) runTimers() {
	now := e.clock.Now()
	for e.runNextTimer(now) || e.status.SyncNext(now) {
		// Either may make work for the other that is due at once.
		continue
	}
	e.status.SendWarnings()
}

func (e *Engine) runNextTimer(now time.Time) bool {
	due, found := e.timers.PopDue(now)
	if !found {
		return false
	}
	switch due.kind {
	case writeReason:
		e.writeReason(e.pending[due.member])
	case freeDevices:
		e.freeDevices(e.pending[due.member])
	case releaseQuota:
		// The ledger stops charging a terminating pod when it is put again after its time.
		e.seeOnNode(e.members[due.member])
		e.publishFiguresSoon()
	case retryJob:
		e.wake(due.member)
	case searchAgain:
		e.SearchAgain()
	case forecast:
		e.forecasting.due = true
	case dropPlace:
		e.dropPlace(due.member)
	case outOfPatience, weighAgain:
		// It has only to end the engine's sleep.
	case startBooking:
		// From now on it counts as demand in its quota.
		e.markStale(e.pending[due.member])
		e.refreshJobs()
	case abandonGang:
		// If the member has left, its group has set the timer again by another.
		if m := e.members[due.member]; m != nil {
			e.markStale(m)
			e.refreshJobs()
		}
	case endMaintenance:
		e.waking.changes.Topics |= placement.Nodes
	case publishNetwork:
		e.publishNetwork()
	case publishFigures:
		e.withoutKeptRoom(e.syncQuotas)
		e.monitor.Waiting(e.backlog())
	}
	return true
}

// publishFiguresSoon updates the quotas' status and the queue's metrics, which any change may move.
func (e *Engine) publishFiguresSoon() {
	if !e.unobserved || e.fairShare() {
		e.timers.Set(timer{kind: publishFigures}, e.clock.Now().Add(status.SettleTime))
	}
}

func (e *Engine) backlog() (backlog Backlog) {
	now := e.clock.Now()
	for _, m := range e.pending {
		switch {
		case !e.owns(m.pod) || m.bindRequest != nil || e.bookedNode(m) != "":
		case m.pod.Gated:
			backlog.Gated++
		case m.backoffUntil.After(now):
			backlog.BackingOff++
		case m.reason != nil:
			backlog.Refused++
		default:
			backlog.Ready++
		}
	}
	return backlog
}
