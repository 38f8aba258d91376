package advice

import (
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// Members returns the snapshot's pods and Reservations, in no order. The result is shared.
func (a *Advisor) Members() []*model.Pod { return a.members }

// NamesOf returns what people may know a pod by: first the workload under which the queue
// lists it, then itself, its owner and its controller. Some may be the same.
func NamesOf(pod *model.Pod) []Object {
	names := []Object{WorkloadOf(pod), replica.KeyFor(pod.Ref)}
	if owner, owned := ownerOf(pod); owned {
		controller := pod.Controller
		names = append(names, owner, Object{Kind: model.Kind(controller.Kind), Namespace: owner.Namespace, Name: controller.Name})
	}
	return names
}
