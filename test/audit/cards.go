package audit

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// WrongCards finds a pod whose cards are not what its annotations demand: a virtual function
// of each, the same switches, or a partition of the Device's own table.
func (c *Cluster) WrongCards() error {
	var errs []error
	for _, pod := range c.bound() {
		at := slices.IndexFunc(c.Devices, func(device *schedulingv1alpha1.Device) bool { return device.Name == pod.Spec.NodeName })
		if at < 0 {
			continue
		}
		if err := checkCards(pod.Annotations, c.Devices[at]); err != nil {
			errs = append(errs, fmt.Errorf("pod %s: %w", pod.Name, err))
		}
	}
	return errors.Join(errs...)
}

func checkCards(annotations map[string]string, device *schedulingv1alpha1.Device) error {
	granted := annotation[keys.DeviceAllocations](annotations, keys.AnnotationDeviceAllocated)
	for kind, hint := range annotation[keys.DeviceAllocateHints](annotations, keys.AnnotationDeviceAllocateHint) {
		for _, card := range granted[kind] {
			if functions := functionsOf(card); hint.VFSelector != nil && len(functions) != 1 {
				return fmt.Errorf("%s %d has %d virtual functions", kind, card.Minor, len(functions))
			}
		}
	}

	gpus, nics := minorsOf(granted[schedulingv1alpha1.GPU]), minorsOf(granted[schedulingv1alpha1.RDMA])
	joint := annotation[keys.DeviceJointAllocate](annotations, keys.AnnotationDeviceJointAllocate)
	if joint.RequiredScope == keys.ScopeSamePCIe && len(gpus) > 0 && len(nics) > 0 &&
		!switchesOf(device, schedulingv1alpha1.GPU, gpus).Equal(switchesOf(device, schedulingv1alpha1.RDMA, nics)) {
		return fmt.Errorf("the GPUs %v are on other switches than the RDMA cards %v", sets.List(gpus), sets.List(nics))
	}

	if annotations[keys.AnnotationGPUPartitionSpec] == "" || len(gpus) == 0 ||
		granted[schedulingv1alpha1.GPU][0].Resources.Name(keys.ResourceGPUMemoryRatio, "").Value() < 100 {
		return nil
	}
	table := annotation[keys.GPUPartitions](device.Annotations, keys.AnnotationGPUPartitions)
	builtIn := table == nil && device.Labels[keys.LabelGPUModel] != ""
	if !builtIn && !slices.ContainsFunc(table[len(gpus)], func(p keys.GPUPartition) bool { return gpus.Equal(sets.New(p.Minors...)) }) {
		return fmt.Errorf("the GPUs %v are no partition", sets.List(gpus))
	}
	return nil
}

func functionsOf(card keys.DeviceAllocation) []keys.VirtualFunction {
	if card.Extension == nil {
		return nil
	}
	return card.Extension.VFs
}

func minorsOf(cards []keys.DeviceAllocation) sets.Set[int32] {
	minors := sets.New[int32]()
	for _, card := range cards {
		minors.Insert(card.Minor)
	}
	return minors
}

func switchesOf(device *schedulingv1alpha1.Device, kind schedulingv1alpha1.DeviceType, minors sets.Set[int32]) sets.Set[string] {
	switches := sets.New[string]()
	for _, card := range device.Spec.Devices {
		if card.Type == kind && card.Minor != nil && card.Topology != nil && minors.Has(*card.Minor) {
			switches.Insert(card.Topology.PCIEID)
		}
	}
	return switches
}
