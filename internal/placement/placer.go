// Package placement finds the best of all nodes for a pod.
//
// The plain path runs upstream's plugins on every node. The tuned path gives the
// same answer without repeating work, for the pods and profiles that it covers.
// Both break ties by the lowest node name.
package placement

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/berth/berth/internal/device"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/load"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/numa"
	"github.com/berth/berth/internal/reservation"
)

// Config is what upstream's plugins need.
type Config struct {
	Upstream *schedulerconfig.KubeSchedulerConfiguration
	Settings model.Settings
	// Client is used only by [Setup], [Refusal.Cleanup] and [Placer.FreeDevices], never by a decision.
	Client kubernetes.Interface
	// Informers must not have been started.
	Informers informers.SharedInformerFactory
	Recorder  events.EventRecorderLogger
	// PlainOnly switches the tuned path off, so that it can be checked.
	PlainOnly bool
}

// Placer chooses nodes. It belongs to the goroutine that owns its ledger.
type Placer struct {
	ledger    *ledger.Ledger
	mirror    *mirror
	profiles  map[string]*profile
	extenders []fwk.Extender
	devices   *devices
	informers informers.SharedInformerFactory
	siblings  func(*corev1.Pod) labels.Selector

	classes *lru[classKey, *class]
	shapes  *lru[shapeKey, *shape]
	images  *lru[string, *imageRow]
	ballot  ballot
	offers  offers
	scratch scratch
	visited int64
	work    int
}

// New returns a placer that follows books, which must be empty.
func New(ctx context.Context, books *ledger.Ledger, config Config) (*Placer, error) {
	p := &Placer{
		ledger:    books,
		mirror:    newMirror(books),
		informers: config.Informers,
		siblings:  siblingsIn(config.Informers),
		classes:   newLRU[classKey, *class](maxClasses),
		shapes:    newLRU[shapeKey, *shape](maxShapes),
		images:    newLRU[string, *imageRow](maxImageRows),
	}
	books.Observe(p.mirror)

	var err error
	if p.devices, err = newDevices(ctx, config); err != nil {
		return nil, fmt.Errorf("setting up dynamic resource allocation: %w", err)
	}
	if p.extenders, err = newExtenders(config.Upstream.Extenders); err != nil {
		return nil, err
	}
	if p.profiles, err = p.newProfiles(ctx, config); err != nil {
		return nil, err
	}
	return p, nil
}

// Request asks for a node.
type Request struct {
	Subject *Subject
	// Bookings are the Reservations that the pod may draw on.
	Bookings []*reservation.Booking
	// ReservedOnly rules out unreserved room.
	ReservedOnly bool
	// Pack takes the node, cards and zones that the pod leaves fullest, whatever the scores,
	// and the most frugal alternative of each resource claim.
	Pack bool
	// Shared is that of the members of one job. It may be nil.
	Shared *SharedClaims
	// Only, if set, is the one node to look at.
	Only *ledger.Node
	// Planned, if set, is the pod as a plan had it on that node. It gets the same
	// cards and zones again if it can, as its siblings' places may depend on that.
	Planned *model.Pod
	// Among, unless nil, is the nodes to choose from, in name order.
	Among []*ledger.Node
	// IgnoreLoad is for room that was made for the pod: the node's last report
	// still counts the pods that have left.
	IgnoreLoad bool
	// SkipExtenders is for a node that the ledger has without its victims, which extenders
	// would still see there. [Placer.ReviewVictims] asks them instead.
	SkipExtenders bool
	// DryRun sets no volumes or devices aside, so the choice has no Setup.
	DryRun bool
}

// Choice is where a pod should go.
type Choice struct {
	// Pod has the cards and CPUs that it would get there.
	Pod  *model.Pod
	Node *ledger.Node
	// Booking is the Reservation that it would draw on, if any.
	Booking *reservation.Booking
	// Setup is nil unless volumes or devices have been set aside for the pod.
	// The caller must then either run it or cancel it.
	Setup *Setup
	Why   Why
}

// Why is the grounds of a choice, for the log.
type Why struct {
	// Feasible is how many nodes passed the filters, and Score the winner's total.
	Feasible      int
	Score         int64
	Packed, Asked bool
}

func (w Why) String() string {
	switch {
	case w.Asked:
		return "it was kept for the pod or named by its hint, and passed the filters"
	case w.Feasible == 1:
		return "it alone passed the filters"
	case w.Packed:
		return fmt.Sprintf("the fullest of %d nodes that passed the filters", w.Feasible)
	}
	return fmt.Sprintf("the best score, %d, of %d nodes that passed the filters", w.Score, w.Feasible)
}

// DrawsOn identifies the Reservation, if there is one.
func (c Choice) DrawsOn() types.UID {
	if c.Booking == nil {
		return ""
	}
	return c.Booking.StandIn.UID
}

// decision is the state of one call to Choose.
type decision struct {
	*Placer
	Request
	profile  *profile
	fit      *fit
	demand   load.Demand
	hardware hardware
	claims   []podClaim
	// Of the pod's unbound volume claims, it is the first to use newVolumes.
	sharedVolumes []sharedVolume
	newVolumes    []types.UID
	// slots is nil until the candidates have been listed.
	slots []int32
}

// Choose returns the best node, or a *[Refusal] or [model.Failure]. It does not
// change the ledger.
func (p *Placer) Choose(ctx context.Context, request Request) (Choice, model.Reason) {
	for _, name := range request.Subject.hint.preferred {
		preferred := request
		if preferred.Only = p.ledger.Node(name); preferred.Only == nil || request.Only != nil {
			continue
		}
		if request.Among != nil && !slices.Contains(request.Among, preferred.Only) {
			continue
		}
		if choice, refusal := p.choose(ctx, preferred); refusal == nil {
			return choice, nil
		}
	}
	return p.choose(ctx, request)
}

