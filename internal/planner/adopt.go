package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/reservation"
)

// A Reservation adopts pods by being placed as if they had left. They stay, and the
// ledger makes them its owners.

// adoptionSite is a node, and the adoptions that are still to be tried there, best first.
type adoptionSite struct {
	node      *ledger.Node
	adoptions []reservation.Adoption
}

// adoptionSearch finds the pods for one Reservation.
type adoptionSearch struct {
	allocator *allocator
	member    *member
	request   placement.Request
	unadopted placement.Unadopted
	// reason is set once something other than a node has refused.
	reason model.Reason
}

func adopts(m *member) bool { return m.Pod.Adopts() }

// adoptOrFindRoom is findFreeRoom and makeRoom for a Reservation with preAllocation.
func (a *allocator) adoptOrFindRoom(ctx context.Context, m *member, request placement.Request) (placement.Choice, model.Reason) {
	required := m.Pod.Reservation.Adoption.Required
	if a.victims != nil {
		if required {
			return placement.Choice{}, noVictims{}
		}
		return a.makeRoom(ctx, m, request)
	}
	var choice placement.Choice
	var refused model.Reason
	if !required && a.planner.settings.Reservations.Adoption.PreferFreeRoom {
		if choice, refused = a.findFreeRoom(ctx, m, request); refused == nil {
			return choice, nil
		}
	}
	s := &adoptionSearch{allocator: a, member: m, request: request}
	if choice, found := s.find(ctx); found {
		return choice, nil
	}
	if !required && refused == nil {
		if choice, refused = a.findFreeRoom(ctx, m, request); refused == nil {
			return choice, nil
		}
	}
	byAdoption := s.unadopted.Refusal(len(request.Among), len(a.planner.placer.Nodes()))
	a.topics |= byAdoption.Topics
	switch byNodes, _ := refused.(*placement.Refusal); {
	case s.reason != nil:
		refused = s.reason
	case required:
		refused = byAdoption
	case byNodes != nil:
		refused = s.unadopted.Beside(byNodes)
	}
	return placement.Choice{}, refused
}

// find tries the nodes by the score of their best adoption.
func (s *adoptionSearch) find(ctx context.Context) (placement.Choice, bool) {
	score := func(site *adoptionSite) int64 { return site.adoptions[0].Score }
	for sites := s.sites(); len(sites) > 0; {
		slices.SortFunc(sites, func(x, y *adoptionSite) int {
			return cmp.Or(cmp.Compare(score(y), score(x)), cmp.Compare(x.node.Name, y.node.Name))
		})
		tied := sites
		if end := slices.IndexFunc(sites, func(site *adoptionSite) bool { return score(site) < score(sites[0]) }); end >= 0 {
			tied = sites[:end]
		}
		s.promoteBestScored(ctx, tied)
		for _, site := range tied {
			if choice, fits := s.try(ctx, site); fits {
				return choice, true
			}
		}
		sites = slices.DeleteFunc(sites, func(site *adoptionSite) bool { return len(site.adoptions) == 0 })
	}
	return placement.Choice{}, false
}

// sites goes by the sums alone.
func (s *adoptionSearch) sites() (sites []*adoptionSite) {
	p, standIn := s.allocator.planner, s.member.Pod
	needs, hasCandidates := p.placer.Needs(s.member.Subject), p.placer.HasCandidates(standIn)
	s.allocator.work.add(len(s.request.Among))
	for _, node := range s.request.Among {
		if !hasCandidates(node.Slot) {
			continue
		}
		pods := p.ledger.Adoptable(standIn, node)
		if len(pods) == 0 {
			continue
		}
		short := model.Resources{}
		for name, amount := range needs {
			if lacks := amount - p.ledger.Column(name).Free(node.Slot); lacks > 0 {
				short[name] = lacks
			}
		}
		adoptions, objections := p.ledger.Reservations.Adoptions(standIn, node.Facts, pods, short)
		if s.unadopted.Note(objections); len(adoptions) > 0 {
			sites = append(sites, &adoptionSite{node: node, adoptions: adoptions})
		}
	}
	return sites
}

