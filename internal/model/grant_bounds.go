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

// boundCards leaves the pod as many cards as it could have been given, with the requested
// part and one virtual function of each. A kind of which too few are listed counts as if none were.
func (p *Pod) boundCards() {
	var bounded DeviceGrant
	accurate := true
	for _, request := range p.Devices.Requests {
		cards := p.Devices.Granted.distinct(request.Kind)
		if int64(len(cards)) < request.Cards {
			continue
		}
		for _, card := range cards[:min(int64(len(cards)), p.Devices.mostCards(request))] {
			accurate = accurate && request.asksFor(card.Amounts)
			card.Amounts = request.Each
			if functions := card.Functions(); len(functions) > 1 {
				card.Extension, accurate = &keys.DeviceExtension{VFs: functions[:1]}, false
			}
			bounded = append(bounded, card)
		}
	}
	if !accurate || len(bounded) != len(p.Devices.Granted) {
		p.warnDevices(AnnotationField(keys.AnnotationDeviceAllocated), "does not match the pod's requests; only what they ask for is counted")
	}
	p.Devices.Granted = bounded
}

// asksFor passes over the form of a GPU's memory that the request leaves open.
func (r DeviceRequest) asksFor(amounts CardAmounts) bool {
	return amounts.Core == r.Each.Core && amounts.NPU == r.Each.NPU && (r.Each.Share == 0 || amounts.Share == r.Each.Share) &&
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
