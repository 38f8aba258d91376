package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
)

// NodeLoad is what a node says about the load it can bear. Each set of
// thresholds that is not empty replaces its namesake in [LoadSettings].
type NodeLoad struct {
	UsageThresholds     keys.Percentages
	ProdUsageThresholds keys.Percentages
	// AggregatedThresholds apply to FilterWindow. Both are set, or neither.
	AggregatedThresholds keys.Percentages
	FilterWindow         UsageWindow

	// RawAllocatable is the real size of the resources that
	// [Node.Allocatable] overstates.
	RawAllocatable Resources
}

func (n *Node) parseLoad() {
	if value, found := n.Object.Annotations[keys.AnnotationUsageThresholds]; found {
		n.parseLoadThresholds(value)
	}
	if value, found := n.Object.Annotations[keys.AnnotationNodeRawAllocatable]; found {
		n.parseLoadRawAllocatable(value)
	}
}

func (n *Node) parseLoadThresholds(value string) {
	var own keys.UsageThresholds
	if err := json.Unmarshal([]byte(value), &own); err != nil {
		n.loadFault(keys.AnnotationUsageThresholds, "%v; the scheduler's thresholds apply", err)
		return
	}
	// A misspelt section would otherwise lift the node's limit unseen.
	if unknown := unknownField[keys.UsageThresholds](value); unknown != "" {
		n.loadFault(keys.AnnotationUsageThresholds, "%s; that field is ignored", unknown)
	}

	n.Load.UsageThresholds = n.checkLoadThresholds("usageThresholds", own.UsageThresholds)
	n.Load.ProdUsageThresholds = n.checkLoadThresholds("prodUsageThresholds", own.ProdUsageThresholds)
	if own.AggregatedUsage != nil && len(own.AggregatedUsage.UsageThresholds) > 0 {
		n.parseLoadAggregated(own.AggregatedUsage)
	}
}

func (n *Node) parseLoadAggregated(section *keys.AggregatedUsageThresholds) {
	aggregation, valid := loadAggregation(string(section.UsageAggregationType))
	if !valid {
		n.loadFault(keys.AnnotationUsageThresholds,
			"aggregatedUsage.usageAggregationType must be avg, p50, p90, p95 or p99; that section is ignored")
		return
	}
	window := UsageWindow{Aggregation: aggregation}
	if section.UsageAggregatedDuration != nil {
		window.Duration = section.UsageAggregatedDuration.Duration
	}
	if window.Duration < 0 {
		n.loadFault(keys.AnnotationUsageThresholds,
			"aggregatedUsage.usageAggregatedDuration must not be negative; the longest reported duration applies")
		window.Duration = 0
	}
	if thresholds := n.checkLoadThresholds("aggregatedUsage.usageThresholds", section.UsageThresholds); thresholds != nil {
		n.Load.AggregatedThresholds, n.Load.FilterWindow = thresholds, window
	}
}

// checkLoadThresholds returns the thresholds, or nil if one is out of range.
func (n *Node) checkLoadThresholds(section string, thresholds keys.Percentages) keys.Percentages {
	for _, name := range slices.Sorted(maps.Keys(thresholds)) {
		if percent := thresholds[name]; percent < 0 || percent > 100 {
			n.loadFault(keys.AnnotationUsageThresholds,
				"%s[%q] must be between 0 and 100, not %d; that section is ignored", section, name, percent)
			return nil
		}
	}
	return thresholds
}

func (n *Node) parseLoadRawAllocatable(value string) {
	var list corev1.ResourceList
	if err := DecodeJSON([]byte(value), &list, json.Unmarshal); err != nil {
		n.loadFault(keys.AnnotationNodeRawAllocatable, "%v; load is measured against allocatable", err)
		return
	}
	raw := ResourcesOf(list)
	for _, name := range raw.Names() {
		if raw[name] < 0 || raw[name] > MaxAmount {
			limit := Quantity(name, MaxAmount)
			n.loadFault(keys.AnnotationNodeRawAllocatable,
				"%q must be between 0 and %s; its load is measured against allocatable", name, &limit)
			delete(raw, name)
		}
	}
	n.Load.RawAllocatable = raw
}

func (n *Node) loadFault(annotation, format string, args ...any) {
	n.Faults = append(n.Faults, Fault{Field: AnnotationField(annotation), Problem: fmt.Sprintf(format, args...)})
}
