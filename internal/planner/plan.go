package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// plan is where a job's members will go, once some pods have left.
type plan struct {
	assignments []assignment
	units       []unit
	cost        cost
	// replacements has a place for the successor of each victim of a move.
	replacements map[types.UID]placement.Choice
}

// evicts reports whether the plan has victims.
func (p *plan) evicts() bool { return evicts(p.units) }

// outranksHolds reports whether the plan has a victim that gives it the right to held room.
func (p *plan) outranksHolds() bool {
	return slices.ContainsFunc(p.units, func(u unit) bool { return u.victims[0].Cause.OutranksHolds() })
}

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
		if c.Keep == nil || !c.free {
			pods = append(pods, c.Pod)
		}
	}
	return pods
}

func (p *plan) takesAnyOf(kept []*ledger.Claim) bool {
	pods := podsOf(kept)
	return slices.ContainsFunc(p.units, func(u unit) bool { return pods.Has(u.victims[0].Pod.UID) })
}
