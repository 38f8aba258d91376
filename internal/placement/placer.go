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
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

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
	// Client is used only by [Setup], [Refusal.Cleanup] and [Placer.FreeDevices], never by a query.
	Client kubernetes.Interface
	// Informers must not have been started.
	Informers informers.SharedInformerFactory
	Recorder  events.EventRecorderLogger
	// PlainOnly switches the tuned path off, so that it can be checked.
	PlainOnly bool
}

// Placer chooses nodes. It belongs to the goroutine that owns its ledger.
type Placer struct {
	ledger       *ledger.Ledger
	mirror       *mirror
	profiles     map[string]*profile
	extenders    []extender
	consultation *Consultation
	devices      *devices
	informers    informers.SharedInformerFactory
	// binder follows the focus, so it finds volumes only on the placer's goroutine.
	// unfocusedBinder does so on any, but knows nothing of what has been set aside.
	binder, unfocusedBinder volumebinding.SchedulerVolumeBinder
	focus                   focus
	updates                 updates
	volumes                 *volumeIndex
	attachments             *attachments
	siblings                func(*corev1.Pod) labels.Selector

	classes  *lru[classKey, *class]
	shapes   *lru[shapeKey, *shape]
	images   *lru[string, *imageRow]
	rankings *lru[rankingKey, *ranking]
	rows     *lru[rowKey, *[]filterResult]
	network  network
	feasible feasibleNodes
	offers   offers
	idle     idleNodes
	scratch  scratch
	visited  int64
	work     int
	outdated int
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
		rankings:  newLRU[rankingKey, *ranking](maxShapes),
		rows:      newLRU[rowKey, *[]filterResult](maxRows),
	}
	p.mirror.maintenance.drain = config.Settings.DrainBefore
	p.volumes = newVolumeIndex(p.mirror, config.Informers)
	p.attachments = newAttachments(p.mirror, p.volumes, config.Informers)
	books.Observe(p.mirror)

	var err error
	if p.devices, err = newDevices(ctx, config, p.mirror, &p.updates); err != nil {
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
	// Reservations are those that the pod may draw on.
	Reservations []*reservation.Info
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
	// Reservation is the one that it would draw on, if any.
	Reservation *reservation.Info
	// Setup is nil unless volumes or devices have been set aside for the pod.
	// The caller must then either run it or cancel it.
	Setup *Setup
	Why   Why
}

// Why explains a choice, for the log.
type Why struct {
	// Feasible is how many nodes passed the filters, and Score the chosen node's total.
	Feasible      int
	Score         int64
	Packed, Asked bool
	// Gathered names the node's domain, if the network has decided.
	Gathered string
}

