package load

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Amounts and times come from small sets, so that boundaries are often hit.

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func chance(t *rapid.T, label string) bool { return rapid.Bool().Draw(t, label) }

func drawAmounts(t *rapid.T, label string, low, high int64, names ...corev1.ResourceName) map[corev1.ResourceName]int64 {
	amounts := map[corev1.ResourceName]int64{}
	for _, name := range names {
		if oneOf(t, "has "+label, true, true, false) {
			amounts[name] = rapid.Int64Range(low, high).Draw(t, label)
		}
	}
	return amounts
}

func drawUsage(t *rapid.T, high int64) model.LoadAmounts {
	return model.LoadAmountsOf(model.Resources(drawAmounts(t, "usage", 0, high, cpu, gpu, memory)).List())
}

func drawThresholds(t *rapid.T, names ...corev1.ResourceName) map[corev1.ResourceName]int64 {
	if chance(t, "no thresholds") {
		return nil
	}
	return drawAmounts(t, "threshold", 0, 100, names...)
}

func drawWindow(t *rapid.T) model.UsageWindow {
	return model.UsageWindow{
		Aggregation: oneOf(t, "aggregation", model.AggregationP95, model.AggregationAvg),
		Duration:    oneOf(t, "window", 0, 5*time.Minute, 30*time.Minute),
	}
}

func drawTime(t *rapid.T, now time.Time) time.Time {
	if oneOf(t, "no time", false, false, false, false, true) {
		return time.Time{}
	}
	return now.Add(30 * time.Second * time.Duration(rapid.IntRange(-7, 3).Draw(t, "half minutes")))
}

func drawSettings(t *rapid.T) model.LoadSettings {
	s := defaults()
	if chance(t, "tracks gpus") {
		s.Resources = []corev1.ResourceName{cpu, gpu, memory}
	}
	s.FilterExpired, s.ScheduleWhenExpired = chance(t, "filter expired"), chance(t, "schedule when expired")
	s.ProdIncludesSystem, s.ScoreByProdUsage = chance(t, "include system"), chance(t, "score by prod")
	s.AllowPodEstimates = chance(t, "pod estimates")
	s.UsageThresholds = drawAmounts(t, "threshold", 0, 100, s.Resources...)
	s.ThresholdsByHand = chance(t, "thresholds by hand")
	s.ProdUsageThresholds = drawThresholds(t, s.Resources...)
	if s.AggregatedThresholds = drawThresholds(t, s.Resources...); len(s.AggregatedThresholds) > 0 {
		s.FilterWindow = drawWindow(t)
	}
	if chance(t, "score by window") {
		s.ScoreWindow = drawWindow(t)
	}
	s.ScalingFactors = drawAmounts(t, "factor", 1, 100, s.Resources...)
	s.ResourceWeights = drawAmounts(t, "weight", 1, 100, s.Resources...)
	if s.DominantWeight = oneOf[int64](t, "dominant weight", 0, 1, 100); len(s.ResourceWeights) == 0 {
		s.DominantWeight = 1
	}
	s.EstimateAfterScheduled = oneOf(t, "after scheduled", 0, 2*time.Minute)
	s.EstimateAfterInitialized = oneOf(t, "after initialized", 0, time.Minute)
	return s
}

func drawNode(t *rapid.T, name string) *model.Node {
	n := &model.Node{Ref: model.Ref{Name: name}, Allocatable: model.Resources{
		cpu:    oneOf[int64](t, "cpu", 200, 1000, 777),
		memory: oneOf[int64](t, "memory", 400, 1<<30, model.MaxAmount),
		gpu:    oneOf[int64](t, "gpu", 0, 300),
	}}
	if chance(t, "annotated") {
		n.Load.UsageThresholds, n.Load.ProdUsageThresholds = drawThresholds(t, cpu, gpu), drawThresholds(t, cpu, gpu)
		if n.Load.AggregatedThresholds = drawThresholds(t, gpu, memory); len(n.Load.AggregatedThresholds) > 0 {
			n.Load.FilterWindow = drawWindow(t)
		}
		n.Load.RawAllocatable = drawAmounts(t, "raw", 0, 500, cpu)
	}
	return n
}

func drawPod(t *rapid.T, name string, now time.Time) *model.Pod {
	pod := &model.Pod{
		Ref:      model.Ref{Name: name, UID: types.UID(name)},
		Requests: drawAmounts(t, "request", 1, 200, cpu, gpu, memory, keys.ResourceBatchCPU, keys.ResourceMidMemory),
		Gang:     model.GangMembership{ID: oneOf[model.GangID](t, "gang", "a", "a", "b", "")},
		Load: model.PodLoad{
			Class: oneOf(t, "class", slov1alpha1.PriorityProd, slov1alpha1.PriorityProd,
				slov1alpha1.PriorityMid, slov1alpha1.PriorityBatch, slov1alpha1.PriorityFree),
			DaemonSet:   oneOf(t, "daemon", false, false, true),
			Limits:      drawUsage(t, 200),
			Placed:      drawTime(t, now.Add(-time.Minute)),
			Initialized: drawTime(t, now),
		},
	}
	if chance(t, "own estimates") {
		pod.Load.ScalingFactors = drawAmounts(t, "factor", 0, 300, cpu, gpu)
		pod.Load.AfterScheduled = oneOf(t, "after scheduled", nil, new(time.Duration), ptr.To(3*time.Minute))
		pod.Load.AfterInitialized = oneOf(t, "after initialized", nil, new(time.Duration), ptr.To(2*time.Minute))
	}
	return pod
}

func drawReport(t *rapid.T, nodeName string, podNames []string, now time.Time) *model.NodeMetric {
	metric := &model.NodeMetric{
		Ref:     model.Ref{Name: nodeName},
		Updated: drawTime(t, now), Interval: oneOf(t, "interval", time.Minute, 30*time.Second),
		Usage: drawUsage(t, 500), System: drawUsage(t, 100),
		Pods: map[types.NamespacedName]model.PodUsage{},
	}
	for range rapid.IntRange(0, 3).Draw(t, "windows") {
		if usage := drawUsage(t, 500); usage != nil {
			metric.Windows = append(metric.Windows, model.WindowUsage{UsageWindow: drawWindow(t), Usage: usage})
		}
	}
	for _, name := range podNames {
		if usage := drawUsage(t, 100); usage != nil && oneOf(t, "measured", true, true, false) {
			metric.Pods[types.NamespacedName{Name: name}] = model.PodUsage{Usage: usage, Prod: oneOf(t, "prod", true, true, false)}
		}
	}
	return metric
}
