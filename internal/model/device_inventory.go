package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// MaxCards is how many cards of one kind a node can have.
const MaxCards = 64

// maxDeviceFaults keeps the event about a thoroughly broken Device readable.
const maxDeviceFaults = 10

// DeviceInventory is the cards of the node that has its name.
type DeviceInventory struct {
	Ref
	// Cards has those of each kind, by minor.
	Cards  [DeviceKinds][]Card
	Labels GPULabels
	// Partitions is in order of size, and then as listed. DeclaresPartitions is set if
	// the Device has a table, even one that cannot be read.
	Partitions         []Partition
	DeclaresPartitions bool
	Faults             Faults
}

// Card is one GPU, RDMA card or FPGA.
type Card struct {
	Minor    int32
	ID       string
	Healthy  bool
	Capacity CardAmounts

	// Located is set if the card says where it is attached.
	Located bool
	// Zone is its NUMA zone, or -1 for none.
	Zone int
	// Switch is its PCIe switch.
	Switch string

	Labels map[string]string
	// Functions is in order of bus id.
	Functions []VirtualFunction
}

// VirtualFunction is one slice of a card, with the labels of its group.
type VirtualFunction struct {
	keys.VirtualFunction
	Labels map[string]string
}

// ParseDevice reads a Device. An entry that cannot be used is left out.
func ParseDevice(object *schedulingv1alpha1.Device) *DeviceInventory {
	inventory := &DeviceInventory{Ref: refOf(KindDevice, &object.ObjectMeta), Labels: ParseGPULabels(object.Labels)}
	for i := range object.Spec.Devices {
		if field, problem := inventory.add(&object.Spec.Devices[i]); problem != "" && len(inventory.Faults) < maxDeviceFaults {
			inventory.Faults = append(inventory.Faults, Fault{Field: fmt.Sprintf("spec.devices[%d].%s", i, field), Problem: problem})
		}
	}
	for _, cards := range inventory.Cards {
		slices.SortFunc(cards, func(a, b Card) int { return cmp.Compare(a.Minor, b.Minor) })
	}
	inventory.parsePartitions(object.Annotations[keys.AnnotationGPUPartitions])
	return inventory
}

// add lists the card if it can, and says what is wrong with it.
func (v *DeviceInventory) add(info *schedulingv1alpha1.DeviceInfo) (field, problem string) {
	const skipped = "; the card is not used"
	kind, known := deviceKindOf(info.Type)
	capacity, sane := cardAmountsOf(kind, info.Resources)
	switch {
	case !known:
		return "type", "must be gpu, rdma or fpga" + skipped
	case info.Minor == nil:
		return "minor", "is missing" + skipped
	case *info.Minor < 0:
		return "minor", "must not be negative" + skipped
	case slices.ContainsFunc(v.Cards[kind], func(card Card) bool { return card.Minor == *info.Minor }):
		return "minor", fmt.Sprintf("%s %d is listed twice; the first entry counts", kind.Type(), *info.Minor)
	case len(v.Cards[kind]) == MaxCards:
		return "type", fmt.Sprintf("a node can have %d cards of one type%s", MaxCards, skipped)
	case !sane:
		return "resources", "an amount is negative or too large" + skipped
	case info.Health && capacity.Share == 0:
		return "resources", fmt.Sprintf("%s is missing%s", kind.ShareName(), skipped)
	}

	card := Card{Minor: *info.Minor, ID: info.ID, Healthy: info.Health, Capacity: capacity, Zone: -1, Labels: info.Labels}
	if at := info.Topology; at != nil {
		card.Located, card.Zone, card.Switch = true, max(int(at.NodeID), -1), at.PCIEID
	}
	var unnamed bool
	card.Functions, unnamed = functionsOf(info.VFGroups)
	v.Cards[kind] = append(v.Cards[kind], card)

	switch {
	case unnamed:
		return "vfGroups", "a virtual function has no busID, and is not used"
	case kind != GPU || !card.Healthy:
	case capacity.Core == 0 && capacity.NPU.Core == 0:
		return "resources", fmt.Sprintf("%s is missing; the card serves only requests for memory", keys.ResourceGPUCore)
	case capacity.Memory == 0:
		return "resources", fmt.Sprintf("%s is missing; the card serves no request in bytes", keys.ResourceGPUMemory)
	}
	return "", ""
}

func functionsOf(groups []schedulingv1alpha1.VirtualFunctionGroup) (functions []VirtualFunction, someUnnamed bool) {
	for _, group := range groups {
		for _, function := range group.VFs {
			if function.BusID == "" {
				someUnnamed = true
			} else {
				functions = append(functions, VirtualFunction{keys.VirtualFunction(function), group.Labels})
			}
		}
	}
	slices.SortStableFunc(functions, func(a, b VirtualFunction) int { return cmp.Compare(a.BusID, b.BusID) })
	return functions, someUnnamed
}
