// Package reservation holds the rules of Reservations: who may use one, how
// much of it is left, and what its status should say.
//
// A node's ledger counts the full requests of every pod, owner or not, plus the
// remainder of every Reservation. So nothing is counted twice, and what an
// owner takes beyond its Reservation is not lost.
package reservation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	schedulingv1alpha1 "github.com/berth/berth/api/scheduling/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// Books records the Reservations that hold room and the pods that use them.
// Its answers do not depend on the order in which they came. It is not safe
// for concurrent use, even by readers.
type Books struct {
	settings model.ReservationSettings
	infos    map[types.UID]*Info
	// owners is keyed by Reservation, then by pod. It is kept apart from
	// infos because either may come first.
	owners map[types.UID]map[types.UID]owner
	// policies counts the open Reservations on each node.
	policies   map[policyKey]int
	index      index
	matchCache matchCache
}

type owner struct {
	pod      *model.Pod
	nodeName string
}

type policyKey struct {
	slot int
	set  bool
	// onlyIn is set for a tenant's placeholders, which keep no other team's Reservation away.
	onlyIn string
}

// NewBooks returns empty books.
func NewBooks(settings model.ReservationSettings) *Books {
	return &Books{
		settings: settings,
		infos:    map[types.UID]*Info{},
		owners:   map[types.UID]map[types.UID]owner{},
		policies: map[policyKey]int{},
		index:    newIndex(),
	}
}

// Add records that a Reservation holds room on node, in place of any room
// that it had. Until standIn has a NodeName, no pod can use that room.
func (b *Books) Add(standIn *model.Pod, node *model.Node, slot int) *Info {
	b.Remove(standIn.UID)
	info := b.newInfo(standIn, node, slot)
	for _, o := range b.owners[standIn.UID] {
		if o.nodeName == info.nodeName {
			info.owners++
			info.use(o.pod.Requests, +1)
		}
	}
	info.settle()
	b.infos[standIn.UID] = info
	b.countPolicy(info, +1)
	if info.available() {
		b.index.add(info)
		b.matchCache.noteChange(info)
	}
	return info
}

// Remove undoes [Books.Add]. The Reservation's owners stay on record.
func (b *Books) Remove(uid types.UID) {
	info := b.infos[uid]
	if info == nil {
		return
	}
	if info.available() {
		b.index.remove(info)
		b.matchCache.noteChange(info)
	}
	b.countPolicy(info, -1)
	delete(b.infos, uid)
	if len(b.infos) == 0 {
		b.index, b.matchCache = newIndex(), matchCache{}
	}
}

// Get returns nil if the Reservation holds no room.
func (b *Books) Get(uid types.UID) *Info { return b.infos[uid] }

// AddOwner records that pod uses a Reservation, and is bound or being bound to
// nodeName. It counts only while the Reservation holds room on that node. An
// earlier record of the pod is replaced, and a finished pod leaves none.
func (b *Books) AddOwner(reservation types.UID, pod *model.Pod, nodeName string) {
	b.RemoveOwner(reservation, pod.UID)
	if pod.Finished {
		return
	}
	if b.owners[reservation] == nil {
		b.owners[reservation] = map[types.UID]owner{}
	}
	b.owners[reservation][pod.UID] = owner{pod: pod, nodeName: nodeName}
	if info := b.infos[reservation]; info != nil && info.nodeName == nodeName {
		info.use(pod.Requests, +1)
		b.countOwner(info, +1)
	}
}

// RemoveOwner undoes [Books.AddOwner].
func (b *Books) RemoveOwner(reservation, pod types.UID) {
	o, found := b.owners[reservation][pod]
	if !found {
		return
	}
	delete(b.owners[reservation], pod)
	if len(b.owners[reservation]) == 0 {
		delete(b.owners, reservation)
	}
	if info := b.infos[reservation]; info != nil && info.nodeName == o.nodeName {
		info.use(o.pod.Requests, -1)
		b.countOwner(info, -1)
	}
}

func (b *Books) countOwner(info *Info, delta int) {
	b.countPolicy(info, -1)
	info.owners += delta
	b.countPolicy(info, +1)
	info.settle()
	if info.once && info.available() {
		b.matchCache.noteChange(info)
	}
}

// PolicyConflict reports whether placing standIn on a node would put a
// Reservation without an allocate policy beside one that has one. Placements
// in flight count, so that a gang cannot conflict with itself.
func (b *Books) PolicyConflict(standIn *model.Pod, slot int) bool {
	set := !hasPolicy(standIn)
	return b.policies[policyKey{slot: slot, set: set}] > 0 || b.policies[policyKey{slot: slot, set: set, onlyIn: standIn.Object.Namespace}] > 0
}

func (b *Books) countPolicy(info *Info, delta int) {
	if !info.sound || info.claimed() {
		return
	}
	key := policyKey{slot: info.Slot, set: hasPolicy(info.StandIn), onlyIn: info.StandIn.Reservation.OnlyIn}
	if b.policies[key] += delta; b.policies[key] == 0 {
		delete(b.policies, key)
	}
}

func hasPolicy(standIn *model.Pod) bool {
	return standIn.Placeholder != nil || standIn.Reservation.Policy != schedulingv1alpha1.AllocatePolicyUnset
}

// Ignores reports whether a resource is skipped when an owner is fitted into a
// Reservation.
func (b *Books) Ignores(name corev1.ResourceName) bool {
	group, _, grouped := strings.Cut(string(name), "/")
	return slices.Contains(b.settings.IgnoredResources, name) ||
		grouped && slices.Contains(b.settings.IgnoredResourceGroups, group)
}
