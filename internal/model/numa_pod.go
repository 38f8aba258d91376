package model

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// PodCPUs is what a pod asks of a node's CPUs and NUMA zones, and has been given.
type PodCPUs struct {
	// Pinned pods get CPUs of their own on any node. A node's policy may pin others.
	Pinned bool
	// Spec is the pod's annotation, with valid words only.
	Spec keys.ResourceSpec
	// Policy is the pod's own NUMA policy, if it has one.
	Policy keys.NUMAPolicy
	// ZoneExclusive keeps pods of one zone and pods of several apart.
	ZoneExclusive bool
	// Demanded, if set, has the only CPUs that will do, or the only zones, or both.
	Demanded *CPUGrant

	// Granted is empty until the pod has a node.
	Granted CPUGrant
	// Faults count only under a profile that has these rules on.
	Faults Faults
}

// CPUGrant is the part of a node's CPUs and NUMA zones that one pod holds.
// Its slices and maps are shared: never modify them.
type CPUGrant struct {
	CPUs CPUSet
	// Amounts is in zone order, not amplified, and empty without a NUMA policy.
	Amounts []ZoneAmounts
	// Zones is where the pod's devices must be too.
	Zones ZoneSet

	// BindPolicy is how CPUs was laid out, and Strict says that it was required.
	// They are known only of a grant that has yet to be written.
	BindPolicy CPUBindPolicy
	Strict     bool
}

// Empty reports whether the grant holds nothing.
func (g *CPUGrant) Empty() bool { return len(g.CPUs) == 0 && len(g.Amounts) == 0 }

// ZoneAmounts is some resources in one NUMA zone.
type ZoneAmounts struct {
	Zone      int
	Resources Resources
}

func (p *Pod) parseCPUs() {
	if p.parseCPUsWith(p.Object.Annotations[keys.AnnotationResourceStatus]); !p.CPUs.Granted.Empty() {
		p.boundCPUs()
	}
}

func (p *Pod) parseCPUsWith(status string) {
	p.CPUs = PodCPUs{}
	c, annotations := &p.CPUs, p.Object.Annotations
	if value, found := annotations[keys.AnnotationResourceSpec]; found {
		c.parseSpec(value)
	}
	if value, found := annotations[keys.AnnotationNUMATopologySpec]; found {
		c.parsePolicy(value)
	}
	if status != "" && p.NodeName != "" {
		c.parseGrant(status)
	}

	qos, labelled := p.Object.Labels[keys.LabelQoSClass]
	if !labelled || p.Load.Class != slov1alpha1.PriorityProd {
		return
	}
	_, exclusive := findWord(qos, slov1alpha1.QoSExclusive, slov1alpha1.QoSReserved)
	burst := cmp.Or(c.Spec.RequiredCPUBindPolicy, c.Spec.PreferredCPUBindPolicy) == keys.CPUBindConstrainedBurst
	cpu := p.Requests[corev1.ResourceCPU]
	if c.Pinned = exclusive && !burst && cpu > 0; c.Pinned && cpu%1000 != 0 {
		requested := Quantity(corev1.ResourceCPU, cpu)
		c.Faults = append(c.Faults, Fault{
			Field:    "spec.containers[*].resources.requests[cpu]",
			Problem:  fmt.Sprintf("the requested CPUs must be integer to be pinned, not %s", &requested),
			Blocking: true,
		})
	}
}

// settleCPUs reads a stand-in's grant, once it is known whether it has a node.
// The template's does not count: it has been copied from some pod.
func (r *reservationParser) settleCPUs(standIn *Pod) {
	standIn.parseCPUsWith(r.object.Annotations[keys.AnnotationResourceStatus])
	for i, fault := range standIn.CPUs.Faults {
		standIn.CPUs.Faults[i].Field = r.fieldOf(fault.Field)
	}
}