// promoteBestScored lets the plugins settle a tie.
func (s *adoptionSearch) promoteBestScored(ctx context.Context, tied []*adoptionSite) {
	if len(tied) == 1 {
		return
	}
	a, request := s.allocator, s.request
	defer a.tx.Rollback(a.tx.Checkpoint())
	request.Among = make([]*ledger.Node, len(tied))
	for i, site := range tied {
		request.Among[i] = site.node
		s.remove(site.adoptions[0].Pods)
	}
	if choice, reason := a.choose(ctx, s.member, request); reason == nil {
		best := slices.Index(request.Among, choice.Node)
		tied[0], tied[best] = tied[best], tied[0]
	}
}

// try uses up a site's best adoption.
func (s *adoptionSearch) try(ctx context.Context, site *adoptionSite) (placement.Choice, bool) {
	a, request, pods := s.allocator, s.request, site.adoptions[0].Pods
	site.adoptions = site.adoptions[1:]
	defer a.tx.Rollback(a.tx.Checkpoint())
	s.remove(pods)
	request.Only, request.Among, request.Planned = site.node, nil, withGrantsOf(s.member.Pod, pods)
	choice, reason := a.choose(ctx, s.member, request)
	last := len(site.adoptions) == 0
	switch refusal, byNode := reason.(*placement.Refusal); {
	case byNode:
		if !s.unadopted.NoteRefusal(refusal, last) {
			site.adoptions = nil
		}
	case reason != nil:
		s.reason, site.adoptions = reason, nil
	case !covers(choice.Pod, request.Planned):
		if last {
			s.unadopted.Note([]string{"node(s) had pods whose cards or CPUs the Reservation could not cover"})
		}
	default:
		// All of it must fit its quota, to which it returns as the pods end.
		overQuota := a.planner.admit(s.member.Pod, nil, a.borrows)
		if overQuota == nil {
			choice.Pod = choice.Pod.Adopting(pods)
			return choice, true
		}
		if s.reason == nil {
			s.reason = overQuota
		}
	}
	return placement.Choice{}, false
}

func (s *adoptionSearch) remove(pods []*model.Pod) {
	for _, pod := range pods {
		s.allocator.work.add(2 * workPerChange)
		s.allocator.tx.Remove(pod.UID)
	}
}

// withGrantsOf returns the stand-in as if it had the cards, CPUs and zones of the pods.
func withGrantsOf(standIn *model.Pod, pods []*model.Pod) *model.Pod {
	planned := *standIn
	var cards model.DeviceGrant
	var cpus model.CPUGrant
	for _, pod := range pods {
		cards, cpus.CPUs = append(cards, pod.Devices.Granted...), append(cpus.CPUs, pod.CPUs.Granted.CPUs...)
		for _, amounts := range pod.CPUs.Granted.Amounts {
			cpus.Zones |= 1 << amounts.Zone
		}
	}
	planned.Devices.Granted, planned.CPUs.Granted = cards, cpus
	return &planned
}

// covers reports whether a stand-in has all the cards and CPUs that are wanted, of the kinds that it reserves.
func covers(granted, wanted *model.Pod) bool {
	cards, cpus := granted.Devices.Granted, granted.CPUs.Granted.CPUs
	lacksCard := func(want model.CardGrant) bool {
		return cards.Has(want.Kind) && !slices.ContainsFunc(cards, func(card model.CardGrant) bool { return card.Kind == want.Kind && card.Minor == want.Minor })
	}
	lacksCPU := func(id int) bool { return len(cpus) > 0 && !slices.Contains(cpus, id) }
	return !slices.ContainsFunc(wanted.Devices.Granted, lacksCard) && !slices.ContainsFunc(wanted.CPUs.Granted.CPUs, lacksCPU)
}

// addAdoptionSites marks the nodes on which a Reservation may have more than the free room.
func (p *Planner) addAdoptionSites(d *demand) {
	hasCandidates := p.placer.HasCandidates(d.pod)
	for node := range p.ledger.Nodes() {
		if hasCandidates(node.Slot) {
			d.reservedNodes.Insert(node.Slot)
		}
	}
}
