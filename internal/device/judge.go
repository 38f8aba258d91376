package device

import "github.com/berth/berth/internal/model"

// Verdict says why a node's cards will not do. It is less than [Verdicts].
type Verdict uint8

// Passes is the verdict on a node that will do.
const Passes Verdict = 0

// Verdicts is the number of possible verdicts.
const Verdicts = 1 + Verdict(causes)*Verdict(model.DeviceKinds)

type cause uint8

const (
	tooFew cause = iota
	// tooFewLocated is worded differently, as people search for both messages.
	tooFewLocated
	tooFewHealthy
	inventoryGone
	causes
)

func verdictOf(kind model.DeviceKind, why cause) Verdict {
	return 1 + Verdict(kind)*Verdict(causes) + Verdict(why)
}

// Judge says whether the node in a slot has the cards for a pod. It depends on
// nothing but that node, its inventory and its pods.
//
// A node without an inventory passes: its kubelet picks the cards. But if pods
// there have been granted cards, the inventory has gone missing, and nobody
// could tell the kubelet which cards are taken.
func (b *Books) Judge(slot int, d *Demand, scope Scope) Verdict {
	n := b.nodes[slot]
	for _, request := range d.requests {
		if !n.equipped {
			if n.lostInventory(request.Kind) {
				return verdictOf(request.Kind, inventoryGone)
			}
		} else if v := b.look(n, request.Kind, d, scope); v.fitting(request).len() < cardsOf(request) {
			return verdictOf(request.Kind, v.shortage(request))
		}
	}
	return Passes
}

func (v *view) shortage(request model.DeviceRequest) cause {
	// An unhealthy card often reports no capacity, so any idle one might have served.
	ailing := v.reachable &^ v.healthy & (v.holding(v.room, request.Each) | v.where(func(card *model.Card) bool {
		return card.Capacity.Share == 0
	})&^v.inUse())
	switch {
	case (v.fitting(request) | ailing).len() >= cardsOf(request):
		return tooFewHealthy
	case v.choosesByTopology(request):
		return tooFewLocated
	}
	return tooFew
}

// Reason words a verdict for a waiting pod's message.
func (*Books) Reason(verdict Verdict) string {
	if verdict == Passes {
		return ""
	}
	kind, why := model.DeviceKind((verdict-1)/Verdict(causes)), cause(verdict-1)%causes
	reason := "Insufficient " + string(kind.Type()) + " devices"
	switch why {
	case tooFewLocated:
		return "Insufficient GPU Devices"
	case tooFewHealthy:
		return reason + " (some are unhealthy)"
	case inventoryGone:
		return reason + " (the node's Device object is missing)"
	}
	return reason
}

// InventoryGone reports whether the node was refused for its missing inventory.
// Evicting the pods that have cards would lift that verdict, but mend nothing.
func (v Verdict) InventoryGone() bool { return v != Passes && cause(v-1)%causes == inventoryGone }
