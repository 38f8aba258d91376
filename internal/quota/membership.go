package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// membership is all that decides where and how a pod is counted.
type membership struct {
	label, namespace string
	// pool is where it runs, or waits to.
	pool model.PoolName
	// vendor is the name under which it asks for whole GPUs, if it does.
	vendor         corev1.ResourceName
	nonPreemptible bool
	// standIn marks a Reservation, and anyNamespace one whose template names none.
	standIn, anyNamespace bool
	// system is set if its label names the system quota, and it is a system pod.
	system bool
	column column
}

func (b *Books) membershipOf(pod *model.Pod) membership { return b.membershipIn(b.poolOf(pod), pod) }

func (b *Books) membershipIn(pool model.PoolName, pod *model.Pod) membership {
	return membership{
		label: pod.Quota.Name, namespace: pod.Object.Namespace, pool: pool, vendor: vendorOf(pod),
		nonPreemptible: pod.Quota.NonPreemptible,
		standIn:        pod.Reservation != nil, anyNamespace: pod.Quota.AnyNamespace,
		system: pod.Quota.Name == keys.SystemQuota && b.settings.IsSystem(pod),
	}
}

// position is where a membership is counted in one tree.
type position struct {
	// node is nil for pods that no quota limits.
	node      *node
	objection objection
	// host is the top of the pool in which a pod of a built-in quota runs, or nil.
	host *node
	// protected pods cannot be evicted, and so must fit the min.
	protected bool
	standIn   bool
	// vendor is set if the quota has a limit for the very GPUs that the pod asks
	// for. Its limits for other vendors' then do not apply.
	vendor corev1.ResourceName
	column column
}

func (t *tree) positionOf(member membership) position {
	n, objection := t.quotaOf(member)
	s := position{node: n, objection: objection, standIn: member.standIn, column: member.column}
	if n == nil {
		return s
	}
	if p := t.poolsByName[member.pool]; p != nil && n.builtIn {
		s.host = p.top
	}
	s.protected = member.nonPreemptible || member.standIn && t.settings.ChargeReservations && !n.builtIn
	if member.vendor != "" && n.account(member.vendor) != nil {
		s.vendor = member.vendor
	}
	return s
}

// account returns nil if the resource is free.
func (s position) account(resource corev1.ResourceName) *account {
	if s.node == nil || s.vendor != "" && s.vendor != resource && isVendorName(resource) {
		return nil
	}
	return s.node.account(resource)
}

func (s position) post(resource corev1.ResourceName, demand, used wide) {
	if s.host != nil && s.column == noColumn {
		s.moveToHost(resource, used)
	}
	a := s.account(resource)
	switch {
	case a == nil:
	case s.column == noColumn:
		if a.post(demand, used, s.protected); s.standIn {
			a.ownSubmitted = a.ownSubmitted.minus(demand)
			a.addTo(reserved, used)
		}
	case s.column == inactive:
		if !s.standIn {
			a.ownSubmitted = a.ownSubmitted.plus(demand)
		}
	default:
		a.addTo(s.column, demand)
	}
}

// group sums up the pods of one membership, in every resource they request, so
// that no edit of the quotas has to visit a pod.
type group struct {
	// position is valid while the books have a tree.
	position position
	tallies  []tally
	// usedCards is in hundredths.
	usedCards wide
}

type tally struct {
	resource     corev1.ResourceName
	demand, used wide
}

// post adds a charge to demand and to use, each so many times: 1, 0 or -1.
func (b *Books) post(c *charge, demands, uses int64) {
	if c == nil || len(c.amounts) == 0 {
		return
	}
	g := b.groups[c.member]
	if g == nil {
		g = &group{tallies: make([]tally, 0, len(c.amounts))}
		if b.tree != nil {
			g.position = b.tree.positionOf(c.member)
		}
		b.groups[c.member] = g
	}
	g.usedCards = g.usedCards.plus(widen(uses * c.cards))
	for _, a := range c.amounts {
		demand, used := widen(demands*a.value), widen(uses*a.value)
		g.add(a.resource, demand, used)
		if b.tree != nil {
			g.position.post(a.resource, demand, used)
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
