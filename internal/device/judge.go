package device

import (
	"slices"

	"github.com/berth/berth/internal/model"
)

// Concerns reports whether [Books.Judge] can refuse the pod any node, or [Books.Assign]
// give it any card, at present.
func (b *Books) Concerns(d *Demand) bool {
	return d.NeedsCards() && (d.particular || len(b.inventories) > 0 || b.grants > 0)
}

// Judge says whether the node in a slot has the cards for a pod. It depends on
// nothing but that node, its inventory, its pods and the templates.
//
// A node without an inventory passes: its kubelet picks the cards. But if pods
// there have been granted cards, the inventory has gone missing, and nobody
// could tell the kubelet which cards are taken.
func (b *Books) Judge(slot int, d *Demand, scope Scope) Verdict {
	n := b.nodes[slot]
	if verdict := b.unsuited(n, d); verdict != Passes || !n.equipped {
		return verdict
	}
	if d.rules != nil || n.particular {
		_, verdict := b.chooseAll(n, d, scope)
		return verdict
	}
	n.settle()
	for _, request := range d.requests {
		inPercent := request.Each.Memory == 0 && request.Each.NPU == model.NPUAmounts{}
		if inPercent && request.Cards <= int64(n.vacant[request.Kind]) && scope == (Scope{}) {
			continue
		}
		if v := b.look(n, request.Kind, d, scope); v.fitting(request).len() < cardsOf(request) {
			return v.shortage(request)
		}
	}
	return Passes
}

// Suits is false if no eviction could give the pod its cards on the node in a slot.
func (b *Books) Suits(slot int, d *Demand) bool { return b.unsuited(b.nodes[slot], d) == Passes }

func (b *Books) unsuited(n *node, d *Demand) Verdict {
	if d.particular || n.particular {
		if verdict := b.unsuitedGPUs(n, d); verdict != Passes {
			return verdict
		}
	}
	if n.equipped && d.rules == nil {
		return Passes
	}
	for _, request := range d.requests {
		switch {
		case !n.equipped && (d.needsInventory || n.lostInventory(request.Kind)):
			return verdictOf(request.Kind, inventoryGone)
		case d.hint(request.Kind).Functions != nil && n.byKind[request.Kind].where(hasFunctions) == 0:
			return verdictOf(request.Kind, noFunctions)
		}
	}
	return Passes
}

func (b *Books) unsuitedGPUs(n *node, d *Demand) Verdict {
	r, request := &n.byKind[model.GPU], d.gpus()
	var why cause
	switch partitioned := r.mustPartition(d, request); {
	case request.Cards == 0:
		return Passes
	case partitioned && len(r.partitions) == 0:
		why = noPartitionTable
	case partitioned && !slices.ContainsFunc(r.partitions, func(p partition) bool { return p.size == request.Cards }):
		why = noPartitionOfSize
	case d.hint(model.GPU).Scope != model.AnyScope && r.switches == nil:
		why = noTopology
	case d.rules != nil && d.rules.Isolation != "" && d.rules.Isolation != n.labels.Isolation:
		why = noIsolation
	case slices.Contains(d.unshareable, n.gpuModel):
		why = unshareable
	case d.templated && b.templateFor(n, request) == "":
		why = noTemplate
	default:
		return n.vendor.judge(r, request)
	}
	return verdictOf(model.GPU, why)
}

func (v *view) shortage(request model.DeviceRequest) Verdict {
	// An unhealthy card often reports no capacity, so any idle one might have served.
	ailing := v.reachable & v.offered &^ v.healthy & (v.holding(v.room, request.Each) | v.where(func(card *model.Card) bool {
		return card.Capacity.Share == 0
	})&^v.inUse())
	switch {
	case (v.fitting(request) | ailing).len() >= v.needed(request):
		return verdictOf(v.kind, tooFewHealthy)
	case v.choosesByTopology(request):
		return verdictOf(v.kind, tooFewLocated)
	}
	return verdictOf(v.kind, tooFew)
}
