package config

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/model"
)

type hintArgs struct {
	metav1.TypeMeta `json:",inline"`

	MaxHintNodes int32 `json:"maxHintNodes"`
}

func (a *hintArgs) validate(path *field.Path) field.ErrorList {
	return checkRange(path.Child("maxHintNodes"), int64(a.MaxHintNodes), 1, math.MaxInt32)
}

func (a *hintArgs) enable(p *model.ProfileSettings, _ int64) { p.MaxHintNodes = int(a.MaxHintNodes) }

func (*hintArgs) unimplemented() []string { return nil }

type fitPlusArgs struct {
	metav1.TypeMeta `json:",inline"`

	Resources map[corev1.ResourceName]struct {
		Type   model.StrategyType `json:"type"`
		Weight int64              `json:"weight"`
	} `json:"resources"`
}

func (a *fitPlusArgs) validate(path *field.Path) (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(a.Resources)) {
		at, resource := path.Child("resources").Key(string(name)), a.Resources[name]
		errs = slices.Concat(errs,
			checkResourceName(at, name),
			checkOneOf(at.Child("type"), resource.Type, model.LeastAllocated, model.MostAllocated),
			checkRange(at.Child("weight"), resource.Weight, 0, math.MaxInt32))
		if resource.Type == "" {
			errs = append(errs, field.Required(at.Child("type"), "LeastAllocated or MostAllocated"))
		}
	}
	return errs
}

func (a *fitPlusArgs) enable(p *model.ProfileSettings, weight int64) {
	p.FitPlus.Weight = weight
	for _, name := range slices.Sorted(maps.Keys(a.Resources)) {
		p.FitPlus.Resources = append(p.FitPlus.Resources, model.FitPlusResource{
			WeightedResource: model.WeightedResource{Name: name, Weight: a.Resources[name].Weight},
			Type:             a.Resources[name].Type,
		})
	}
}

func (*fitPlusArgs) unimplemented() []string { return nil }

type scarceArgs struct {
	metav1.TypeMeta `json:",inline"`

	Resources []corev1.ResourceName `json:"resources"`
}

func (a *scarceArgs) validate(path *field.Path) (errs field.ErrorList) {
	for i, name := range a.Resources {
		errs = append(errs, checkResourceName(path.Child("resources").Index(i), name)...)
	}
	return errs
}

func (a *scarceArgs) enable(p *model.ProfileSettings, weight int64) {
	p.Scarce = model.ScarceSettings{Weight: weight, Resources: a.Resources}
}

func (*scarceArgs) unimplemented() []string { return nil }

// preemptionArgs say how many nodes kube-scheduler samples for victims.
type preemptionArgs struct {
	metav1.TypeMeta `json:",inline"`

	MinCandidateNodesPercentage int64 `json:"minCandidateNodesPercentage"`
	MinCandidateNodesAbsolute   int64 `json:"minCandidateNodesAbsolute"`
}

func (a *preemptionArgs) validate(path *field.Path) field.ErrorList {
	return slices.Concat(
		checkRange(path.Child("minCandidateNodesPercentage"), a.MinCandidateNodesPercentage, 0, 100),
		checkRange(path.Child("minCandidateNodesAbsolute"), a.MinCandidateNodesAbsolute, 0, math.MaxInt32),
	)
}

func (*preemptionArgs) unimplemented() []string {
	return []string{"minCandidateNodesPercentage", "minCandidateNodesAbsolute"}
}
