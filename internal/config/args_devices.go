package config

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/model"
)

type deviceArgs struct {
	metav1.TypeMeta `json:",inline"`

	ScoringStrategy                    strategyArgs `json:"scoringStrategy"`
	DisableDeviceNUMATopologyAlignment bool         `json:"disableDeviceNUMATopologyAlignment"`

	Allocator                 string `json:"allocator"`
	GPUShareUnsupportedModels []struct {
		Vendor string `json:"vendor"`
		Model  string `json:"model"`
	} `json:"gpuShareUnsupportedModels"`
	GPUSharedResourceTemplatesConfig struct {
		ConfigMapNamespace string                `json:"configMapNamespace"`
		ConfigMapName      string                `json:"configMapName"`
		MatchedResources   []corev1.ResourceName `json:"matchedResources"`
	} `json:"gpuSharedResourceTemplatesConfig"`

	defaultStrategy model.StrategyType
}

func (a *deviceArgs) validate(path *field.Path) field.ErrorList {
	return a.ScoringStrategy.validate(path.Child("scoringStrategy"), model.LeastAllocated, model.MostAllocated, model.LeastStranded)
}

func (a *deviceArgs) enable(p *model.ProfileSettings, weight int64) {
	p.Devices = defaultProfile().Devices
	p.Devices.Weight = weight
	p.Devices.Strategy = a.ScoringStrategy.strategy(p.Devices.Strategy.Resources)
	p.Devices.Strategy.Type = cmp.Or(a.ScoringStrategy.Type, a.defaultStrategy)
	p.Devices.AlignWithNUMA = !a.DisableDeviceNUMATopologyAlignment
	for _, listed := range a.GPUShareUnsupportedModels {
		p.Devices.Unshareable = append(p.Devices.Unshareable, model.GPUModel{Vendor: listed.Vendor, Name: listed.Model})
	}
	given, templates := &a.GPUSharedResourceTemplatesConfig, &p.Devices.Templates
	templates.ConfigMap.Namespace, templates.ConfigMap.Name, templates.Resources = given.ConfigMapNamespace, given.ConfigMapName, given.MatchedResources
}

func (*deviceArgs) unimplemented() []string { return []string{"allocator"} }

type numaArgs struct {
	metav1.TypeMeta `json:",inline"`

	DefaultCPUBindPolicy model.CPUBindPolicy `json:"defaultCPUBindPolicy"`
	ScoringStrategy      strategyArgs        `json:"scoringStrategy"`
	NUMAScoringStrategy  strategyArgs        `json:"numaScoringStrategy"`
}

func (a *numaArgs) validate(path *field.Path) field.ErrorList {
	return slices.Concat(
		checkOneOf(path.Child("defaultCPUBindPolicy"), a.DefaultCPUBindPolicy, model.FullPCPUs, model.SpreadByPCPUs),
		a.ScoringStrategy.validate(path.Child("scoringStrategy"), model.LeastAllocated, model.MostAllocated),
		a.NUMAScoringStrategy.validate(path.Child("numaScoringStrategy"), model.LeastAllocated, model.MostAllocated),
	)
}

func (a *numaArgs) enable(p *model.ProfileSettings, weight int64) {
	p.CPUs = defaultProfile().CPUs
	p.CPUs.Weight = weight
	p.CPUs.DefaultBindPolicy = cmp.Or(a.DefaultCPUBindPolicy, p.CPUs.DefaultBindPolicy)
	p.CPUs.Strategy = a.ScoringStrategy.strategy(p.CPUs.Strategy.Resources)
	p.CPUs.ZoneStrategy = a.NUMAScoringStrategy.strategy(p.CPUs.ZoneStrategy.Resources)
}

func (*numaArgs) unimplemented() []string { return nil }

type strategyArgs struct {
	Type      model.StrategyType `json:"type"`
	Resources []struct {
		Name   corev1.ResourceName `json:"name"`
		Weight int64               `json:"weight"`
	} `json:"resources"`
}

func (a *strategyArgs) validate(path *field.Path, types ...model.StrategyType) field.ErrorList {
	errs := checkOneOf(path.Child("type"), a.Type, types...)
	seen := sets.New[corev1.ResourceName]()
	for i, resource := range a.Resources {
		at := path.Child("resources").Index(i)
		errs = append(errs, checkResourceName(at.Child("name"), resource.Name)...)
		errs = append(errs, checkRange(at.Child("weight"), resource.Weight, 1, 100)...)
		if seen.Has(resource.Name) {
			errs = append(errs, field.Duplicate(at.Child("name"), resource.Name))
		}
		seen.Insert(resource.Name)
	}
	return errs
}

// strategy fills in the type and the resources, each if it is missing.
func (a *strategyArgs) strategy(defaults []model.WeightedResource) model.Strategy {
	s := model.Strategy{Type: cmp.Or(a.Type, model.LeastAllocated)}
	for _, resource := range a.Resources {
		s.Resources = append(s.Resources, model.WeightedResource(resource))
	}
	if len(s.Resources) == 0 {
		s.Resources = defaults
	}
	return s
}
