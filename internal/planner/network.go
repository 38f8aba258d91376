package planner

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// network is what a goal asks of the cluster's network. Three parts serve it:
//
//   - [allocator.allowedNodes] keeps every member inside its required domains, as a filter would.
//   - In free room, [gathering] looks for the tightest place.
//   - Bonds are also ties among the goal's groups, so that the search by domains finds
//     what that has missed, and the cheapest victims.
type network struct {
	cluster *domain.Network
	tree    *domain.Tree
	// asked is false for a gang that is gathered only because it uses GPUs.
	asked bool
	// gathers is false if the scores must choose the nodes.
	gathers bool
	// bonds come widest first.
	bonds     []*bond
	levels    []*domain.Level
	multiples []model.Slice
	// siblings and samePodSet have a node for each pod that the members want to be close to:
	// those that their requests cover, and those with their selector.
	siblings, samePodSet []*ledger.Node
	// awaited counts the siblings that are still to come. It is [unknownSize] if nothing says.
	awaited int
	// perNode has how many members of a shape one node was found to take, where that is
	// fewer than their requests would allow.
	perNode  map[placement.Shape]int
	narrowed map[narrowing][]*ledger.Node
}

const unknownSize = 1 << 30

// bond is members that must share a domain.
type bond struct {
	domain.Bond
	// chosen is the domain of those that have room so far. It follows the transaction.
	chosen *domain.Domain
	// optional is set if they must start all together or not at all, and the job can do without them.
	optional bool
}

func isOptional(b *bond) bool { return b.optional }

// lacks is how many more members would have to exist for them to start.
func (b *bond) lacks() int { return max(b.Size-len(b.Members)-b.Awaited, 0) }

// goalOf returns the job's goal, and a reason if it demands a level that does not exist.
func (p *Planner) goalOf(ctx context.Context, job *Job) (*goal, model.Reason) {
	// One member answers for all gangs, and otherwise each only for itself.
	at := slices.IndexFunc(job.Members, func(s *placement.Subject) bool { return s.Pod.Network.Asks() })
	asked := p.asksOfNetwork(job.Members[max(at, 0)].Pod)
	if !asked && !p.gathersUnasked(job) {
		return p.newGoal(ctx, job.Members, job.Gangs), nil
	}
	subjects := byRank(job.Members)
	g := p.newGoal(ctx, subjects, job.Gangs)
	ranks := make(map[*placement.Subject]int, len(subjects))
	for rank, subject := range subjects {
		ranks[subject] = rank
	}
	pods := make([]*model.Pod, len(g.members))
	for i, m := range g.members {
		m.rank, pods[i] = ranks[m.Subject], m.Pod
	}
	covered := p.coveredWith(pods)
	request, invalid := p.placer.Network().Read(covered)
	if invalid == nil && (asked || len(covered) > 1) {
		g.network = p.newNetwork(g, covered, request, asked)
		g.bind(request.Bonds)
	}
	return g, invalid
}

// NetworkFaults says which levels the job of these pods names in vain.
func (p *Planner) NetworkFaults(pods []*model.Pod) (faults model.Faults) {
	if !p.asksOfNetwork(pods...) {
		return nil
	}
	request, invalid := p.placer.Network().Read(p.coveredWith(pods))
	if invalid != nil {
		return model.Faults{{Problem: invalid.String(), Blocking: true}}
	}
	for _, level := range request.Levels {
		if len(level.Domains) == 0 {
			faults = append(faults, model.Fault{Problem: fmt.Sprintf("it asks for a domain of %s, and no node is in one", level.Name)})
		}
	}
	return faults
}

// asksOfNetwork reports whether any of one job's pods, or of their gangs, has a request.
func (p *Planner) asksOfNetwork(pods ...*model.Pod) bool {
	first := pods[0]
	return (first.Gang.ID != "" && p.gangs.AsksOfNetwork(first.Gang.ID) || slices.ContainsFunc(pods, func(pod *model.Pod) bool { return pod.Network.Asks() })) &&
		p.settings.Profiles[first.Profile].Gangs
}

// gathersUnasked is true of a gang that uses GPUs, unless its members have wishes of their own.
func (p *Planner) gathersUnasked(job *Job) bool {
	first := job.Members[0].Pod
	if first.Gang.ID == "" || !p.settings.Network.GatherGPUGangs || !p.settings.Profiles[first.Profile].Gangs {
		return false
	}
	// Members that can run alone have little to say to each other.
	minimum, _ := p.gangs.Size(first.Gang.ID)
	return minimum > 1 && slices.ContainsFunc(job.Members, (*placement.Subject).UsesGPUs) && len(p.placer.Network().Levels) > 0 &&
		!slices.ContainsFunc(job.Members, func(s *placement.Subject) bool {
			return s.HasPreferences() || s.Pod.Network != nil && s.Pod.Network.Unconstrained
		})
}

func byRank(subjects []*placement.Subject) []*placement.Subject {
	type ranked struct {
		subject *placement.Subject
		rank    model.Rank
	}
	all := make([]*ranked, len(subjects))
	for i, s := range subjects {
		all[i] = &ranked{s, s.Pod.Rank()}
	}
	slices.SortStableFunc(all, func(a, b *ranked) int { return a.rank.Compare(b.rank) })
	sorted := make([]*placement.Subject, len(all))
	for i, r := range all {
		sorted[i] = r.subject
	}
	return sorted
}

