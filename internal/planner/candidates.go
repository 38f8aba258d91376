package planner

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// candidate is an occupant whose room the job could have.
type candidate struct {
	*occupant
	policy.Verdict
	// free is set if the room comes without an eviction: the pod is leaving, or does not run yet.
	free bool
	// What taking it would break, if those before it were taken too.
	breaksBudget, breaksShare, breaksGang bool
	// size is zero where it does not count.
	size int64
}

func (c candidate) refusedBefore() bool { return !c.backoffUntil.IsZero() }

// level is the priority at which its loss counts. A pod that must make way goes before all others.
func (c *candidate) level() int32 {
	if c.Cause == "" || c.Cause.OutranksHolds() {
		return c.priority
	}
	return math.MinInt32
}

// shortage is a kind of member, and the resources that it lacks somewhere.
type shortage struct {
	demand  *demand
	lacking []corev1.ResourceName
}

// consider says whether, and on what terms, a member could have an occupant's room.
func (f *victimFinder) consider(d *demand, o *occupant) (candidate, bool) {
	c := candidate{occupant: o}
	switch {
	case !o.leavesBy.IsZero():
		c.free = true
		return c, o.leavesBy.Add(overstay).After(f.now)
	case !o.bound && o.Keep != nil:
		// A hold may wait for another job to start and to end.
		c.free = f.ignored.Has(o.Pod.UID)
		return c, c.free || f.policy.waits && o.drawsOn == "" && o.Pod.Finite() && !f.own.Has(o.gang)
	case !f.policy.waits && f.policy.claimant.Right == quota.NoRight && o.priority >= f.policy.claimant.Priority && !f.yields(o):
		return c, false
	case o.drawsOn != "" && !d.reservations.Has(o.drawsOn) && !f.judge.FreesRoom(o.Claim, d.pod):
		// What an owner gives up goes back to its Reservation.
		return c, false
	case f.policy.waits:
		return c, (o.Pod.Finite() || f.policy.yielding[o.Pod.UID].Cause == policy.ByInterruption) && !f.own.Has(o.gang)
	}
	return f.asVictim(d, o)
}

func (f *victimFinder) yields(o *occupant) bool {
	return len(f.policy.yielding) > 0 && f.policy.yielding[o.Pod.UID].Cause != ""
}

// asVictim adds to the policy what keeps a pod from being evicted just now.
func (f *victimFinder) asVictim(d *demand, o *occupant) (candidate, bool) {
	c := candidate{occupant: o}
	if !o.bound || f.limits.frozen || o.gang != "" && f.own.Has(o.gang) {
		return c, false
	}
	switch claimant := f.policy.claimant; {
	case f.yields(o):
		c.Verdict = f.policy.yielding[o.Pod.UID]
	case f.oneQuota && o.ordinary:
		c.Verdict = claimant.MayEvictOrdinary(o.priority)
	default:
		claimant.Home = d.home
		c.Verdict = f.judge.MayEvict(&claimant, o.Pod)
	}
	if c.Cause == "" {
		return c, false
	}
	if least := f.planner.settings.Preemption.MinRunTime; least > 0 && o.started.Add(least).After(f.now) {
		f.obstacles.retryBy(o.started.Add(least))
		return c, false
	}
	if o.backoffUntil.After(f.now) {
		f.obstacles.retryBy(o.backoffUntil)
		return c, false
	}
	if !f.likeUpstream {
		c.size = f.scale.sizeOf(o)
	}
	if f.limits.ceiling == nil {
		return c, true
	}
	var alone cost
	alone.addVictim(c.level(), c.size, o.started)
	return c, alone.compare(f.limits.ceiling) < 0
}