func (p *Placer) choose(ctx context.Context, request Request) (Choice, model.Reason) {
	d := p.begin(request)
	if p.work += request.Subject.workOn(len(d.candidates())); len(d.candidates()) == 0 {
		return Choice{}, d.finishRefusal(d.newRefusal())
	}
	if class := d.tunedClass(ctx); class != nil {
		return d.chooseTuned(ctx, class)
	}
	return d.choosePlain(ctx)
}

// Options counts the nodes that subject could go to by its own needs. It is zero
// where only the plain path could tell, as such pods tend to be the hard ones.
func (p *Placer) Options(ctx context.Context, subject *Subject) int {
	if subject.Pod.Reservations.Required {
		return 0
	}
	d := p.begin(Request{Subject: subject})
	class := d.coveredClass(ctx)
	if class == nil {
		return 0
	}
	d.screen(ctx, class, d.shapeFor())
	return len(p.ballot.slots)
}

// Nodes returns all nodes in name order. The result is shared.
func (p *Placer) Nodes() []*ledger.Node {
	p.mirror.inOrder()
	return p.mirror.entries
}

// Work is what all choices so far have cost, in units of about 50 ns. It depends only
// on what was asked, not on the machine or on what was cached.
func (p *Placer) Work() int { return p.work }

func (s *Subject) workOn(nodes int) int {
	const perChoice, tunedNodesPerUnit, perPlainNode = 100, 8, 40
	if s.tunable {
		return perChoice + nodes/tunedNodesPerUnit
	}
	return perChoice + nodes*perPlainNode
}

// Visited is how many nodes all decisions so far have looked at.
func (p *Placer) Visited() int64 { return p.visited }

func (p *Placer) begin(request Request) *decision {
	p.ballot.reset()
	p.scratch.reset()
	d := &decision{Placer: p, Request: request, profile: request.Subject.profile, demand: request.Subject.demand}
	d.fit = newFit(p.ledger, request.Subject, p.devices)
	d.prepareHardware()
	d.collectOffers()
	return d
}

// candidates lists the slots worth visiting, in name order.
func (d *decision) candidates() []int32 {
	if d.slots == nil {
		if d.slots = d.inScope(); d.Subject.hint.nodes != nil {
			d.slots = slices.DeleteFunc(slices.Clone(d.slots), func(slot int32) bool { return !d.Subject.hint.allows(d.mirror.nodes[slot].entry.Name) })
		}
	}
	return d.slots
}

// confined reports whether Among leaves out any node.
func (d *decision) confined() bool { return d.Among != nil && len(d.Among) < len(d.mirror.inOrder()) }

func (d *decision) inScope() []int32 {
	switch {
	case d.Only != nil && d.ReservedOnly && d.offers.on(int32(d.Only.Slot)) == nil:
		return nil
	case d.Only != nil:
		return []int32{int32(d.Only.Slot)}
	case d.confined():
		slots := make([]int32, 0, len(d.Among))
		for _, node := range d.Among {
			if !d.ReservedOnly || d.offers.on(int32(node.Slot)) != nil {
				slots = append(slots, int32(node.Slot))
			}
		}
		return slots
	case d.ReservedOnly:
		return d.offeringSlots()
	}
	return d.mirror.inOrder()
}

// verdict is why a node will not do. Zero means that it will.
type verdict int32

const (
	refusedByClass verdict = iota + 1
	refusedByPorts
	refusedByRoom
	refusedByPolicy
	// Each of these is the first of a range, one for each verdict of those books.
	refusedByCards
	refusedByCPUs = refusedByCards + verdict(device.Verdicts)
	refusedByLoad = refusedByCPUs + verdict(numa.Verdicts)
)

// judgeOwnRules applies the rules that are Berth's and not upstream's. Both
// paths call it last.
func (d *decision) judgeOwnRules(slot int) (score int64, refused verdict) {
	if pod := d.Subject.Pod; pod.Reservation != nil && d.ledger.Reservations.PolicyConflict(pod, slot) {
		return 0, refusedByPolicy
	}
	if d.hardware.judgesCards || d.hardware.judgesCPUs {
		if score, refused = d.judgeHardware(slot, d.offers.on(int32(slot))); refused != 0 {
			return 0, refused
		}
	}
	if d.profile.features.Load && !d.IgnoreLoad && d.ledger.Load.Active() {
		idleness, tooBusy := d.ledger.Load.Judge(slot, &d.demand)
		if tooBusy != load.Passes {
			return 0, refusedByLoad + verdict(tooBusy)
		}
		score += idleness * d.profile.features.LoadWeight
	}
	return score + d.extraScore(slot), 0
}

// elect adds what both paths share to the ballot, and returns the winner.
func (d *decision) elect() Choice {
	if d.Pack {
		for i, slot := range d.ballot.slots {
			d.ballot.totals[i] = d.fit.fullness(int(slot))
		}
	} else {
		d.scoreCards()
	}
	d.offers.score(&d.ballot, d.Subject.Pod, d.profile.features.ReservationWeight)
	slot, score := d.ballot.winner()
	choice := Choice{Pod: d.grant(slot), Node: d.mirror.nodes[slot].entry}
	choice.Why = Why{Feasible: len(d.ballot.slots), Score: score, Packed: d.Pack, Asked: d.Only != nil}
	if offer := d.offers.on(slot); offer != nil {
		choice.Booking = offer.booking
	}
	return choice
}
