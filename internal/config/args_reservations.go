package config

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"github.com/berth/berth/internal/model"
)

type reservationArgs struct {
	metav1.TypeMeta `json:",inline"`

	GCDurationSeconds        int64                 `json:"gcDurationSeconds"`
	GCIntervalSeconds        int64                 `json:"gcIntervalSeconds"`
	DisableGarbageCollection bool                  `json:"disableGarbageCollection"`
	IgnoredResources         []corev1.ResourceName `json:"ignoredResources"`
	IgnoredResourceGroups    []string              `json:"ignoredResourceGroups"`

	EnablePreemption            bool  `json:"enablePreemption"`
	MinCandidateNodesPercentage int64 `json:"minCandidateNodesPercentage"`
	MinCandidateNodesAbsolute   int64 `json:"minCandidateNodesAbsolute"`
	ControllerWorkers           int64 `json:"controllerWorkers"`
	ResyncIntervalSeconds       int64 `json:"resyncIntervalSeconds"`
	PreAllocationConfig         struct {
		EnableClusterMode            bool   `json:"enableClusterMode"`
		PreferNoPreAllocatedPods     bool   `json:"preferNoPreAllocatedPods"`
		ClusterLabelKey              string `json:"clusterLabelKey"`
		ClusterPriorityAnnotationKey string `json:"clusterPriorityAnnotationKey"`
	} `json:"preAllocationConfig"`
	ReservationSelectorIndex struct {
		Enabled     bool     `json:"enabled"`
		KeyPrefixes []string `json:"keyPrefixes"`
		Keys        []string `json:"keys"`
	} `json:"reservationSelectorIndex"`
}

func (a *reservationArgs) validate(path *field.Path) field.ErrorList {
	errs := slices.Concat(
		checkRange(path.Child("gcDurationSeconds"), a.GCDurationSeconds, 0, maxSeconds),
		checkRange(path.Child("gcIntervalSeconds"), a.GCIntervalSeconds, 0, maxSeconds),
		checkRange(path.Child("resyncIntervalSeconds"), a.ResyncIntervalSeconds, 0, maxSeconds),
		checkRange(path.Child("minCandidateNodesPercentage"), a.MinCandidateNodesPercentage, 0, 100),
		checkRange(path.Child("minCandidateNodesAbsolute"), a.MinCandidateNodesAbsolute, 0, math.MaxInt32),
	)
	checkKey := func(name, key string) {
		if key != "" {
			errs = append(errs, metav1validation.ValidateLabelName(key, path.Child("preAllocationConfig", name))...)
		}
	}
	checkKey("clusterLabelKey", a.PreAllocationConfig.ClusterLabelKey)
	checkKey("clusterPriorityAnnotationKey", a.PreAllocationConfig.ClusterPriorityAnnotationKey)
	for i, name := range a.IgnoredResources {
		if !v1helper.IsExtendedResourceName(name) {
			errs = append(errs, field.Invalid(path.Child("ignoredResources").Index(i), string(name), "must be an extended resource"))
		}
	}
	for i, group := range a.IgnoredResourceGroups {
		if strings.Contains(group, "/") || !v1helper.IsExtendedResourceName(corev1.ResourceName(group+"/name")) {
			errs = append(errs, field.Invalid(path.Child("ignoredResourceGroups").Index(i), group,
				"must be a domain outside kubernetes.io, without a slash"))
		}
	}
	return errs
}

func (a *reservationArgs) apply(s *model.Settings) {
	r := &s.Reservations
	r.CollectGarbage = !a.DisableGarbageCollection
	r.GCAfter = cmp.Or(seconds(a.GCDurationSeconds), r.GCAfter)
	r.GCInterval = cmp.Or(seconds(a.GCIntervalSeconds), r.GCInterval)
	r.IgnoredResources = slices.Sorted(slices.Values(a.IgnoredResources))
	r.IgnoredResourceGroups = slices.Sorted(slices.Values(a.IgnoredResourceGroups))
	given := a.PreAllocationConfig
	r.Adoption = model.AdoptionSettings{
		ClusterMode: given.EnableClusterMode, PreferFreeRoom: given.PreferNoPreAllocatedPods,
		OfferLabel: given.ClusterLabelKey, PriorityAnnotation: given.ClusterPriorityAnnotationKey,
	}
	s.Preemption.Reservations = a.EnablePreemption
}

func (*reservationArgs) unimplemented() []string {
	return []string{
		"minCandidateNodesPercentage", "minCandidateNodesAbsolute", "controllerWorkers",
		"resyncIntervalSeconds", "reservationSelectorIndex",
	}
}
