package load

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// PassesWithout reports whether a node would take a pod once some that have just
// been removed from the books stop running. Its report still counts their usage.
func (b *Books) PassesWithout(slot int, d *Demand, removed []*model.Pod) bool {
	if _, verdict := b.Judge(slot, d); verdict == Passes {
		return true
	}
	n := b.nodes[slot]
	c := n.checks[d.audience]
	// Prod usage is summed over the pods in the books, so it has gone down already.
	if c.kind == prodUsage || n.report.freshness != fresh && b.settings.FilterExpired {
		return false
	}
	fits, idle, baseline := true, n.workloads == 0, n
	if d.gang != "" && n.soleGang() == d.gang {
		idle, baseline = true, b.asMeasured(n)
	}
	for i, threshold := range c.thresholds {
		if threshold == 0 || n.capacity[i] == 0 {
			continue
		}
		var relief int64
		for _, pod := range removed {
			measured := n.report.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
			relief = min(relief+measured.Usage.Of(b.settings.Resources[i]), maxTotal)
		}
		fits = fits && d.estimates[i] <= ceiling(n.capacity[i], threshold)-max(b.load(n, c.view, i)-relief, 0)
		idle = idle && 200*max(b.load(baseline, c.view, i)-relief, 0) < threshold*n.capacity[i]
	}
	return fits || idle
}
