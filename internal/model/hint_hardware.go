package model

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// A hint can turn the annotations that record a placement into demands. As on a bound
// pod, they say only which cards, CPUs and zones; the requests say how much.

// demandHardware gives its faults to the pod's devices and CPUs, so they count only where those do.
func (p *Pod) demandHardware() {
	if value := p.Object.Annotations[keys.AnnotationDeviceAllocated]; p.Hint.DemandsCards && value != "" {
		p.demandCards(value)
	}
	if value := p.Object.Annotations[keys.AnnotationResourceStatus]; p.Hint.DemandsCPUs && value != "" {
		p.demandCPUs(value)
	}
}

func (p *Pod) demandCards(value string) {
	field := AnnotationField(keys.AnnotationDeviceAllocated)
	demanded, err := parseDeviceGrant(value)
	if err != nil {
		p.blockDevices(field, err.Error())
		return
	}
	for _, request := range p.Devices.Requests {
		if listed := len(demanded.distinct(request.Kind)); listed > 0 && int64(listed) < request.Cards {
			p.blockDevices(field, fmt.Sprintf("the scheduling hint demands %d of type %s, and the pod requests %d", listed, request.Kind.Type(), request.Cards))
		}
	}
	if p.Devices.Rules == nil {
		p.Devices.Rules = &DeviceRules{}
	}
	p.Devices.Rules.Demanded = demanded
	p.Devices.Rules.Key += value
}

func (p *Pod) demandCPUs(value string) {
	const key = keys.AnnotationResourceStatus
	var read PodCPUs
	read.parseGrant(value)
	switch demanded := read.Granted; {
	case len(read.Faults) > 0:
		p.CPUs.block(key, "the scheduling hint demands what it lists, and it cannot be read: %s", read.Faults[0].Problem)
	case len(demanded.CPUs) > 0 && int64(len(demanded.CPUs))*1000 != p.Requests[corev1.ResourceCPU]:
		requested := Quantity(corev1.ResourceCPU, p.Requests[corev1.ResourceCPU])
		p.CPUs.block(key, "the scheduling hint demands %d CPUs, and the pod requests %s", len(demanded.CPUs), &requested)
	case !demanded.Empty():
		p.CPUs.Demanded = &CPUGrant{CPUs: demanded.CPUs, Zones: demanded.Zones}
	}
}
