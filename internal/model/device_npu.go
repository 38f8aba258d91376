package model

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// NPUAmounts is the cores, the CPUs and the percentage of the video processor of a
// Huawei NPU. They are narrow so that the sums for all other cards stay in registers.
type NPUAmounts struct{ Core, CPU, DVPP int16 }

// maxNPUAmount keeps the sum over a node's cards in range.
const maxNPUAmount = 500

var npuNames = [...]corev1.ResourceName{keys.ResourceNPUCore, keys.ResourceNPUCPU, keys.ResourceNPUDVPP}

// npuAmountsOf reports false if an amount is negative or absurd.
func npuAmountsOf(core, cpu, dvpp int64) (NPUAmounts, bool) {
	if min(core, cpu, dvpp) < 0 || max(core, cpu, dvpp) > maxNPUAmount {
		return NPUAmounts{}, false
	}
	return NPUAmounts{int16(core), int16(cpu), int16(dvpp)}, true
}

func (a NPUAmounts) addTo(amounts Resources) {
	for i, amount := range [...]int16{a.Core, a.CPU, a.DVPP} {
		if amount != 0 {
			amounts[npuNames[i]] = int64(amount)
		}
	}
}

// withNPU adds to a request for GPUs, whose size has the given name, the parts of an NPU.
func withNPU(request DeviceRequest, size corev1.ResourceName, requests Resources) (_ DeviceRequest, problem string) {
	core, cpu, dvpp := requests[keys.ResourceNPUCore], requests[keys.ResourceNPUCPU], requests[keys.ResourceNPUDVPP]
	if core == 0 && cpu == 0 && dvpp == 0 {
		return request, ""
	}
	whole := size == keys.ResourceGPUMemoryRatio && cpu == 0 && dvpp == 0
	part := size == keys.ResourceGPUMemory && core > 0 && cpu > 0 && request.Cards == 1
	var sane bool
	switch request.Each.NPU, sane = npuAmountsOf(core/request.Cards, cpu, dvpp); {
	case !whole && !part || request.Each.Core > 0:
		return request, fmt.Sprintf("%sask for %s with %s, or for part of one NPU with %s and %s", invalidDeviceMix,
			keys.ResourceNPUCore, keys.ResourceGPUMemoryRatio, keys.ResourceNPUCPU, keys.ResourceGPUMemory)
	case core%request.Cards != 0:
		return request, fmt.Sprintf("%s%d of %s cannot be split evenly over %d cards", invalidDeviceMix, core, keys.ResourceNPUCore, request.Cards)
	case !sane || dvpp > WholeCard:
		return request, invalidDeviceMix + "it comes to more than an NPU has"
	}
	return request, ""
}
