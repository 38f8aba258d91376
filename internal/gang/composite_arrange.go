package gang

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// branch is a PodGroup or a composite group, by what it takes to start it.
type branch struct {
	id      model.GangID
	created time.Time
	// needed are the gangs that must start together for it to count as started.
	needed []*gang
	// size is about what they ask for.
	size model.Resources
	// counted says that some minimum counts them.
	counted bool
	// spare are the branches below it that it can start without.
	spare []*branch
	// waits is why it may not be tried.
	waits model.Reason
	stage stage
}

// stage is how near a branch is to starting, nearest first.
type stage uint8

const (
	hasStarted stage = iota
	canBeTried
	wasPassedOver
	isIncomplete
)

// arrangeTrees gives the gangs of the stale trees their places.
func (r *Registry) arrangeTrees() {
	if len(r.forest.stale) == 0 {
		return
	}
	done := sets.New[model.GangID]()
	for _, id := range sets.List(r.forest.stale) {
		if root, found := r.forest.rootOf(id); !done.Has(root) {
			done.Insert(root)
			r.arrange(root, found)
		}
	}
	r.forest.stale = sets.New[model.GangID]()
}

// arrangement is the state of one call to arrange.
type arrangement struct {
	registry *Registry
	tree     *tree
	wholes   map[*gang]*wholeGroup
}

func (r *Registry) arrange(root model.GangID, sound bool) {
	a := arrangement{registry: r, wholes: map[*gang]*wholeGroup{}}
	if !sound {
		a.tree = &tree{root: root}
		for _, g := range a.gangsOf(root) {
			a.assign(&branch{needed: []*gang{g}}, badTree{root, fmt.Sprintf("is more than %d levels deep, or its own ancestor", schedulingv1beta1.WorkloadMaxTreeDepth)})
		}
		return
	}
	a.tree = &tree{root: root, passedOver: sets.New[model.GangID]()}
	a.adoptHistory(root, 1)
	a.tree.untried = false
	a.assign(a.branchOf(root, 1, nil), nil)
}

func (a *arrangement) gangsOf(parent model.GangID) (gangs []*gang) {
	for child := range a.registry.forest.children[parent] {
		if g := a.registry.gangs[child]; g != nil {
			gangs = append(gangs, g)
		}
	}
	return gangs
}

// groupsOf leaves out the children that are too deep to be part of the tree.
func (a *arrangement) groupsOf(parent model.GangID, level int) (groups []model.GangID) {
	for child := range a.registry.forest.children[parent] {
		if a.registry.forest.groups[child] != nil && level+1 < schedulingv1beta1.WorkloadMaxTreeDepth {
			groups = append(groups, child)
		}
	}
	return groups
}

func (a *arrangement) adoptHistory(id model.GangID, level int) {
	for _, g := range a.gangsOf(id) {
		if t := g.place.tree; t != nil && t.root == a.tree.root && t.passedOver != nil {
			a.tree = t
			return
		}
	}
	for _, child := range a.groupsOf(id, level) {
		a.adoptHistory(child, level+1)
	}
}

func (a *arrangement) branchOf(id model.GangID, level int, whole *wholeGroup) *branch {
	group := a.registry.forest.groups[id]
	if whole == nil && group != nil && group.Whole {
		whole = &wholeGroup{id: id}
	}
	var children []*branch
	for _, g := range a.gangsOf(id) {
		if children = append(children, a.leafOf(g)); whole != nil {
			a.wholes[g], whole.gangs = whole, append(whole.gangs, g)
		}
	}
	for _, child := range a.groupsOf(id, level) {
		children = append(children, a.branchOf(child, level+1, whole))
	}
	if whole != nil {
		slices.SortFunc(whole.gangs, func(x, y *gang) int { return cmp.Compare(x.id, y.id) })
	}
	if group == nil {
		return &branch{id: id, spare: children, waits: missingObject{id}, stage: isIncomplete}
	}
	return a.join(group, children)
}

func (a *arrangement) leafOf(g *gang) *branch {
	leaf := &branch{id: g.id, created: g.created(), needed: []*gang{g}, size: model.Resources{}, stage: canBeTried}
	if len(g.members) > 0 {
		for name, amount := range g.members[0].pod.Requests {
			leaf.size[name] = int64(min(float64(amount)*float64(max(g.podGroup.Spec.Min, 1)), model.MaxAmount))
		}
	}
	switch minimum, placed := max(g.podGroup.Spec.Min, 1), g.count[bound]+g.count[succeeded]; {
	case placed >= minimum:
		leaf.stage = hasStarted
	case placed+g.count[pending] < minimum:
		leaf.stage = isIncomplete
	case a.tree.passedOver.Has(g.id):
		leaf.stage = wasPassedOver
	}
	return leaf
}

