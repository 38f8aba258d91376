package model

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// DeviceRequest asks for the same amounts on each of some distinct cards.
type DeviceRequest struct {
	Kind  DeviceKind
	Cards int64
	// Each has either a Share or Memory. [CardAmounts.On] gives the other.
	Each CardAmounts
}

// Shared reports whether the request may leave room on its cards.
func (r DeviceRequest) Shared() bool { return r.Each.Share < WholeCard }

const (
	invalidDeviceMix  = "invalid resource device requests: "
	invalidDeviceUnit = "invalid resource unit: "
)

// gpuSizeNames are the ways to say how much GPU a pod needs. It must pick one.
var gpuSizeNames = [...]corev1.ResourceName{
	keys.ResourceNvidiaGPU, keys.ResourceAMDGPU, keys.ResourceHygonDCU,
	keys.ResourceGPU, keys.ResourceGPUMemoryRatio, keys.ResourceGPUMemory,
}

// IsDeviceResource reports whether a request for name is one for cards.
func IsDeviceResource(name corev1.ResourceName) bool {
	switch name {
	case keys.ResourceGPUCore, keys.ResourceGPUShared, keys.ResourceRDMA, keys.ResourceFPGA:
		return true
	}
	return slices.Contains(gpuSizeNames[:], name) || slices.Contains(npuNames[:], name)
}

func (p *Pod) parseDeviceRequests() {
	p.parseGPURequest()
	for _, kind := range [...]DeviceKind{RDMA, FPGA} {
		if name := kind.ShareName(); p.Requests[name] > 0 {
			if cards, each, even := splitPercentage(p.Requests[name]); even {
				p.Devices.Requests = append(p.Devices.Requests, DeviceRequest{Kind: kind, Cards: cards, Each: CardAmounts{Share: each}})
			} else {
				p.blockDevices(deviceRequestField(name), invalidDeviceUnit+notWholeCards(p.Requests[name]))
			}
		}
	}
}

func (p *Pod) parseGPURequest() {
	var sizes []string
	for _, name := range gpuSizeNames {
		if p.Requests[name] > 0 {
			sizes = append(sizes, string(name))
		}
	}
	switch len(sizes) {
	case 0:
		for _, name := range [...]corev1.ResourceName{keys.ResourceGPUCore, keys.ResourceGPUShared, keys.ResourceNPUCore, keys.ResourceNPUCPU, keys.ResourceNPUDVPP} {
			if p.Requests[name] > 0 {
				p.blockDevices(deviceRequestField(name), fmt.Sprintf("%sit needs %s or %s beside it",
					invalidDeviceMix, keys.ResourceGPUMemoryRatio, keys.ResourceGPUMemory))
			}
		}
	case 1:
		name := corev1.ResourceName(sizes[0])
		request, problem := gpuRequest(name, p.Requests)
		if problem == "" {
			request, problem = withNPU(request, name, p.Requests)
		}
		if problem == "" {
			p.Devices.Requests = append(p.Devices.Requests, request)
		} else {
			p.blockDevices(deviceRequestField(name), problem)
		}
	default:
		p.blockDevices("spec.containers[*].resources.requests", invalidDeviceMix+"ask for only one of "+strings.Join(sizes, ", "))
	}
}

// gpuRequest reads the one name that gives the size, with those that qualify it.
func gpuRequest(name corev1.ResourceName, requests Resources) (request DeviceRequest, problem string) {
	size, core, shared := requests[name], requests[keys.ResourceGPUCore], requests[keys.ResourceGPUShared]
	switch {
	case name == keys.ResourceGPUMemoryRatio:
		return splitGPURequest(CardAmounts{Share: size, Core: core}, shared)
	case name == keys.ResourceGPUMemory:
		return splitGPURequest(CardAmounts{Memory: size, Core: core}, shared)
	case core > 0 || shared > 0:
		return request, fmt.Sprintf("%sit cannot be combined with %s or %s", invalidDeviceMix, keys.ResourceGPUCore, keys.ResourceGPUShared)
	case name == keys.ResourceGPU:
		cards, each, even := splitPercentage(size)
		if !even {
			return request, invalidDeviceUnit + notWholeCards(size)
		}
		return DeviceRequest{Kind: GPU, Cards: cards, Each: CardAmounts{Share: each, Core: each}}, ""
	}
	return DeviceRequest{Kind: GPU, Cards: size, Each: CardAmounts{Share: WholeCard, Core: WholeCard}}, ""
}

// splitGPURequest spreads total over the given number of cards, or if that is
// zero over as few as its share allows.
func splitGPURequest(total CardAmounts, cards int64) (request DeviceRequest, problem string) {
	for _, percent := range [...]int64{total.Share, total.Core} {
		if _, _, even := splitPercentage(percent); cards == 0 && !even {
			return request, invalidDeviceMix + notWholeCards(percent)
		}
		if cards > 0 && percent%cards != 0 {
			return request, fmt.Sprintf("%s%d cannot be split evenly over the %d cards of %s", invalidDeviceMix, percent, cards, keys.ResourceGPUShared)
		}
	}
	if cards == 0 {
		cards, _, _ = splitPercentage(total.Share)
	}
	each := CardAmounts{Share: total.Share / cards, Core: total.Core / cards, Memory: total.Memory / cards}
	switch {
	case max(each.Share, each.Core) > WholeCard:
		return request, fmt.Sprintf("%sit comes to %d%% of each card", invalidDeviceMix, max(each.Share, each.Core))
	case each.Share == 0 && each.Memory == 0:
		return request, invalidDeviceMix + "it comes to less than a byte of each card"
	}
	return DeviceRequest{Kind: GPU, Cards: cards, Each: each}, ""
}

// splitPercentage reads a percentage as part of one card, or as whole cards.
func splitPercentage(percent int64) (cards, each int64, even bool) {
	if percent <= WholeCard {
		return 1, percent, true
	}
	return percent / WholeCard, WholeCard, percent%WholeCard == 0
}

func notWholeCards(percent int64) string {
	return fmt.Sprintf("%d is above 100, so it must be a multiple of 100", percent)
}

func deviceRequestField(name corev1.ResourceName) string {
	return "spec.containers[*].resources.requests[" + string(name) + "]"
}
