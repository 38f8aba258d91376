package quota

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// charge is what a pod asks of its quota. It is immutable.
type charge struct {
	member membership
	// amounts are positive, and ordered by resource.
	amounts []amount
	// gpus is the requests, if they are for GPUs that are counted under every name.
	gpus model.Resources
	// cards is the hundredths of cards in it, under any name.
	cards int64
}

type amount struct {
	resource corev1.ResourceName
	value    int64
}

// entry is one pod. Equal charges of an entry are the same pointer.
type entry struct {
	// pod is the version that waiting was made from.
	pod             *model.Pod
	waiting, placed *charge
	// drawn is what the pod was last admitted to take over from a Reservation.
	drawn *charge
}

// SetDemand counts a waiting pod or stand-in as demand, in place of any earlier version.
func (b *Books) SetDemand(pod *model.Pod) {
	if len(b.inColumns) > 0 {
		b.setColumn(columnKey{pod.UID, inactive}, nil)
	}
	e := b.entry(pod.UID)
	e.pod = pod
	if b.update(e, b.chargeOf(b.awaitedPool(pod), pod, pod.Requests, e), e.placed) {
		b.version++
	}
}

// RemoveDemand undoes [Books.SetDemand], [Books.SetInactive] and [Books.Assign].
func (b *Books) RemoveDemand(uid types.UID) {
	delete(b.assigned, uid)
	if len(b.inColumns) > 0 {
		b.setColumn(columnKey{uid, inactive}, nil)
		b.StopAwaiting(uid)
	}
	b.dropDemand(uid)
}

func (b *Books) dropDemand(uid types.UID) {
	e := b.entries[uid]
	if e == nil || e.waiting == nil {
		return
	}
	e.pod, e.drawn = nil, nil
	if b.update(e, nil, e.placed) {
		b.version++
	}
	if e.placed == nil {
		delete(b.entries, uid)
	}
}

// Charge counts a pod on a node, or the unused part of a Reservation, as used
// and as demand, in place of any earlier charge.
func (b *Books) Charge(pod *model.Pod, amount model.Resources) {
	b.ChargeIn(b.awaitedPool(pod), pod, amount)
}

// ChargeIn is [Books.Charge] for a node of that pool.
func (b *Books) ChargeIn(pool model.PoolName, pod *model.Pod, amount model.Resources) {
	if pod.Reservation != nil && !b.settings.ChargeReservations {
		amount = nil
	}
	e := b.entry(pod.UID)
	if b.update(e, e.waiting, b.chargeOf(pool, pod, amount, e)) {
		b.version++
	}
}

// Release undoes [Books.Charge].
func (b *Books) Release(uid types.UID) {
	e := b.entries[uid]
	if e == nil || e.placed == nil {
		return
	}
	if b.update(e, e.waiting, nil) {
		b.version++
	}
	if e.waiting == nil {
		delete(b.entries, uid)
	}
}

// ReleaseAt says when a terminating pod stops being charged. It returns false
// if the pod is charged for as long as it exists.
func ReleaseAt(pod *model.Pod, settings model.QuotaSettings) (time.Time, bool) {
	deletion := pod.Object.DeletionTimestamp
	switch {
	case deletion == nil:
		return time.Time{}, false
	case settings.IgnoreTerminatingPodsAtOnce:
		// The timestamp lies ahead, by the grace period. The zero time has passed on every clock.
		return time.Time{}, true
	case settings.IgnoreTerminatingPods:
		const century = 100 * 365 * 24 * 60 * 60 // keeps the duration from overflowing
		grace := min(ptr.Deref(pod.Object.DeletionGracePeriodSeconds, 0), century)
		return deletion.Add(time.Duration(grace) * time.Second), true
	}
	return time.Time{}, false
}

func (b *Books) entry(uid types.UID) *entry {
	e := b.entries[uid]
	if e == nil {
		e = &entry{}
		b.entries[uid] = e
	}
	return e
}

// update replaces an entry's charges, and reports whether that may have freed anything.
func (b *Books) update(e *entry, waiting, placed *charge) (freed bool) {
	before, usedBefore := e.counted()
	e.waiting, e.placed = waiting, placed
	after, usedAfter := e.counted()
	if before != after {
		b.post(after, 1, usedAfter)
		b.post(before, -1, -usedBefore)
		return before != nil
	}
	if usedAfter != usedBefore {
		b.post(after, 0, usedAfter-usedBefore)
	}
	return usedAfter < usedBefore
}

// counted returns the charge that is demand, and 1 if it is also used.
func (e *entry) counted() (c *charge, uses int64) {
	if e.placed != nil {
		return e.placed, 1
	}
	return e.waiting, 0
}

// chargeOf reuses a charge of e, which may be nil, if one is equal.
func (b *Books) chargeOf(pool model.PoolName, pod *model.Pod, requests model.Resources, e *entry) *charge {
	member, amounts := b.membershipIn(pool, pod), byResource(b.amountsOf(pod, requests))
	if e != nil {
		for _, c := range [...]*charge{e.waiting, e.placed} {
			if c != nil && c.member == member && slices.Equal(c.amounts, amounts) {
				return c
			}
		}
	}
	c := &charge{member: member, amounts: slices.Clone(amounts), cards: b.cards.cardsIn(amounts, requests)}
	if b.settings.IsolateTenants && c.of(keys.ResourceGPU) > 0 {
		c.gpus = requests
	}
	return c
}

func byResource(amounts []amount) []amount {
	slices.SortFunc(amounts, func(x, y amount) int { return cmp.Compare(x.resource, y.resource) })
	return amounts
}

// amountsOf returns what is chargeable of requests, in a buffer that the next call reuses.
func (b *Books) amountsOf(pod *model.Pod, requests model.Resources) []amount {
	b.amounts = b.amounts[:0]
	gpus := false
	for resource, value := range requests {
		if b.settings.IsolateTenants && isGPU(resource) {
			gpus = true
			continue
		}
		if b.settings.IgnorePodOverhead {
			value -= model.AmountOf(resource, pod.Object.Spec.Overhead[resource])
		}
		if value > 0 {
			b.amounts = append(b.amounts, amount{resource: resource, value: value})
		}
	}
	if gpus {
		b.amounts = b.cards.appendGPUs(b.amounts, requests)
	}
	if b.settings.IsolateTenants && pod.Reservation == nil {
		b.amounts = append(b.amounts, amount{resource: corev1.ResourcePods, value: 1})
	}
	return b.amounts
}

func (c *charge) of(resource corev1.ResourceName) int64 {
	for _, a := range c.amounts {
		if a.resource == resource {
			return a.value
		}
	}
	return 0
}
