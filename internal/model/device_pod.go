package model

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// PodDevices is what a pod asks of a node's devices, and has been given.
type PodDevices struct {
	// Requests has at most one entry for each kind, in the order of the kinds.
	Requests []DeviceRequest
	// Rules is nil for most pods.
	Rules *DeviceRules
	// Granted is read only once the pod is bound. Before that the annotation is
	// left over from an earlier attempt, or from the pod that this one copies.
	Granted DeviceGrant
	// Faults count only under a profile that shares devices.
	Faults Faults
}

// Request returns what the pod asks of one kind of card, if anything.
func (d *PodDevices) Request(kind DeviceKind) (DeviceRequest, bool) {
	for _, request := range d.Requests {
		if request.Kind == kind {
			return request, true
		}
	}
	return DeviceRequest{}, false
}

func (p *Pod) parseDevices() {
	if p.parseDevicesGrantedIn(p.Object.Annotations); len(p.Devices.Granted) > 0 {
		p.boundCards()
	}
}

// standInDevices reads a stand-in's devices again, now that its node is known. A
// grant in the template is that of the pod which the template was copied from.
func (r *reservationParser) standInDevices(standIn *Pod) {
	standIn.parseDevicesGrantedIn(r.object.Annotations)
	for i := range standIn.Devices.Faults {
		standIn.Devices.Faults[i].Field = r.fieldOf(standIn.Devices.Faults[i].Field)
	}
}

func (p *Pod) parseDevicesGrantedIn(annotations map[string]string) {
	p.Devices = PodDevices{}
	if p.requestsMoreThanCPUAndMemory() {
		p.parseDeviceRequests()
	}
	if len(p.Devices.Requests) > 0 {
		p.parseDeviceRules()
	}
	if value := annotations[keys.AnnotationDeviceAllocated]; p.NodeName != "" && value != "" {
		var err error
		if p.Devices.Granted, err = parseDeviceGrant(value); err != nil {
			p.warnDevices(AnnotationField(keys.AnnotationDeviceAllocated), err.Error()+"; the requests are counted instead")
		}
	}
}

func (p *Pod) requestsMoreThanCPUAndMemory() bool {
	others := len(p.Requests)
	for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if p.Requests[name] > 0 {
			others--
		}
	}
	return others > 0
}

func (p *Pod) blockDevices(field, problem string) {
	p.Devices.Faults = append(p.Devices.Faults, Fault{Field: field, Problem: problem, Blocking: true})
}

func (p *Pod) warnDevices(field, problem string) {
	p.Devices.Faults = append(p.Devices.Faults, Fault{Field: field, Problem: problem})
}
