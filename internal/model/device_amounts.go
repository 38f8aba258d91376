package model

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// DeviceKind is a type of card. It can index an array of [DeviceKinds] entries.
type DeviceKind uint8

// The kinds of card, and their number.
const (
	GPU DeviceKind = iota
	RDMA
	FPGA
	DeviceKinds
)

// WholeCard is all of a card, as a percentage.
const WholeCard = 100

// Type is the kind's name in the API.
func (k DeviceKind) Type() schedulingv1alpha1.DeviceType {
	return [...]schedulingv1alpha1.DeviceType{schedulingv1alpha1.GPU, schedulingv1alpha1.RDMA, schedulingv1alpha1.FPGA}[k]
}

// ShareName is the resource that [CardAmounts.Share] stands for.
func (k DeviceKind) ShareName() corev1.ResourceName {
	return [...]corev1.ResourceName{keys.ResourceGPUMemoryRatio, keys.ResourceRDMA, keys.ResourceFPGA}[k]
}

func deviceKindOf(name schedulingv1alpha1.DeviceType) (DeviceKind, bool) {
	for kind := range DeviceKinds {
		if _, same := findWord(name, kind.Type()); same {
			return kind, true
		}
	}
	return 0, false
}

// CardAmounts is some of one card.
type CardAmounts struct {
	// Share is a percentage of the card, which for a GPU means of its memory.
	Share int64
	// Core is a percentage of a GPU's compute, and Memory its memory in bytes.
	Core, Memory int64
	NPU          NPUAmounts
}

// maxCardAmount is 256 tebibytes. It keeps a node's totals safe to take as percentages.
const maxCardAmount = 1 << 48

// cardAmountsOf reports false if an amount is negative or absurd.
func cardAmountsOf(kind DeviceKind, list corev1.ResourceList) (CardAmounts, bool) {
	if hasLegacyNames(list) {
		list = list.DeepCopy()
		renameLegacy(list)
	}
	amount := func(name corev1.ResourceName) int64 { return AmountOf(name, list[name]) }
	a := CardAmounts{Share: amount(kind.ShareName())}
	sane := true
	if kind == GPU {
		a.Core, a.Memory = amount(keys.ResourceGPUCore), amount(keys.ResourceGPUMemory)
		a.NPU, sane = npuAmountsOf(amount(keys.ResourceNPUCore), amount(keys.ResourceNPUCPU), amount(keys.ResourceNPUDVPP))
	}
	const maxPercent = 100 * WholeCard
	return a, sane && min(a.Share, a.Core, a.Memory) >= 0 && max(a.Share, a.Core) <= maxPercent && a.Memory <= maxCardAmount
}

// List names the amounts as a card of that kind does. A share that has been
// rounded down to zero is kept; other zeros are left out.
func (a CardAmounts) List(kind DeviceKind) corev1.ResourceList {
	amounts := Resources{kind.ShareName(): a.Share}
	if a.Core != 0 {
		amounts[keys.ResourceGPUCore] = a.Core
	}
	if a.Memory != 0 {
		amounts[keys.ResourceGPUMemory] = a.Memory
	}
	a.NPU.addTo(amounts)
	return amounts.List()
}

// Plus returns the sum.
func (a CardAmounts) Plus(b CardAmounts) CardAmounts {
	return CardAmounts{a.Share + b.Share, a.Core + b.Core, a.Memory + b.Memory,
		NPUAmounts{a.NPU.Core + b.NPU.Core, a.NPU.CPU + b.NPU.CPU, a.NPU.DVPP + b.NPU.DVPP}}
}

// Minus returns the difference, which may be negative.
func (a CardAmounts) Minus(b CardAmounts) CardAmounts {
	return CardAmounts{a.Share - b.Share, a.Core - b.Core, a.Memory - b.Memory,
		NPUAmounts{a.NPU.Core - b.NPU.Core, a.NPU.CPU - b.NPU.CPU, a.NPU.DVPP - b.NPU.DVPP}}
}

// Min returns the lesser of each amount.
func (a CardAmounts) Min(b CardAmounts) CardAmounts {
	return CardAmounts{min(a.Share, b.Share), min(a.Core, b.Core), min(a.Memory, b.Memory),
		NPUAmounts{min(a.NPU.Core, b.NPU.Core), min(a.NPU.CPU, b.NPU.CPU), min(a.NPU.DVPP, b.NPU.DVPP)}}
}

// Beyond returns how far each amount exceeds that of b, or zero.
func (a CardAmounts) Beyond(b CardAmounts) CardAmounts { return a.Minus(a.Min(b)) }

// Covers reports whether no amount is less than that of b.
func (a CardAmounts) Covers(b CardAmounts) bool {
	return a.Share >= b.Share && a.Core >= b.Core && a.Memory >= b.Memory &&
		a.NPU.Core >= b.NPU.Core && a.NPU.CPU >= b.NPU.CPU && a.NPU.DVPP >= b.NPU.DVPP
}

// On fills in whichever form of memory is missing, for a card of that capacity.
func (a CardAmounts) On(capacity CardAmounts) CardAmounts {
	switch {
	case a.Memory == 0:
		a.Memory = a.Share * capacity.Memory / WholeCard
	case a.Share == 0 && capacity.Memory > 0:
		a.Share = a.Memory * WholeCard / capacity.Memory
	}
	return a
}
