package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/api/keys"
	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
)

// DeviceRules is what a pod says about which cards it gets. The zero value takes any.
type DeviceRules struct {
	Hints [DeviceKinds]DeviceHint

	// Joint is empty, or lists two or three kinds. Cards of the others follow those of the first.
	Joint []DeviceKind
	// SameSwitches demands that all of those kinds are on the same PCIe switches.
	SameSwitches bool

	Partition PartitionDemand
	// Isolation is the software that must keep the pod within its part of a GPU.
	Isolation string
	// Demanded has the only cards that will do, of the kinds that it lists.
	Demanded DeviceGrant

	// Key is equal only if the rules are, among pods with equal requests.
	Key string
}

// DeviceHint narrows the choice of one kind of card.
type DeviceHint struct {
	// Cards selects by the cards' labels. Nil selects all.
	Cards labels.Selector
	// Functions, if set, adds one of the virtual functions that it selects to each card.
	Functions labels.Selector
	// All takes the requested amount of every card that is selected.
	All bool
	// IdleSwitch takes only cards on whose switch no card of the kind is in use.
	IdleSwitch bool
	Scope      TopologyScope
}

// TopologyScope is how far apart a pod's GPUs may be.
type TopologyScope uint8

// The scopes. All but the first need GPUs that say where they are attached.
const (
	AnyScope TopologyScope = iota
	SwitchScope
	ZoneScope
	NodeScope
)

// PartitionDemand says which of a node's GPU partitions will do.
type PartitionDemand struct {
	// Required is set if nothing but a partition will.
	Required bool
	// BestOnly leaves out those that score less than another of their size.
	BestOnly     bool
	MinBandwidth int64
}

// NeedsInventory reports whether the rules make a demand that only a Device can meet.
func (r *DeviceRules) NeedsInventory() bool {
	return r.SameSwitches || r.Partition.Required || len(r.Demanded) > 0 || slices.ContainsFunc(r.Hints[:], func(h DeviceHint) bool {
		return h.Cards != nil || h.Functions != nil || h.All || h.IdleSwitch || h.Scope != AnyScope
	})
}

// SameDeviceRules reports whether two pods say the same about which cards they get.
func (p *Pod) SameDeviceRules(other *Pod) bool {
	return len(p.Devices.Requests) == 0 || p.deviceRuleSources() == other.deviceRuleSources()
}

func (p *Pod) deviceRuleSources() [4]string {
	annotations := p.Object.Annotations
	return [...]string{
		annotations[keys.AnnotationDeviceAllocateHint], annotations[keys.AnnotationDeviceJointAllocate],
		annotations[keys.AnnotationGPUPartitionSpec], p.Object.Labels[keys.LabelGPUIsolationProvider],
	}
}

func (p *Pod) parseDeviceRules() {
	sources := p.deviceRuleSources()
	if sources == [len(sources)]string{} {
		return
	}
	p.Devices.Rules = &DeviceRules{Key: fmt.Sprintf("%q", sources)}

	hints, _ := deviceAnnotation[keys.DeviceAllocateHints](p, keys.AnnotationDeviceAllocateHint, "DeviceAllocateHint")
	var byKind [DeviceKinds]keys.DeviceHint
	var unknown []schedulingv1alpha1.DeviceType
	for _, name := range slices.Sorted(maps.Keys(hints)) {
		if kind, known := deviceKindOf(name); known {
			byKind[kind] = hints[name]
		} else {
			unknown = append(unknown, name)
		}
	}
	p.blockUnknownTypes(AnnotationField(keys.AnnotationDeviceAllocateHint), unknown)
	for i := range p.Devices.Requests {
		request := &p.Devices.Requests[i]
		p.parseDeviceHint(request, byKind[request.Kind])
	}
	p.parseJointAllocation()
	if request, found := p.Devices.Request(GPU); found {
		p.parseGPURules(request)
	}
}

// parseDeviceHint edits the request, if the hint says that it is a number of cards.
func (p *Pod) parseDeviceHint(request *DeviceRequest, given keys.DeviceHint) {
	hint := &p.Devices.Rules.Hints[request.Kind]
	field := AnnotationField(keys.AnnotationDeviceAllocateHint) + "." + string(request.Kind.Type())
	selector := func(name string, given *metav1.LabelSelector) labels.Selector {
		if given == nil {
			return nil
		}
		selector, err := metav1.LabelSelectorAsSelector(given)
		if err != nil {
			p.blockDevices(field, fmt.Sprintf("invalid %s of DeviceHint, deviceType: %s, err: %v", name, request.Kind.Type(), err))
		}
		return selector
	}
	hint.Cards, hint.Functions = selector("Selector", given.Selector), selector("VFSelector", given.VFSelector)

	exclusive := p.deviceWord(field+".exclusivePolicy", given.ExclusivePolicy, keys.ExclusiveDevice, keys.ExclusivePCIe)
	hint.IdleSwitch = exclusive == keys.ExclusivePCIe
	if request.Kind == GPU {
		hint.Scope = p.parseTopologyScope(field+".requiredTopologyScope", given.RequiredTopologyScope, *request)
	} else if strings.TrimSpace(given.RequiredTopologyScope) != "" {
		p.warnDevices(field+".requiredTopologyScope", "applies only to GPUs; it is ignored")
	}
	switch strategy := p.deviceWord(field+".allocateStrategy", given.AllocateStrategy, keys.ApplyForAll, keys.RequestsAsCount); {
	case strategy == "":
	case request.Kind == GPU:
		p.warnDevices(field+".allocateStrategy", "does not apply to GPUs; it is ignored")
	case request.Cards > 1:
		p.warnDevices(field+".allocateStrategy", "applies only to requests of at most 100; it is ignored")
	case strategy == keys.ApplyForAll:
		hint.All = true
	case strategy == keys.RequestsAsCount && exclusive == keys.ExclusiveDevice:
		request.Cards, request.Each.Share = request.Each.Share, WholeCard
	case strategy == keys.RequestsAsCount:
		request.Cards, request.Each.Share = request.Each.Share, 1
	}
	if exclusive == keys.ExclusiveDevice && request.Shared() {
		p.warnDevices(field+".exclusivePolicy", "DeviceLevel applies only with RequestsAsCount; it is ignored")
	}
}

