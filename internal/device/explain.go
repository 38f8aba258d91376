package device

import (
	"fmt"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Explain says, with figures, which cards the node in a slot is short of. It is
// empty if the node passes or has no inventory.
func (b *Books) Explain(slot int, d *Demand, scope Scope) string {
	n := b.nodes[slot]
	if !n.equipped {
		return ""
	}
	for _, request := range d.requests {
		v := b.look(n, request.Kind, d, scope)
		fitting := v.fitting(request)
		if fitting.len() >= cardsOf(request) {
			continue
		}
		text := fmt.Sprintf("node %s has %s free on %d of its %d %s devices and the pod needs %d",
			n.name, describe(request, request.Each), fitting.len(), len(v.cards), request.Kind.Type(), request.Cards)
		others := v.healthy & v.reachable &^ fitting
		if next := others.best(1, func(i int) int64 { return v.room[i].Share }); next != 0 && v.room[next.first()].Share > 0 {
			text += "; the next has " + describe(request, v.room[next.first()].Beyond(model.CardAmounts{}))
		}
		return text
	}
	return ""
}

// describe gives amounts of a card in the terms that the request uses.
func describe(request model.DeviceRequest, amounts model.CardAmounts) string {
	text := fmt.Sprintf("%d%%", amounts.Share)
	if request.Each.Memory > 0 {
		bytes := model.Quantity(keys.ResourceGPUMemory, amounts.Memory)
		text = bytes.String()
	} else if request.Kind != model.GPU || request.Each.Core > 0 && amounts.Core == amounts.Share {
		return text
	}
	if text += " of memory"; request.Each.Core > 0 {
		text += fmt.Sprintf(" and %d%% of compute", amounts.Core)
	}
	return text
}
