package numa

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Assign returns what a pod would get on the node in a slot, and changes
// nothing. The grant is empty if [Books.Judge] refuses the pod.
func (b *Books) Assign(slot int, d *Demand, s *Scope) (grant model.CPUGrant) {
	if d.requests == nil || !d.particular && !b.ruled[slot] {
		return grant
	}
	a := attempt{node: b.nodes[slot], Demand: d, Scope: s}
	if a.run(slot) != Passes {
		return grant
	}
	if a.chosen != 0 {
		grant.Amounts = a.split()
	}
	if !a.fellBack {
		grant.Zones = a.chosen
	}
	if a.pins == 0 {
		return grant
	}
	p := a.newPicker()
	if a.chosen == 0 {
		p.pick(model.AnyZone, a.pins)
	}
	for _, share := range grant.Amounts {
		p.pick(only(share.Zone), int(share.Resources[corev1.ResourceCPU]/oneCPU))
	}
	slices.Sort(p.picked)
	grant.CPUs, grant.BindPolicy, grant.Strict = p.picked, a.layout, a.strict
	return grant
}

// Annotations returns what must be on a pod or Reservation before it is bound,
// for the node agent and for the next scheduler to start. It is nil if nothing
// must. Call it for an empty grant too: it then blanks a result that an earlier
// attempt, or the pod that this one was copied from, has left.
func Annotations(pod *model.Pod, grant model.CPUGrant) map[string]string {
	if _, stale := pod.Object.Annotations[keys.AnnotationResourceStatus]; grant.Empty() && !stale {
		return nil
	}
	annotations := map[string]string{
		keys.AnnotationResourceStatus: encode(keys.ResourceStatus{CPUSet: grant.CPUs.String(), NUMANodeResources: listed(grant.Amounts)}),
	}
	if spec := filledIn(pod.CPUs.Spec, grant); spec != pod.CPUs.Spec {
		annotations[keys.AnnotationResourceSpec] = encode(spec)
	}
	return annotations
}

// filledIn names the policy that was applied, where the pod left it open.
func filledIn(spec keys.ResourceSpec, grant model.CPUGrant) keys.ResourceSpec {
	applied := keys.CPUBindPolicy(grant.BindPolicy)
	if applied == "" {
		return spec
	}
	if grant.Strict {
		spec.RequiredCPUBindPolicy = applied
	}
	if preferred := spec.PreferredCPUBindPolicy; preferred == keys.CPUBindDefault || preferred == "" && !grant.Strict {
		spec.PreferredCPUBindPolicy = applied
	}
	return spec
}

func listed(zones []model.ZoneAmounts) []keys.NUMANodeResource {
	list := make([]keys.NUMANodeResource, len(zones))
	for i, zone := range zones {
		list[i] = keys.NUMANodeResource{Node: zone.Zone, Resources: zone.Resources.List()}
	}
	return list
}

func encode[Annotation keys.ResourceStatus | keys.ResourceSpec](value Annotation) string {
	// Strings, integers and quantities always encode.
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
