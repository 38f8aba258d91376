package planner

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// prove returns victims without which a member passes every filter on a node, or nil.
// It leaves the ledger as it was.
func (f *victimFinder) prove(ctx context.Context, m *member, node *ledger.Node) *selection {
	p := f.planner
	d := p.demandOf(ctx, m)
	if !d.fitsEmpty(node) || !d.onlyRoom && !p.placer.Reaches(ctx, f.requestOn(m, node)) {
		return nil
	}
	short := f.shortOn(d, node)
	// Where the sums are enough, it may be a card, a CPU or a Reservation that is full.
	reason := shortage{d, append(appendLacking(nil, d.needs, short), p.placer.LacksInHardware(m.Subject, node)...)}
	if d.reserved(node) {
		reason.lacking = m.Pod.Requests.Names()
	}
	candidates := append(f.appendCandidates(nil, d, node), f.repelling(m, node)...)
	f.rank(candidates, reason)

	var byRequests []candidate
	estimated := f.newSelection(reason)
	if !d.reserved(node) {
		var enough bool
		if byRequests, enough = f.pickForMember(estimated, candidates, short); !enough {
			return nil
		}
	}
	picks, fits := byRequests, !d.reserved(node) && f.fitsWithout(ctx, m, node, byRequests)
	if !fits {
		allowed := f.allowedOf(reason, candidates)
		if picks, fits = f.pickByFilters(ctx, m, node, allowed); !fits && len(allowed) < len(candidates) {
			// Those that do not help may have used up a budget or a loan.
			slices.Reverse(candidates)
			picks, fits = f.pickByFilters(ctx, m, node, f.allowedOf(reason, slices.Concat(byRequests, candidates)))
		}
	}
	if fits && m.HasExtenders() {
		picks, fits = f.review(ctx, m, node, picks, candidates)
	}

	s := f.newSelection(reason)
	if !fits || !f.bearsLoad(m, node, picks) || !f.addAll(s, picks) {
		return nil
	}
	if s.cost == estimated.cost {
		s.serves = estimated.serves
	}
	return s
}

// repelling returns the candidates on other nodes whose anti-affinity, or the member's,
// keeps it from this one. kube-scheduler never evicts those, so a plain pod does not.
func (f *victimFinder) repelling(m *member, node *ledger.Node) (candidates []candidate) {
	p := f.planner
	if m.kind.demand.onlyRoom || !f.policy.waits && (f.likeUpstream || !p.settings.Preemption.Gangs) {
		return nil
	}
	f.work.add(workPerChange)
	for _, claim := range p.placer.Repelling(m.Subject, node) {
		if c, could := f.consider(m.kind.demand, new(p.occupantOf(claim))); could {
			candidates = append(candidates, c)
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return lessImportant(a.occupant, b.occupant) })
	return candidates
}

// allowedOf returns as many of the candidates, in order, as the rules let go together.
func (f *victimFinder) allowedOf(reason shortage, candidates []candidate) (allowed []candidate) {
	s := f.newSelection(reason)
	s.rough = true
	for i, c := range candidates {
		switch {
		case slices.ContainsFunc(allowed, func(other candidate) bool { return other.Pod == c.Pod }):
		case f.add(s, &candidates[i]):
			allowed = append(allowed, c)
		default:
			f.reset(s)
			f.addAll(s, allowed)
		}
	}
	return allowed
}

// pickByFilters removes candidates in order until the member fits, and then gives back,
// last first, each that it fits without.
func (f *victimFinder) pickByFilters(ctx context.Context, m *member, node *ledger.Node, candidates []candidate) (picks []candidate, fits bool) {
	defer f.tx.Rollback(f.tx.Checkpoint())
	for !f.fits(ctx, m, node) {
		if len(picks) == len(candidates) {
			return nil, false
		}
		next := candidates[len(picks)]
		f.remove(next)
		picks = append(picks, next)
	}
	for i := len(picks) - 2; i >= 0; i-- {
		mark := f.tx.Checkpoint()
		if f.tx.Restore(picks[i].Claim); f.fits(ctx, m, node) {
			picks = slices.Delete(picks, i, i+1)
		} else {
			f.tx.Rollback(mark)
		}
	}
	return picks, true
}

func (f *victimFinder) fitsWithout(ctx context.Context, m *member, node *ledger.Node, picks []candidate) bool {
	defer f.tx.Rollback(f.tx.Checkpoint())
	f.remove(picks...)
	return f.fits(ctx, m, node)
}

// remove is for picks that will be rolled back.
func (f *victimFinder) remove(picks ...candidate) {
	for _, pick := range picks {
		f.work.add(2 * workPerChange)
		f.tx.Remove(pick.Pod.UID)
	}
}

func (f *victimFinder) fits(ctx context.Context, m *member, node *ledger.Node) bool {
	if d := m.kind.demand; !d.fits(node) && !d.reserved(node) {
		return false
	}
	_, reason := f.planner.placer.Choose(ctx, f.requestOn(m, node))
	return reason == nil
}

func (f *victimFinder) requestOn(m *member, node *ledger.Node) placement.Request {
	request := f.planner.requestOn(m, node)
	request.Shared = f.shared
	return request
}

// bearsLoad checks the node's thresholds as they will be once the victims have gone.
func (f *victimFinder) bearsLoad(m *member, node *ledger.Node, picks []candidate) bool {
	books := f.planner.ledger.Load
	if !books.Active() || !f.planner.settings.Profiles[m.Pod.Profile].Load || node == m.preferred {
		return true
	}
	defer f.tx.Rollback(f.tx.Checkpoint())
	f.remove(picks...)
	demand := books.Demand(m.Pod)
	return books.PassesWithout(node.Slot, &demand, f.goneFrom(node, picks))
}

// goneFrom returns the pods that have been taken off a node, and the picks on it.
func (f *victimFinder) goneFrom(node *ledger.Node, picks []candidate) []*model.Pod {
	gone := slices.Clone(f.gone[node])
	for _, pick := range picks {
		if pick.Node == node {
			gone = append(gone, pick.Pod)
		}
	}
	return gone
}
