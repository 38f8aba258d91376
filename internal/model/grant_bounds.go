package model

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// Whoever may edit a pod may edit the annotations that record its cards and CPUs,
// but not its requests unnoticed. So the annotations say only which ones it has,
// and the requests say how much. A Reservation's are not bounded: whoever may edit
// one may reserve anything.

// boundCards leaves the pod as many cards as it requests, and the requested part
// of each. A kind of which too few are listed counts as if none were.
func (p *Pod) boundCards() {
	var bounded DeviceGrant
	accurate := true
	for _, request := range p.Devices.Requests {
		cards := slices.DeleteFunc(slices.Clone(p.Devices.Granted), func(card CardGrant) bool { return card.Kind != request.Kind })
		cards = slices.CompactFunc(cards, func(a, b CardGrant) bool { return a.Minor == b.Minor })
		if int64(len(cards)) < request.Cards {
			continue
		}
		for _, card := range cards[:request.Cards] {
			accurate = accurate && request.asksFor(card.Amounts)
			card.Amounts = request.Each
			bounded = append(bounded, card)
		}
	}
	if !accurate || len(bounded) != len(p.Devices.Granted) {
		p.warnDevices(annotationField(keys.AnnotationDeviceAllocated), "does not match the pod's requests; only what they ask for is counted")
	}
	p.Devices.Granted = bounded
}

// asksFor passes over the form of a GPU's memory that the request leaves open.
func (r DeviceRequest) asksFor(amounts CardAmounts) bool {
	return amounts.Core == r.Each.Core && (r.Each.Share == 0 || amounts.Share == r.Each.Share) &&
		(r.Each.Memory == 0 || amounts.Memory == r.Each.Memory)
}

// boundCPUs leaves the pod the first of its CPUs and zone amounts that its requests cover.
func (p *Pod) boundCPUs() {
	granted := &p.CPUs.Granted
	whole := int(p.Requests[corev1.ResourceCPU] / 1000)
	excess := len(granted.CPUs) > whole
	if excess {
		granted.CPUs = slices.Clone(granted.CPUs[:whole])
	}
	left := maps.Clone(p.Requests)
	for _, zone := range granted.Amounts {
		for name, amount := range zone.Resources {
			excess = excess || amount > left[name]
			zone.Resources[name] = min(amount, left[name])
			left.Add(Resources{name: -zone.Resources[name]})
		}
	}
	if excess {
		p.CPUs.warn(keys.AnnotationResourceStatus, "lists more than the pod requests; the excess is not counted")
	}
}
