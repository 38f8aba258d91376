package audit

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/cpuset"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// part is a card, one of its virtual functions, or a logical CPU.
type part struct {
	node string
	// kind is empty for a CPU.
	kind schedulingv1alpha1.DeviceType
	id   int
	// function is a bus id.
	function string
}

// whole is all of a CPU or a virtual function.
func whole() amounts { return amounts{"its capacity": 1000} }

func (p part) String() string {
	if p.kind == "" {
		return fmt.Sprintf("CPU %d of node %s", p.id, p.node)
	}
	if p.function != "" {
		return fmt.Sprintf("virtual function %s of node %s", p.function, p.node)
	}
	return fmt.Sprintf("%s %d of node %s", p.kind, p.id, p.node)
}

func partsOf(node string, annotations map[string]string) (sums[part], error) {
	parts := sums[part]{}
	for kind, cards := range annotation[keys.DeviceAllocations](annotations, keys.AnnotationDeviceAllocated) {
		for _, card := range cards {
			parts.add(part{node, kind, int(card.Minor), ""}, amountsOf(card.Resources))
			for _, function := range functionsOf(card) {
				parts.add(part{node, kind, int(card.Minor), function.BusID}, whole())
			}
		}
	}
	cpus, err := cpuset.Parse(annotation[keys.ResourceStatus](annotations, keys.AnnotationResourceStatus).CPUSet)
	for _, id := range cpus.List() {
		parts.add(part{node: node, id: id}, whole())
	}
	return parts, err
}

// HandedOutTwice finds a card, a virtual function or a pinned CPU of which more than the whole is taken.
func (c *Cluster) HandedOutTwice() error {
	taken, drawn := sums[part]{}, map[types.UID]sums[part]{}
	trespassed := map[string]bool{}
	var errs []error
	for _, pod := range c.bound() {
		parts, err := partsOf(pod.Spec.NodeName, pod.Annotations)
		errs = append(errs, err)
		if drawn[drawsOn(pod)] == nil {
			drawn[drawsOn(pod)] = sums[part]{}
		}
		for p, amount := range parts {
			if !isPlaceholder(pod) {
				taken.add(p, amount)
			}
			drawn[drawsOn(pod)].add(p, amount)
		}
		trespassed[pod.Spec.NodeName] = trespassed[pod.Spec.NodeName] || pod.Labels[keys.LabelReservationIgnored] == "true"
	}
	for _, pod := range slices.DeleteFunc(c.bound(), func(pod *corev1.Pod) bool { return !isPlaceholder(pod) }) {
		parts, _ := partsOf(pod.Spec.NodeName, pod.Annotations)
		for p, amount := range parts {
			taken.add(p, amount.beyond(drawn[pod.UID][p]))
		}
	}
	for _, r := range c.available() {
		parts, err := partsOf(r.Status.NodeName, r.Annotations)
		errs = append(errs, err)
		for p, amount := range parts {
			if !trespassed[p.node] {
				taken.add(p, amount.beyond(drawn[r.UID][p]))
			}
		}
	}

	capacity := sums[part]{}
	for _, device := range c.Devices {
		for _, card := range device.Spec.Devices {
			if card.Minor == nil {
				continue
			}
			capacity.add(part{device.Name, card.Type, int(*card.Minor), ""}, amountsOf(card.Resources))
			for _, group := range card.VFGroups {
				for _, function := range group.VFs {
					capacity.add(part{device.Name, card.Type, int(*card.Minor), function.BusID}, whole())
				}
			}
		}
	}
	for p, amount := range taken {
		if p.kind == "" {
			capacity.add(p, whole())
		}
		if name := amount.exceeds(capacity[p]); name != "" {
			errs = append(errs, fmt.Errorf("%s is handed out twice: %dm of %s is taken", p, amount[name], name))
		}
	}
	return errors.Join(errs...)
}
