package device

import (
	"reflect"

	"github.com/berth/berth/internal/model"
)

// SetTemplates replaces the sizes into which each model of card can be cut.
func (b *Books) SetTemplates(byModel map[string][]model.ShareTemplate) {
	if reflect.DeepEqual(b.templates, byModel) {
		return
	}
	b.templates = byModel
	for _, slot := range b.slots {
		b.changed.Insert(slot)
	}
}

func (n *node) templateKey() string { return n.gpuModel.Vendor + "-" + n.gpuModel.Name }

// templateFor names the first of the node's templates that equals the request, if any does.
func (b *Books) templateFor(n *node, request model.DeviceRequest) string {
	for _, template := range b.templates[n.templateKey()] {
		if template.Amounts == request.Each {
			return template.Name
		}
	}
	return ""
}
