package load

import (
	"k8s.io/apimachinery/pkg/types"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// node is one machine's page in the books.
type node struct {
	name     string
	slot     int
	capacity []int64
	checks   [audiences]check

	pods map[types.UID]*model.Pod
	// workloads counts the pods that belong to no DaemonSet, and members those of
	// them that belong to a gang.
	workloads, members int
	// idleFor is the gang, if any, for whose members alone the node is idle.
	idleFor [audiences]model.GangID

	// report is nil if the node has none, and tallies is then all zero.
	report  *report
	tallies []tally
}

// tally sums one resource over a node's pods.
type tally struct {
	// unreported is what the pods are expected to use beyond the report.
	unreported total
	// prod is what prod pods use, or are expected to.
	prod total
}

func (b *Books) capacityOf(facts *model.Node) []int64 {
	capacity := b.vector(facts.Allocatable)
	for i, name := range b.settings.Resources {
		if raw, found := facts.Load.RawAllocatable[name]; found {
			capacity[i] = raw
		}
	}
	return capacity
}

// account enters a pod with sign +1, and strikes it out with -1.
func (b *Books) account(n *node, pod *model.Pod, sign int64) {
	if !pod.Load.DaemonSet {
		n.workloads += int(sign)
		if pod.Gang.ID != "" {
			n.members += int(sign)
		}
	}
	if n.report != nil {
		b.tallyPod(n, pod, sign)
		b.publish(n)
	}
}

// recount puts a node on another report, or on none.
func (b *Books) recount(n *node, r *report) {
	if n.report != nil {
		b.reported--
	}
	n.report = r
	clear(n.tallies)
	if r == nil {
		return
	}
	b.reported++
	for _, pod := range n.pods {
		b.tallyPod(n, pod, +1)
	}
}

func (b *Books) tallyPod(n *node, pod *model.Pod, sign int64) {
	measured, found := n.report.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
	settled := found && b.settled(pod, n.report)
	for i, name := range b.settings.Resources {
		used, estimate := measured.Usage.Of(name), b.estimate(pod, name)
		expected := used
		if !settled {
			expected = max(used, estimate)
		}
		n.tallies[i].unreported.add(sign * (expected - used))

		switch {
		case pod.Load.Class != slov1alpha1.PriorityProd:
		case measured.Prod:
			n.tallies[i].prod.add(sign * expected)
		default:
			n.tallies[i].prod.add(sign * estimate)
		}
	}
}

// load is how much of the i-th resource a node with a report uses, in one view.
func (b *Books) load(n *node, v view, i int) int64 {
	name := b.settings.Resources[i]
	switch v.kind {
	case prodUsage:
		if b.settings.ProdIncludesSystem {
			return n.tallies[i].prod.value() + n.report.System.Of(name)
		}
		return n.tallies[i].prod.value()
	case aggregatedUsage:
		if usage, found := n.report.UsageOver(v.window); found {
			return usage.Of(name) + n.tallies[i].unreported.value()
		}
	}
	return n.report.Usage.Of(name) + n.tallies[i].unreported.value()
}
