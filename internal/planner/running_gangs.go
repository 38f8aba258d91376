package planner

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// runningGang is a gang that victims may belong to.
type runningGang struct {
	group *runningGroup
	// surplus is how many members it can lose and still run. It is negative if it is broken.
	surplus int
	// essential are the members that it cannot lose, whatever its surplus.
	essential sets.Set[types.UID]
	// goesWhole says that its group is evicted with a member that it cannot lose.
	goesWhole bool
}

// runningGroup is the gangs that go together.
type runningGroup struct {
	id gang.GroupID
	// members leaves out those that are leaving.
	members []occupant
	held    model.Resources
	// protected says that one of them has a protecting label.
	protected bool
}

// gangOf must be called before any member of the gang's group is removed.
func (f *victimFinder) gangOf(id model.GangID) *runningGang {
	if known := f.gangs[id]; known != nil {
		return known
	}
	p := f.planner
	groupID, gangs := p.gangs.Running(id)
	group := &runningGroup{id: groupID, held: model.Resources{}}
	f.gangs[id] = &runningGang{group: group}
	for _, g := range gangs {
		staying := 0
		group.members = slices.Grow(group.members, len(g.Members))
		for _, pod := range g.Members {
			if claim := p.ledger.Claim(pod.UID); claim != nil && p.evictions.leavesBy(claim.Pod).IsZero() {
				if staying++; pod.Reservation == nil {
					group.held.Add(claim.Held)
					group.held[corev1.ResourcePods] += claim.PodSlots
					group.members, group.protected = append(group.members, p.occupantOf(claim)), group.protected || pod.Tenure.Protected
				}
			}
		}
		f.gangs[g.ID] = &runningGang{group: group, surplus: staying - g.Floor, essential: g.Essential, goesWhole: g.Disruption.GoesWhole(&p.settings.Preemption)}
	}
	slices.SortFunc(group.members, func(a, b occupant) int { return lessImportant(&a, &b) })
	return f.gangs[id]
}

func (f *victimFinder) surplusOf(id model.GangID) int { return f.gangOf(id).surplus - f.lost[id] }

// breaks reports whether a gang cannot spare a member, after so many others.
func (f *victimFinder) breaks(c *candidate, others int) bool {
	return others >= f.surplusOf(c.gang) || f.gangOf(c.gang).essential.Has(c.Pod.UID)
}

// goesAlone is true of a member that must make way while others of its group need not. Otherwise
// any pod could keep held room by joining a gang.
func (f *victimFinder) goesAlone(c *candidate, group *runningGroup) bool {
	return !c.Cause.OutranksHolds() && slices.ContainsFunc(group.members, func(o occupant) bool { return !f.yields(&o) })
}

// groupFor and groupCost remember what a whole group would cost. That is the same on
// each of its nodes, and would otherwise be added up for every one.
type (
	groupFor struct {
		group   *runningGroup
		home    quota.Home
		lacking string
	}
	groupCost struct {
		cost      cost
		allowed   bool
		obstacles Obstacles
	}
)

// addGroup adds all that is left of a group, if the rules allow each of its members.
func (f *victimFinder) addGroup(s *selection, group *runningGroup) bool {
	if f.limits.spared.Has(unitID{group: group.id}) {
		return false
	}
	s.groups = append(s.groups, group)
	if s.rough {
		key := groupFor{group: group, home: s.reason.demand.home, lacking: fmt.Sprint(s.reason.lacking)}
		alone, known := f.groupCosts[key]
		if !known {
			exact := f.newSelection(s.reason)
			alone.obstacles = f.obstaclesOf(func() { alone.allowed = f.addGroup(exact, group) })
			alone.cost = exact.cost
			f.groupCosts[key] = alone
		}
		s.cost.add(&alone.cost)
		f.obstacles.include(&alone.obstacles)
		return alone.allowed
	}

	whole := unit{group: group.id, reason: s.reason}
	f.work.add(len(group.members))
	for i := range group.members {
		member := &group.members[i]
		if s.singles.Has(member.Pod.UID) || f.planner.ledger.Claim(member.Pod.UID) == nil {
			continue
		}
		victim, allowed := f.asVictim(s.reason.demand, member)
		if !allowed && !policy.ShieldsGang(member.Pod) {
			continue
		} else if !allowed {
			return false
		}
		victim.breaksGang = true
		whole.victims = append(whole.victims, victim)
	}
	if len(whole.victims) == 0 {
		return false
	}
	s.units = append(s.units, whole)
	return f.charge(s, whole.victims)
}
