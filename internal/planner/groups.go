package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/placement"
)

// step is a group, and the members of enclosing groups that are placed along with it.
type step struct {
	group *domain.Group
	outer batch
	// survey is set if it is one of many that are alike.
	survey *survey
}

// minSurveyed is how many like groups make a survey worthwhile.
const minSurveyed = 8

// placeInside places a group in a domain, and each of its subgroups in a domain within that.
func (a *allocator) placeInside(ctx context.Context, s step, inside *domain.Domain) bool {
	loose := slices.Concat(s.outer.members, confine(a.goal.at(s.group.Loose()), inside))
	if len(s.group.Subgroups) == 0 {
		return a.placeMembers(ctx, batch{members: leadersFirst(loose), later: s.outer.later})
	}
	steps := a.stepsOf(s, loose)
	if len(steps) == 1 {
		_, placed := a.placeGroup(ctx, steps[0], inside, byScore, nil)
		return placed
	}

	if alike := a.shareSurvey(steps); len(alike) > 0 && !a.mayHoldAll(ctx, alike, inside) {
		return false
	}
	// Whether a domain fails one subgroup depends on where its siblings are.
	failed := a.failed
	a.failed = nil
	defer func() { a.failed = failed }()
	began := a.work.spent()
	if a.victims == nil && a.placeSteps(ctx, steps, inside, byScore, 0) {
		return true
	}
	return a.placeSteps(ctx, steps, inside, packed, a.repairLimit(began))
}

// stepsOf puts the largest subgroup first, unless one follows another. A loose member
// goes with the first subgroup if others follow it, and else with the last.
func (a *allocator) stepsOf(s step, loose []*member) []step {
	steps, leads, subgroupOf := make([]step, len(s.group.Subgroups)), map[*member]bool{}, map[*member]*domain.Group{}
	for i, subgroup := range s.group.Subgroups {
		steps[i].group = subgroup
		for _, m := range a.goal.at(subgroup.Members) {
			leads[m.leader], subgroupOf[m] = true, subgroup
		}
	}
	if !slices.ContainsFunc(a.goal.at(s.group.Members), func(m *member) bool {
		return subgroupOf[m] != nil && subgroupOf[m.leader] != nil && subgroupOf[m.leader] != subgroupOf[m]
	}) {
		slices.SortStableFunc(steps, func(x, y step) int { return cmp.Compare(len(y.group.Members), len(x.group.Members)) })
	}

	for _, m := range slices.Backward(loose) {
		leads[m.leader] = leads[m.leader] || leads[m]
	}
	for _, m := range loose {
		with := &steps[len(steps)-1].outer
		if leads[m] {
			with = &steps[0].outer
		}
		with.members = append(with.members, m)
	}

	later := make([]int, len(a.goal.need))
	copy(later, s.outer.later)
	for i := len(steps) - 1; i >= 0; i-- {
		steps[i].outer.later = slices.Clone(later)
		for _, m := range slices.Concat(steps[i].outer.members, a.goal.at(steps[i].group.Members)) {
			later[m.gang]++
		}
	}
	return steps
}

// shareSurvey gives one survey to the steps that are like the middle one, and returns them.
func (a *allocator) shareSurvey(steps []step) (alike []*step) {
	sample := steps[len(steps)/2].group
	kind := a.goal.members[sample.Members[0]].kind
	for i := range steps {
		s := &steps[i]
		if len(s.outer.members) == 0 && len(s.group.Members) == len(sample.Members) && slices.Equal(s.group.Keys, sample.Keys) &&
			!slices.ContainsFunc(a.goal.at(s.group.Members), func(m *member) bool { return m.kind != kind || m.settledIn(s.group) != nil }) {
			alike = append(alike, s)
		}
	}
	if len(alike) < minSurveyed {
		return nil
	}
	shared := &survey{}
	for _, s := range alike {
		s.survey = shared
	}
	return alike
}

// mayHoldAll reports whether the sums allow some like groups to fit side by side.
func (a *allocator) mayHoldAll(ctx context.Context, alike []*step, parent *domain.Domain) bool {
	if a.goal.optional() > 0 {
		return true
	}
	fit := 0
	for _, candidate := range a.rankDomains(ctx, *alike[0], parent, packed) {
		fit += candidate.places / len(alike[0].group.Members)
	}
	a.topics |= placement.Room
	return fit >= len(alike)
}

// placeSteps places one group after another. If a later one finds no domain, an earlier
// one tries its next, until the work reaches a limit.
func (a *allocator) placeSteps(ctx context.Context, steps []step, parent *domain.Domain, how strategy, untilWork int) bool {
	if len(steps) == 0 {
		return true
	}
	mark := a.tx.Checkpoint()
	for tried := []domain.Path(nil); ; {
		path, placed := a.placeGroup(ctx, steps[0], parent, how, tried)
		if !placed {
			return false
		}
		if a.placeSteps(ctx, steps[1:], parent, how, untilWork) {
			return true
		}
		if a.tx.Rollback(mark); a.work.spent() > untilWork || a.work.cut {
			return false
		}
		tried = append(tried, path)
	}
}

// placeGroup takes the first domain that holds a group at no cost, or else the cheapest.
func (a *allocator) placeGroup(ctx context.Context, s step, parent *domain.Domain, how strategy, except []domain.Path) (taken domain.Path, placed bool) {
	mark, start, before := a.tx.Checkpoint(), a.extent(), a.cost()
	var best *plan
	var foundAt int
	ranked, polish := a.rankDomains(ctx, s, parent, how), polishWork
	if s.survey != nil {
		// Each of many groups cannot have as much as a whole job.
		polish = 0
	}
	for i, candidate := range ranked {
		tried := triedDomain{group: s.group.Members[0], members: len(s.group.Members), path: candidate.Path}
		if a.failed[tried] || slices.Contains(except, candidate.Path) {
			continue
		}
		if best != nil && (a.work.exhausted() || !candidate.mayBeat(best.cost, before) && a.work.spent()-foundAt >= polish) {
			break
		}
		if a.overQuota || a.work.cutShort() || a.atMost != nil && candidate.harmsMore(a.atMost, before) {
			break
		}
		if !a.placeInside(ctx, s, candidate.Domain) {
			if a.failed != nil && !a.work.cut && !a.overQuota {
				a.failed[tried] = true
			}
			if s.survey != nil && !a.work.cut && len(s.group.Subgroups) == 0 && a.goal.members[s.group.Members[0]].kind.demand.onlyRoom {
				candidate.enough, candidate.version = false, candidate.currentVersion()
			}
			continue
		}
		total := a.cost()
		cheapest := best == nil || total.compare(&best.cost) < 0
		if total == before || s.survey != nil && cheapest && (i+1 == len(ranked) || !ranked[i+1].mayBeat(total, before)) {
			return candidate.Path, true
		}
		if best == nil {
			foundAt = a.work.spent()
		}
		trial := a.since(start)
		if cheapest {
			best, taken = trial, candidate.Path
		}
		if a.tx.Rollback(mark); s.survey != nil {
			candidate.estimate, candidate.version = new(a.victims.price(trial.units)), candidate.currentVersion()
		}
	}
	return taken, best != nil && a.replay(ctx, best)
}
