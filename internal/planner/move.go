package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
)

// maxMovePlans is how often a search begins again without a pod that has found no place.
const maxMovePlans = 8

// couldMove reports whether moving pods might let the job start. A move frees nothing, so
// the nodes must have its room between them already.
func (p *Planner) couldMove(job *Job) bool {
	if !p.settings.Preemption.Defragment || !p.runsMovable() || slices.ContainsFunc(job.Least, func(pod *model.Pod) bool { return !pod.MayEvict() }) {
		return false
	}
	short, kept := model.Resources{}, p.keptFor(job)
	for _, pod := range job.Least {
		short.Add(pod.Requests)
	}
	for name, amount := range short {
		column := p.ledger.Column(name)
		for _, claim := range kept {
			amount -= claim.Held[name]
		}
		offered := false
		for slot := 0; slot < len(column.Allocatable) && amount > 0; slot++ {
			amount, offered = amount-max(column.Free(slot), 0), offered || column.Allocatable[slot] > 0
		}
		if amount > 0 && offered {
			return false
		}
	}
	return true
}

func (p *Planner) runsMovable() bool {
	for claim := range p.ledger.Yielding() {
		if p.movable(claim) {
			return true
		}
	}
	return false
}

// movable is true of an interruptible pod that will be made again, by itself, for this scheduler.
func (p *Planner) movable(claim *ledger.Claim) bool {
	pod := claim.Pod
	if !pod.Lifetime.Interruptible || pod.Lifetime.Irreplaceable || pod.Gang.ID != "" || claim.Reservation != "" || pod.Reserves() || pod.ControllerUID() == "" {
		return false
	}
	// No place can be kept for a replacement whose node others have a say in.
	_, ours := p.settings.Profiles[pod.Profile]
	return ours && claim.Node.Facts != nil && !pod.Reservations.Required && !pod.Network.Asks() && !p.placer.HasExtendersFor(pod)
}

// move nominates the job for the room of pods that each have a place elsewhere. It reports
// whether that has settled the decision.
func (a *attempt) move(ctx context.Context) bool {
	p := a.planner
	rules := victimPolicy{ignored: a.keptRoomToIgnore(staying), yielding: a.smallEnoughToMove()}
	for plans := 0; plans < maxMovePlans && len(rules.yielding) > 0; plans++ {
		best, _ := a.search(ctx, unrecorded, a.goal, rules, p.placer.Nodes())
		if best == nil || !best.evicts() {
			return false
		}
		stuck := a.placeReplacements(ctx, best)
		if stuck == nil {
			if !a.withinEvictionLimit(len(best.replacements)) {
				return false
			}
			a.nominate(best)
			return true
		}
		// The other pods of its controller would fare no better, unless they have left it no place.
		alike := len(best.replacements) == 0
		maps.DeleteFunc(rules.yielding, func(uid types.UID, _ policy.Verdict) bool {
			return uid == stuck.UID || alike && p.ledger.Claim(uid).Pod.ControllerUID() == stuck.ControllerUID() && p.ledger.Claim(uid).Node == p.ledger.Claim(stuck.UID).Node
		})
	}
	return false
}

// smallEnoughToMove leaves out the pods that ask for more of something than any node has free.
func (a *attempt) smallEnoughToMove() yielding {
	p, movable, most := a.planner, yielding{}, model.Resources{}
	fits := func(pod *model.Pod) bool {
		for name, amount := range pod.Requests {
			if _, known := most[name]; !known {
				column := p.ledger.Column(name)
				for slot := range column.Allocatable {
					most[name] = max(most[name], column.Free(slot))
				}
			}
			if amount > most[name] {
				return false
			}
		}
		return true
	}
	for claim := range p.ledger.Yielding() {
		if a.work.add(workPerEstimate); p.movable(claim) && fits(claim.Pod) {
			movable[claim.Pod.UID] = policy.Verdict{Cause: policy.ByMove}
		}
	}
	return movable
}

// placeReplacements finds a place, beside the job, for the replacement of each victim, the largest
// first. It returns the first victim that has none, and leaves the transaction as it was.
func (a *attempt) placeReplacements(ctx context.Context, best *plan) (stuck *model.Pod) {
	defer a.tx.Rollback(a.tx.Checkpoint())
	p, victims := a.planner, best.victims()
	for _, victim := range victims {
		a.tx.Remove(victim.Pod.UID)
	}
	for _, assigned := range best.assignments {
		a.tx.Place(assigned.Pod, assigned.Node, assigned.DrawsOn(), nil)
	}
	slices.SortStableFunc(victims, func(x, y candidate) int { return cmp.Compare(y.size, x.size) })
	best.replacements = map[types.UID]placement.Choice{}
	for _, victim := range victims {
		replacement := victim.Pod.Replacement()
		request := placement.Request{Subject: p.placer.Prepare(replacement), DryRun: true, Pack: true, SkipExtenders: true}
		// It stays in its pool, where it is charged.
		request.Among = slices.DeleteFunc(slices.Clone(p.placer.Nodes()), func(node *ledger.Node) bool { return node.Pool != victim.Node.Pool })
		choice, reason := p.placer.Choose(ctx, request)
		if reason != nil || !a.readmits(replacement, choice.Node) {
			return victim.Pod
		}
		a.tx.Place(choice.Pod, choice.Node, "", nil)
		best.replacements[victim.Pod.UID] = choice
	}
	return nil
}

// readmits reports whether a moved pod's quota would have it back.
func (a *attempt) readmits(replacement *model.Pod, node *ledger.Node) bool {
	defer a.planner.ledger.Quotas.Try(node.Pool, slices.Values([]*model.Pod{replacement}))()
	return a.planner.admit(replacement, nil, true) == nil
}

// keepPlacesOfMoved nominates the replacements of the victims that are asked to leave.
func (a *attempt) keepPlacesOfMoved() {
	for _, victim := range a.decision.Victims {
		if place, moved := a.next.replacements[victim.Pod.UID]; moved && a.planner.ledger.Claim(place.Pod.UID) == nil {
			a.tx.Place(place.Pod, place.Node, "", &ledger.Keep{State: ledger.Nominated, Members: []types.UID{place.Pod.UID}, Priority: place.Pod.Priority})
		}
	}
}
