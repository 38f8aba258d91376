package numa

import (
	"cmp"
	"encoding/binary"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Demand is what one pod asks under one profile. It depends on no node. The
// zero value passes everywhere and scores nothing.
type Demand struct {
	// requests is nil for a pod that the rules pass over.
	requests model.Resources
	cpu      int64
	// particular says that the pod has needs even on a node without rules.
	particular bool

	pinned bool
	// required and preferred have had Default resolved. required may be empty.
	required, preferred model.CPUBindPolicy
	cpuExclusive        keys.CPUExclusivePolicy
	podPolicy           keys.NUMAPolicy
	zoneExclusive       bool
	// demanded is nil unless only some CPUs or zones will do.
	demanded *model.CPUGrant

	// terms make up the node's score, and are empty if there is none.
	terms                  []term
	strategy, zoneStrategy model.Strategy
}

type term struct {
	model.WeightedResource
	request int64
}

// Demand reads a pod, which must have no blocking fault in [model.PodCPUs].
func (*Books) Demand(pod *model.Pod, settings model.CPUSettings) Demand {
	if !settings.Enabled || len(pod.Requests) == 0 {
		return Demand{}
	}
	asked := &pod.CPUs
	d := Demand{
		requests:      pod.Requests,
		cpu:           pod.Requests[corev1.ResourceCPU],
		particular:    asked.Pinned || asked.Policy != "" || asked.Demanded != nil,
		pinned:        asked.Pinned || asked.Demanded != nil && len(asked.Demanded.CPUs) > 0,
		demanded:      asked.Demanded,
		required:      resolve(asked.Spec.RequiredCPUBindPolicy, settings.DefaultBindPolicy),
		preferred:     cmp.Or(resolve(asked.Spec.PreferredCPUBindPolicy, settings.DefaultBindPolicy), settings.DefaultBindPolicy),
		cpuExclusive:  asked.Spec.PreferredCPUExclusivePolicy,
		podPolicy:     asked.Policy,
		zoneExclusive: asked.ZoneExclusive,
		strategy:      settings.Strategy,
		zoneStrategy:  settings.ZoneStrategy,
	}
	if settings.Weight > 0 {
		d.terms = make([]term, len(d.strategy.Resources))
		for i, resource := range d.strategy.Resources {
			d.terms[i] = term{resource, pod.Requests[resource.Name]}
		}
	}
	return d
}

// Packed returns the demand with a preference for the fullest zones.
func (d *Demand) Packed() *Demand {
	packed := *d
	packed.zoneStrategy.Type = model.MostAllocated
	return &packed
}

func resolve(written keys.CPUBindPolicy, byDefault model.CPUBindPolicy) model.CPUBindPolicy {
	switch written {
	case keys.CPUBindDefault:
		return byDefault
	case keys.CPUBindFullPCPUs:
		return model.FullPCPUs
	case keys.CPUBindSpreadByPCPUs:
		return model.SpreadByPCPUs
	}
	return ""
}

// AppendKey appends what, beside their requests and their profile, can make
// [Books.Judge] tell two pods apart. No key is the start of another.
func (d *Demand) AppendKey(key []byte) []byte {
	for _, flag := range [...]bool{d.pinned, d.zoneExclusive} {
		if key = append(key, 0); flag {
			key[len(key)-1] = 1
		}
	}
	var demanded string
	if d.demanded != nil {
		demanded = fmt.Sprint(d.demanded.CPUs, d.demanded.Zones)
	}
	for _, word := range [...]string{string(d.required), string(d.podPolicy), demanded} {
		key = append(binary.AppendUvarint(key, uint64(len(word))), word...)
	}
	return key
}

// Concerns reports whether the rules can matter to a pod on any node at present.
// If not, every node passes, scores zero and grants nothing.
func (b *Books) Concerns(d *Demand) bool {
	return d.requests != nil && (d.particular || len(d.terms) > 0 || b.ruledNodes > 0)
}

// Column is one resource on every node, indexed by slot.
type Column struct {
	Allocatable []int64
	Requested   []int64
}

// Scope is what the books need to know of the rest of the ledger. Get one from
// [Demand.Scope], and set its fields for the node at hand.
type Scope struct {
	// Kept is the CPUs to take before any other, as far as they are free.
	Kept model.CPUSet
	// DrawsOn is the Reservation whose CPUs and zone amounts the pod takes first.
	DrawsOn types.UID
	// Restricted keeps the pod inside what that Reservation holds.
	Restricted bool
	// IgnoresReservations lets the pod take what any Reservation has left.
	IgnoresReservations bool
	// Credit, if set, is how much of what the node's claims request is the pod's
	// to use, because it is in such Reservations.
	Credit func(corev1.ResourceName) int64

	// DevicesFit says whether the pod's devices can be found in some zones. It is
	// nil for a pod without devices, and if devices need no aligning.
	DevicesFit func(model.ZoneSet) bool
	// Favoured, if set, returns zones that the pod would rather have, such as
	// those of its best devices. A set that has them all is preferred.
	Favoured func() model.ZoneSet

	cpuColumn Column
	// scored follows the demand's terms.
	scored []Column
}

// Scope lines the demand up with the ledger's columns. It is valid for as long
// as they are.
func (d *Demand) Scope(column func(corev1.ResourceName) Column) Scope {
	s := Scope{cpuColumn: column(corev1.ResourceCPU), scored: make([]Column, len(d.terms))}
	for i, t := range d.terms {
		s.scored[i] = column(t.Name)
	}
	return s
}

func (s *Scope) credit(name corev1.ResourceName) int64 {
	if s.Credit == nil {
		return 0
	}
	return s.Credit(name)
}
