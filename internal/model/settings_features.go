package model

import (
	"fmt"
	"strings"

	"github.com/berth/berth/api/keys"
)

// feature is something that a profile can have off.
type feature struct {
	// plugin is its name in a configuration file.
	plugin string
	on     func(ProfileSettings) bool
	// askedBy returns a field by which the pod asks for it, or nothing.
	askedBy func(*Pod) string
}

// features is never modified.
var features = [...]feature{
	{"Coscheduling", func(p ProfileSettings) bool { return p.Gangs }, func(pod *Pod) string {
		return pod.firstKey([]string{keys.LabelPodGroup, keys.LabelPodGroupName}, keys.AnnotationGangName,
			keys.AnnotationRequiredDomain, keys.AnnotationPreferredDomain, keys.AnnotationKueueRequiredTopology, keys.AnnotationNetworkTopologySelector)
	}},
	{"DeviceShare", func(p ProfileSettings) bool { return p.Devices.Enabled }, (*Pod).deviceKey},
	{"ElasticQuota", func(p ProfileSettings) bool { return p.Quotas }, func(pod *Pod) string {
		return pod.firstKey([]string{keys.LabelQuotaName})
	}},
	{"LoadAwareScheduling", func(p ProfileSettings) bool { return p.Load }, func(pod *Pod) string {
		return pod.firstKey(nil, keys.AnnotationLoadScalingFactors, keys.AnnotationLoadSecondsAfterScheduled, keys.AnnotationLoadSecondsAfterInitialized)
	}},
	{"NodeNUMAResource", func(p ProfileSettings) bool { return p.CPUs.Enabled }, func(pod *Pod) string {
		if pod.CPUs.Pinned {
			return LabelField(keys.LabelQoSClass)
		}
		return pod.firstKey(nil, keys.AnnotationResourceSpec, keys.AnnotationNUMATopologySpec)
	}},
	{"Reservation", func(p ProfileSettings) bool { return p.Reservations }, func(pod *Pod) string {
		switch {
		case pod.Reservation != nil:
			return "spec.template.spec.schedulerName"
		case pod.Reservations.Required:
			return AnnotationField(keys.AnnotationReservationAffinity)
		}
		return pod.firstKey(nil, keys.AnnotationExactMatchReservation, keys.AnnotationReservationOwners)
	}},
	{"SchedulingHint", func(p ProfileSettings) bool { return p.MaxHintNodes > 0 }, func(pod *Pod) string {
		return pod.firstKey(nil, keys.AnnotationSchedulingHint, keys.AnnotationLegacySchedulingHint)
	}},
}

// FeaturesOff names, in order, the plugins whose features the profile has off.
func (p ProfileSettings) FeaturesOff() (plugins []string) {
	for _, f := range features {
		if !f.on(p) {
			plugins = append(plugins, f.plugin)
		}
	}
	return plugins
}

// IgnoredKey is a field by which a pod asks for a feature that its profile has off.
type IgnoredKey struct{ Plugin, Field string }

// IgnoredKeys has one entry for each such feature. It has none for another scheduler's pod.
func (s *Settings) IgnoredKeys(pod *Pod) (ignored []IgnoredKey) {
	profile, ours := s.Profiles[pod.Profile]
	if !ours {
		return nil
	}
	for _, f := range features {
		if f.on(profile) {
			continue
		}
		if field := f.askedBy(pod); field != "" {
			ignored = append(ignored, IgnoredKey{Plugin: f.plugin, Field: field})
		}
	}
	return ignored
}

// ignoredKeyFaults only warn: the pod is placed as if it had not asked.
func (s *Settings) ignoredKeyFaults(pod *Pod) (faults Faults) {
	if !pod.Pending() {
		return nil
	}
	for _, key := range s.IgnoredKeys(pod) {
		faults = append(faults, Fault{
			Field:   key.Field,
			Problem: fmt.Sprintf("has no effect, because the plugin %s is not enabled in profile %s", key.Plugin, pod.Profile),
		})
	}
	return faults
}

// firstKey returns the field of the first label, or else annotation, that has a value.
func (p *Pod) firstKey(labels []string, annotations ...string) string {
	for _, key := range labels {
		if strings.TrimSpace(p.Object.Labels[key]) != "" {
			return LabelField(key)
		}
	}
	for _, key := range annotations {
		if strings.TrimSpace(p.Object.Annotations[key]) != "" {
			return AnnotationField(key)
		}
	}
	return ""
}

// deviceKey leaves out the vendors' names for whole GPUs, which need only a device plugin.
func (p *Pod) deviceKey() string {
	if len(p.Devices.Requests) == 0 {
		return ""
	}
	for _, name := range p.Requests.Names() {
		if strings.HasPrefix(string(name), string(keys.ResourceGPU)) || name == keys.ResourceRDMA || name == keys.ResourceFPGA {
			return deviceRequestField(name)
		}
	}
	return p.firstKey(nil, keys.AnnotationDeviceAllocateHint, keys.AnnotationDeviceJointAllocate, keys.AnnotationGPUPartitionSpec)
}
