package planner

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// plan is where a job's members will go, once some pods have left.
type plan struct {
	assignments []assignment
	units       []unit
	cost        cost
}

// evicts reports whether the plan has victims.
func (p *plan) evicts() bool { return evicts(p.units) }

// victims returns the pods that must be evicted or, for a hold, must end.
func (p *plan) victims() (victims []candidate) {
	for c := range victimsOf(p.units) {
		if !c.free {
			victims = append(victims, *c)
		}
	}
	return victims
}

// inTheWay returns the victims, and the pods that are leaving already.
func (p *plan) inTheWay() (pods []*model.Pod) {
	for c := range victimsOf(p.units) {
		if c.Keep == nil {
			pods = append(pods, c.Pod)
		}
	}
	return pods
}

func (p *plan) takesAnyOf(kept []*ledger.Claim) bool {
	pods := podsOf(kept)
	return slices.ContainsFunc(p.units, func(u unit) bool { return pods.Has(u.victims[0].Pod.UID) })
}

// readyAt is when the last pod in the way will have gone, or zero if one does not say.
func (p *plan) readyAt(now time.Time) time.Time {
	ready := now
	for c := range victimsOf(p.units) {
		ends := c.ends(now)
		if ends.IsZero() {
			return time.Time{}
		}
		if ends.After(ready) {
			ready = ends
		}
	}
	return ready
}
