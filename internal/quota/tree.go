package quota

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// tree is all quotas linked up: the main tree and any separate ones. Its shape
// never changes; an edit builds a new one.
type tree struct {
	settings model.QuotaSettings

	// nodes has every quota, oldest first. Where two want one name, namespace
	// or tree, the first wins.
	nodes  []*node
	byKey  map[objectKey]*node
	byName map[string]*node
	flat   flatQuotas
	// byNamespace says where unlabelled pods go, and byPoolAndNamespace where they go in each pool.
	byNamespace        map[string]*node
	byPoolAndNamespace map[poolAndNamespace]*node
	// root holds the supply of the main tree, and tops that of each separate tree that is no pool.
	root, fallback *node
	tops           map[string]*node
	pools          []*poolTree
	poolsByName    map[model.PoolName]*poolTree
	poolsByTreeID  map[string]*poolTree

	// revision moves with every figure.
	revision  uint64
	weighedAt time.Time
	// movedAt has, for each of nodes, the mark at which its figures last moved.
	movedAt []Mark
	mark    Mark
	// parents are the accounts that have children.
	parents []*account
	// strict lists the quotas whose faults depend on their use.
	strict []*node
	// faultsTaken is false while any other quota's faults may have changed.
	faultsTaken bool
	// borrowers is a buffer that each division reuses.
	borrowers []borrower
}

type poolAndNamespace struct {
	pool      model.PoolName
	namespace string
}

// node is a quota in its place, or the top of a tree.
type node struct {
	quota  *model.ElasticQuota
	parent *node
	depth  int
	// index is its place in the tree's nodes. The top of a separate tree has none, and counts as the first.
	index int
	// top is nil where a fault cuts the path.
	top      *node
	accounts []*account
	// pool is set on the top and the root of a pool.
	pool *poolTree
	// strays is set on the top of the main tree and of each pool, if there are pools.
	strays *node
	// stored is false for a built-in quota that has no object.
	stored bool
	// builtIn marks the root, system and default quotas.
	builtIn bool
	link    linkState

	faults model.Faults
	// broken is the quota, this one or an ancestor, with a blocking fault.
	broken *node
	// compared says that the figures were last compared with this version of the object.
	compared bool

	// using is as of the last sample. divisors are as of the last weighing, and leave out 1.
	using    rates
	divisors map[corev1.ResourceName]float64
}

func newTree(settings model.QuotaSettings, objects map[objectKey]*model.ElasticQuota, pools []*declaredPool) *tree {
	t := &tree{
		settings:    settings,
		byKey:       make(map[objectKey]*node, len(objects)),
		byName:      make(map[string]*node, len(objects)),
		byNamespace: map[string]*node{},
		tops:        map[string]*node{},
		revision:    1,

		byPoolAndNamespace: map[poolAndNamespace]*node{},
		poolsByName:        map[model.PoolName]*poolTree{},
		poolsByTreeID:      map[string]*poolTree{},
	}
	for _, q := range slices.SortedFunc(maps.Values(objects), t.bySeniority) {
		t.add(q).stored = true
	}
	for _, object := range BuiltIn(settings) {
		if t.byName[object.Name] == nil {
			t.add(model.ParseElasticQuota(object))
		}
	}
	t.root, t.fallback = t.byName[keys.RootQuota], t.byName[keys.DefaultQuota]
	t.root.top, t.root.link = t.root, linked

	t.plantPools(pools)
	t.findTreeRoots()
	for _, n := range t.nodes {
		t.link(n)
	}
	t.finishPools()
	t.assignNamespaces()
	t.gatherChildren()
	t.checkMins()
	return t
}

