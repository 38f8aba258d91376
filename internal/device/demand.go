package device

import (
	"cmp"
	"encoding/binary"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Demand is a pod as the rules of one profile see it. It does not depend on the
// state of the books. The zero value asks for nothing and is not scored.
type Demand struct {
	requests []model.DeviceRequest
	host     host
	// rules is nil for most pods.
	rules *model.DeviceRules
	// unshareable and templated are set only for parts of GPUs.
	unshareable []model.GPUModel
	templated   bool
	// particular is set if any of those three is, and needsInventory if only a node with one will do.
	particular, needsInventory bool
	takesGPUs                  bool

	aligned bool

	strategy model.StrategyType
	scored   bool
	// weights has the strategy's weight for each amount of each kind of card.
	weights [model.DeviceKinds]model.CardAmounts
	// kept is the cards to take again, as far as they still fit.
	kept model.DeviceGrant
}

// Scope is what a pod may use of a node. The zero value is all that is free.
type Scope struct {
	// DrawsOn is the Reservation whose cards the pod takes before any other.
	DrawsOn types.UID
	// Restricted keeps the pod inside that Reservation, in the kinds that it reserves.
	Restricted bool
	// IgnoresReservations counts what every Reservation holds as free.
	IgnoresReservations bool
	// Zones limits the cards, if the profile aligns devices with NUMA zones.
	Zones model.ZoneSet
}

// Demand prepares a pod for [Books.Judge], the scores and [Books.Assign].
func (*Books) Demand(pod *model.Pod, settings model.DeviceSettings) Demand {
	needs := needsOf(pod)
	gpus, asksForGPUs := pod.Devices.Request(model.GPU)
	takesGPUs := asksForGPUs || needs.gpus > 0
	if !settings.Enabled {
		return Demand{takesGPUs: takesGPUs}
	}
	d := Demand{
		requests:  pod.Devices.Requests,
		host:      needs,
		rules:     pod.Devices.Rules,
		takesGPUs: takesGPUs,
		aligned:   settings.AlignWithNUMA,
		strategy:  settings.Strategy.Type,
		scored:    settings.Weight > 0,
	}
	if asksForGPUs && gpus.Shared() {
		d.unshareable, d.templated = settings.Unshareable, settings.Templates.Binds(pod)
	}
	d.particular = d.rules != nil || len(d.unshareable) > 0 || d.templated
	d.needsInventory = d.rules != nil && d.rules.NeedsInventory()
	for _, resource := range settings.Strategy.Resources {
		switch resource.Name {
		case keys.ResourceGPUMemoryRatio:
			d.weights[model.GPU].Share = resource.Weight
		case keys.ResourceGPUCore:
			d.weights[model.GPU].Core = resource.Weight
		case keys.ResourceGPUMemory:
			d.weights[model.GPU].Memory = resource.Weight
		case keys.ResourceRDMA:
			d.weights[model.RDMA].Share = resource.Weight
		case keys.ResourceFPGA:
			d.weights[model.FPGA].Share = resource.Weight
		}
	}
	return d
}

// Packed returns the demand with a preference for the fullest cards.
func (d *Demand) Packed() *Demand {
	packed := *d
	packed.strategy = model.MostAllocated
	return &packed
}

// Keeping returns the demand with a preference, above any other, for the cards of a grant.
func (d *Demand) Keeping(grant model.DeviceGrant) *Demand {
	keeping := *d
	keeping.kept = grant
	return &keeping
}

// NeedsCards reports whether the pod asks for any card. If not, every node passes
// and there is nothing to assign.
func (d *Demand) NeedsCards() bool { return len(d.requests) > 0 }

// AppendKey appends bytes that are equal only for demands to which [Books.Judge]
// gives the same verdicts, under one profile.
func (d *Demand) AppendKey(key []byte) []byte {
	key = append(key, byte(len(d.requests)))
	for _, request := range d.requests {
		key = append(key, byte(request.Kind))
		each := request.Each
		for _, number := range [...]int64{request.Cards, each.Share, each.Core, each.Memory, int64(each.NPU.Core), int64(each.NPU.CPU), int64(each.NPU.DVPP)} {
			key = binary.AppendVarint(key, number)
		}
	}
	var rules string
	if d.rules != nil {
		rules = d.rules.Key
	}
	key = append(binary.AppendUvarint(key, uint64(len(rules))), rules...)
	for _, flag := range [...]bool{d.aligned, d.templated} {
		if key = append(key, 0); flag {
			key[len(key)-1] = 1
		}
	}
	return key
}

// noRules is never modified.
var noRules model.DeviceRules

func (d *Demand) hint(kind model.DeviceKind) *model.DeviceHint {
	return &cmp.Or(d.rules, &noRules).Hints[kind]
}

func (d *Demand) partition() model.PartitionDemand { return cmp.Or(d.rules, &noRules).Partition }

// request is for a kind that the pod asks for.
func (d *Demand) request(kind model.DeviceKind) model.DeviceRequest {
	return d.requests[slices.IndexFunc(d.requests, func(r model.DeviceRequest) bool { return r.Kind == kind })]
}

// gpus is the request for GPUs, which has no cards if there is none.
func (d *Demand) gpus() model.DeviceRequest {
	if d.NeedsCards() && d.requests[0].Kind == model.GPU {
		return d.requests[0]
	}
	return model.DeviceRequest{}
}
