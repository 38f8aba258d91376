package preempt

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

// cost is the harm that a set of victims does. Its fields count in the order
// they are listed, and the later ones are kube-scheduler's.
type cost struct {
	protected, budgets, shares, gangs int
	// unknownEnds and lastEnd matter only to a goal that waits.
	unknownEnds int
	lastEnd     int64

	topPriority int64
	// priorities is their sum, each shifted to be positive, so that fewer is better.
	priorities int64
	victims    int
	size       float64
	// started is the earliest start among the victims of top priority. Later is better.
	started time.Time
}

func (c *cost) compare(other *cost) int {
	if order := cmp.Or(c.protected-other.protected, c.budgets-other.budgets, c.shares-other.shares, c.gangs-other.gangs, c.unknownEnds-other.unknownEnds); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(c.lastEnd, other.lastEnd), cmp.Compare(c.topPriority, other.topPriority)); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(c.priorities, other.priorities), c.victims-other.victims, cmp.Compare(c.size, other.size)); order != 0 {
		return order
	}
	return other.started.Compare(c.started)
}

func (c *cost) add(victim *candidate) {
	priority := int64(victim.priority) - math.MinInt32 + 1
	if priority > c.topPriority || priority == c.topPriority && victim.started.Before(c.started) {
		c.topPriority, c.started = priority, victim.started
	}
	c.priorities += priority
	c.victims++
	if victim.Last {
		c.protected++
	}
	c.size += victim.size
}

// unit is victims that go together: one pod, or what is left of a gang group.
type unit struct {
	victims []candidate
	// group is set if that is a whole group.
	group gang.GroupID
}

// tab adds up what taking some candidates would come to.
type tab struct {
	cost
	units []unit

	spent   map[*disruption.Budget]int
	taken   map[model.GangID]int
	reclaim quota.Reclaim
}

// price returns what taking picks, in order, would come to, and whether the rules allow it.
func (k *seeker) price(picks []candidate, lacking []corev1.ResourceName) (t tab, allowed bool) {
	allowed = k.addUp(&t, picks, lacking)
	return t, allowed
}

// quote is price for when only the cost is wanted, and leaves no garbage.
func (k *seeker) quote(picks []candidate, lacking []corev1.ResourceName) (cost, bool) {
	k.tab = tab{units: k.tab.units[:0]}
	allowed := k.addUp(&k.tab, picks, lacking)
	return k.tab.cost, allowed
}

func (k *seeker) addUp(t *tab, picks []candidate, lacking []corev1.ResourceName) bool {
	t.reclaim = k.ledger.Quotas.Reclaim(k.home, k.Priority)
	for i := range picks {
		pick := &picks[i]
		switch {
		case k.Waits:
			t.await(pick)
			t.units = append(t.units, unit{victims: picks[i : i+1]})
		case pick.free:
			t.units = append(t.units, unit{victims: picks[i : i+1]})
		case t.includes(pick.tenant):
		default:
			u, allowed := k.unitOf(t, picks[i:i+1])
			if !allowed || !k.charge(t, u, lacking) {
				return false
			}
		}
	}
	return true
}

func (t *tab) await(pick *candidate) {
	if pick.ends.IsZero() {
		t.unknownEnds++
	} else {
		t.lastEnd = max(t.lastEnd, pick.ends.Unix())
	}
}

func (t *tab) includes(other *tenant) bool {
	if other.gang == "" {
		return false
	}
	for _, u := range t.units {
		for i := range u.victims {
			if u.victims[i].Pod == other.Pod {
				return true
			}
		}
	}
	return false
}

// unitOf adds the rest of the group, if the pick would leave its gang short.
func (k *seeker) unitOf(t *tab, pick []candidate) (unit, bool) {
	id := pick[0].gang
	if id == "" {
		return unit{victims: pick}, true
	}
	if t.taken == nil {
		t.taken = map[model.GangID]int{}
	}
	t.taken[id]++
	crew := k.crewOf(id)
	if t.taken[id] <= crew.surplus {
		return unit{victims: pick}, true
	}
	if t.taken[id] == crew.surplus+1 {
		t.gangs++
	}
	if !k.settings.Preemption.Gangs {
		return unit{victims: pick}, true
	}

	whole := unit{victims: slices.Clone(pick), group: crew.group}
	for _, mate := range crew.mates {
		if mate.Pod == pick[0].Pod || t.includes(mate) {
			continue
		}
		k.work++
		verdict := k.verdictOn(mate)
		if verdict.Cause == "" {
			return whole, false
		}
		whole.victims = append(whole.victims, candidate{tenant: mate, Verdict: verdict, size: pick[0].size})
	}
	return whole, true
}

// charge adds a unit to the tab, unless it would take what reclaim may not.
func (k *seeker) charge(t *tab, u unit, lacking []corev1.ResourceName) bool {
	var foreign []*model.Pod
	var borrowed Cause
	for i := range u.victims {
		victim := &u.victims[i]
		if !k.spend(t, victim) {
			return false
		}
		if k.crossesQuotas(victim) {
			foreign = append(foreign, victim.Pod)
		}
		if victim.IfBorrowed && borrowed != ByReclaim {
			borrowed = victim.Cause
		}
		t.add(victim)
	}
	if len(foreign) > 0 {
		needed := t.reclaim.Take(foreign, lacking)
		if borrowed != "" && !k.MayTake(borrowed, needed) {
			return false
		}
		if !needed.SparesShares() {
			t.shares++
		}
	}
	t.units = append(t.units, u)
	return true
}

// spend counts a victim against its budgets. Only reclaim must keep them.
func (k *seeker) spend(t *tab, victim *candidate) bool {
	breaks := k.likeUpstream && victim.breaksBudget
	for _, b := range victim.charged() {
		if t.spent == nil {
			t.spent = map[*disruption.Budget]int{}
		}
		t.spent[b]++
		over := t.spent[b] > k.leftIn(b)
		// The Eviction API also refuses any pod that has more than one.
		if over && k.KeepsBudgets || victim.Cause == ByReclaim && (over || len(victim.budgets) > 1) {
			k.setback.Budget = cmp.Or(k.setback.Budget, b.Budget)
			return false
		}
		breaks = breaks || over
	}
	if breaks {
		t.budgets++
	}
	return true
}

// crew is what is left of a running gang.
type crew struct {
	group gang.GroupID
	// surplus is how many members it can lose and still run. It is negative if it is broken.
	surplus int
	// mates are the pods of the whole group.
	mates []*tenant
	// protected says that one of them has a protecting label.
	protected bool
	rulings   []ruling
}

// ruling says whether a whole group may be evicted for what a node lacks.
type ruling struct {
	lacking []corev1.ResourceName
	allowed bool
}

func (s *search) crewOf(id model.GangID) *crew {
	if c, known := s.crews[id]; known {
		return c
	}
	group, gangs := s.gangs.Running(id)
	c := &crew{group: group}
	for _, g := range gangs {
		staying := 0
		for _, pod := range g.Members {
			s.work++
			if claim := s.ledger.Claim(pod.UID); claim != nil && s.leavesBy(claim.Pod).IsZero() {
				staying++
				if pod.Reservation == nil {
					mate := s.tenantFor(claim)
					c.mates, c.protected = append(c.mates, &mate), c.protected || mate.protected
				}
			}
		}
		if g.ID == id {
			c.surplus = staying - g.Floor
		}
	}
	s.crews[id] = c
	return c
}
