package load

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// audience groups the pods that get the same thresholds and the same scoring.
type audience uint8

const (
	otherPods audience = iota
	prodPods
	audiences
)

// viewKind is a way to measure a node's load.
type viewKind uint8

const (
	wholeUsage viewKind = iota
	aggregatedUsage
	prodUsage
)

type view struct {
	kind viewKind
	// window is set for aggregatedUsage.
	window model.UsageWindow
}

// check is the one set of thresholds that a pod must meet on a node.
type check struct {
	view
	thresholds []int64
	// builtIn is set if nobody chose the thresholds.
	builtIn bool
}

// appliesTo keeps the built-in thresholds, which are made for Koordinator's node agent,
// from refusing pods in any cluster that happens to run metrics-server.
func (c check) appliesTo(r *report) bool { return c.enabled() && (!c.builtIn || !r.fallback) }

func (c check) enabled() bool {
	return slices.ContainsFunc(c.thresholds, func(threshold int64) bool { return threshold > 0 })
}

// checksOf picks a node's checks. What the node says beats the settings, and
// within each, aggregated thresholds beat plain ones.
func (b *Books) checksOf(own model.NodeLoad) [audiences]check {
	s := &b.settings
	var general check
	switch {
	case b.tracksAny(own.AggregatedThresholds):
		general = check{view: view{aggregatedUsage, own.FilterWindow}, thresholds: b.vector(own.AggregatedThresholds)}
	case b.tracksAny(own.UsageThresholds):
		general = check{view: view{kind: wholeUsage}, thresholds: b.vector(own.UsageThresholds)}
	case b.tracksAny(s.AggregatedThresholds):
		general = check{view: view{aggregatedUsage, s.FilterWindow}, thresholds: b.vector(s.AggregatedThresholds)}
	default:
		general = check{view: view{kind: wholeUsage}, thresholds: b.vector(s.UsageThresholds), builtIn: !s.ThresholdsByHand}
	}

	prodThresholds := s.ProdUsageThresholds
	if b.tracksAny(own.ProdUsageThresholds) {
		prodThresholds = own.ProdUsageThresholds
	}
	prod := check{view: view{kind: prodUsage}, thresholds: b.vector(prodThresholds)}
	if !prod.enabled() {
		prod = general
	}
	return [audiences]check{otherPods: general, prodPods: prod}
}

func (b *Books) scoreView(pods audience) view {
	switch {
	case pods == prodPods && b.settings.ScoreByProdUsage:
		return view{kind: prodUsage}
	case b.settings.ScoreWindow.Aggregation != "":
		return view{aggregatedUsage, b.settings.ScoreWindow}
	}
	return view{kind: wholeUsage}
}

func (b *Books) tracksAny(values map[corev1.ResourceName]int64) bool {
	return slices.ContainsFunc(b.settings.Resources, func(name corev1.ResourceName) bool {
		_, found := values[name]
		return found
	})
}

// vector lists the values of the tracked resources.
func (b *Books) vector(values map[corev1.ResourceName]int64) []int64 {
	vector := make([]int64, len(b.settings.Resources))
	for i, name := range b.settings.Resources {
		vector[i] = values[name]
	}
	return vector
}