func (w Why) String() string {
	switch {
	case w.Gathered != "":
		return "it is the closest to the rest of its job, in " + w.Gathered + ", that passed the filters"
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
	if c.Reservation == nil {
		return ""
	}
	return c.Reservation.StandIn.UID
}

// query is one pod's search for a node: the state of one call to Choose.
type query struct {
	Request

	// placer has the caches that outlive the query, and owns the rest of this group.
	placer   *Placer
	ledger   *ledger.Ledger
	mirror   *mirror
	devices  *devices
	feasible *feasibleNodes
	offers   *offers
	scratch  *scratch

	profile  *profile
	fit      *fit
	demand   load.Demand
	hardware hardware
	packing  device.Packing
	closure  closure
	claims   []podClaim
	// Of the pod's unbound volume claims, it is the first to use newVolumes.
	sharedVolumes []sharedVolume
	newVolumes    []types.UID
	// hasOwnRules is false if runOwnRules would pass every node, with no score.
	hasOwnRules bool
	// gangMatters is set with the shape, if its cells do not hold for the pod's gang on some node.
	gangMatters bool
	// answers is set once the nodes have been held against them.
	answers *answers
	// failure is the first error of a claim plugin or an extender.
	failure error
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
	q := p.begin(request)
	if p.work += request.Subject.workOn(len(q.candidates())); len(q.candidates()) == 0 {
		return Choice{}, q.finishRefusal(q.newRefusal())
	}
	if class := q.tunedClass(ctx); class != nil {
		if choice, reason, answered := q.chooseTuned(ctx, class); answered {
			return choice, reason
		}
		q = p.begin(request)
	}
	return q.choosePlain(ctx)
}

// Options counts the nodes that subject could go to by its shape. It is zero for a pod
// that needs a Reservation or the plain path, as such pods tend to be the hard ones.
func (p *Placer) Options(ctx context.Context, subject *Subject) int {
	if subject.Pod.Reservations.Required {
		return 0
	}
	q := p.begin(Request{Subject: subject})
	class := q.coveredClass(ctx)
	if class == nil {
		return 0
	}
	rules := tunedRules{class: class, shape: q.shapeFor()}
	if q.mayRank(&rules) && !q.fit.wantsDevices() {
		return int(q.rank(ctx, class, rules.shape).feasible)
	}
	q.filterTuned(ctx, class, rules.shape)
	return len(p.feasible.slots)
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
	switch {
	case !s.tunable:
		return perChoice + nodes*perPlainNode
	case len(s.object.Spec.ResourceClaims) > 0:
		return 10*perChoice + nodes/tunedNodesPerUnit
	case s.usesClaims:
		return 2 * (perChoice + nodes/tunedNodesPerUnit)
	}
	return perChoice + nodes/tunedNodesPerUnit
}

// Outdated counts the choices that had to be made again on the plain path, because an
// object had changed and its event had not arrived.
func (p *Placer) Outdated() int { return p.outdated }

// Visited is how many nodes all queries so far have looked at.
func (p *Placer) Visited() int64 { return p.visited }

func (p *Placer) newQuery(request Request) query {
	// Today's load says nothing of the time that a booking is for.
	request.IgnoreLoad = request.IgnoreLoad || request.Subject.Pod.Span().Exists()
	return query{
		Request: request, profile: request.Subject.profile, demand: request.Subject.demand, placer: p,
		ledger: p.ledger, mirror: p.mirror, devices: p.devices, feasible: &p.feasible, offers: &p.offers, scratch: &p.scratch,
		closure: request.Subject.closure(),
	}
}

func (p *Placer) begin(request Request) *query {
	p.CatchUp()
	p.feasible.reset()
	p.scratch.reset()
	q := new(p.newQuery(request))
	q.fit = newFit(p.ledger, request.Subject, p.devices)
	q.prepareHardware()
	q.preparePacking()
	q.hasOwnRules = q.needsOwnRules()
	q.collectOffers()
	return q
}

// candidates lists the slots worth visiting, in name order.
func (q *query) candidates() []int32 {
	if q.slots == nil {
		if q.slots = q.inScope(); q.Subject.hint.nodes != nil {
			q.slots = slices.DeleteFunc(slices.Clone(q.slots), func(slot int32) bool { return !q.Subject.hint.allows(q.mirror.nodes[slot].entry.Name) })
		}
	}
	return q.slots
}

// confined reports whether Among leaves out any node.
func (q *query) confined() bool { return q.Among != nil && len(q.Among) < len(q.mirror.inOrder()) }

func (q *query) inScope() []int32 {
	switch {
	case q.Only != nil && q.ReservedOnly && q.offers.on(int32(q.Only.Slot)) == nil:
		return nil
	case q.Only != nil:
		return []int32{int32(q.Only.Slot)}
	case q.confined():
		slots := make([]int32, 0, len(q.Among))
		for _, node := range q.Among {
			if !q.ReservedOnly || q.offers.on(int32(node.Slot)) != nil {
				slots = append(slots, int32(node.Slot))
			}
		}
		return slots
	case q.ReservedOnly:
		return q.offeringSlots()
	}
	return q.mirror.inOrder()
}

// verdict is why a node will not do. Zero means that it will.
type verdict int32

const (
	refusedByClass verdict = iota + 1
	refusedByPorts
	refusedByRoom
	refusedByPolicy
	refusedByMaintenance
	// Each of these is the first of a range, one for each verdict of those books.
	refusedByCards
	refusedByCPUs = refusedByCards + verdict(device.Verdicts)
	refusedByLoad = refusedByCPUs + verdict(numa.Verdicts)
)

func (q *query) needsOwnRules() bool {
	features := &q.profile.features
	return q.Subject.Pod.Reserves() || q.hardware.judgesCards || q.hardware.judgesCPUs || q.packing.Scored || q.closure.applies() ||
		features.Load && q.ledger.Load.Active() || features.FitPlus.Weight > 0 || features.Scarce.Weight > 0
}

// runOwnRules applies the rules that are Berth's and not upstream's. Both
// paths call it last.
func (q *query) runOwnRules(slot int) (score int64, refused verdict) {
	if q.closure.applies() && q.closure.closes(q.mirror.nodes[slot].entry) {
		return 0, refusedByMaintenance
	}
	if pod := q.Subject.Pod; pod.Reserves() && q.ledger.Reservations.PolicyConflict(pod, slot) {
		return 0, refusedByPolicy
	}
	if q.hardware.judgesCards || q.hardware.judgesCPUs {
		if score, refused = q.judgeHardware(slot, q.offers.on(int32(slot))); refused != 0 {
			return 0, refused
		}
	}
	if q.profile.features.Load && !q.IgnoreLoad && q.ledger.Load.Active() {
		idleness, tooBusy := q.ledger.Load.Judge(slot, &q.demand)
		if tooBusy != load.Passes {
			return 0, refusedByLoad + verdict(tooBusy)
		}
		if !q.fit.packed.has(int32(slot)) {
			score += idleness * q.profile.features.LoadWeight
		}
	}
	if q.packing.Scored {
		score += q.packingScore(slot)
	}
	if q.closure.avoids && !q.closure.isAhead(q.mirror.nodes[slot].entry) {
		score += stayingScore
	}
	return score + q.extraScore(slot), 0
}

// addOwnScores adds the scores that both paths share.
func (q *query) addOwnScores() {
	if q.Pack {
		q.fit.setFullness(q.feasible, q.scratch.fractions(len(q.feasible.slots)))
	} else {
		q.scoreCards()
		q.scoreIdleNodes()
	}
	q.offers.score(q.feasible, q.Subject.Pod, q.profile.features.ReservationWeight)
}

// grantBest returns the best node, with what the pod would get there.
func (q *query) grantBest() Choice {
	slot, score := q.feasible.best()
	choice := Choice{Pod: q.grant(slot), Node: q.mirror.nodes[slot].entry}
	choice.Why = Why{Feasible: len(q.feasible.slots) + q.feasible.unlisted, Score: score / point, Packed: q.Pack, Asked: q.Only != nil}
	if offer := q.offers.on(slot); offer != nil {
		choice.Reservation = offer.reservation
	}
	return choice
}
