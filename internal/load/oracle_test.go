package load

import (
	"math/big"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// oracle follows the rules of docs/concepts/load.md word for word on one node. It keeps
// nothing between questions, and shares no arithmetic with Books.
type oracle struct {
	model.LoadSettings
	now    time.Time
	node   *model.Node
	pods   []*model.Pod
	report *model.NodeMetric
	// fallback is set if the report comes from the metrics API.
	fallback bool
}

// rounded is a*b/c, with halves up.
func rounded(a, b, c int64) int64 {
	exact := new(big.Rat).Mul(big.NewRat(a, c), big.NewRat(b, 1))
	exact.Add(exact, big.NewRat(1, 2))
	return new(big.Int).Div(exact.Num(), exact.Denom()).Int64()
}

func isProd(pod *model.Pod) bool { return pod.Load.Class == slov1alpha1.PriorityProd }

func (o oracle) estimate(pod *model.Pod, name corev1.ResourceName) int64 {
	factor, scaled := o.ScalingFactors[name]
	if own, found := pod.Load.ScalingFactors[name]; found && o.AllowPodEstimates {
		factor, scaled = own, true
	}
	if !scaled || (!isProd(pod) && name != cpu && name != memory) {
		return 0
	}
	batch := pod.Load.Class == slov1alpha1.PriorityBatch
	asked := name
	if batch {
		asked = "kubernetes.io/batch-" + name
	} else if pod.Load.Class == slov1alpha1.PriorityMid {
		asked = "kubernetes.io/mid-" + name
	}
	if pod.Requests[asked] == 0 && pod.Load.Limits.Of(asked) == 0 {
		asked = name
	}
	request, limit := pod.Requests[asked], pod.Load.Limits.Of(asked)
	if request == 0 && limit == 0 && (isProd(pod) || batch) {
		return model.Resources{cpu: 250, memory: 200 << 20}[name]
	}
	estimate := rounded(max(request, limit), factor, 100)
	if limit > 0 && estimate > limit {
		return limit
	}
	return estimate
}

func (o oracle) future() bool { return o.report.Updated.Sub(o.now) > 30*time.Second }

func (o oracle) expired() bool {
	return o.report.Updated.IsZero() || o.now.Sub(o.report.Updated) >= o.Expiry || o.future()
}

func (o oracle) unsettled(pod *model.Pod) bool {
	afterScheduled, afterInitialized := o.EstimateAfterScheduled, o.EstimateAfterInitialized
	if own := pod.Load.AfterScheduled; own != nil && o.AllowPodEstimates {
		afterScheduled = *own
	}
	if own := pod.Load.AfterInitialized; own != nil && o.AllowPodEstimates {
		afterInitialized = *own
	}
	var deadline time.Time
	if afterInitialized > 0 && !pod.Load.Initialized.IsZero() {
		deadline = pod.Load.Initialized.Add(afterInitialized)
	} else if afterScheduled > 0 {
		deadline = pod.Load.Placed.Add(afterScheduled)
	}
	return o.entry(pod).Usage == nil || pod.Load.Placed.IsZero() || o.future() ||
		pod.Load.Placed.After(o.report.Updated.Add(-o.report.Interval)) || deadline.After(o.report.Updated)
}

func (o oracle) entry(pod *model.Pod) model.PodUsage {
	return o.report.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
}

func (o oracle) extra(pod *model.Pod, name corev1.ResourceName) int64 {
	if o.unsettled(pod) {
		return max(0, o.estimate(pod, name)-o.entry(pod).Usage.Of(name))
	}
	return 0
}

func (o oracle) machineLoad(window model.UsageWindow, name corev1.ResourceName) int64 {
	load, longest := o.report.Usage.Of(name), time.Duration(-1)
	for _, w := range o.report.Windows {
		if w.Aggregation == window.Aggregation && w.Duration > longest && (window.Duration == 0 || window.Duration == w.Duration) {
			load, longest = w.Usage.Of(name), w.Duration
		}
	}
	for _, pod := range o.pods {
		load += o.extra(pod, name)
	}
	return load
}

func (o oracle) prodLoad(name corev1.ResourceName) int64 {
	var load int64
	if o.ProdIncludesSystem {
		load = o.report.System.Of(name)
	}
	for _, pod := range o.pods {
		if isProd(pod) && o.entry(pod).Prod {
			load += o.entry(pod).Usage.Of(name) + o.extra(pod, name)
		} else if isProd(pod) {
			load += o.estimate(pod, name)
		}
	}
	return load
}

func (o oracle) capacity(name corev1.ResourceName) int64 {
	if raw, found := o.node.Load.RawAllocatable[name]; found {
		return raw
	}
	return o.node.Allocatable[name]
}

func (o oracle) tracked(thresholds keys.Percentages) keys.Percentages {
	kept := keys.Percentages{}
	for name, threshold := range thresholds {
		if slices.Contains(o.Resources, name) {
			kept[name] = threshold
		}
	}
	return kept
}

func allZero(thresholds keys.Percentages) bool {
	for _, threshold := range thresholds {
		if threshold != 0 {
			return false
		}
	}
	return true
}

// check returns the thresholds for a pod, the load that they limit, and the
// wording of a refusal.
func (o oracle) check(pod *model.Pod) (keys.Percentages, func(corev1.ResourceName) int64, string) {
	own := o.node.Load
	prod := o.tracked(own.ProdUsageThresholds)
	if len(prod) == 0 {
		prod = o.ProdUsageThresholds
	}
	if isProd(pod) && !allZero(prod) {
		return prod, o.prodLoad, " usage exceed threshold for prod pods"
	}
	thresholds, window := keys.Percentages(o.UsageThresholds), model.UsageWindow{}
	if len(o.AggregatedThresholds) > 0 {
		thresholds, window = o.AggregatedThresholds, o.FilterWindow
	}
	if plain := o.tracked(own.UsageThresholds); len(plain) > 0 {
		thresholds, window = plain, model.UsageWindow{}
	}
	if aggregated := o.tracked(own.AggregatedThresholds); len(aggregated) > 0 {
		thresholds, window = aggregated, own.FilterWindow
	}
	wording := " usage exceed threshold"
	if window.Aggregation != "" {
		wording = " aggregated" + wording
	}
	return thresholds, func(name corev1.ResourceName) int64 { return o.machineLoad(window, name) }, wording
}

// setByHand reports whether the pod's thresholds are any but the built-in ones.
func (o oracle) setByHand(pod *model.Pod) bool {
	o.UsageThresholds = nil
	others, _, _ := o.check(pod)
	return o.ThresholdsByHand || len(others) > 0
}

func (o oracle) reason(pod *model.Pod) string {
	thresholds, load, wording := o.check(pod)
	if pod.Load.DaemonSet || allZero(thresholds) || o.report == nil || o.fallback && !o.setByHand(pod) {
		return passes
	}
	if o.expired() && o.FilterExpired {
		switch {
		case o.ScheduleWhenExpired:
			return passes
		case o.report.Updated.IsZero():
			return staleRefusal + " (no report yet)"
		case o.future():
			return staleRefusal + " (dated in the future)"
		}
		return staleRefusal
	}
	alone := o
	alone.pods = slices.DeleteFunc(slices.Clone(o.pods), func(other *model.Pod) bool {
		return !other.Load.DaemonSet && pod.Gang.ID != "" && other.Gang.ID == pod.Gang.ID
	})
	idle := !slices.ContainsFunc(alone.pods, func(pod *model.Pod) bool { return !pod.Load.DaemonSet })
	_, loadAlone, _ := alone.check(pod)
	reason := passes
	for _, name := range o.Resources {
		threshold, capacity := thresholds[name], o.capacity(name)
		if threshold == 0 || capacity == 0 {
			continue
		}
		idleLoad := loadAlone(name)
		for _, sibling := range o.pods {
			if strings.HasSuffix(wording, "prod pods") && !sibling.Load.DaemonSet && o.entry(sibling).Prod {
				idleLoad += o.entry(sibling).Usage.Of(name)
			}
		}
		idle = idle && big.NewRat(idleLoad, capacity).Cmp(big.NewRat(threshold, 200)) < 0
		if reason == passes && rounded(100, load(name)+o.estimate(pod, name), capacity) > threshold {
			reason = "node(s) " + string(name) + wording
		}
	}
	if idle || o.report.Usage == nil {
		return passes
	}
	return reason
}

func (o oracle) score(pod *model.Pod) int64 {
	if o.report == nil || o.report.Usage == nil || o.expired() {
		return 0
	}
	var sum, weights int64
	var shares []int64
	for _, name := range o.Resources {
		load := o.machineLoad(o.ScoreWindow, name)
		if o.ScoreByProdUsage && isProd(pod) {
			load = o.prodLoad(name)
		}
		load += o.estimate(pod, name)
		var share int64
		if capacity := o.capacity(name); capacity > 0 {
			share = 100 * max(capacity-load, 0) / capacity
			shares = append(shares, share)
		}
		sum += o.ResourceWeights[name] * share
		weights += o.ResourceWeights[name]
	}
	if len(shares) > 0 {
		sum += o.DominantWeight * slices.Min(shares)
	}
	return sum / (weights + o.DominantWeight)
}
