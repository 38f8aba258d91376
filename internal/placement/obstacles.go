package placement

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/berth/berth/internal/ledger"
)

// What follows tells a search for victims where evictions could help a pod.

// NeedsOnlyRoom reports whether other pods can be in the pod's way only by the room,
// cards and CPUs that they take, and by their load.
func (p *Placer) NeedsOnlyRoom(ctx context.Context, subject *Subject) bool {
	q := p.begin(Request{Subject: subject})
	class := q.coveredClass(ctx)
	if class == nil || len(subject.ports) > 0 || q.hasClaimRules() || subject.HasExtenders() || subject.Pod.Reserves() {
		return false
	}
	rules, err := q.neighbourRules(ctx, class)
	return err == nil && len(rules.filters) == 0
}

// Selects reports whether the pod selects and tolerates a node, and no maintenance keeps
// it off. It is quick enough to ask of every node.
func (p *Placer) Selects(ctx context.Context, subject *Subject) func(*ledger.Node) bool {
	return p.selects(ctx, subject, subject.closure())
}

// SelectsSometime is Selects for a caller that heeds [Placer.Closed] itself.
func (p *Placer) SelectsSometime(ctx context.Context, subject *Subject) func(*ledger.Node) bool {
	return p.selects(ctx, subject, closure{})
}

func (p *Placer) selects(ctx context.Context, subject *Subject, closure closure) func(*ledger.Node) bool {
	class := p.classOf(ctx, subject)
	return func(node *ledger.Node) bool {
		return (class == nil || class.on(ctx, p.mirror, int32(node.Slot)).objection == 0) && subject.hint.allows(node.Name) && !outside(subject.pool, node) &&
			!closure.closes(node) &&
			(!subject.cards.NeedsCards() || p.ledger.Devices.Suits(node.Slot, &subject.cards))
	}
}

// Reaches is false if no eviction could make the request's only node do, for a reason
// that [Placer.Selects] does not know.
func (p *Placer) Reaches(ctx context.Context, request Request) bool {
	s := request.Subject
	if s.UsesClaims() {
		p.work += s.workOn(0)
		if _, allows := p.begin(request).reach(ctx); allows != nil && !allows(request.Only) {
			return false
		}
	}
	if !s.HasPodAffinity() || s.profile.filters[names.InterPodAffinity] == nil {
		return true
	}
	p.work += s.workOn(0)
	objection, err := p.begin(request).affinityFilter(s.info.RequiredAffinityTerms)
	return err != nil || objection(int32(request.Only.Slot)) == ""
}

// Reachable returns the nodes that the pod selects, and that its volumes and allocated
// resource claims allow.
func (p *Placer) Reachable(ctx context.Context, subject *Subject) sets.Set[*ledger.Node] {
	q := p.begin(Request{Subject: subject})
	selects := p.Selects(ctx, subject)
	rules, allows := q.reach(ctx)
	if allows != nil && slices.ContainsFunc(q.claims, func(claim podClaim) bool { return claim.copy.Status.Allocation == nil }) {
		// To allocate on every node would cost as much as to place the pod.
		allows = rules.allows(ctx, names.VolumeBinding, names.VolumeZone)
	}
	p.work += subject.workOn(len(p.Nodes()))
	reachable := sets.New[*ledger.Node]()
	for _, node := range p.Nodes() {
		if selects(node) && (allows == nil || allows(node)) {
			reachable.Insert(node)
		}
	}
	return reachable
}

// reach runs the filters for volumes and devices whose answer no eviction changes.
// It returns nil if PreFilter objects, which is for a choice to report.
func (q *query) reach(ctx context.Context) (*claimRules, func(*ledger.Node) bool) {
	use := q.shortcuts()
	if use == noShortcuts {
		q.mirror.showAll()
	}
	ctx = quieter(ctx)
	rules, status := q.claimRules(ctx, use)
	if status != nil {
		return nil, nil
	}
	return rules, rules.allows(ctx, names.VolumeBinding, names.VolumeZone, names.DynamicResources)
}

// Repelling returns, in no order, the claims on other nodes that keep the pod from
// this one by required anti-affinity, be it the pod's or their own.
func (p *Placer) Repelling(subject *Subject, node *ledger.Node) (claims []*ledger.Claim) {
	collect := func(topologyKey string, counts perNode, repels func(*resident) bool) {
		domains := p.mirror.topology.domains(topologyKey)
		for slot := range counts {
			if int(slot) == node.Slot || !domains.labelled[slot] || !domains.labelled[node.Slot] || domains.of[slot] != domains.of[node.Slot] {
				continue
			}
			for claim := range p.mirror.nodes[slot].entry.Claims() {
				if repels(p.mirror.residents[claim.Pod.UID]) && !slices.Contains(claims, claim) {
					claims = append(claims, claim)
				}
			}
		}
	}
	for _, term := range subject.info.RequiredAntiAffinityTerms {
		if selector, err := p.selectorOf(term); err == nil {
			matching := p.mirror.neighbours.tally(withTerminating, selector)
			collect(term.TopologyKey, matching.counts, func(r *resident) bool { return matching.includes(r.info.GetPod()) })
		}
	}
	for _, declared := range p.termsMatching(subject.object) {
		if declared.role == forbids {
			collect(declared.term.TopologyKey, declared.counts, func(r *resident) bool { return slices.Contains(r.declares, declared) })
		}
	}
	return claims
}