// bySeniority puts the built-in quotas of the configured namespace first, and
// then the oldest.
func (t *tree) bySeniority(x, y *model.ElasticQuota) int {
	rank := func(q *model.ElasticQuota) int {
		if t.isBuiltIn(q) {
			return 0
		}
		return 1
	}
	if order := cmp.Or(rank(x)-rank(y), x.Created.Compare(y.Created)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
}

func (t *tree) isBuiltIn(q *model.ElasticQuota) bool {
	return q.HasBuiltInName() && q.Namespace == t.settings.Namespace
}

func (t *tree) add(q *model.ElasticQuota) *node {
	n := &node{quota: q, index: len(t.nodes), builtIn: t.isBuiltIn(q), faults: slices.Clone(q.Faults)}
	t.nodes, t.movedAt = append(t.nodes, n), append(t.movedAt, 0)
	t.byKey[keyOf(q.Ref)] = n
	if q.HasBuiltInName() && !n.builtIn {
		n.block("metadata.name", "the name is taken by the built-in quota of namespace %s", t.settings.Namespace)
	} else if first := t.byName[q.Name]; first != nil {
		n.block("metadata.name", "the name is taken by %s", first.quota.Ref)
	} else if first := t.flatQuotaRivalling(n); first != nil {
		n.block("metadata.namespace", "has the older quota %s, which alone counts", first.quota.Ref.Name)
	} else {
		t.byName[q.Name] = n
	}
	if len(q.StrictMax) > 0 {
		t.strict = append(t.strict, n)
	}
	return n
}

func (t *tree) assignNamespaces() {
	for _, n := range t.nodes {
		for _, namespace := range n.quota.Namespaces {
			key := poolAndNamespace{n.poolName(), namespace}
			if first := t.byPoolAndNamespace[key]; first != nil && n.isFlat() {
				if n.broken == nil {
					n.warn("metadata.namespace", "is already served by quota %s, which keeps it", first.quota.Name)
				}
			} else if first != nil {
				n.warn(model.AnnotationField(keys.AnnotationQuotaNamespaces),
					"namespace %.63q is already listed by quota %s, which keeps it", namespace, first.quota.Name)
			} else if n != t.root {
				t.byPoolAndNamespace[key], t.byNamespace[namespace] = n, cmp.Or(t.byNamespace[namespace], n)
			}
		}
	}
	for _, n := range t.nodes {
		if n.quota.Name == n.quota.Namespace && n != t.root {
			t.byPoolAndNamespace[poolAndNamespace{n.poolName(), n.quota.Name}], t.byNamespace[n.quota.Name] = n, n
		}
	}
}

// openAccounts gives a quota, whose parent has its own, an account for each
// resource that it counts.
func (t *tree) openAccounts(n *node) {
	if n.isPoolRoot() {
		for _, resource := range n.pool.rootResources() {
			t.openInRoot(n, resource)
		}
		return
	}
	q := n.quota
	limits := maps.Clone(q.Max)
	if n.parent != nil && n.parent != n.top {
		t.reconcileResources(n, limits)
	} else if n.isFlat() {
		t.addGuaranteedResources(limits)
	}
	for _, resource := range limits.Names() {
		unit := unitOf(&t.settings, resource)
		a := &account{
			resource: resource, unit: unit,
			min: inUnits(q.Min[resource], unit), max: inUnits(limits[resource], unit),
			lends: q.Lends && !t.settings.GuaranteeUsage, builtIn: n.builtIn,
		}
		_, a.hasMin = q.Min[resource]
		a.capOnly = resource == corev1.ResourcePods && a.min == 0
		var weighted bool
		if a.weight, weighted = q.Weight[resource]; !weighted && n.isFlat() {
			a.weight = 1
		} else if !weighted {
			a.weight = limits[resource]
		}
		t.open(n, a)
	}
}

// open makes an account the quota's, and returns it.
func (t *tree) open(n *node, a *account) *account {
	a.node, a.tree, a.parent = n, t, t.accountAbove(n, a.resource)
	a.listedWeight = a.weight
	n.accounts = append(n.accounts, a)
	for moved := a; moved.restake(); {
		moved = moved.parent
	}
	return a
}

func (t *tree) accountAbove(n *node, resource corev1.ResourceName) *account {
	for above := n.parent; above != nil; above = above.parent {
		if a := above.account(resource); a != nil {
			return a
		}
		if above.isPoolRoot() {
			return t.openInRoot(above, resource)
		}
	}
	if n.top == nil {
		return nil
	}
	unit := unitOf(&t.settings, resource)
	a := &account{
		resource: resource, unit: unit, node: n.top, tree: t, max: math.MaxInt64, lends: true,
		supply: &supply{total: widen(inUnits(n.top.quota.TreeTotal[resource], unit)), offered: true},
	}
	if p := n.top.pool; p != nil {
		size, offered := t.sizeOf(p, resource)
		a.supply = &supply{total: widen(size), offered: offered, allOfNodes: p.Ratio == model.WholePool}
	}
	n.top.accounts = append(n.top.accounts, a)
	return a
}

func (t *tree) gatherChildren() {
	byName := slices.SortedFunc(maps.Values(t.byName), func(x, y *node) int { return cmp.Compare(x.quota.Name, y.quota.Name) })
	for _, n := range t.nodes {
		if n.isStrays() {
			byName = append(byName, n)
		}
	}
	for _, n := range byName {
		for _, a := range n.accounts {
			if a.parent != nil && !a.builtIn {
				if a.parent.children = append(a.parent.children, a); len(a.parent.children) == 1 {
					t.parents = append(t.parents, a.parent)
				}
				a.parent.mins = a.parent.mins.plus(widen(a.min))
				a.noteWithholding()
			}
		}
	}
}

// setCapacity supplies the main tree with what the others leave of the nodes.
func (t *tree) setCapacity(cluster capacity) {
	t.revision++
	for _, a := range t.root.accounts {
		before := a.overcommitted()
		a.supply.total, a.supply.offered = t.stockOf(cluster, a.resource)
		a.supply.allOfNodes = len(t.tops) == 0 && (len(t.pools) == 0 || t.settings.IsolateTenants)
		a.divided = false // even an equal supply divides differently once it is offered
		for _, top := range t.tops {
			if !top.quota.OverlapsMainTree {
				a.supply.total = a.supply.total.minus(widen(inUnits(top.quota.TreeTotal[a.resource], a.unit)))
			}
		}
		for _, p := range t.pools {
			a.supply.total = a.supply.total.minus(t.takenFromMainTree(p, a.resource, cluster))
		}
		if a.overcommitted() != before {
			t.faultsTaken = false
		}
	}
}

// account returns nil for a resource that the quota does not count.
func (n *node) account(resource corev1.ResourceName) *account {
	for _, a := range n.accounts {
		if a.resource == resource {
			return a
		}
	}
	return nil
}

// path names the quotas from the top of the tree down to n.
func (n *node) path() []string {
	var names []string
	for ; n != nil && n != n.top; n = n.parent {
		names = append(names, n.quota.Name)
	}
	slices.Reverse(names)
	return names
}
