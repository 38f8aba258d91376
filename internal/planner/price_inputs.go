package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

// inputs is what the prices of a list depend on outside their nodes: the budgets, quotas
// and gangs of the pods there.
type inputs struct {
	budgets watched[*disruption.Budget, disruption.Reading]
	quotas  watched[quota.Home, quota.Exposure]
	gangs   watched[model.GangID, groupReading]
	// victims and reach are the most that any one price could take of a budget or a quota.
	victims int
	reach   quota.Reach
	// The quotas were last read at that mark, for a job of that quota.
	mark      quota.Mark
	reclaimer quota.Home
}

// groupReading is a gang's group, with the inputs of all its members.
type groupReading struct {
	revision gang.Revision
	budgets  sets.Set[*disruption.Budget]
	homes    sets.Set[quota.Home]
	// ownPrice is set if its price must not be kept.
	ownPrice bool
}

// watched is inputs of one sort.
type watched[Key comparable, Reading any] struct {
	list  []input[Key, Reading]
	index map[Key]int
}

type input[Key comparable, Reading any] struct {
	key     Key
	reading Reading
	// dependents has the indexes of the entries that were priced by this reading.
	dependents sets.Set[int]
}

// depend notes that an entry depends on an input, which it reads if it is new.
func (w *watched[Key, Reading]) depend(entry int, key Key, read func() Reading) *Reading {
	at, known := w.index[key]
	if !known {
		if w.index == nil {
			w.index = map[Key]int{}
		}
		at = len(w.list)
		w.index[key], w.list = at, append(w.list, input[Key, Reading]{key: key, reading: read(), dependents: sets.New[int]()})
	}
	w.list[at].dependents.Insert(entry)
	return &w.list[at].reading
}

// drop forgets an input, and unstamps the entries that depend on it.
func (w *watched[Key, Reading]) drop(key Key, stamps []stamp) {
	at, known := w.index[key]
	if !known {
		return
	}
	for entry := range w.list[at].dependents {
		stamps[entry].facts = nil
	}
	last := len(w.list) - 1
	w.list[at], w.index[w.list[last].key] = w.list[last], at
	w.list = slices.Delete(w.list, last, last+1)
	delete(w.index, key)
}

func (w *watched[Key, Reading]) dropChanged(stamps []stamp, changed func(*Reading) bool) {
	for at := len(w.list) - 1; at >= 0; at-- {
		if changed(&w.list[at].reading) {
			w.drop(w.list[at].key, stamps)
		}
	}
}

// unstampOutdated finds the prices that may be wrong for this job, though their nodes are unchanged.
func (f *victimFinder) unstampOutdated(l *priceList, home quota.Home) {
	in, quotas := &l.inputs, f.planner.ledger.Quotas
	in.budgets.dropChanged(l.stamps, func(r *disruption.Reading) bool { return r.Renew(f.now, in.victims) })
	moved, mark := quotas.Moved(in.mark)
	for _, theirs := range slices.AppendSeq(slices.AppendSeq(moved, home.Lineage()), in.reclaimer.Lineage()) {
		if at, known := in.quotas.index[theirs]; known && quotas.Renew(&in.quotas.list[at].reading, home, in.reach) {
			in.quotas.drop(theirs, l.stamps)
		}
	}
	in.mark, in.reclaimer = mark, home
	in.gangs.dropChanged(l.stamps, func(g *groupReading) bool { return g.ownPrice || g.revision.Outdated() })
	for id := range f.own {
		for _, linked := range f.planner.gangs.Linked(id) {
			in.gangs.drop(linked, l.stamps)
		}
	}
	var yielded []*ledger.Claim
	for uid := range f.policy.yielding {
		// One that the plan has taken off its node has changed that node.
		if claim := f.planner.ledger.Claim(uid); claim != nil {
			yielded = append(yielded, claim)
		}
	}
	for _, kept := range [][]*ledger.Claim{f.policy.ignored, f.policy.holds, yielded} {
		for _, claim := range kept {
			if i, found := indexOf(l.nodes, claim.Node); found {
				l.stamps[i].facts = nil
			}
		}
	}
}

// noteInputs has an entry depend on all that bears on its occupants.
func (f *victimFinder) noteInputs(l *priceList, entry int, occupants []occupant, home quota.Home) {
	in, quotas := &l.inputs, f.planner.ledger.Quotas
	onBudget := func(b *disruption.Budget) {
		in.budgets.depend(entry, b, func() disruption.Reading { return b.Read(f.now) })
	}
	onQuota := func(theirs quota.Home) {
		if theirs.Parent() {
			// What may be taken from a parent's own pods depends on all its children.
			l.stamps[entry].facts = nil
		}
		for above := range theirs.Lineage() {
			in.quotas.depend(entry, above, func() quota.Exposure { return quotas.ExposureOf(above, home) })
		}
	}

	var pods []*model.Pod
	var groups []*groupReading
	for i := range occupants {
		o := &occupants[i]
		if !o.bound {
			continue
		}
		if o.gang != "" && !slices.ContainsFunc(occupants[:i], func(other occupant) bool { return other.bound && other.gang == o.gang }) {
			groups = append(groups, in.gangs.depend(entry, o.gang, func() groupReading { return f.readGroup(in, o.gang) }))
		}
		if f.policy.waits {
			continue
		}
		for _, b := range o.budgets {
			onBudget(b)
		}
		if pods = append(pods, o.Pod); !f.oneQuota {
			onQuota(quotas.HomeOf(o.Pod))
		}
	}
	for _, group := range groups {
		for b := range group.budgets {
			onBudget(b)
		}
		for theirs := range group.homes {
			onQuota(theirs)
		}
	}
	f.extendReach(in, pods)
}

func (f *victimFinder) extendReach(in *inputs, pods []*model.Pod) {
	if in.victims = max(in.victims, len(pods)); !f.oneQuota {
		in.reach = f.planner.ledger.Quotas.Extend(in.reach, pods)
	}
}

func (f *victimFinder) readGroup(in *inputs, id model.GangID) groupReading {
	gangs := f.planner.gangs
	reading := groupReading{revision: gangs.Revision(id), ownPrice: slices.ContainsFunc(gangs.Linked(id), f.own.Has)}
	if f.policy.waits {
		return reading
	}
	reading.budgets, reading.homes = sets.New[*disruption.Budget](), sets.New[quota.Home]()
	members := f.gangOf(id).group.members
	pods := make([]*model.Pod, len(members))
	for i := range members {
		o := &members[i]
		reading.budgets.Insert(o.budgets...)
		if pods[i], reading.ownPrice = o.Pod, reading.ownPrice || f.protectionVaries(o); !f.oneQuota {
			reading.homes.Insert(f.planner.ledger.Quotas.HomeOf(o.Pod))
		}
	}
	// An estimate prices each group apart from the other victims.
	f.extendReach(in, pods)
	return reading
}
