package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// membership is all that decides where and how a pod is counted.
type membership struct {
	// namespace is set only if label is not.
	label, namespace string
	nonPreemptible   bool
	// reserved marks the stand-in of a Reservation that is charged.
	reserved bool
}

func (b *Books) membershipOf(pod *model.Pod) membership {
	member := membership{
		label:          pod.Quota.Name,
		nonPreemptible: pod.Quota.NonPreemptible,
		reserved:       pod.Reservation != nil && b.settings.ChargeReservations,
	}
	if member.label == "" {
		member.namespace = pod.Object.Namespace
	}
	return member
}

// seat is a membership looked up in one tree.
type seat struct {
	// node is nil for pods that no quota limits.
	node *node
	// protected pods cannot be evicted, and so must fit the min.
	protected bool
}

func (t *tree) seatOf(member membership) seat {
	var n *node
	if member.label != "" {
		n = t.byName[member.label]
	} else if !t.settings.DisableDefault {
		n = t.byNamespace[member.namespace]
	}
	if n == nil || n == t.root {
		if t.settings.DisableDefault {
			return seat{}
		}
		n = t.fallback
	}
	return seat{node: n, protected: member.nonPreemptible || member.reserved && !n.quota.BuiltIn()}
}

// account returns nil if the resource is free.
func (s seat) account(resource corev1.ResourceName) *account {
	if s.node == nil {
		return nil
	}
	return s.node.account(resource)
}

func (s seat) post(resource corev1.ResourceName, demand, used wide) {
	if a := s.account(resource); a != nil {
		a.post(demand, used, s.protected)
	}
}

// group sums up the pods of one membership, in every resource they request, so
// that no edit of the quotas has to visit a pod.
type group struct {
	// seat is valid while the books have a tree.
	seat    seat
	tallies []tally
}

type tally struct {
	resource     corev1.ResourceName
	demand, used wide
}

// post adds a claim to demand and to use, each so many times: 1, 0 or -1.
func (b *Books) post(c *claim, demands, uses int64) {
	if c == nil || len(c.amounts) == 0 {
		return
	}
	g := b.groups[c.member]
	if g == nil {
		g = &group{tallies: make([]tally, 0, len(c.amounts))}
		if b.tree != nil {
			g.seat = b.tree.seatOf(c.member)
		}
		b.groups[c.member] = g
	}
	for _, a := range c.amounts {
		demand, used := widen(demands*a.value), widen(uses*a.value)
		g.add(a.resource, demand, used)
		if b.tree != nil {
			g.seat.post(a.resource, demand, used)
		}
	}
	if len(g.tallies) == 0 {
		delete(b.groups, c.member)
	}
}

func (g *group) add(resource corev1.ResourceName, demand, used wide) {
	for i := range g.tallies {
		if t := &g.tallies[i]; t.resource == resource {
			if t.demand, t.used = t.demand.plus(demand), t.used.plus(used); t.demand == (wide{}) {
				g.tallies = slices.Delete(g.tallies, i, i+1)
			}
			return
		}
	}
	g.tallies = append(g.tallies, tally{resource: resource, demand: demand, used: used})
}
