package model

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// NodeCPUs is what a node's own labels and annotations say of its CPUs.
type NodeCPUs struct {
	// BindPolicy, if set, pins every pod that requests cpu.
	BindPolicy CPUBindPolicy
	// Policy, if set, outranks that of the node's [Topology].
	Policy keys.NUMAPolicy
	// ZoneOrder, if set, replaces the type of [CPUSettings.ZoneStrategy].
	ZoneOrder StrategyType
	// Reserved CPUs are never pinned.
	Reserved CPUSet
	// Ratios has only those above one.
	Ratios map[corev1.ResourceName]Ratio

	// BadPolicy and BadRatios say that the node has them, but they cannot be read.
	BadPolicy, BadRatios bool
}

// Ratio is how many times over a resource is offered, in millionths, so that
// 1.1 is exact. Zero counts as one.
type Ratio int64

const (
	ratioOne = 1_000_000
	maxRatio = 1000
)

// Amplify multiplies an amount, rounding up. The result is at most [MaxAmount].
func (r Ratio) Amplify(amount int64) int64 {
	if r == 0 {
		return amount
	}
	high, low := bits.Mul64(uint64(bounded(amount)), uint64(r))
	product, remainder := bits.Div64(high, low, ratioOne)
	return bounded(int64(product + min(remainder, 1)))
}

// Float is the ratio as it was written.
func (r Ratio) Float() float64 { return max(float64(r)/ratioOne, 1) }

func (n *Node) parseCPUs() {
	warn := func(label, problem string) {
		n.Faults = append(n.Faults, Fault{Field: LabelField(label), Problem: fmt.Sprintf("%q %s", n.Object.Labels[label], problem)})
	}
	labels := n.Object.Labels

	switch policy, valid := optionalWord(keys.NodeCPUBindPolicy(labels[keys.LabelNodeCPUBindPolicy]),
		keys.NodeCPUBindNone, keys.NodeCPUBindFullPCPUsOnly, keys.NodeCPUBindSpreadByPCPUs); {
	case !valid:
		warn(keys.LabelNodeCPUBindPolicy, "is not None, FullPCPUsOnly or SpreadByPCPUs; None is used")
	case policy == keys.NodeCPUBindFullPCPUsOnly:
		n.CPUs.BindPolicy = FullPCPUs
	case policy == keys.NodeCPUBindSpreadByPCPUs:
		n.CPUs.BindPolicy = SpreadByPCPUs
	}

	var valid bool
	if n.CPUs.Policy, valid = parseNUMAPolicy(keys.NUMAPolicy(labels[keys.LabelNUMATopologyPolicy])); !valid {
		n.CPUs.BadPolicy = true
		warn(keys.LabelNUMATopologyPolicy, notNUMAPolicy+"; the node takes no pod with requests")
	}
	if n.CPUs.ZoneOrder, valid = optionalWord(StrategyType(labels[keys.LabelNUMAAllocateStrategy]), MostAllocated, LeastAllocated); !valid {
		n.CPUs.ZoneOrder = LeastAllocated
		warn(keys.LabelNUMAAllocateStrategy, "is not MostAllocated or LeastAllocated; LeastAllocated is used")
	}

	var err error
	if n.CPUs.Ratios, err = parseRatios(n.Object.Annotations[keys.AnnotationAmplificationRatio]); err != nil {
		n.CPUs.BadRatios = true
		n.Faults = append(n.Faults, Fault{
			Field:   AnnotationField(keys.AnnotationAmplificationRatio),
			Problem: err.Error() + "; the node takes no pod that requests cpu",
		})
	}
	if n.CPUs.Reserved, err = parseReservedCPUs(n.Object.Annotations[keys.AnnotationNodeReservation]); err != nil {
		// Under the default policy, reading what is set aside has failed in the same way.
		field := AnnotationField(keys.AnnotationNodeReservation)
		if !slices.ContainsFunc(n.Faults, func(fault Fault) bool { return fault.Field == field }) {
			n.Faults = append(n.Faults, Fault{Field: field, Problem: err.Error() + "; no CPU is reserved"})
		}
	}
}

func parseRatios(value string) (ratios map[corev1.ResourceName]Ratio, err error) {
	if value == "" {
		return nil, nil
	}
	var written keys.AmplificationRatios
	if err := decodeAnnotation(value, &written); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if written[name] > maxRatio {
			return nil, fmt.Errorf("%.63q must be at most %d", name, maxRatio)
		}
		if ratio := Ratio(math.Round(max(written[name], 1) * ratioOne)); ratio > ratioOne {
			if ratios == nil {
				ratios = map[corev1.ResourceName]Ratio{}
			}
			ratios[name] = ratio
		}
	}
	return ratios, nil
}

func parseReservedCPUs(value string) (CPUSet, error) {
	if value == "" {
		return nil, nil
	}
	var reservation keys.NodeReservation
	if err := decodeAnnotation(value, &reservation); err != nil {
		return nil, err
	}
	return ParseCPUSet(reservation.ReservedCPUs)
}

const notNUMAPolicy = "is not BestEffort, Restricted or SingleNUMANode"

func parseNUMAPolicy(value keys.NUMAPolicy) (keys.NUMAPolicy, bool) {
	const none keys.NUMAPolicy = "None"
	policy, valid := optionalWord(value, none, keys.NUMABestEffort, keys.NUMARestricted, keys.NUMASingleNode)
	if policy == none {
		policy = ""
	}
	return policy, valid
}
