package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	topologyv1alpha1 "github.com/berth/berth/api/topology/v1alpha1"
)

const (
	// MaxZones bounds the zones of a node that offer anything, because placement
	// may have to try every set of them. The kubelet's own limit is 8 by default.
	MaxZones = 16
	// MaxZoneResources bounds the resources that a node's zones list.
	MaxZoneResources = 32
)

// Topology is the CPUs and NUMA zones of the node of the same name. It has two
// halves, and a fault in one leaves that half empty.
type Topology struct {
	Ref
	// CPUs is in id order. Without it nothing can be pinned.
	CPUs []keys.CPUInfo
	// Reserved CPUs are never pinned, and come off their zone's cpu.
	Reserved CPUSet
	// FullCoresOnly says that the kubelet admits only whole cores.
	FullCoresOnly bool

	Policy keys.NUMAPolicy
	// Zones is in id order, and has only those that offer something.
	Zones []ZoneAmounts
	// Amplified says that the node's ratios are in Zones already.
	Amplified bool

	Faults Faults
}

// ParseTopology reads a NodeResourceTopology.
func ParseTopology(object *topologyv1alpha1.NodeResourceTopology) *Topology {
	t := &Topology{Ref: refOf(KindTopology, &object.ObjectMeta), Policy: topologyPolicy(object.TopologyPolicies)}
	_, t.Amplified = object.Annotations[keys.AnnotationAmplificationRatio]
	t.parseCPUs(object.Annotations)
	if field, err := t.parseZones(object.Zones); err != nil {
		t.Zones = nil
		t.Faults = append(t.Faults, Fault{Field: field, Problem: err.Error() + "; no NUMA policy can be met on this node"})
	}
	return t
}

func topologyPolicy(policies []topologyv1alpha1.TopologyPolicy) keys.NUMAPolicy {
	for _, written := range policies {
		switch policy, _ := optionalWord(written,
			topologyv1alpha1.PolicyBestEffort, topologyv1alpha1.PolicyRestricted, topologyv1alpha1.PolicySingleNUMANodePodLevel); policy {
		case topologyv1alpha1.PolicyBestEffort:
			return keys.NUMABestEffort
		case topologyv1alpha1.PolicyRestricted:
			return keys.NUMARestricted
		case topologyv1alpha1.PolicySingleNUMANodePodLevel:
			return keys.NUMASingleNode
		}
	}
	return ""
}

// parseCPUs pins nothing if any annotation is unreadable: it might have named
// the very CPUs that a pod would get.
func (t *Topology) parseCPUs(annotations map[string]string) {
	var reserved cpuUnion
	for _, annotation := range [...]struct {
		key   string
		parse func(value string, reserved *cpuUnion) error
	}{
		{keys.AnnotationCPUTopology, func(value string, _ *cpuUnion) error { return t.parseLayout(value) }},
		{keys.AnnotationKubeletCPUManagerPolicy, t.parseKubeletPolicy},
		{keys.AnnotationPodCPUAllocs, parseKubeletPods},
		{keys.AnnotationNodeReservation, parseNodeReservation},
		{keys.AnnotationSystemQoSResource, parseSystemCPUs},
	} {
		if err := annotation.parse(annotations[annotation.key], &reserved); err != nil {
			t.CPUs = nil
			t.Faults = append(t.Faults, Fault{Field: AnnotationField(annotation.key), Problem: err.Error() + "; no CPU of this node is pinned"})
		}
	}
	t.Reserved = reserved.set()
}

func (t *Topology) parseLayout(value string) error {
	var layout keys.CPUTopology
	if err := decodeAnnotation(value, &layout); err != nil {
		return err
	}
	slices.SortFunc(layout.Detail, func(a, b keys.CPUInfo) int { return cmp.Compare(a.ID, b.ID) })
	for i, cpu := range layout.Detail {
		switch {
		case cpu.ID < 0 || cpu.ID > MaxCPUID:
			return fmt.Errorf("CPU id %d is not between 0 and %d", cpu.ID, MaxCPUID)
		case i > 0 && cpu.ID == layout.Detail[i-1].ID:
			return fmt.Errorf("CPU %d is listed twice", cpu.ID)
		case cpu.Node < 0 || cpu.Node > MaxZoneID:
			return fmt.Errorf("CPU %d has node %d, which is not between 0 and %d", cpu.ID, cpu.Node, MaxZoneID)
		case cpu.Socket < 0 || cpu.Socket > MaxZoneID:
			return fmt.Errorf("CPU %d has socket %d, which is not between 0 and %d", cpu.ID, cpu.Socket, MaxZoneID)
		}
	}
	t.CPUs = layout.Detail
	return nil
}

