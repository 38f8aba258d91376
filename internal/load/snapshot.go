package load

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Figures is what the books hold under one node name.
type Figures struct {
	// Report and Fallback say how fresh the NodeMetric and the report from the
	// metrics API are. Each is empty if there is none.
	Report, Fallback string
	Pods, Workloads  int
	// IdleFor is the gang for which the node is idle, in the order of [ResourceFigures.Room].
	IdleFor [audiences]model.GangID
	// Resources is nil if the node itself is unknown.
	Resources map[corev1.ResourceName]ResourceFigures
}

// ResourceFigures is what the books hold on one resource of one node.
type ResourceFigures struct {
	Capacity int64
	// Unreported is what pods are expected to use beyond the report, and Prod
	// what prod pods use or are expected to.
	Unreported, Prod int64
	// Room is the largest estimate that passes, and Free what scoring sees as
	// unused: first for pods that are not prod, then for those that are.
	Room, Free [audiences]int64
}

// Snapshot copies the books, by node name. Books that hold the same objects at
// the same time give deeply equal snapshots, whatever their slots and history.
func (b *Books) Snapshot() map[string]Figures {
	snapshot := make(map[string]Figures, len(b.slots))
	for name, slot := range b.slots {
		n := b.nodes[slot]
		snapshot[name] = Figures{Pods: len(n.pods), Workloads: n.workloads, IdleFor: n.idleFor, Resources: b.resourceFigures(n)}
	}
	for name, r := range b.reports {
		figures := snapshot[name]
		figures.Report = string(r.freshness)
		snapshot[name] = figures
	}
	for name, r := range b.fallbacks {
		figures := snapshot[name]
		figures.Fallback = string(r.freshness)
		snapshot[name] = figures
	}
	return snapshot
}

func (b *Books) resourceFigures(n *node) map[corev1.ResourceName]ResourceFigures {
	resources := make(map[corev1.ResourceName]ResourceFigures, len(b.weights))
	for i, name := range b.settings.Resources {
		figures := ResourceFigures{
			Capacity:   n.capacity[i],
			Unreported: n.tallies[i].unreported.value(),
			Prod:       n.tallies[i].prod.value(),
		}
		for pods := range audiences {
			c := b.tables[pods].row(n.slot, len(b.weights))[i]
			figures.Room[pods], figures.Free[pods] = c.room, c.free
		}
		resources[name] = figures
	}
	return resources
}
