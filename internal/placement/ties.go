package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/model"
)

// Ties says which of a job's members must share a domain.
func (p *Placer) Ties(members []*Subject) []domain.Tie { return affinityTies(members) }

// affinityTies joins the members that have some required affinity with those that it selects.
func affinityTies(members []*Subject) (ties []domain.Tie) {
	var carriers [][]int
	byTerms := map[string]int{}
	for i, s := range members {
		if !s.HasPodAffinity() {
			continue
		}
		required := corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: s.object.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution}
		terms := required.String()
		if _, known := byTerms[terms]; !known {
			byTerms[terms], carriers = len(carriers), append(carriers, nil)
		}
		carriers[byTerms[terms]] = append(carriers[byTerms[terms]], i)
	}

	for _, tied := range carriers {
		first, carrying := members[tied[0]], len(tied)
		for i, sibling := range members {
			if first.HasAffinityFor(sibling.Pod) {
				tied = append(tied, i)
			}
		}
		if len(tied) == carrying {
			continue
		}
		for _, term := range first.info.RequiredAffinityTerms {
			ties = append(ties, domain.Tie{Key: term.TopologyKey, Members: tied})
		}
	}
	return ties
}

// HasAffinityFor reports whether the pod's required affinity might count on other.
func (s *Subject) HasAffinityFor(other *model.Pod) bool {
	return s.HasPodAffinity() && !slices.ContainsFunc(s.info.RequiredAffinityTerms, func(term fwk.AffinityTerm) bool {
		return !term.Selector.Matches(labels.Set(other.Object.Labels))
	})
}

// Follows reports whether the pod has required affinity that a copy of itself would not meet.
func (s *Subject) Follows() bool {
	return s.HasPodAffinity() && !s.HasAffinityFor(s.Pod)
}
