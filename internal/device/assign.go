package device

import (
	"encoding/json"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Assign picks the cards for a pod, without taking them: that is done by adding
// the pod with the grant. The grant is nil if the pod needs no cards, if the node
// has no inventory, or if it does not pass [Books.Judge].
func (b *Books) Assign(slot int, d *Demand, scope Scope) model.DeviceGrant {
	n := b.nodes[slot]
	if !n.equipped || b.unsuited(n, d) != Passes {
		return nil
	}
	chosen, verdict := b.chooseAll(n, d, scope)
	if verdict != Passes {
		return nil
	}
	var grant model.DeviceGrant
	for _, request := range d.requests {
		for i := range chosen[request.Kind].all() {
			card := &n.byKind[request.Kind].cards[i]
			grant = append(grant, model.CardGrant{
				Kind: request.Kind, Minor: card.Minor, ID: card.ID, Amounts: request.Each.On(card.Capacity),
				Extension: b.extension(n, d, scope, request, card),
			})
		}
	}
	return grant
}

// extension returns nil if the pod gets only amounts of the card.
func (b *Books) extension(n *node, d *Demand, scope Scope, request model.DeviceRequest, card *model.Card) *keys.DeviceExtension {
	var functions []keys.VirtualFunction
	if d.rules != nil {
		functions, _ = n.functionsFor(request.Kind, card, d, scope)
	}
	var template string
	if d.templated && request.Kind == model.GPU {
		template = b.templateFor(n, request)
	}
	if functions == nil && template == "" {
		return nil
	}
	return &keys.DeviceExtension{VFs: functions, GPUSharedResourceTemplate: template}
}

// Annotation is how the node's agent is told of a grant. For an empty grant the
// value is empty, and an annotation that the pod came with must be removed.
func Annotation(grant model.DeviceGrant) (key, value string) {
	if len(grant) == 0 {
		return keys.AnnotationDeviceAllocated, ""
	}
	allocations := keys.DeviceAllocations{}
	for _, card := range grant {
		name := card.Kind.Type()
		allocations[name] = append(allocations[name], keys.DeviceAllocation{
			Minor: card.Minor, ID: card.ID, Resources: card.Amounts.List(card.Kind), Extension: card.Extension,
		})
	}
	encoded, _ := json.Marshal(allocations) // Strings, integers and quantities always encode.
	return keys.AnnotationDeviceAllocated, string(encoded)
}
