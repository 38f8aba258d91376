package planner

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/reservation"
)

// kind is members that could trade places: no filter, quota or Reservation tells them apart.
type kind struct {
	subject *placement.Subject
	// demand is nil until free room has proved too little.
	demand *demand
	// options is how many nodes it could go to. With claims, it is zero until reachable is set.
	options int
	// reachable, unless nil, is the nodes that its volumes and resource claims allow.
	reachable sets.Set[*ledger.Node]
}

// sortIntoKinds gives each member its kind, and returns how many there are.
func (p *Planner) sortIntoKinds(members []*member, subjects []*placement.Subject) (count int) {
	type traits struct {
		placement.Kind
		home               quota.Home
		protected, ignores bool
		// Each Reservation that adopts has candidates of its own.
		adopter types.UID
	}
	type candidate struct {
		*kind
		reservations []*reservation.Info
	}
	known := map[traits][]candidate{}
	for i, filtered := range p.placer.Kinds(subjects) {
		pod := members[i].Pod
		key := traits{filtered, p.ledger.Quotas.HomeOf(pod), pod.Quota.NonPreemptible, pod.Reservations.Ignored, ""}
		if pod.Adopts() {
			key.adopter = pod.UID
		}
		reservations := p.ledger.Usable(pod)
		at := slices.IndexFunc(known[key], func(c candidate) bool { return slices.Equal(c.reservations, reservations) })
		if at < 0 {
			at, count = len(known[key]), count+1
			known[key] = append(known[key], candidate{&kind{subject: subjects[i]}, slices.Clone(reservations)})
		}
		members[i].kind = known[key][at].kind
	}
	return count
}

// demand is what a kind of member needs, in a form that can be held against many
// nodes by arithmetic alone. Arithmetic can only rule a node out: the filters decide.
type demand struct {
	pod   *model.Pod
	needs []need
	home  quota.Home
	// reservations are those that it may draw on, and reservedNodes their slots.
	// Arithmetic says nothing about those nodes.
	reservations  sets.Set[types.UID]
	reservedNodes sets.Set[int]
	reservedOnly  bool
	// onlyRoom says that no port, volume or other pod's affinity can be in its way.
	onlyRoom bool
}

// need is an amount that must be free, with the ledger's column to look it up in.
type need struct {
	name   corev1.ResourceName
	amount int64
	column ledger.Column
}

func (p *Planner) demandOf(ctx context.Context, m *member) *demand {
	if m.kind.demand != nil {
		return m.kind.demand
	}
	d := &demand{
		pod: m.Pod, home: p.ledger.Quotas.HomeOf(m.Pod), reservations: sets.New[types.UID](), reservedNodes: sets.New[int](),
		onlyRoom: p.placer.NeedsOnlyRoom(ctx, m.Subject),
	}
	request := p.requestFor(m)
	d.reservedOnly = request.ReservedOnly
	for _, info := range request.Reservations {
		d.reservations.Insert(info.StandIn.UID)
		d.reservedNodes.Insert(info.Slot)
	}
	if adopts(m) {
		p.addAdoptionSites(d)
	}
	needs := p.placer.Needs(m.Subject)
	for _, name := range needs.Names() {
		d.needs = append(d.needs, need{name: name, amount: needs[name], column: p.ledger.Column(name)})
	}
	m.kind.demand = d
	return d
}

func (d *demand) reserved(node *ledger.Node) bool {
	return len(d.reservedNodes) > 0 && d.reservedNodes.Has(node.Slot)
}

// fits reports whether the requests fit what is free on a node.
func (d *demand) fits(node *ledger.Node) bool {
	for i := range d.needs {
		if need := &d.needs[i]; need.amount > need.column.Free(node.Slot) {
			return false
		}
	}
	return true
}

// fitsEmpty reports whether the requests would fit a node with nothing on it.
func (d *demand) fitsEmpty(node *ledger.Node) bool {
	for i := range d.needs {
		if need := &d.needs[i]; need.amount > need.column.Allocatable[node.Slot] {
			return false
		}
	}
	return true
}

// withRoom returns the nodes that might take a member as they are.
func (d *demand) withRoom(nodes []*ledger.Node) (roomy []*ledger.Node) {
	for _, node := range nodes {
		if !d.reservedOnly && d.fits(node) || d.reserved(node) {
			roomy = append(roomy, node)
		}
	}
	return roomy
}
