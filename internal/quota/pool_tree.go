package quota

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// poolTree is the tree of one pool. Its top has two children: the root and the strays.
type poolTree struct {
	*declaredPool
	top, root *node
}

// plantPools gives each pool a top and a root, which is the quota of its name if there is one.
func (t *tree) plantPools(pools []*declaredPool) {
	for _, declared := range pools {
		p := &poolTree{declaredPool: declared, root: t.byName[string(declared.name)]}
		if p.root == nil {
			p.root = t.add(declared.Root)
		}
		p.top = &node{quota: declared.Root, link: linked, pool: p}
		p.top.top, p.root.pool = p.top, p
		for _, fault := range declared.Faults.Blocking() {
			p.root.block(fault.Field+" of ElasticQuotaProfile "+declared.String(), "%s", fault.Problem)
		}
		t.pools, t.poolsByName[p.name] = append(t.pools, p), p
		for _, id := range []string{declared.Root.TreeID, p.root.quota.TreeID} {
			if id != "" && t.poolsByTreeID[id] == nil {
				t.poolsByTreeID[id] = p
			}
		}
	}
}

func (n *node) isPoolRoot() bool { return n.pool != nil && n == n.pool.root }

// poolName is that of the pool whose nodes the quota shares.
func (n *node) poolName() model.PoolName {
	if n.top == nil || n.top.pool == nil {
		return model.Unpooled
	}
	return n.top.pool.name
}

// parentOfRoot ignores the label, since a pool is part of no other tree.
func (p *poolTree) parentOfRoot() *node {
	if p.root.quota.Parent != "" {
		p.root.warn(model.LabelField(keys.LabelQuotaParent), "is ignored on the root of a pool")
	}
	return p.top
}

// sizeOf returns what a pool's tree shares of a resource, in the units of the books.
func (t *tree) sizeOf(p *poolTree, resource corev1.ResourceName) (size int64, offered bool) {
	total, offered := t.stockOf(p.capacity, resource)
	size, _ = portion(total.clamped(), p.Ratio, widen(model.WholePool))
	return size - size%unitOf(&t.settings, resource), offered
}

// openInRoot lets a pool's root count a resource. It is guaranteed the whole pool.
func (t *tree) openInRoot(root *node, resource corev1.ResourceName) *account {
	unit := unitOf(&t.settings, resource)
	a := &account{resource: resource, unit: unit, max: math.MaxInt64, weight: 1, hasMin: true, lends: !t.settings.GuaranteeUsage}
	if limit := root.quota.Max[resource]; root.limitsPool(resource) {
		a.max = inUnits(limit, unit)
	}
	size, _ := t.sizeOf(root.pool, resource)
	a.min = min(size, a.max)
	return t.open(root, a)
}

// managerMax is the max that Koordinator's manager gives the root of a pool, to mean none.
const managerMax = math.MaxInt64 / 2000

func (n *node) limitsPool(resource corev1.ResourceName) bool {
	limit, listed := n.quota.Max[resource]
	return listed && limit < managerMax
}

// finishPools comes after all quotas are linked, when it is known what each tree counts.
func (t *tree) finishPools() {
	if len(t.pools) == 0 {
		return
	}
	for _, p := range t.pools {
		if len(p.root.accounts) == 0 {
			t.openInRoot(p.root, corev1.ResourceCPU)
			t.openInRoot(p.root, corev1.ResourceMemory)
		}
		t.addStrays(p.top)
	}
	t.addStrays(t.root)
}

// straysQuota has a name that no object can have.
var straysQuota = &model.ElasticQuota{Ref: model.Ref{Kind: model.KindElasticQuota, Name: "<strays>"}}

// addStrays gives a tree the quota that pays for pods which run on its nodes and belong
// in another. It has no min and no share, so all of it can be reclaimed.
func (t *tree) addStrays(top *node) {
	n := &node{quota: straysQuota, parent: top, top: top, depth: 1, index: len(t.nodes), link: linked}
	t.nodes, t.movedAt, top.strays = append(t.nodes, n), append(t.movedAt, 0), n
	for _, above := range top.accounts {
		t.open(n, &account{resource: above.resource, unit: above.unit, max: math.MaxInt64, lends: true, capOnly: above.resource == corev1.ResourcePods})
	}
}

func (n *node) isStrays() bool { return n.quota == straysQuota }

// admitsMainTree reports whether the quotas that are in no pool may use the pool's nodes too.
func (t *tree) admitsMainTree(p *poolTree) bool {
	return !t.settings.IsolateTenants || p.root.quota.OverlapsMainTree
}

// takenFromMainTree is how much of a resource the pool leaves the main tree without.
func (t *tree) takenFromMainTree(p *poolTree, resource corev1.ResourceName, cluster capacity) wide {
	switch {
	case p.root.quota.OverlapsMainTree:
		return wide{}
	case t.admitsMainTree(p):
		size, _ := t.sizeOf(p, resource)
		return widen(size)
	}
	// The names of other vendors stand for these cards only where no node has that name.
	if _, offered := p.capacity[resource]; !offered && isVendorName(resource) && cluster[resource].nodes > 0 {
		return wide{}
	}
	total, _ := t.stockOf(p.capacity, resource)
	return total
}

// rootResources lists what a pool's root counts before any quota is below it.
func (p *poolTree) rootResources() []corev1.ResourceName {
	resources := slices.AppendSeq(slices.Clone(p.Resources), maps.Keys(p.root.quota.Max))
	slices.Sort(resources)
	return slices.Compact(resources)
}

// up is the parent, but skips the root of a pool, whose min guarantees nothing to anyone.
func (a *account) up() *account {
	if a.parent.node.isPoolRoot() {
		return a.parent.parent
	}
	return a.parent
}
