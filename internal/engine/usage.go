package engine

import "github.com/berth/berth/internal/model"

func (e *Engine) fairShare() bool { return e.settings.Quotas.FairShareHalfLife > 0 }

// syncQuotas records what the quotas use, and writes their figures.
func (e *Engine) syncQuotas() {
	if again, due := e.ledger.Quotas.RecordUsage(e.clock.Now()); due {
		e.timers.Set(timer{kind: publishFigures}, again)
	}
	e.status.SyncQuotas()
}

// weighQuotas lets fair share follow the passing of time. A weight that moves wakes the
// parked jobs, as any change to a quota does.
func (e *Engine) weighQuotas() {
	quotas := e.ledger.Quotas
	if !e.fairShare() || quotas.OnlyBuiltIn() {
		return
	}
	if quotas.Weigh(e.clock.Now()) {
		e.publishFiguresSoon()
		// A standby ranks a job when it arrives, which may be long before its first turn. And
		// a hold has its place in line from the holder's last turn.
		for uid, m := range e.pending {
			if j := e.jobOf(m); j != nil && (!j.retry || m.hold != nil) {
				e.wake(uid)
			}
		}
	}
	if len(e.pending) > 0 {
		e.timers.Set(timer{kind: weighAgain}, quotas.NextWeighing())
	}
}

// pastUse is zero without fair share, and for a job within its min.
func (e *Engine) pastUse(j *job) float64 {
	if !e.fairShare() {
		return 0
	}
	// A hold is charged to its quota, so it would count twice against the min.
	if hold := e.heldFor(j); hold != nil && !hold.Borrows && !hold.Inherited || hold == nil && e.withinMin(j) {
		return 0
	}
	return e.ledger.Quotas.PastUse(j.pods)
}

// renewTurns has all holders ranked by their past use as of now. Figures of different
// times would put the jobs of one quota out of their order of age.
func (e *Engine) renewTurns() {
	if !e.fairShare() {
		return
	}
	for hold := range e.ledger.Holds() {
		if m := e.pending[hold.Members[0]]; m != nil && e.jobOf(m) != nil {
			hold.Turn.PastUse = e.pastUse(e.jobOf(m))
		}
	}
}

// ViewUsage returns the record of each quota that has used something, up to now.
func (e *Engine) ViewUsage() (records map[model.Ref]*model.UsageRecord) {
	e.withoutKeptRoom(func() { records = e.ledger.Quotas.Usage(e.clock.Now()) })
	return records
}