func (c *PodCPUs) parseSpec(value string) {
	const key = keys.AnnotationResourceSpec
	var written keys.ResourceSpec
	if err := decodeAnnotation(value, &written); err != nil {
		c.block(key, "%v", err)
		return
	}
	const notBindPolicy = "is not Default, FullPCPUs, SpreadByPCPUs or ConstrainedBurst"
	policies := []keys.CPUBindPolicy{keys.CPUBindDefault, keys.CPUBindFullPCPUs, keys.CPUBindSpreadByPCPUs, keys.CPUBindConstrainedBurst}
	var valid bool
	if c.Spec.RequiredCPUBindPolicy, valid = optionalWord(written.RequiredCPUBindPolicy, policies...); !valid {
		c.block(key, "requiredCPUBindPolicy %.40q %s", written.RequiredCPUBindPolicy, notBindPolicy)
	}
	if c.Spec.PreferredCPUBindPolicy, valid = optionalWord(written.PreferredCPUBindPolicy, policies...); !valid {
		c.Spec.PreferredCPUBindPolicy = keys.CPUBindDefault
		c.warn(key, "preferredCPUBindPolicy %.40q %s; Default is used", written.PreferredCPUBindPolicy, notBindPolicy)
	}
	if c.Spec.PreferredCPUExclusivePolicy, valid = optionalWord(written.PreferredCPUExclusivePolicy,
		keys.CPUExclusiveNone, keys.CPUExclusivePCPULevel, keys.CPUExclusiveNUMANodeLevel); !valid {
		c.warn(key, "preferredCPUExclusivePolicy %.40q is not None, PCPULevel or NUMANodeLevel; None is used",
			written.PreferredCPUExclusivePolicy)
	}
}

func (c *PodCPUs) parsePolicy(value string) {
	const key = keys.AnnotationNUMATopologySpec
	var written keys.NUMATopologySpec
	if err := decodeAnnotation(value, &written); err != nil {
		c.block(key, "%v", err)
		return
	}
	var valid bool
	if c.Policy, valid = parseNUMAPolicy(written.NUMATopologyPolicy); !valid {
		c.block(key, "numaTopologyPolicy %.40q %s", written.NUMATopologyPolicy, notNUMAPolicy)
	}
	exclusive, valid := optionalWord(written.SingleNUMANodeExclusive, keys.NUMAExclusiveRequired, keys.NUMAExclusivePreferred)
	if !valid {
		c.block(key, "singleNUMANodeExclusive %.40q is not Required or Preferred", written.SingleNUMANodeExclusive)
	}
	c.ZoneExclusive = exclusive == keys.NUMAExclusiveRequired || exclusive == "" && c.Policy != ""
}

// parseGrant keeps each half that it can read, because the pod is running on it.
func (c *PodCPUs) parseGrant(value string) {
	const key = keys.AnnotationResourceStatus
	var status keys.ResourceStatus
	err := decodeAnnotation(value, &status)
	if err != nil {
		c.warn(key, "%v; the pod's CPUs and zones are not counted", err)
		return
	}
	if c.Granted.CPUs, err = ParseCPUSet(status.CPUSet); err != nil {
		c.warn(key, "cpuset: %v; the pod's CPUs are not counted", err)
	}
	if c.Granted.Amounts, c.Granted.Zones, err = parseZoneAmounts(status.NUMANodeResources); err != nil {
		c.warn(key, "numaNodeResources: %v; the pod's zones are not counted", err)
	}
}

func parseZoneAmounts(written []keys.NUMANodeResource) (amounts []ZoneAmounts, zones ZoneSet, err error) {
	for _, entry := range written {
		switch {
		case entry.Node < 0 || entry.Node > MaxZoneID:
			return nil, 0, fmt.Errorf("zone %d is not between 0 and %d", entry.Node, MaxZoneID)
		case zones>>entry.Node&1 == 1:
			return nil, 0, fmt.Errorf("zone %d is listed twice", entry.Node)
		case len(entry.Resources) > MaxZoneResources:
			return nil, 0, fmt.Errorf("zone %d has more than %d resources", entry.Node, MaxZoneResources)
		}
		resources := ResourcesOf(entry.Resources)
		for name, amount := range resources {
			resources[name] = bounded(amount)
		}
		zones |= 1 << entry.Node
		amounts = append(amounts, ZoneAmounts{Zone: entry.Node, Resources: resources})
	}
	slices.SortFunc(amounts, func(a, b ZoneAmounts) int { return cmp.Compare(a.Zone, b.Zone) })
	return amounts, zones, nil
}

func (c *PodCPUs) block(annotation, format string, args ...any) {
	c.Faults = append(c.Faults, Fault{Field: AnnotationField(annotation), Problem: fmt.Sprintf(format, args...), Blocking: true})
}

func (c *PodCPUs) warn(annotation, format string, args ...any) {
	c.Faults = append(c.Faults, Fault{Field: AnnotationField(annotation), Problem: fmt.Sprintf(format, args...)})
}