// join picks the children that a group starts with. Under the basic policy, one is
// enough for the group's own parent.
func (a *arrangement) join(group *model.CompositeGroup, children []*branch) *branch {
	sortByReadiness(children)
	b, wanted := &branch{id: group.ID, created: group.Created, size: model.Resources{}, counted: group.Min > 0}, max(group.Min, 1)
	if len(children) < wanted {
		b.spare, b.waits, b.stage = children, missingChildren{group.ID, len(children), wanted}, isIncomplete
		return b
	}
	for _, child := range children[:wanted] {
		b.needed, b.spare = append(b.needed, child.needed...), append(b.spare, child.spare...)
		b.size.Add(child.size)
		b.counted, b.stage = b.counted || child.counted, max(b.stage, child.stage)
		if group.Min > 0 {
			b.waits = cmp.Or(b.waits, child.waits)
		} else if child.waits != nil {
			// Its siblings are free of it.
			return &branch{id: group.ID, created: group.Created, spare: children, stage: isIncomplete}
		}
	}
	if b.spare = append(b.spare, children[wanted:]...); len(b.needed) > model.MaxGangsPerGroup {
		b.waits = badTree{group.ID, fmt.Sprintf("ties %d PodGroups together; the limit is %d", len(b.needed), model.MaxGangsPerGroup)}
	}
	if group.Min > 0 && b.stage != hasStarted {
		for _, spare := range b.spare {
			a.tree.untried = a.tree.untried || spare.stage == canBeTried && b.stage == canBeTried && len(a.tree.passedOver) < maxPassedOver
			spare.waits = cmp.Or(spare.waits, b.waits, model.Reason(spareChild{group.ID, group.Min}))
		}
	}
	return b
}

// sortByReadiness puts the smallest first within each stage. A resource counts by the most that any branch has of it.
func sortByReadiness(branches []*branch) {
	most, sizes := model.Resources{}, make(map[*branch]float64, len(branches))
	for _, b := range branches {
		for name, amount := range b.size {
			most[name] = max(most[name], amount)
		}
	}
	names := most.Names()
	for _, b := range branches {
		for _, name := range names {
			sizes[b] += float64(b.size[name]) / float64(max(most[name], 1))
		}
	}
	slices.SortFunc(branches, func(x, y *branch) int {
		return cmp.Or(cmp.Compare(x.stage, y.stage), cmp.Compare(sizes[x], sizes[y]), x.created.Compare(y.created), cmp.Compare(x.id, y.id))
	})
}

func (a *arrangement) assign(b *branch, waits model.Reason) {
	waits = cmp.Or(waits, b.waits)
	var tie []model.GangID
	for _, g := range b.needed {
		tie = append(tie, g.id)
	}
	slices.Sort(tie)
	for _, g := range b.needed {
		before := g.place
		if g.place = (place{tree: a.tree, tie: tie, counted: b.counted, waits: waits, whole: a.wholes[g]}); waits != nil {
			g.place.tie = []model.GangID{g.id}
		}
		// A member of any gang may have come or gone, and victims are priced by all of them.
		g.revision++
		if before.tree == nil || before.waits != waits || before.counted != b.counted || !slices.Equal(before.tie, g.place.tie) {
			a.registry.redefine(g)
		}
	}
	for _, spare := range b.spare {
		a.assign(spare, waits)
	}
}

type missingChildren struct {
	group     model.GangID
	have, min int
}

func (missingChildren) Code() model.ReasonCode { return model.WaitingForGang }

func (m missingChildren) String() string {
	return fmt.Sprintf("CompositePodGroup %q has %d of %d required groups", m.group.Object(), m.have, m.min)
}

type spareChild struct {
	group model.GangID
	min   int
}

func (spareChild) Code() model.ReasonCode { return model.WaitingForGang }

func (s spareChild) String() string {
	return fmt.Sprintf("CompositePodGroup %q must first start %d of its groups together, and waits with others than this one", s.group.Object(), s.min)
}

type badTree struct {
	group   model.GangID
	problem string
}

func (badTree) Code() model.ReasonCode { return model.Invalid }

func (b badTree) String() string {
	return fmt.Sprintf("CompositePodGroup %q %s", b.group.Object(), b.problem)
}
