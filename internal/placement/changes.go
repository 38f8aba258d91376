package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// Topics is a set of kinds of change that can lift a refusal.
type Topics uint16

// The topics. A change on one of the first four is looked at more closely
// before a pod is tried again.
const (
	// Room is freed on a node.
	Room Topics = 1 << iota
	// Load moves on a node.
	Load
	// Neighbours come, go or are relabelled.
	Neighbours
	// Reservations come, go, change or lose an owner.
	Reservations
	// Nodes come, go or change.
	Nodes
	// Ports are freed.
	Ports
	// Selectors may match other pods than before.
	Selectors
	// Storage objects change, or a pod stops using some.
	Storage
	// Devices or their claims change.
	Devices
	// Anything leaves a node. What an extender depends on is unknown.
	Anything
	// EndOfTopics is the first bit that callers may use for topics of their own.
	EndOfTopics
)

func topicsOf(plugin string) Topics {
	switch plugin {
	case names.NodeName, names.NodeUnschedulable, names.TaintToleration, names.NodeAffinity, names.NodeDeclaredFeatures, "":
		return Nodes
	case names.NodeResourcesFit:
		return Room
	case names.NodePorts:
		return Ports
	case names.PodTopologySpread, names.InterPodAffinity:
		return Neighbours | Selectors
	case names.VolumeBinding, names.VolumeRestrictions, names.VolumeZone, names.NodeVolumeLimits:
		return Storage
	case names.DynamicResources:
		return Devices
	}
	return Anything
}

// maxDetails bounds the work of looking closely. Past it, trying again is cheaper.
const maxDetails = 64

// Changes sums up what has happened since waiting pods were last considered.
type Changes struct {
	Topics Topics
	eased  sets.Set[int]
	moved  []*corev1.Pod
}

// Left notes that a claim was given up, or shrank.
func (c *Changes) Left(claim *ledger.Claim) {
	pod := claim.Pod.Object
	c.Eased(claim.Node.Slot, Room|Load|Anything)
	c.Arrived(claim.Pod)
	if claim.Reservation != "" || claim.Pod.Reserves() {
		c.Topics |= Reservations
	}
	if len(schedulerutil.GetHostPorts(pod)) > 0 {
		c.Topics |= Ports
	}
	if usesStorage(pod) {
		c.Topics |= Storage
	}
	if pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil {
		c.Topics |= Selectors
	}
}

// Arrived notes a new neighbour.
func (c *Changes) Arrived(pod *model.Pod) {
	c.Topics |= Neighbours
	if len(c.moved) < maxDetails {
		c.moved = append(c.moved, pod.Object)
	} else {
		c.Topics |= Selectors
	}
}

// Eased notes that a node may take more than before.
func (c *Changes) Eased(slot int, topics Topics) {
	c.Topics |= topics
	if c.eased == nil {
		c.eased = sets.New[int]()
	}
	c.eased.Insert(slot)
}

// MayHelp reports whether changes could lift a refusal of s on the given topics.
// It errs towards yes.
func (p *Placer) MayHelp(changes *Changes, s *Subject, refusedOn Topics) bool {
	topics := changes.Topics & refusedOn
	if topics&^(Room|Load|Neighbours|Reservations) != 0 {
		return true
	}
	if s.Pod.Adopts() {
		if p.easedBesideCandidates(changes, s.Pod) {
			return true
		}
		if s.Pod.Reservation.Adoption.Required {
			topics &= Neighbours
		}
	}
	if topics&Reservations != 0 && (s.Pod.Reserves() || s.Pod.Reservations.Required) {
		return true
	}
	if topics&(Room|Load|Reservations) != 0 && len(p.ledger.Reservations.Matching(s.Pod)) > 0 {
		return true
	}
	return topics&(Room|Load) != 0 && p.fitsAnyOf(changes.eased, s) ||
		topics&Neighbours != 0 && s.countsAnyOf(changes.moved)
}

func (p *Placer) fitsAnyOf(slots sets.Set[int], s *Subject) bool {
	if len(slots) > maxDetails {
		return true
	}
	q := p.newQuery(Request{Subject: s})
	q.prepareHardware()
	q.collectOffers()
	q.fit = &fit{needs: s.lineUp(p.ledger, p.devices)}
	for slot := range slots {
		if slot < len(p.mirror.nodes) && p.mirror.nodes[slot].info != nil && q.fit.fits(slot) {
			if _, refused := q.runOwnRules(slot); refused == 0 {
				return true
			}
		}
	}
	return false
}

// countsAnyOf reports whether a hard rule of the pod's may count one of others.
func (s *Subject) countsAnyOf(others []*corev1.Pod) bool {
	selectors := s.hardSelectors()
	if len(s.object.Spec.TopologySpreadConstraints) == 0 && len(s.profile.spreadArgs.DefaultConstraints) > 0 {
		return true
	}
	return slices.ContainsFunc(others, func(other *corev1.Pod) bool {
		return slices.ContainsFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(labels.Set(other.Labels)) })
	})
}
