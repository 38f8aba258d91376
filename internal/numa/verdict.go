package numa

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Verdict is the outcome of [Books.Judge]: [Passes], or a code under [Verdicts]
// for each kind of refusal.
type Verdict uint8

// Passes means that neither CPUs nor zones stand in the pod's way.
const Passes Verdict = 0

const (
	badPolicy Verdict = iota + 1
	policyMismatch
	badRatio
	bindConflict
	fractionalCPUs
	noLayout
	partCore
	noZones

	lacksAmplifiedCPU
	lacksCPUs
	lacksZone
	lacksZones
	lacksInReservation

	// Verdicts is one more than the highest code.
	Verdicts
)

// Shortage reports whether taking pods off the node could change the verdict.
func (v Verdict) Shortage() bool { return v >= lacksAmplifiedCPU }

// OfZones reports whether the shortage may be of any request, and not only of cpu.
func (v Verdict) OfZones() bool { return v >= lacksZone }

// Reason words a refusal so that it can follow a count of nodes. It is empty
// for [Passes].
func (*Books) Reason(v Verdict) string {
	return [Verdicts]string{
		badPolicy:          "node(s) invalid NUMA Topology policy",
		policyMismatch:     "node(s) NUMA Topology policy not match",
		badRatio:           "node(s) invalid CPU amplification ratio",
		bindConflict:       "node(s) cpu bind policy conflicts with pod's required cpu bind policy",
		fractionalCPUs:     "node(s) pin every pod, so the requested CPUs must be integer",
		noLayout:           "node(s) invalid CPU Topology",
		partCore:           "node(s) requested cpus not multiple cpus per core",
		noZones:            "node(s) missing NUMA resources",
		lacksAmplifiedCPU:  "Insufficient amplified cpu",
		lacksCPUs:          "not enough cpus available to satisfy request",
		lacksZone:          "node(s) had no single NUMA zone that fits",
		lacksZones:         "node(s) had no set of NUMA zones that fits",
		lacksInReservation: "Reservation(s) Insufficient cpus or NUMA resources",
	}[v]
}

// Explain says, with figures, what the node in a slot is short of. It is empty
// unless the verdict is a [Verdict.Shortage].
func (b *Books) Explain(slot int, d *Demand, s *Scope) string {
	if d.requests == nil {
		return ""
	}
	a := attempt{node: b.nodes[slot], Demand: d, Scope: s}
	verdict := a.run(slot)
	where := "node " + a.name
	if verdict == lacksInReservation {
		where = "the Reservation on " + where
	}
	switch {
	case !verdict.Shortage():
		return ""
	case verdict == lacksAmplifiedCPU:
		cost, free := model.Quantity(corev1.ResourceCPU, a.cpuCost()), model.Quantity(corev1.ResourceCPU, max(a.amplifiedFree(slot), 0))
		return fmt.Sprintf("%s has %s cpu free and the pod needs %s, as each pinned CPU counts %g times", where, &free, &cost, a.ratio.Float())
	case a.offered(sumOf(a.view.supplies)) < a.pins && a.demanded != nil && len(a.demanded.CPUs) > 0:
		return fmt.Sprintf("%s can pin %d%s of the CPUs %s, which the scheduling hint demands", where, a.offered(sumOf(a.view.supplies)), a.layoutWords(), a.demanded.CPUs)
	case a.offered(sumOf(a.view.supplies)) < a.pins:
		return fmt.Sprintf("%s can pin %d CPUs%s and the pod needs %d", where, a.offered(sumOf(a.view.supplies)), a.layoutWords(), a.pins)
	}
	return where + " has " + a.describeZones()
}

func (a *attempt) layoutWords() string {
	switch {
	case !a.strict:
		return ""
	case a.layout == model.FullPCPUs:
		return " in whole cores"
	}
	return " on separate cores"
}

func (a *attempt) describeZones() string {
	var parts []string
	for zone := range members(a.zones) {
		free := model.Resources{}
		for _, need := range a.needs {
			free[need.name] = a.usable(need, zone) * need.unit
		}
		parts = append(parts, fmt.Sprintf("%s free in zone %d", free, zone))
	}
	needed := model.Resources{}
	for _, need := range a.needs {
		needed[need.name] = need.units * need.unit
	}
	text := fmt.Sprintf("%s; under %s the pod needs %s", strings.Join(parts, ", "), a.alignment, needed)
	if a.demandsZones() {
		text += fmt.Sprintf(" in the zones %v, which the scheduling hint demands", slices.Collect(members(a.demanded.Zones)))
	}
	if a.DevicesFit != nil {
		text += ", beside its devices"
	}
	if a.zoneExclusive && a.view.single|a.view.shared != 0 {
		text += ", and is exclusive of pods that span zones differently"
	}
	return text
}
