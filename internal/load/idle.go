package load

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// An idle node runs only DaemonSets and is under half of each threshold. It takes any
// pod, or the largest pods could run nowhere. A gang is one job, so the node stays idle
// for the rest of a gang whose members are all that has been put there.

func (b *Books) underHalf(n *node, c check) bool {
	for i, threshold := range c.thresholds {
		if threshold > 0 && n.capacity[i] > 0 && 200*b.load(n, c.view, i) >= threshold*n.capacity[i] {
			return false
		}
	}
	return true
}

// soleGang returns the gang that all of the node's workloads belong to, if any.
func (n *node) soleGang() (sole model.GangID) {
	if n.members == 0 || n.members != n.workloads {
		return ""
	}
	for _, pod := range n.pods {
		if pod.Load.DaemonSet {
			continue
		}
		if sole != "" && pod.Gang.ID != sole {
			return ""
		}
		sole = pod.Gang.ID
	}
	return sole
}

// asMeasured returns a node with a report as it would be if its workloads were
// expected to use no more than the report shows.
func (b *Books) asMeasured(n *node) *node {
	measured := &node{capacity: n.capacity, report: n.report, tallies: make([]tally, len(n.tallies))}
	for _, pod := range n.pods {
		if pod.Load.DaemonSet {
			b.tallyPod(measured, pod, +1)
		} else if usage := n.report.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]; usage.Prod {
			for i, name := range b.settings.Resources {
				measured.tallies[i].prod.add(usage.Usage.Of(name))
			}
		}
	}
	return measured
}

// idleGang returns the gang for whose members alone the node is idle, if any.
func (b *Books) idleGang(n *node, c check) model.GangID {
	if gang := n.soleGang(); gang != "" && b.underHalf(b.asMeasured(n), c) {
		return gang
	}
	return ""
}

type idleKey struct {
	gang model.GangID
	pods audience
}

func (b *Books) setIdleFor(n *node, pods audience, gang model.GangID) {
	if old := (idleKey{n.idleFor[pods], pods}); old.gang != "" && b.idleNodes[old].Delete(n.slot).Len() == 0 {
		delete(b.idleNodes, old)
	}
	if n.idleFor[pods] = gang; gang != "" {
		key := idleKey{gang, pods}
		if b.idleNodes[key] == nil {
			b.idleNodes[key] = sets.New[int]()
		}
		b.idleNodes[key].Insert(n.slot)
	}
}

// IdleForGang reports whether the node in a slot passes a pod for the sake of its
// gang. That verdict does not hold for other demands with the same key.
func (b *Books) IdleForGang(slot int, d *Demand) bool {
	return d.gang != "" && b.nodes[slot].idleFor[d.audience] == d.gang
}

// GangMatters reports whether some node passes a pod only because it is idle for its gang.
func (b *Books) GangMatters(d *Demand) bool {
	if d.gang == "" {
		return false
	}
	stranger := *d
	stranger.gang = ""
	for slot := range b.idleNodes[idleKey{d.gang, d.audience}] {
		if _, verdict := b.Judge(slot, &stranger); verdict != Passes {
			return true
		}
	}
	return false
}
