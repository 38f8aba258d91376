package model

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// gpuParts are what a grant is measured in, whichever name the cards were asked for by.
var gpuParts = [...]corev1.ResourceName{keys.ResourceGPUCore, keys.ResourceGPUMemoryRatio, keys.ResourceGPUMemory}

// ReservingGrantedGPUs returns a stand-in that also reserves the parts of its GPUs, under
// each of their names that the node offers.
func (p *Pod) ReservingGrantedGPUs(node *Node) *Pod {
	granted := Resources{}
	for _, card := range p.Devices.Granted {
		if card.Kind == GPU {
			granted.Add(ResourcesOf(card.Amounts.List(GPU)))
		}
	}
	maps.DeleteFunc(granted, func(name corev1.ResourceName, _ int64) bool {
		return !slices.Contains(gpuParts[:], name) || p.Requests[name] > 0 || node.Allocatable[name] == 0
	})
	if len(granted) == 0 {
		return p
	}
	standIn, r := *p, *p.Reservation
	standIn.Reservation, standIn.Requests, r.Allocatable = &r, maps.Clone(p.Requests), maps.Clone(r.Allocatable)
	standIn.Requests.Add(granted)
	r.Allocatable.Add(granted)
	return &standIn
}

// askedOfCards undoes [Pod.ReservingGrantedGPUs], since the same cards under several names are no valid request.
func askedOfCards(room, template Resources) Resources {
	if !slices.ContainsFunc(gpuSizeNames[:], func(name corev1.ResourceName) bool { return template[name] > 0 && room[name] > 0 }) {
		return room
	}
	asked := maps.Clone(room)
	for _, name := range gpuParts {
		if template[name] == 0 {
			delete(asked, name)
		}
	}
	return asked
}
