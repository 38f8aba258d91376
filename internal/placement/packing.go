package placement

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/berth/berth/internal/device"
)

// packedNodes are those on which packing GPUs takes the place of the scores that prefer
// an empty node, since those would undo it. The zero value has none.
type packedNodes struct {
	all    bool
	bySlot []bool
}

func (p *packedNodes) has(slot int32) bool { return p.all || p.bySlot != nil && p.bySlot[slot] }

func (q *query) preparePacking() {
	books := q.ledger.Devices
	if !books.Packs(&q.Subject.cards) {
		return
	}
	if q.packing = books.Packing(&q.Subject.cards, q.claimedGPUs()); q.packing.Scored {
		q.fit.packed = packedNodes{all: q.packing.TakesGPUs, bySlot: books.HasGPUs()}
	}
}

func (q *query) packingScore(slot int) int64 {
	var scope device.Scope
	if o := q.offers.on(int32(slot)); o != nil {
		q.hardware.setNode(slot, o)
		scope = q.hardware.cardScope
	}
	return int64(float64(q.profile.features.Devices.Weight) * q.ledger.Devices.PackingScore(slot, &q.Subject.cards, &q.packing, scope))
}

// spreadsUnasked reports whether the pod gets the spreading that nobody has asked for.
func (q *query) spreadsUnasked() bool {
	return len(q.Subject.object.Spec.TopologySpreadConstraints) == 0 && q.profile.spreadArgs.DefaultingType == schedulerconfig.SystemDefaulting
}

// packsReplicas reports whether the pod is exempt from that spreading.
func (q *query) packsReplicas() bool { return q.packing.TakesGPUs && q.spreadsUnasked() }

// spreadSparesGPUs reports whether that spreading gives the packed nodes no score. It must not
// draw a pod without GPUs to them while another node would do.
func (q *query) spreadSparesGPUs() bool {
	return q.packing.Scored && q.spreadsUnasked() &&
		(q.packing.TakesGPUs || slices.ContainsFunc(q.feasible.slots, func(slot int32) bool { return !q.fit.packed.has(slot) }))
}

// totalOf adds up the plugins' scores of a node, less those that packing replaces.
func (q *query) totalOf(slot int32, scores *fwk.NodePluginScores, sparesGPUs bool) (total int64) {
	if !q.fit.packed.has(slot) {
		return scores.TotalScore
	}
	for _, score := range scores.Scores {
		switch {
		case score.Name == names.NodeResourcesFit && q.fit.prefersEmpty():
		case score.Name == names.PodTopologySpread && sparesGPUs:
		case score.Name == names.NodeResourcesBalancedAllocation:
			total += q.fit.balanceWeight / point * neutralBalance
		default:
			total += score.Score
		}
	}
	return total
}

// UsesGPUs reports whether the pod requests GPUs by any name. It takes any resource claim for one.
func (s *Subject) UsesGPUs() bool {
	return s.cards.TakesGPUs() || len(s.object.Spec.ResourceClaims) > 0
}

// NodesToSpare has, by slot, the nodes whose GPUs the pod could leave without cpu and memory.
// It is nil if the pod takes GPUs itself, or if packing is off.
func (p *Placer) NodesToSpare(s *Subject) []bool {
	books := p.ledger.Devices
	if !books.Packs(&s.cards) || s.UsesGPUs() {
		return nil
	}
	return books.HasGPUs()
}