func (t *Topology) parseKubeletPolicy(value string, reserved *cpuUnion) error {
	var kubelet keys.KubeletCPUManagerPolicy
	if err := decodeAnnotation(value, &kubelet); err != nil {
		return err
	}
	_, static := findWord(kubelet.Policy, "static")
	_, fullOnly := findWord(kubelet.Options["full-pcpus-only"], "true")
	t.FullCoresOnly = static && fullOnly
	return reserved.add(kubelet.ReservedCPUs)
}

func parseKubeletPods(value string, reserved *cpuUnion) error {
	var pods []keys.PodCPUAlloc
	if err := decodeAnnotation(value, &pods); err != nil {
		return err
	}
	for _, pod := range pods {
		if !pod.ManagedByKubelet {
			continue
		}
		if err := reserved.add(pod.CPUSet); err != nil {
			return err
		}
	}
	return nil
}

func parseNodeReservation(value string, reserved *cpuUnion) error {
	var reservation keys.NodeReservation
	if err := decodeAnnotation(value, &reservation); err != nil {
		return err
	}
	return reserved.add(reservation.ReservedCPUs)
}

func parseSystemCPUs(value string, reserved *cpuUnion) error {
	var system keys.SystemQoSResource
	if err := decodeAnnotation(value, &system); err != nil {
		return err
	}
	if system.CPUSetExclusive != nil && !*system.CPUSetExclusive {
		return nil
	}
	return reserved.add(system.CPUSet)
}

func (t *Topology) parseZones(zones []topologyv1alpha1.Zone) (field string, err error) {
	var seen ZoneSet
	names := map[corev1.ResourceName]bool{}
	for i, zone := range zones {
		if _, isNUMA := findWord(string(zone.Type), topologyv1alpha1.ZoneTypeNode); !isNUMA {
			continue
		}
		field = fmt.Sprintf("zones[%d]", i)
		number, prefixed := strings.CutPrefix(strings.TrimSpace(zone.Name), "node-")
		id, err := strconv.Atoi(number)
		switch {
		case !prefixed || err != nil || id < 0 || id > MaxZoneID:
			return field + ".name", fmt.Errorf("%.40q is not node-<id>, with an id up to %d", zone.Name, MaxZoneID)
		case seen>>id&1 == 1:
			return field + ".name", fmt.Errorf("zone %d is listed twice", id)
		}
		seen |= 1 << id

		resources, offers := Resources{}, false
		for j, entry := range zone.Resources {
			name := corev1.ResourceName(entry.Name)
			amount := AmountOf(name, entry.Allocatable)
			if amount != bounded(amount) {
				limit := Quantity(name, MaxAmount)
				return fmt.Sprintf("%s.resources[%d].allocatable", field, j), fmt.Errorf("must be between 0 and %s", &limit)
			}
			if names[name] = true; len(names) > MaxZoneResources {
				return field + ".resources", fmt.Errorf("the zones list more than %d resources", MaxZoneResources)
			}
			resources[name], offers = amount, offers || amount > 0
		}
		if offers {
			t.Zones = append(t.Zones, ZoneAmounts{Zone: id, Resources: resources})
		}
	}
	if len(t.Zones) > MaxZones {
		return "zones", fmt.Errorf("%d NUMA zones offer resources, and the limit is %d", len(t.Zones), MaxZones)
	}
	slices.SortFunc(t.Zones, func(a, b ZoneAmounts) int { return cmp.Compare(a.Zone, b.Zone) })
	return "", nil
}
