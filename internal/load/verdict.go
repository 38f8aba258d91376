package load

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Verdict is the outcome of [Books.Judge]: [Passes], or a code under 64 for
// each kind of refusal.
type Verdict uint8

// Passes means that load does not stand in the pod's way.
const Passes Verdict = 0

const (
	reportStale Verdict = iota + 1
	reportUndated
	reportFromFuture
	// overThreshold starts a block of codes for each kind of view. A block has
	// a code for each of the first resources, and one for all the rest.
	overThreshold

	namedResources = 19
	blockSize      = namedResources + 1
)

func expiryVerdict(f freshness) Verdict {
	switch f {
	case undated:
		return reportUndated
	case fromFuture:
		return reportFromFuture
	}
	return reportStale
}

func thresholdVerdict(kind viewKind) Verdict { return overThreshold + Verdict(kind)*blockSize }

// Reason words a refusal so that it can follow a count of nodes. It is empty
// for [Passes].
func (b *Books) Reason(v Verdict) string {
	switch v {
	case Passes:
		return ""
	case reportStale:
		return "node(s) nodeMetric expired"
	case reportUndated:
		return "node(s) nodeMetric expired (no report yet)"
	case reportFromFuture:
		return "node(s) nodeMetric expired (dated in the future)"
	}
	kind, i := viewKind((v-overThreshold)/blockSize), (v-overThreshold)%blockSize
	name := "resource"
	if i < namedResources {
		name = string(b.settings.Resources[i])
	}
	switch kind {
	case aggregatedUsage:
		return "node(s) " + name + " aggregated usage exceed threshold"
	case prodUsage:
		return "node(s) " + name + " usage exceed threshold for prod pods"
	}
	return "node(s) " + name + " usage exceed threshold"
}

// Explain says, with figures, why the node in a slot refuses a pod. It is empty
// if the node passes. The passing of time alone does not change the wording.
func (b *Books) Explain(slot int, d *Demand) string {
	n := b.nodes[slot]
	_, verdict := b.Judge(slot, d)
	switch verdict {
	case Passes:
		return ""
	case reportStale:
		return fmt.Sprintf("node %s has stale metrics: its last usage report is at least %s old", n.name, b.settings.Expiry)
	case reportUndated:
		return fmt.Sprintf("node %s has a NodeMetric with no report yet", n.name)
	case reportFromFuture:
		return fmt.Sprintf("node %s has a usage report dated more than %s in the future", n.name, maxClockSkew)
	}
	row := b.tables[d.audience].row(slot, len(d.estimates))
	i := 0
	for d.estimates[i] <= row[i].room {
		i++
	}
	return b.explainExcess(n, n.checks[d.audience], i, d.estimates[i])
}

func (b *Books) explainExcess(n *node, c check, i int, estimate int64) string {
	name, capacity, threshold := b.settings.Resources[i], n.capacity[i], c.thresholds[i]
	load := b.load(n, c.view, i)
	return fmt.Sprintf("node %s would be at %d%% %s, %s over its threshold of %d%%: "+
		"%s used or expected plus %s estimated for this pod, out of %s",
		n.name, (200*(load+estimate)+capacity)/(2*capacity), describe(n.report, c.view, name),
		readable(name, load+estimate-ceiling(capacity, threshold)), threshold,
		readable(name, load), readable(name, estimate), readable(name, capacity))
}

// describe names the figure that a view takes from a report.
func describe(r *report, v view, name corev1.ResourceName) string {
	if v.kind == prodUsage {
		return fmt.Sprintf("prod %s usage", name)
	}
	if _, found := r.UsageOver(v.window); found {
		return fmt.Sprintf("%s %s usage", v.window.Aggregation, name)
	}
	return fmt.Sprintf("%s usage", name)
}

// readable rounds memory up to whole mebibytes: measurements never are.
func readable(name corev1.ResourceName, amount int64) string {
	const mebibyte = 1 << 20
	if name == corev1.ResourceMemory {
		amount = (amount + mebibyte - 1) / mebibyte * mebibyte
	}
	quantity := model.Quantity(name, amount)
	return quantity.String()
}
