package gang

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// Registry follows the gangs of a cluster. It is not safe for concurrent use.
type Registry struct {
	settings model.GangSettings
	gangs    map[model.GangID]*gang
	members  map[types.UID]*member
	changed  map[model.GangID]struct{}
	// awaiting has, for each gang, the groups that list it and are not linked with it.
	awaiting map[model.GangID]sets.Set[*groupState]
	owners   owners
	forest   forest
	// launchers has the gangs that [Registry.Launchers] may yet yield.
	launchers sets.Set[*gang]
}

// NewRegistry returns a registry that knows no gang.
func NewRegistry(settings model.GangSettings) *Registry {
	return &Registry{
		settings: settings,
		gangs:    map[model.GangID]*gang{},
		members:  map[types.UID]*member{},
		changed:  map[model.GangID]struct{}{},
		awaiting: map[model.GangID]sets.Set[*groupState]{},
		owners:   newOwners(),
		forest:   newForest(),

		launchers: sets.New[*gang](),
	}
}

// SetMember adds or updates a pod or stand-in of any scheduler. One that names
// no gang, is being deleted or is an ended Reservation is removed instead.
func (r *Registry) SetMember(pod *model.Pod) {
	if !isMember(pod) {
		r.RemoveMember(pod.UID)
		return
	}
	next := newMember(pod)
	m, known := r.members[pod.UID]
	if known && (m.pod.Gang.ID != pod.Gang.ID || byAge(m, next) != 0) {
		r.RemoveMember(pod.UID)
		known = false
	}

	g := r.gang(pod.Gang.ID)
	if pod.NodeName != "" && known && m.pod.NodeName == "" {
		g.group.sawBind(pod.Gang.Release)
	} else if next.state == bound && !known {
		g.group.foundBound(pod.Gang.Release)
	}
	if known {
		g.group.lostMember = g.group.lostMember || m.state == bound && next.state == failed
		g.update(m, next)
	} else {
		r.members[pod.UID] = next
		g.insert(next)
	}
	r.settle(g)
}

// RemoveMember forgets a member. It ignores an unknown one.
func (r *Registry) RemoveMember(uid types.UID) {
	m, known := r.members[uid]
	if !known {
		return
	}
	delete(r.members, uid)
	g := r.gangs[m.pod.Gang.ID]
	g.group.lostMember = g.group.lostMember || m.state == bound
	g.remove(m)
	r.settle(g)
}

// SetPodGroup adds or updates a PodGroup, or replaces one of the same name.
func (r *Registry) SetPodGroup(pg *model.PodGroup) {
	if g, known := r.gangs[pg.ID]; known && g.podGroup != nil && g.podGroup.UID != pg.UID {
		r.RemovePodGroup(g.podGroup)
	}
	g := r.gang(pg.ID)
	if before := g.podGroup; before != nil && before.Parent == pg.Parent && reflect.DeepEqual(before.Spec, pg.Spec) {
		// As when its status is written.
		g.podGroup = pg
		return
	}
	r.setPodGroup(g, pg)
}

// setPodGroup takes nil for none.
func (r *Registry) setPodGroup(g *gang, pg *model.PodGroup) {
	r.forest.disown(g.parent(), g.id)
	g.podGroup, g.place = pg, place{}
	r.forest.adopt(g.parent(), g.id)
	r.settle(g)
}

// RankOf returns what a gang's PodGroup says of its members' standing.
func (r *Registry) RankOf(id model.GangID) model.GangRank {
	if g, known := r.gangs[id]; known && g.podGroup != nil {
		return g.podGroup.Rank
	}
	return model.GangRank{}
}

// Members returns a gang's, oldest first.
func (r *Registry) Members(id model.GangID) (pods []*model.Pod) {
	if g, known := r.gangs[id]; known {
		for _, m := range g.members {
			pods = append(pods, m.pod)
		}
	}
	return pods
}

// RemovePodGroup forgets a PodGroup, unless another object has taken its name.
func (r *Registry) RemovePodGroup(pg *model.PodGroup) {
	if g, known := r.gangs[pg.ID]; known && g.podGroup != nil && g.podGroup.UID == pg.UID {
		r.setPodGroup(g, nil)
	}
}

// ForgetHistory leaves a gang's group as a restart would find it.
func (r *Registry) ForgetHistory(id model.GangID) {
	if g, known := r.gangs[id]; known {
		g.group.startOver()
		r.refresh(g.group)
	}
}

// TakeChanged returns, sorted, the gangs whose Group, Status or Faults may
// differ since the last call. That includes gangs that no longer exist.
func (r *Registry) TakeChanged() []model.GangID {
	if r.arrangeTrees(); len(r.changed) == 0 {
		return nil
	}
	ids := slices.Sorted(maps.Keys(r.changed))
	// A cleared map would keep the size of the first listing, and be slow to walk.
	r.changed = map[model.GangID]struct{}{}
	return ids
}

// gang returns the gang of that id, which it adds if need be.
func (r *Registry) gang(id model.GangID) *gang {
	g, known := r.gangs[id]
	if !known {
		g = newGang(id)
		r.gangs[id] = g
		r.owners.add(g)
	}
	return g
}

func newGang(id model.GangID) *gang {
	g := &gang{id: id, missing: missingGang{id}, releases: map[model.GangRelease]int{}}
	g.group = &groupState{id: GroupID(id), gangs: []*gang{g}}
	return g
}

// settle updates the definition and the group after a change to a gang's members or PodGroup.
func (r *Registry) settle(g *gang) {
	r.forest.touch(g.parent())
	r.noteLauncher(g)
	r.redefine(g)
}

func (r *Registry) redefine(g *gang) {
	oldList, oldMissing := g.list, g.missing
	g.define()
	if oldMissing == nil && g.spec == nil && g.unfinished() > 0 {
		// The definition was withdrawn from under the members.
		g.group.satisfied = false
		delete(g.group.minimums, g.id)
	}
	if g.missing != oldMissing {
		for gs := range r.awaiting[g.id] {
			r.markChanged(gs)
		}
	}

	if slices.Equal(oldList, g.list) && (g.list == nil || g.missing == oldMissing) {
		r.refresh(g.group)
		return
	}
	for _, gs := range r.regroup(g) {
		r.refresh(gs)
	}
}

func (r *Registry) refresh(gs *groupState) {
	gs.advance()
	r.markChanged(gs)
	if g := gs.gangs[0]; len(g.members) == 0 && g.podGroup == nil {
		delete(r.gangs, g.id)
		r.owners.remove(g)
	}
}

func (r *Registry) markChanged(gs *groupState) {
	for _, g := range gs.gangs {
		r.changed[g.id] = struct{}{}
		g.revision++
	}
}
