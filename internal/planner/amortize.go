package planner

import "slices"

// One member's cheapest victim is seldom the job's: a pod that frees room for four
// members can cost less than four that each free room for one.

// pickForMember is pick for one member of a job, which may take a larger victim for the
// sake of the members after it.
func (f *victimFinder) pickForMember(s *selection, candidates []candidate, short []int64) (picks []candidate, enough bool) {
	needs := s.reason.demand.needs
	picks, enough = f.pick(s, candidates, needs, short)
	if !enough || len(picks) == 0 || !f.amortizes || f.remaining < 2 {
		return picks, enough
	}
	s.serves = f.membersServed(needs, short, picks, s.groups)

	// Candidates that differ only in size are in order of it.
	last := picks[len(picks)-1]
	at := slices.IndexFunc(candidates, func(c candidate) bool { return c.Pod == last.Pod })
	for ; at+1 < len(candidates); at++ {
		if last.size = candidates[at+1].size; last.compare(&candidates[at+1]) != 0 {
			break
		}
	}
	largest := candidates[at : at+1]
	if serves := f.membersServed(needs, short, largest, nil); serves > s.serves {
		alone := f.newSelection(s.reason)
		alone.rough, alone.serves = s.rough, serves
		if f.add(alone, &largest[0]) && new(alone.costEach()).compare(new(s.costEach())) < 0 {
			*s, picks = *alone, largest
		}
	}
	f.amortized = f.amortized || s.serves > 1
	return picks, true
}

// membersServed counts the remaining members that would fit in the room of some victims:
// on their node, or wherever the groups run that go with them.
func (f *victimFinder) membersServed(needs []need, short []int64, picks []candidate, groups []*runningGroup) int {
	onNode, anywhere := int64(f.remaining), int64(f.remaining)
	for i, need := range needs {
		free, freeInGroups := need.amount-short[i], int64(0)
		for j := range picks {
			free += picks[j].holds(need.name)
		}
		for _, group := range groups {
			freeInGroups += group.held[need.name]
		}
		// What the node does not lack, the groups' other nodes may not lack either.
		if onNode = min(onNode, free/need.amount); short[i] > 0 {
			anywhere = min(anywhere, freeInGroups/need.amount)
		}
	}
	return int(max(onNode, anywhere))
}

// costEach is the cost for each member that the selection serves. It can be compared
// only with its like.
func (s *selection) costEach() cost {
	const whole = 1 << 20
	c, members := s.cost, max(s.serves, 1)
	for _, count := range []*int{&c.protected, &c.budgets, &c.shares, &c.gangs} {
		*count = *count * whole / members
	}
	for i := range c.tiers {
		c.tiers[i].size /= int64(members)
	}
	return c
}