// coveredWith returns a job's pods with their siblings: the rest of their gangs, or else
// the other pods of the controller.
func (p *Planner) coveredWith(pods []*model.Pod) (covered []domain.Member) {
	first := pods[0]
	if first.Gang.ID == "" {
		covered = []domain.Member{{Pod: first}}
		for claim := range p.ledger.ClaimsOf(first.Network.Controller) {
			if claim.Node.Facts != nil && claim.Pod.UID != first.UID && claim.Pod.Namespace == first.Namespace {
				covered = append(covered, domain.Member{Pod: claim.Pod, Index: domain.Outside, Node: claim.Node})
			}
		}
		slices.SortFunc(covered, func(a, b domain.Member) int { return compareRefs(a.Pod, b.Pod) })
		return covered
	}
	indexes := make(map[types.UID]int, len(pods))
	for i, pod := range pods {
		indexes[pod.UID] = i
	}
	for pod, ofGang := range p.gangs.Unfinished(first.Gang.ID) {
		m := domain.Member{Pod: pod, OfGang: ofGang, Index: domain.Outside}
		if i, inJob := indexes[pod.UID]; inJob {
			m.Index = i
		} else if claim := p.ledger.Claim(pod.UID); claim != nil && claim.Node.Facts != nil {
			m.Node = claim.Node
		} else if pod.NodeName != "" {
			// Its node has gone.
			continue
		}
		covered = append(covered, m)
	}
	return covered
}

func (p *Planner) newNetwork(g *goal, covered []domain.Member, request domain.Request, asked bool) *network {
	first := g.members[0].Pod
	minimum, expected := p.gangs.Size(first.Gang.ID)
	n := &network{
		cluster: p.placer.Network(), asked: asked, levels: request.Levels, multiples: request.Multiples, awaited: expected,
		perNode: map[placement.Shape]int{}, narrowed: map[narrowing][]*ledger.Node{},
	}
	for _, m := range covered {
		if m.Node != nil {
			n.siblings = append(n.siblings, m.Node)
		} else if m.Index == domain.Outside {
			n.awaited++
		}
	}
	if minimum+expected == 0 && (first.Gang.ID != "" || first.Network.Controller != model.PodSet{}) {
		n.awaited = unknownSize
	}
	if at := slices.IndexFunc(g.members, func(m *member) bool { return m.Pod.Network != nil && m.Pod.Network.Selector != model.PodSet{} }); at >= 0 {
		for claim := range p.ledger.ClaimsOf(g.members[at].Pod.Network.Selector) {
			if claim.Node.Facts != nil {
				n.samePodSet = append(n.samePodSet, claim.Node)
			}
		}
	}
	inTree := slices.Clone(request.Levels)
	for _, tie := range g.ties {
		if level := n.levelOf(tie.Key); !slices.Contains(inTree, level) && len(inTree) < model.MaxLevels {
			inTree = append(inTree, level)
		}
	}
	n.tree = n.cluster.Tree(inTree...)
	// An extender is asked about all nodes at once, and an owner belongs in its Reservation.
	n.gathers = (len(n.tree.Levels) > 0 || len(request.Levels) > 0) &&
		!slices.ContainsFunc(g.members, func(m *member) bool {
			return m.Subject == m.kind.subject && (m.HasExtenders() || m.Pod.Reservations.Required || len(p.requestFor(m).Reservations) > 0)
		})
	return n
}

// levelOf returns nil for [together].
func (n *network) levelOf(key domain.Key) *domain.Level {
	level, isLevel := key.(*domain.Level)
	if !isLevel && key != together {
		level, _ = n.cluster.Level(model.Level{Label: key.String()})
	}
	return level
}

// bind gives the members their bonds. Where those start whole or not at all, the first
// that make up each gang's minimum are needed, to their last member.
func (g *goal) bind(bonds []domain.Bond) {
	unmet := slices.Clone(g.need)
	for _, given := range bonds {
		b := &bond{Bond: given, chosen: given.Fixed}
		g.network.bonds = append(g.network.bonds, b)
		for _, m := range g.at(b.Members) {
			m.bonds = append(m.bonds, b)
		}
	}
	for _, m := range g.members {
		if !slices.ContainsFunc(m.bonds, func(b *bond) bool { return b.Size > 1 }) {
			unmet[m.gang] = max(unmet[m.gang]-1, 0)
		}
	}
	for _, b := range slices.SortedStableFunc(slices.Values(g.network.bonds), func(x, y *bond) int { return trueFirst(x.Needed, y.Needed) }) {
		members := g.at(b.Members)
		if b.Size < 2 {
			continue
		}
		if b.optional = len(members) < b.Size || !b.Needed && !slices.ContainsFunc(members, func(m *member) bool { return unmet[m.gang] > 0 }); b.optional {
			continue
		}
		for _, m := range members {
			if unmet[m.gang]--; unmet[m.gang] < 0 && g.need[m.gang] < len(g.members) {
				g.need[m.gang]++
			}
		}
	}
	if len(g.members) > 1 {
		g.root = domain.Nest(len(g.members), g.requiredTies())
	}
}

// requiredTies returns those of affinity, of volumes and of the network.
func (g *goal) requiredTies() []domain.Tie {
	ties := slices.Clone(g.ties)
	for _, b := range g.network.bonds {
		if b.Level != nil {
			ties = append(ties, domain.Tie{Key: b.Level, Members: b.Members})
		}
	}
	return ties
}

// needed returns the members with which the job starts, if whole slices make those more
// than its gangs' minimums, and otherwise nil.
func (g *goal) needed(job *Job) (pods []*model.Pod) {
	if g.network == nil || len(g.members)-g.optional() <= len(job.Least) {
		return nil
	}
	for _, m := range g.members {
		if !slices.ContainsFunc(m.bonds, isOptional) {
			pods = append(pods, m.Pod)
		}
	}
	return pods
}
