package numa

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Judge says whether the node in a slot can take a pod. If it can, and the
// profile scores, it also rates the node from 0 to 100.
func (b *Books) Judge(slot int, d *Demand, s *Scope) (score int64, verdict Verdict) {
	switch {
	case d.particular || b.ruled[slot] && d.requests != nil:
		return b.nodes[slot].judge(slot, d, s)
	case len(d.terms) > 0:
		return d.scoreNode(slot, s, 0), Passes
	}
	return 0, Passes
}

func (n *node) judge(slot int, d *Demand, s *Scope) (int64, Verdict) {
	a := attempt{node: n, Demand: d, Scope: s}
	if verdict := a.run(slot); verdict != Passes || len(d.terms) == 0 {
		return 0, verdict
	}
	if a.chosen != 0 {
		return a.scoreZones(a.chosen, d.strategy), Passes
	}
	return d.scoreNode(slot, s, a.surcharge()+a.cpuCost()-d.cpu), Passes
}

// attempt is one pod tried on one node.
type attempt struct {
	*node
	*Demand
	*Scope

	// pins is how many CPUs the pod needs here, and layout how they are to lie.
	pins   int
	layout model.CPUBindPolicy
	strict bool
	// alignment is the NUMA policy in force, and needs what it applies to.
	alignment keys.NUMAPolicy
	needs     []need

	// view is where the pod is being fitted: inside, or the whole of what it may use.
	view *view
	// inside is what the pod's Reservation has left, if that holds a grant.
	inside *view
	// pinnedByOthers counts the CPUs that stay pinned, beside those of the pod.
	pinnedByOthers int

	// chosen is empty if the pod is not aligned. If fellBack, it is all zones.
	chosen   model.ZoneSet
	fellBack bool
}

func (a *attempt) run(slot int) Verdict {
	if verdict := cmp.Or(a.settlePolicy(), a.settlePinning()); verdict != Passes {
		return verdict
	}
	whole := a.look()
	if a.demanded != nil && len(a.demanded.CPUs) > 0 {
		whole, a.inside = a.onlyDemanded(whole), a.onlyDemanded(a.inside)
	}
	if a.ratio != 0 && a.cpu > 0 && a.cpuCost() > a.amplifiedFree(slot) {
		return lacksAmplifiedCPU
	}
	if a.inside != nil {
		if a.fit(a.inside) == Passes {
			return Passes
		}
		if a.Restricted {
			return lacksInReservation
		}
	}
	return a.fit(whole)
}

func (a *attempt) settlePolicy() Verdict {
	ofPod, ofNode := a.podPolicy, a.policy
	if a.alignment = cmp.Or(ofPod, ofNode); a.alignment == "" && a.demandsZones() {
		a.alignment = keys.NUMARestricted
	}
	switch {
	case a.own.BadPolicy:
		return badPolicy
	case ofNode != "" && a.alignment != ofNode:
		return policyMismatch
	case a.own.BadRatios && a.cpu > 0:
		return badRatio
	case a.alignment != "" && a.zones == 0:
		return noZones
	}
	return Passes
}

func (a *attempt) settlePinning() Verdict {
	cpu := a.cpu
	if cpu == 0 || !a.pinned && a.bindPolicy == "" {
		return Passes
	}
	required := cmp.Or(a.bindPolicy, a.required)
	a.pins, a.layout, a.strict = int(cpu/oneCPU), cmp.Or(required, a.preferred), required != ""
	switch {
	case a.required != "" && a.required != required:
		return bindConflict
	case cpu%oneCPU != 0:
		return fractionalCPUs
	case len(a.cores) == 0:
		return noLayout
	case a.pins%a.step() != 0:
		return partCore
	}
	return Passes
}

// step is how many CPUs must be taken at a time.
func (a *attempt) step() int {
	if a.strict && a.layout == model.FullPCPUs {
		return a.threads
	}
	return 1
}

// offered is how many CPUs of a supply the pod could be given.
func (a *attempt) offered(s supply) int {
	switch {
	case !a.strict:
		return s.cpus
	case a.layout == model.FullPCPUs:
		return s.whole
	}
	return s.cores
}

// look returns all that the pod may use, and notes what is in its Reservation.
func (a *attempt) look() *view {
	if a.IgnoresReservations {
		whole := a.viewWithout(func(h *holder) bool { return h.isReservation() && h.pod.Placeholder == nil })
		a.pinnedByOthers = whole.pinned
		return &whole
	}
	a.pinnedByOthers = a.open.pinned
	if a.DrawsOn == "" || a.holders[a.DrawsOn] == nil {
		return &a.open
	}
	reservation := a.holders[a.DrawsOn]
	whole := a.viewWithout(func(h *holder) bool { return h == reservation })
	inside := a.within(whole, reservation)
	a.inside = &inside
	a.pinnedByOthers = max(a.open.pinned-a.pins, whole.pinned)
	return &whole
}

func (a *attempt) fit(v *view) Verdict {
	a.view = v
	switch {
	case a.pins > 0 && a.offered(sumOf(v.supplies)) < a.pins:
		return lacksCPUs
	case a.alignment == "" || a.align():
		return Passes
	case a.alignment == keys.NUMASingleNode:
		return lacksZone
	}
	return lacksZones
}

// cpuCost is what the pod takes from the node's amplified cpu.
func (a *attempt) cpuCost() int64 {
	if a.pins > 0 {
		return a.ratio.Amplify(a.cpu)
	}
	return a.cpu
}

// surcharge is what the CPUs that others have pinned cost beyond their requests.
func (a *attempt) surcharge() int64 {
	pinned := int64(a.pinnedByOthers) * oneCPU
	return a.ratio.Amplify(pinned) - pinned
}

func (a *attempt) amplifiedFree(slot int) int64 {
	column := a.cpuColumn
	return column.Allocatable[slot] - column.Requested[slot] + a.credit(corev1.ResourceCPU) - a.surcharge()
}
