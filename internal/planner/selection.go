package planner

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// selection adds up what some more victims would cost, before any of them is removed.
type selection struct {
	reason shortage
	cost   cost
	units  []unit
	// serves is how many members the room could hold, if that is more than one.
	serves int
	// rough leaves out the units, and prices each gang group by itself.
	rough bool

	spent map[*disruption.Budget]int
	lost  map[model.GangID]int
	// singles has the gang members that go by themselves, and groups the groups that go whole.
	singles    sets.Set[types.UID]
	groups     []*runningGroup
	reclaim    quota.Reclaim
	belowShare []quota.Home
}

func (f *victimFinder) newSelection(reason shortage) *selection {
	s := &selection{reason: reason}
	f.reset(s)
	return s
}

// reset empties the selection.
func (f *victimFinder) reset(s *selection) {
	*s = selection{reason: s.reason, rough: s.rough, reclaim: f.planner.ledger.Quotas.Reclaim(s.reason.demand.home, f.policy.claimant.Priority)}
}

// addAll is add for each of the picks, up to one that is not allowed.
func (f *victimFinder) addAll(s *selection, picks []candidate) bool {
	for i := range picks {
		if !f.add(s, &picks[i]) {
			return false
		}
	}
	return true
}

// add reports whether the rules allow one more victim, with the rest of its group if it
// would leave its gang short. If not, the selection is of no further use.
func (f *victimFinder) add(s *selection, c *candidate) bool {
	if !c.free && !f.policy.waits && c.gang != "" {
		group := f.gangOf(c.gang).group
		if slices.Contains(s.groups, group) {
			return true
		}
		if c.Cause == policy.ByBrokenGang || f.gangOf(c.gang).goesWhole && f.breaks(c, s.lost[c.gang]) && !f.goesAlone(c, group) {
			return f.addGroup(s, group)
		}
		if s.singles == nil {
			s.singles = sets.New[types.UID]()
		}
		s.singles.Insert(c.Pod.UID)
	}
	if len(f.limits.spared) > 0 && f.limits.spared.Has(unitID{pod: c.Pod.UID}) || !f.charge(s, []candidate{*c}) {
		return false
	}
	if !s.rough {
		s.units = append(s.units, unit{victims: []candidate{*c}, reason: s.reason})
	}
	return true
}

// charge adds victims that go together to the cost, unless they would take what reclaim may not.
func (f *victimFinder) charge(s *selection, victims []candidate) bool {
	var foreign []*model.Pod
	var borrowed policy.Cause
	for i := range victims {
		victim := &victims[i]
		if f.policy.waits {
			s.cost.await(f.endOf(victim))
		}
		if f.policy.waits || victim.free {
			continue
		}
		if !f.chargeBudgets(s, victim) {
			return false
		}
		f.chargeHarm(s, victim)
		if f.crossesQuotas(s.reason.demand, victim) {
			foreign = append(foreign, victim.Pod)
		}
		if victim.IfBorrowed && borrowed != policy.ByReclaim {
			borrowed = victim.Cause
		}
	}
	if len(foreign) == 0 {
		return true
	}

	f.work.add(workPerReclaim * len(foreign))
	needed := s.reclaim.Take(foreign, s.reason.lacking)
	if home := f.planner.ledger.Quotas.HomeOf(foreign[0]); !needed.SparesShares() && !slices.Contains(s.belowShare, home) {
		s.belowShare = append(s.belowShare, home)
		s.cost.shares++
	}
	return borrowed == "" || f.policy.claimant.MayTake(borrowed, needed)
}

func (f *victimFinder) chargeHarm(s *selection, victim *candidate) {
	if f.likeUpstream {
		s.cost.addVictimLikeUpstream(victim.priority, victim.started)
	} else {
		s.cost.addVictim(victim.level(), victim.size, victim.started)
	}
	if victim.Last {
		s.cost.protected++
	}
	if victim.gang == "" {
		return
	}
	if s.lost == nil {
		s.lost = map[model.GangID]int{}
	}
	if s.lost[victim.gang]++; s.lost[victim.gang] == f.surplusOf(victim.gang)+1 {
		s.cost.gangs++
	}
}

// chargeBudgets reports whether a victim may go. Preemption may break a budget, at a cost.
func (f *victimFinder) chargeBudgets(s *selection, victim *candidate) bool {
	budgets, broken := f.budgetsOf(victim), f.likeUpstream && victim.breaksBudget
	for _, budget := range budgets {
		if s.spent == nil {
			s.spent = map[*disruption.Budget]int{}
		}
		s.spent[budget]++
		over := f.overspends(budget, s.spent[budget])
		// The Eviction API also refuses any pod that counts against more than one.
		if over && f.policy.keepsBudgets || victim.Cause.KeepsBudgets() && (over || len(budgets) > 1) {
			f.obstacles.Budget = cmp.Or(f.obstacles.Budget, budget.Budget)
			return false
		}
		broken = broken || over
	}
	if broken {
		s.cost.budgets++
	}
	return true
}

// price returns what a plan's units cost together. Nothing must have been taken.
func (f *victimFinder) price(units []unit) cost {
	if len(units) == 0 {
		return cost{}
	}
	s := f.newSelection(units[0].reason)
	for _, u := range units {
		// Each was allowed when it was taken.
		s.reason = u.reason
		f.charge(s, u.victims)
	}
	return s.cost
}

func victimsOf(units []unit) iter.Seq[*candidate] {
	return func(yield func(*candidate) bool) {
		for _, u := range units {
			for i := range u.victims {
				if !yield(&u.victims[i]) {
					return
				}
			}
		}
	}
}