// blockUnknownTypes names only the first, since an annotation can list thousands.
func (p *Pod) blockUnknownTypes(field string, unknown []schedulingv1alpha1.DeviceType) {
	if len(unknown) > 0 {
		p.blockDevices(field, fmt.Sprintf("%.64q is not gpu, rdma or fpga", unknown[0]))
	}
}

func (p *Pod) parseTopologyScope(field, given string, request DeviceRequest) TopologyScope {
	word, known := optionalWord(given, keys.ScopeDevice, keys.ScopePCIe, keys.ScopeNUMANode, keys.ScopeNode)
	switch {
	case !known:
		p.blockDevices(field, fmt.Sprintf("%q is not Device, PCIe, NUMANode or Node", given))
	case word == "" || request.Cards == 1:
	case word == keys.ScopeDevice:
		p.blockDevices(field, fmt.Sprintf("Device means one card, and the pod asks for %d", request.Cards))
	case request.Shared():
		p.blockDevices(field, "Unsupported Multi-Shared GPU: parts of several cards cannot be kept to a scope")
	}
	return map[string]TopologyScope{keys.ScopePCIe: SwitchScope, keys.ScopeNUMANode: ZoneScope, keys.ScopeNode: NodeScope}[word]
}

func (p *Pod) parseJointAllocation() {
	rules := p.Devices.Rules
	given, _ := deviceAnnotation[keys.DeviceJointAllocate](p, keys.AnnotationDeviceJointAllocate, "DeviceJointAllocate")
	field := AnnotationField(keys.AnnotationDeviceJointAllocate)
	var kinds []DeviceKind
	var unknown []schedulingv1alpha1.DeviceType
	for _, name := range given.DeviceTypes {
		kind, known := deviceKindOf(name)
		switch _, requested := p.Devices.Request(kind); {
		case !known:
			unknown = append(unknown, name)
		case !requested || rules.Hints[kind].All || slices.Contains(kinds, kind):
		case kind == GPU:
			// A kind that follows can get more cards than it requests, which no quota would count.
			kinds = slices.Insert(kinds, 0, kind)
		default:
			kinds = append(kinds, kind)
		}
	}
	p.blockUnknownTypes(field+".deviceTypes", unknown)
	required := p.deviceWord(field+".requiredScope", given.RequiredScope, keys.ScopeSamePCIe) != ""
	if len(kinds) > 1 {
		rules.Joint, rules.SameSwitches = kinds, required
	} else if required && len(given.DeviceTypes) < 2 {
		p.warnDevices(field+".requiredScope", "needs two deviceTypes or more; it is ignored")
	}
}

func (p *Pod) parseGPURules(request DeviceRequest) {
	rules := p.Devices.Rules
	spec, found := deviceAnnotation[keys.GPUPartitionSpec](p, keys.AnnotationGPUPartitionSpec, "GPUPartitionSpec")
	switch {
	case request.Shared():
		rules.Isolation = strings.TrimSpace(p.Object.Labels[keys.LabelGPUIsolationProvider])
	case found:
		field := AnnotationField(keys.AnnotationGPUPartitionSpec) + ".allocatePolicy"
		policy := p.deviceWord(field, spec.AllocatePolicy, keys.PartitionBestEffort, keys.PartitionRestricted)
		rules.Partition = PartitionDemand{Required: true, BestOnly: policy == keys.PartitionRestricted, MinBandwidth: bandwidthOf(spec.RingBusBandwidth)}
	}
}

// deviceAnnotation decodes an annotation. What cannot be read blocks the pod, an unknown
// field too, since it may have been a demand.
func deviceAnnotation[T any](p *Pod, key, name string) (value T, found bool) {
	text := p.Object.Annotations[key]
	if strings.TrimSpace(text) == "" {
		return value, false
	}
	var decoded T
	if err := decodeAnnotation(text, &decoded); err != nil {
		p.blockDevices(AnnotationField(key), fmt.Sprintf("invalid %s annotation, err: %v", name, err))
		return value, false
	}
	if unknown := unknownField[T](text); unknown != "" {
		p.blockDevices(AnnotationField(key), fmt.Sprintf("invalid %s annotation: %s", name, unknown))
	}
	return decoded, true
}

// deviceWord blocks the pod, and gives nothing, if the value is none of the words.
func (p *Pod) deviceWord(field, value string, words ...string) string {
	word, known := optionalWord(value, words...)
	if !known {
		p.blockDevices(field, fmt.Sprintf("%.64q is not %s", value, strings.Join(words, " or ")))
	}
	return word
}

// mostCards is how many cards a request could have been given.
func (d *PodDevices) mostCards(request DeviceRequest) int64 {
	switch rules := d.Rules; {
	case rules == nil:
	case rules.Hints[request.Kind].All:
		return MaxCards
	case slices.Index(rules.Joint, request.Kind) > 0:
		first, _ := d.Request(rules.Joint[0])
		return max(request.Cards, first.Cards)
	}
	return request.Cards
}
