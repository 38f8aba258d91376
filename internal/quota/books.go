// Package quota keeps the books of elastic quota trees: what each quota asks
// for, uses and may use.
//
// Pods are summed by what decides their membership, apart from any tree. The
// tree is derived from those sums and the quota objects, when first needed
// after an edit. It has one account for each quota and resource, and a change
// of demand or use touches only the accounts on one path to the top.
package quota

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// Books holds all quotas, and the demand and use of all pods. It is not safe
// for concurrent use: even its questions fill caches.
type Books struct {
	settings model.QuotaSettings

	objects   map[objectKey]*model.ElasticQuota
	capacity  capacity
	entries   map[types.UID]*entry
	groups    map[membership]*group
	inColumns map[columnKey]*charge
	cards     cardSizes
	meters    map[model.Ref]*meter

	profiles map[objectKey]*model.Pool
	// pools has the oldest first. While there is none, pooled and assigned are empty.
	pools    []*declaredPool
	pooled   map[string]pooledNode
	assigned map[types.UID]model.PoolName

	// tree is nil after an edit. Read it through current.
	tree    *tree
	version uint64
	// capacityVersion moves with what the nodes offer.
	capacityVersion uint64
	// faults is what TakeFaults has handed out.
	faults map[model.Ref]model.Faults

	// Buffers that keep the calls made for every pod from allocating.
	amounts []amount
	checks  []check
}

// capacity is what some nodes offer.
type capacity map[corev1.ResourceName]stock

// stock is what they offer of one resource.
type stock struct {
	total wide
	nodes int
}

// NewBooks returns books that know the built-in quotas only.
func NewBooks(settings model.QuotaSettings) *Books {
	return &Books{
		settings:  settings,
		objects:   map[objectKey]*model.ElasticQuota{},
		capacity:  capacity{},
		entries:   map[types.UID]*entry{},
		groups:    map[membership]*group{},
		inColumns: map[columnKey]*charge{},
		cards:     cardSizes{},
		meters:    map[model.Ref]*meter{},
		profiles:  map[objectKey]*model.Pool{},
		pooled:    map[string]pooledNode{},
		assigned:  map[types.UID]model.PoolName{},
		faults:    map[model.Ref]model.Faults{},
	}
}

// Version moves whenever something happens that could relieve a refusal.
func (b *Books) Version() uint64 { return b.version }

// Rewind takes the version back, once all that has moved it since has been undone.
func (b *Books) Rewind(version uint64) { b.version = version }

// SetQuota adds or replaces a quota, and reports whether any rule changed.
func (b *Books) SetQuota(q *model.ElasticQuota) (changed bool) {
	key := keyOf(q.Ref)
	old := b.objects[key]
	b.objects[key] = q
	if old == nil || !old.SameRules(q) {
		b.edited()
		return true
	}
	if b.tree != nil {
		n := b.tree.byKey[key]
		n.quota, n.compared = q, false
	}
	return false
}

// RemoveQuota forgets a quota, unless a namesake has already replaced it.
func (b *Books) RemoveQuota(q *model.ElasticQuota) {
	if old := b.objects[keyOf(q.Ref)]; old != nil && old.UID == q.UID {
		delete(b.objects, keyOf(q.Ref))
		b.edited()
	}
}

// objectKey is a reference without its UID.
type objectKey model.Ref

func keyOf(ref model.Ref) objectKey {
	return objectKey{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

func (b *Books) edited() {
	b.tree = nil
	b.version++
}

// AddCapacity adds one node's allocatable resources to the cluster's.
func (b *Books) AddCapacity(allocatable model.Resources) { b.changeCapacity(allocatable, 1) }

// RemoveCapacity undoes [Books.AddCapacity].
func (b *Books) RemoveCapacity(allocatable model.Resources) { b.changeCapacity(allocatable, -1) }

func (c capacity) add(allocatable model.Resources, nodes int, gpusByAnyName bool) {
	offer := func(name corev1.ResourceName, value int64) {
		s := c[name]
		s.total = s.total.plus(widen(int64(nodes) * value))
		if s.nodes += nodes; s.nodes == 0 {
			delete(c, name)
		} else {
			c[name] = s
		}
	}
	for name, value := range allocatable {
		offer(name, value)
	}
	if percent := percentOf(allocatable); percent > 0 && gpusByAnyName {
		offer(anyGPU, percent)
	}
}

func (b *Books) changeCapacity(allocatable model.Resources, nodes int) {
	b.capacity.add(allocatable, nodes, b.settings.IsolateTenants)
	if b.cards.count(allocatable, nodes) && b.settings.IsolateTenants {
		b.recountGPUs()
	}
	if b.tree != nil {
		b.tree.setCapacity(b.capacity)
	}
	b.version++
	b.capacityVersion++
}

// current returns the tree. Building it costs nothing per pod.
func (b *Books) current() *tree {
	if b.tree == nil {
		b.tree = newTree(b.settings, b.objects, b.pools)
		b.tree.setCapacity(b.capacity)
		b.dropMeters()
		for member, g := range b.groups {
			g.position = b.tree.positionOf(member)
			for _, t := range g.tallies {
				g.position.post(t.resource, t.demand, t.used)
			}
		}
	}
	return b.tree
}