// appendCandidates adds those on one node, least important first.
func (f *victimFinder) appendCandidates(candidates []candidate, d *demand, node *ledger.Node) []candidate {
	occupants := f.planner.occupantsOf(node)
	f.work.add(len(occupants) + 1)
	for i := range occupants {
		if c, could := f.consider(d, &occupants[i]); could {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// addEvictable adds to amounts, one for each need, the room on a node that any of the claimants could have.
func (f *victimFinder) addEvictable(amounts []int64, needs []need, claimants []*member, node *ledger.Node) {
	occupants := f.planner.occupantsOf(node)
	f.work.add(len(occupants))
	for i := range occupants {
		for _, m := range claimants {
			if _, could := f.consider(m.kind.demand, &occupants[i]); could {
				for n := range needs {
					amounts[n] += occupants[i].holds(needs[n].name)
				}
				break
			}
		}
	}
}

// rank orders candidates by how willingly they are taken. They must come least important first.
func (f *victimFinder) rank(candidates []candidate, s shortage) {
	if f.policy.waits {
		slices.SortStableFunc(candidates, func(a, b candidate) int {
			endsA, endsB := f.endOf(&a), f.endOf(&b)
			return cmp.Or(trueFirst(a.free, b.free), trueFirst(!endsA.IsZero(), !endsB.IsZero()), endsA.Compare(endsB), a.started.Compare(b.started))
		})
		return
	}
	f.markBudgets(candidates)
	f.markGangs(candidates)
	for i := range candidates {
		if c := &candidates[i]; f.crossesQuotas(s.demand, c) {
			alone := f.planner.ledger.Quotas.Reclaim(s.demand.home, f.policy.claimant.Priority)
			c.breaksShare = !alone.Take([]*model.Pod{c.Pod}, s.lacking).SparesShares()
			f.work.add(workPerReclaim)
		}
	}
	// They mostly are in order already.
	for i := 1; i < len(candidates); i++ {
		if candidates[i-1].compare(&candidates[i]) > 0 {
			slices.SortStableFunc(candidates, func(a, b candidate) int { return a.compare(&b) })
			return
		}
	}
}

func (c *candidate) compare(other *candidate) int {
	return cmp.Or(trueFirst(c.free, other.free), trueFirst(!c.Last, !other.Last), trueFirst(!c.breaksBudget, !other.breaksBudget),
		trueFirst(!c.breaksShare, !other.breaksShare), trueFirst(!c.breaksGang, !other.breaksGang),
		cmp.Compare(c.level(), other.level()), cmp.Compare(c.size, other.size))
}

func (f *victimFinder) crossesQuotas(d *demand, c *candidate) bool {
	return !c.free && !f.oneQuota && f.planner.ledger.Quotas.HomeOf(c.Pod) != d.home
}

// budgetsOf returns the budgets that a victim counts against. Preemption deletes its
// victims, and counts them all as kube-scheduler does.
func (f *victimFinder) budgetsOf(c *candidate) []*disruption.Budget {
	covering := disruption.Covering(c.Pod, c.budgets)
	if c.Cause.KeepsBudgets() {
		return disruption.Charged(c.Pod, covering)
	}
	return covering
}

// overspends reports whether a budget is too small for so many more victims.
func (f *victimFinder) overspends(budget *disruption.Budget, victims int) bool {
	left, grows := budget.Left(f.now)
	if f.spent[budget]+victims <= left {
		return false
	}
	f.obstacles.retryBy(grows)
	return true
}

// markBudgets spends each budget on its least important pods. kube-scheduler starts
// from the other end.
func (f *victimFinder) markBudgets(candidates []candidate) {
	var spent map[*disruption.Budget]int
	for i := range candidates {
		c := &candidates[i]
		if f.likeUpstream {
			c = &candidates[len(candidates)-1-i]
		}
		if c.free {
			continue
		}
		for _, budget := range f.budgetsOf(c) {
			if spent == nil {
				spent = map[*disruption.Budget]int{}
			}
			spent[budget]++
			c.breaksBudget = f.overspends(budget, spent[budget]) || c.breaksBudget
		}
	}
}

func (f *victimFinder) markGangs(candidates []candidate) {
	var lost map[model.GangID]int
	for i := range candidates {
		if c := &candidates[i]; !c.free && c.gang != "" {
			if lost == nil {
				lost = map[model.GangID]int{}
			}
			c.breaksGang = f.breaks(c, lost[c.gang])
			if !f.gangOf(c.gang).essential.Has(c.Pod.UID) {
				lost[c.gang]++
			}
			c.Last = c.Last || c.breaksGang && f.gangOf(c.gang).goesWhole && f.gangOf(c.gang).group.protected
		}
	}
}
