package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// settleTime lets a burst of changes end in one status write.
const settleTime = time.Second

// chore is work that falls due at some time, about the object that id names.
type chore struct {
	kind choreKind
	id   string
}

type choreKind uint8

const (
	tellReason choreKind = iota
	freeDevices
	keepReservation
	collectReservation
	keepPodGroup
	releaseQuota
	retryJob
	secondLook
	review
)

func (e *Engine) doChores() {
	now := e.clock.Now()
	for {
		due, found := e.chores.PopDue(now)
		if !found {
			break
		}
		switch uid := types.UID(due.id); due.kind {
		case tellReason:
			e.tell(e.pending[uid])
		case freeDevices:
			e.freeDevices(e.pending[uid])
		case keepReservation:
			e.keepReservation(e.members[uid])
		case collectReservation:
			e.collectReservation(e.members[uid].pod)
		case keepPodGroup:
			e.keepPodGroup(model.GangID(due.id))
		case releaseQuota:
			// The ledger charges a claim by the time at which it is put.
			e.seeOnNode(e.members[uid])
			e.planReview()
		case retryJob:
			e.wake(uid)
		case secondLook:
			e.waking.changes.Topics |= victimTopic
		case review:
			e.review()
		}
	}
	e.warnings.flush(e.writer)
}

func (e *Engine) planReview() { e.chores.Set(chore{kind: review}, e.clock.Now().Add(settleTime)) }

// review publishes the figures that any change may move.
func (e *Engine) review() {
	e.withoutKeptRoom(e.reviewQuotas)

	var backlog Backlog
	now := e.clock.Now()
	for _, m := range e.pending {
		switch {
		case !e.owns(m.pod) || m.flight != nil:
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
	e.monitor.Waiting(backlog)
}

func (e *Engine) reviewQuotas() {
	for _, report := range e.ledger.Quotas.TakeReports() {
		e.writer.SetQuotaStatus(report)
	}
	for ref, faults := range e.ledger.Quotas.TakeFaults() {
		e.warnings.note(ref, ownFaults, faults)
	}
}
