package planner

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// goal is the members to place, and how many of them must find room.
type goal struct {
	// members come hardest first, but each after the sibling that it follows.
	members []*member
	// need is indexed by [member.gang].
	need []int
	// root is nil for a single member.
	root *domain.Group
	// ties are those of affinity and of shared claims.
	ties []domain.Tie
	// network is nil unless it matters where on the network the members are.
	network *network
	// unlike is set if the members are of more than one kind.
	unlike bool
}

// member is one pod of a goal.
type member struct {
	*placement.Subject
	gang int
	kind *kind
	// smallest is set if it is among the smallest members with which its gang could start.
	smallest bool
	// leader is a sibling that must be placed first, for the member's affinity to be met.
	leader *member

	// preferred is the node to try first, and planned the pod with the cards and CPUs
	// that it was to get there.
	preferred *ledger.Node
	planned   *model.Pod
	// pinned, unless nil, is all the nodes that it may have.
	pinned []*ledger.Node
	// scope is where it may go in the pass at hand.
	scope *domain.Domain
	// rank and bonds are set with the goal's network. The widest bond comes first.
	rank  int
	bonds []*bond
}

// newGoal needs all of the subjects, unless gangs say otherwise.
func (p *Planner) newGoal(ctx context.Context, subjects []*placement.Subject, gangs []gang.Part) *goal {
	g := &goal{members: make([]*member, len(subjects)), need: []int{len(subjects)}}
	for i, subject := range subjects {
		g.members[i] = &member{Subject: subject}
	}
	if len(gangs) > 0 {
		g.need = make([]int, len(gangs))
		for i, part := range gangs {
			g.need[i] = part.Need
		}
		partOf := gang.PartOf(gangs)
		for _, m := range g.members {
			m.gang = partOf(m.Pod)
		}
	}
	if len(subjects) == 1 {
		g.members[0].kind = &kind{subject: subjects[0]}
		return g
	}

	g.unlike = p.sortIntoKinds(g.members, subjects) > 1
	if g.unlike {
		p.sortHardestFirst(ctx, g.members)
		findLeaders(g.members)
		g.members = leadersFirst(g.members)
		if g.optional() > 0 {
			smallest := sets.New[types.UID]()
			for _, pod := range LeastNeeded(gangs) {
				smallest.Insert(pod.UID)
			}
			for _, m := range g.members {
				m.smallest = smallest.Has(m.Pod.UID)
			}
		}
	}
	ordered := make([]*placement.Subject, len(subjects))
	for i, m := range g.members {
		ordered[i] = m.Subject
	}
	g.ties = p.placer.Ties(ctx, ordered)
	g.root = domain.Nest(len(ordered), g.ties)
	return g
}

// sortHardestFirst puts first the members with the fewest nodes to go to, and then the largest.
func (p *Planner) sortHardestFirst(ctx context.Context, members []*member) {
	pods := make([]*model.Pod, len(members))
	for i, m := range members {
		pods[i] = m.Pod
	}
	sizes := relativeSizes(pods)
	slices.SortStableFunc(members, func(a, b *member) int { return cmp.Compare(sizes[b.Pod.UID], sizes[a.Pod.UID]) })
	p.countOptions(ctx, members)
	slices.SortStableFunc(members, func(a, b *member) int { return cmp.Compare(a.kind.options, b.kind.options) })
}

// countOptions needs the members largest first. A count looks at all nodes, so in a family
// of many shapes, a run of nearly equal ones shares the count of its largest.
func (p *Planner) countOptions(ctx context.Context, members []*member) {
	const countsPerFamily = 64
	families, kinds := map[placement.Family][]placement.Shape{}, map[placement.Shape][]*kind{}
	for _, m := range members {
		if m.Subject != m.kind.subject || m.UsesClaims() {
			continue
		}
		shape := m.Shape()
		if kinds[shape] = append(kinds[shape], m.kind); len(kinds[shape]) == 1 {
			family := m.Family()
			families[family] = append(families[family], shape)
		}
	}
	for _, shapes := range families {
		for run := range slices.Chunk(shapes, (len(shapes)+countsPerFamily-1)/countsPerFamily) {
			options := p.placer.Options(ctx, kinds[run[0]][0].subject)
			for _, shape := range run {
				for _, k := range kinds[shape] {
					k.options = options
				}
			}
		}
	}
}

// relativeSizes measures each pod by its share of all that the pods ask for, summed
// over resources. So a resource that few of them need weighs the more.
func relativeSizes(pods []*model.Pod) map[types.UID]float64 {
	total := model.Resources{}
	for _, pod := range pods {
		total.Add(pod.Requests)
	}
	names := total.Names()
	sizes := make(map[types.UID]float64, len(pods))
	for _, pod := range pods {
		for _, name := range names {
			sizes[pod.UID] += float64(pod.Requests[name]) / float64(total[name])
		}
	}
	return sizes
}

func findLeaders(members []*member) {
	byKind := map[*kind]*member{}
	for _, m := range members {
		leader, known := byKind[m.kind]
		if !known && m.Follows() {
			if at := slices.IndexFunc(members, func(sibling *member) bool { return m.HasAffinityFor(sibling.Pod) }); at >= 0 {
				leader = members[at]
			}
		}
		byKind[m.kind] = leader
		// Members that follow each other in a ring can only be started by running pods.
		if !leader.follows(m) {
			m.leader = leader
		}
	}
}

func (m *member) follows(other *member) bool {
	return m != nil && (m == other || m.leader.follows(other))
}

// leadersFirst keeps the order, but for moving each leader up to its first follower.
func leadersFirst(members []*member) []*member {
	if !slices.ContainsFunc(members, func(m *member) bool { return m.leader != nil }) {
		return members
	}
	waiting := make(map[*member]bool, len(members))
	for _, m := range members {
		waiting[m] = true
	}
	ordered := make([]*member, 0, len(members))
	var add func(*member)
	add = func(m *member) {
		if waiting[m] {
			add(m.leader)
			waiting[m], ordered = false, append(ordered, m)
		}
	}
	for _, m := range members {
		add(m)
	}
	return ordered
}

// promote moves some members to the front, behind their leaders.
func promote(members []*member, promoted func(*member) bool) []*member {
	if !slices.ContainsFunc(members, promoted) {
		return members
	}
	var first, others []*member
	for _, m := range members {
		if promoted(m) {
			first = append(first, m)
		} else {
			others = append(others, m)
		}
	}
	return leadersFirst(append(first, others...))
}

// sharesDomains reports whether some members must be in one domain.
func (g *goal) sharesDomains() bool { return g.root != nil && len(g.root.Subgroups) > 0 }

// at returns the members with the given indexes.
func (g *goal) at(indexes []int) []*member {
	members := make([]*member, len(indexes))
	for i, index := range indexes {
		members[i] = g.members[index]
	}
	return members
}

// count returns how many of the members each gang has.
func (g *goal) count(members []*member) []int {
	counts := make([]int, len(g.need))
	for _, m := range members {
		counts[m.gang]++
	}
	return counts
}

// optional is how many members may be left out.
func (g *goal) optional() int {
	optional := len(g.members)
	for _, need := range g.need {
		optional -= need
	}
	return optional
}
