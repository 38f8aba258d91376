package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/api/keys"
)

// maxPartitions is twice the number of groups that 8 cards can form.
const maxPartitions = 512

// Partition is some GPUs that are wired together.
type Partition struct {
	// Minors has no repeats.
	Minors []int32
	// Bandwidth is zero if it is not known.
	Bandwidth int64
	Score     int64
}

// GPUModel is the make of a node's GPUs.
type GPUModel struct{ Vendor, Name string }

// GPULabels is what the labels of a Node or a Device say of the GPUs.
type GPULabels struct {
	Model GPUModel
	// HonorsPartitions is set if whole cards may be given only as a partition.
	HonorsPartitions bool
	Isolation        string
}

// ParseGPULabels reads the labels of a Node or a Device.
func ParseGPULabels(labels map[string]string) GPULabels {
	value := func(key string) string { return strings.TrimSpace(labels[key]) }
	return GPULabels{
		Model:            GPUModel{Vendor: value(keys.LabelGPUVendor), Name: value(keys.LabelGPUModel)},
		HonorsPartitions: strings.EqualFold(value(keys.LabelGPUPartitionPolicy), keys.PartitionsHonor),
		Isolation:        value(keys.LabelGPUIsolationProvider),
	}
}

// Or fills in what is missing.
func (m GPUModel) Or(other GPUModel) GPUModel {
	return GPUModel{Vendor: cmp.Or(m.Vendor, other.Vendor), Name: cmp.Or(m.Name, other.Name)}
}

func (v *DeviceInventory) parsePartitions(value string) {
	if v.DeclaresPartitions = strings.TrimSpace(value) != ""; !v.DeclaresPartitions {
		return
	}
	var dropped int
	var err error
	field := AnnotationField(keys.AnnotationGPUPartitions)
	if v.Partitions, dropped, err = decodePartitions(value); err != nil {
		v.Faults = append(v.Faults, Fault{Field: field, Problem: err.Error() + "; the table is not used"})
	} else if dropped > 0 {
		v.Faults = append(v.Faults, Fault{Field: field, Problem: fmt.Sprintf("a group must have as many distinct minors as its key says; those that do not (%d) are not used", dropped)})
	}
}

func decodePartitions(value string) (partitions []Partition, dropped int, err error) {
	var table keys.GPUPartitions
	if err := decodeAnnotation(value, &table); err != nil {
		return nil, 0, err
	}
	for _, size := range slices.Sorted(maps.Keys(table)) {
		for _, group := range table[size] {
			score, err := strconv.ParseInt(cmp.Or(group.AllocationScore.String(), "0"), 10, 32)
			minors := slices.Compact(slices.Sorted(slices.Values(group.Minors)))
			switch {
			case err != nil:
				return nil, 0, fmt.Errorf("allocationScore %.20s is not a 32-bit integer", group.AllocationScore)
			case len(partitions) == maxPartitions:
				return nil, 0, fmt.Errorf("it lists more than %d groups", maxPartitions)
			case size == 0 || len(minors) != size || len(group.Minors) != size:
				dropped++
			default:
				partitions = append(partitions, Partition{Minors: minors, Bandwidth: bandwidthOf(group.RingBusBandwidth), Score: score})
			}
		}
	}
	return partitions, dropped, nil
}

func bandwidthOf(given *resource.Quantity) int64 {
	if given == nil {
		return 0
	}
	return bounded(AmountOf("", *given))
}
