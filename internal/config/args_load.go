package config

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/model"
)

type percentages = map[corev1.ResourceName]int64

type loadArgs struct {
	metav1.TypeMeta `json:",inline"`

	FilterExpiredNodeMetrics             bool  `json:"filterExpiredNodeMetrics"`
	NodeMetricExpirationSeconds          int64 `json:"nodeMetricExpirationSeconds"`
	EnableScheduleWhenNodeMetricsExpired bool  `json:"enableScheduleWhenNodeMetricsExpired"`

	UsageThresholds     percentages    `json:"usageThresholds"`
	ProdUsageThresholds percentages    `json:"prodUsageThresholds"`
	ProdUsageIncludeSys bool           `json:"prodUsageIncludeSys"`
	Aggregated          aggregatedArgs `json:"aggregated"`

	ScoreAccordingProdUsage bool        `json:"scoreAccordingProdUsage"`
	ResourceWeights         percentages `json:"resourceWeights"`
	DominantResourceWeight  int64       `json:"dominantResourceWeight"`

	Estimator                         string                `json:"estimator"`
	EstimatedScalingFactors           percentages           `json:"estimatedScalingFactors"`
	EstimatedSecondsAfterPodScheduled int64                 `json:"estimatedSecondsAfterPodScheduled"`
	EstimatedSecondsAfterInitialized  int64                 `json:"estimatedSecondsAfterInitialized"`
	AllowCustomizeEstimation          bool                  `json:"allowCustomizeEstimation"`
	SupportedResources                []corev1.ResourceName `json:"supportedResources"`
}

type aggregatedArgs struct {
	UsageThresholds         percentages       `json:"usageThresholds"`
	UsageAggregationType    model.Aggregation `json:"usageAggregationType"`
	UsageAggregatedDuration duration          `json:"usageAggregatedDuration"`
	ScoreAggregationType    model.Aggregation `json:"scoreAggregationType"`
	ScoreAggregatedDuration duration          `json:"scoreAggregatedDuration"`
}

func newLoadArgs(defaults model.LoadSettings) *loadArgs {
	return &loadArgs{
		FilterExpiredNodeMetrics:    defaults.FilterExpired,
		NodeMetricExpirationSeconds: int64(defaults.Expiry / time.Second),
	}
}

func (a *loadArgs) validate(path *field.Path) field.ErrorList {
	errs := slices.Concat(
		checkRange(path.Child("nodeMetricExpirationSeconds"), a.NodeMetricExpirationSeconds, 1, maxSeconds),
		checkPercentages(path.Child("usageThresholds"), a.UsageThresholds, 0),
		checkPercentages(path.Child("prodUsageThresholds"), a.ProdUsageThresholds, 0),
		checkPercentages(path.Child("resourceWeights"), a.ResourceWeights, 1),
		checkRange(path.Child("dominantResourceWeight"), a.DominantResourceWeight, 0, 100),
		checkPercentages(path.Child("estimatedScalingFactors"), a.EstimatedScalingFactors, 1),
		checkRange(path.Child("estimatedSecondsAfterPodScheduled"), a.EstimatedSecondsAfterPodScheduled, math.MinInt64, maxSeconds),
		checkRange(path.Child("estimatedSecondsAfterInitialized"), a.EstimatedSecondsAfterInitialized, math.MinInt64, maxSeconds),
		a.Aggregated.validate(path.Child("aggregated")),
	)
	factors := model.DefaultSettings().Load.ScalingFactors
	maps.Copy(factors, a.EstimatedScalingFactors)
	for _, name := range slices.Sorted(maps.Keys(a.ResourceWeights)) {
		if _, ok := factors[name]; !ok {
			errs = append(errs, field.Required(path.Child("estimatedScalingFactors").Key(string(name)), "each of resourceWeights needs one"))
		}
	}
	return errs
}

func (a *aggregatedArgs) validate(path *field.Path) field.ErrorList {
	types := []model.Aggregation{model.AggregationAvg, model.AggregationP50, model.AggregationP90, model.AggregationP95, model.AggregationP99}
	return slices.Concat(
		checkPercentages(path.Child("usageThresholds"), a.UsageThresholds, 0),
		checkOneOf(path.Child("usageAggregationType"), a.UsageAggregationType, types...),
		checkDuration(path.Child("usageAggregatedDuration"), a.UsageAggregatedDuration),
		checkOneOf(path.Child("scoreAggregationType"), a.ScoreAggregationType, types...),
		checkDuration(path.Child("scoreAggregatedDuration"), a.ScoreAggregatedDuration),
	)
}

func (a *loadArgs) apply(s *model.Settings) {
	l := &s.Load
	l.Expiry = seconds(a.NodeMetricExpirationSeconds)
	l.FilterExpired = a.FilterExpiredNodeMetrics
	l.ScheduleWhenExpired = a.EnableScheduleWhenNodeMetricsExpired

	if len(a.UsageThresholds) > 0 {
		l.UsageThresholds, l.ThresholdsByHand = a.UsageThresholds, true
	}
	l.ProdUsageThresholds = a.ProdUsageThresholds
	l.ProdIncludesSystem = a.ProdUsageIncludeSys
	a.Aggregated.apply(l)

	l.ScoreByProdUsage = a.ScoreAccordingProdUsage
	if len(a.ResourceWeights) > 0 || a.DominantResourceWeight > 0 {
		l.ResourceWeights = a.ResourceWeights
	}
	l.DominantWeight = a.DominantResourceWeight

	maps.Copy(l.ScalingFactors, a.EstimatedScalingFactors)
	l.EstimateAfterScheduled = seconds(max(a.EstimatedSecondsAfterPodScheduled, 0))
	l.EstimateAfterInitialized = seconds(max(a.EstimatedSecondsAfterInitialized, 0))
	l.AllowPodEstimates = a.AllowCustomizeEstimation

	tracked := sets.New(l.Resources...).Insert(a.SupportedResources...)
	for _, m := range []percentages{a.UsageThresholds, a.ProdUsageThresholds, a.Aggregated.UsageThresholds, a.EstimatedScalingFactors} {
		tracked = tracked.Union(sets.KeySet(m))
	}
	l.Resources = sets.List(tracked)
}

func (a *aggregatedArgs) apply(l *model.LoadSettings) {
	if a.filters() {
		l.AggregatedThresholds = a.UsageThresholds
		l.FilterWindow = model.UsageWindow{Aggregation: a.UsageAggregationType, Duration: a.UsageAggregatedDuration.value()}
	}
	if a.ScoreAggregationType != "" {
		l.ScoreWindow = model.UsageWindow{Aggregation: a.ScoreAggregationType, Duration: a.ScoreAggregatedDuration.value()}
	}
}

func (a *aggregatedArgs) filters() bool {
	return len(a.UsageThresholds) > 0 && a.UsageAggregationType != ""
}

func (a *loadArgs) unimplemented() []string {
	if a.Estimator != "" && a.Estimator != "defaultEstimator" {
		return []string{"estimator"}
	}
	return nil
}
