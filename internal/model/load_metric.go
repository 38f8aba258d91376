package model

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
)

// DefaultReportInterval is assumed of a report that does not state its own.
const DefaultReportInterval = time.Minute

// NodeMetric is one report of what the node of the same name really uses.
type NodeMetric struct {
	Ref
	// Updated is zero if nothing has been reported yet.
	Updated time.Time
	// Interval is how long a pod must have been on the node for the report to
	// reflect it.
	Interval time.Duration

	// Usage is that of the whole machine. A report without it is empty.
	Usage LoadAmounts
	// System is the part of Usage outside pods.
	System LoadAmounts
	// Windows holds statistics of Usage, none of them empty.
	Windows []WindowUsage
	// Pods has no empty entries.
	Pods map[types.NamespacedName]PodUsage

	Faults Faults
}

// WindowUsage is one statistic of a node's usage.
type WindowUsage struct {
	UsageWindow
	Usage LoadAmounts
}

// PodUsage is what a report says of one pod.
type PodUsage struct {
	Usage LoadAmounts
	// Prod is set if the reporter takes the pod for a prod pod.
	Prod bool
}

// ParseNodeMetric reads a NodeMetric. The result does not hold on to object.
func ParseNodeMetric(object *slov1alpha1.NodeMetric) *NodeMetric {
	metric := &NodeMetric{Ref: refOf(KindNodeMetric, &object.ObjectMeta), Interval: DefaultReportInterval}
	if policy := object.Spec.CollectPolicy; policy != nil && policy.ReportIntervalSeconds != nil {
		metric.parseInterval(*policy.ReportIntervalSeconds)
	}
	if updated := object.Status.UpdateTime; updated != nil {
		metric.Updated = updated.Time
	}
	if machine := object.Status.NodeMetric; machine != nil {
		metric.Usage = metric.parseUsage("status.nodeMetric.nodeUsage", machine.NodeUsage)
		metric.System = metric.parseUsage("status.nodeMetric.systemUsage", machine.SystemUsage)
		metric.parseWindows(machine.AggregatedNodeUsages)
	}
	metric.parsePods(object.Status.PodsMetric)
	return metric
}

// UsageOver returns the statistic that window picks, if the report has it.
func (m *NodeMetric) UsageOver(window UsageWindow) (LoadAmounts, bool) {
	var longest WindowUsage
	for _, reported := range m.Windows {
		switch {
		case reported.Aggregation != window.Aggregation:
		case window.Duration == 0:
			if longest.Usage == nil || reported.Duration > longest.Duration {
				longest = reported
			}
		case window.Duration == reported.Duration:
			return reported.Usage, true
		}
	}
	return longest.Usage, longest.Usage != nil
}

func (m *NodeMetric) parseInterval(seconds int64) {
	if seconds < 0 {
		m.Faults = append(m.Faults, Fault{
			Field:   "spec.metricCollectPolicy.reportIntervalSeconds",
			Problem: "must not be negative; " + DefaultReportInterval.String() + " is assumed",
		})
		return
	}
	m.Interval = loadSeconds(seconds)
}

func (m *NodeMetric) parseWindows(entries []slov1alpha1.AggregatedUsage) {
	for _, entry := range entries {
		for _, name := range slices.Sorted(maps.Keys(entry.Usage)) {
			aggregation, known := loadAggregation(string(name))
			if !known {
				continue
			}
			if usage := m.parseUsage("status.nodeMetric.aggregatedNodeUsages[*].usage", entry.Usage[name]); usage != nil {
				m.Windows = append(m.Windows, WindowUsage{UsageWindow{aggregation, entry.Duration.Duration}, usage})
			}
		}
	}
}

func (m *NodeMetric) parsePods(entries []slov1alpha1.PodMetricInfo) {
	m.Pods = make(map[types.NamespacedName]PodUsage, len(entries))
	for i := range entries {
		entry := &entries[i]
		if usage := m.parseUsage("status.podsMetric[*].podUsage", entry.PodUsage); usage != nil {
			_, prod := findWord(string(entry.Priority), slov1alpha1.PriorityProd)
			m.Pods[types.NamespacedName{Namespace: entry.Namespace, Name: entry.Name}] = PodUsage{Usage: usage, Prod: prod}
		}
	}
}

// parseUsage names neither the amount nor the entry in its fault, so that an
// agent that keeps getting it wrong causes one warning and not one a report.
func (m *NodeMetric) parseUsage(field string, usage slov1alpha1.Usage) LoadAmounts {
	fault := Fault{Field: field, Problem: "has an amount that is negative or absurdly large; the nearest possible one is used"}
	for name, quantity := range usage.Resources {
		if amount := AmountOf(name, quantity); amount != bounded(amount) && !slices.Contains(m.Faults, fault) {
			m.Faults = append(m.Faults, fault)
		}
	}
	return LoadAmountsOf(usage.Resources)
}
