package quota

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Attainable reports whether the pods together would fit the max of their
// quotas and of all ancestors, and the cluster or their tree, were it empty.
// Nothing is attainable in a quota with a blocking fault.
func (b *Books) Attainable(pods []*model.Pod) bool {
	t := b.current()
	byResource := make(totals[corev1.ResourceName], 0, usualTotals)
	byAccount := make(totals[*account], 0, usualTotals)
	for _, pod := range pods {
		seat := t.seatOf(b.membershipOf(pod))
		if seat.node != nil && seat.node.broken != nil {
			return false
		}
		for _, amount := range b.amountsOf(pod, pod.Requests) {
			byResource = byResource.plus(amount.resource, amount.value)
			for a := seat.account(amount.resource); a != nil && a.maxBinds(); a = a.parent {
				byAccount = byAccount.plus(a, amount.value)
				if a.builtIn {
					break // its pods may run on the nodes of any tree
				}
			}
		}
	}
	for _, total := range byResource {
		if total.sum.compare(b.capacity[total.key].total) > 0 {
			return false
		}
	}
	for _, total := range byAccount {
		if a := total.key; total.sum.exceeds(a.max) || a.pool != nil && total.sum.exceeds(a.pool.total.clamped()) {
			return false
		}
	}
	return true
}

// WithinMin reports whether the pods' quotas guarantee all that they count of
// them, on top of what is used. The built-in quotas guarantee nothing.
func (b *Books) WithinMin(pods []*model.Pod) bool {
	t := b.current()
	byAccount := make(totals[*account], 0, usualTotals)
	for _, pod := range pods {
		n := t.seatOf(b.membershipOf(pod)).node
		if n == nil || n.broken != nil || n.quota.BuiltIn() {
			return false
		}
		for _, amount := range b.amountsOf(pod, pod.Requests) {
			if a := n.account(amount.resource); a != nil {
				byAccount = byAccount.plus(a, amount.value)
			}
		}
	}
	for _, total := range byAccount {
		if total.key.used.plus(total.sum).exceeds(total.key.min) {
			return false
		}
	}
	return len(byAccount) > 0
}

// usualTotals is how many totals fit on the stack.
const usualTotals = 12

// totals adds up amounts under a few keys, for which a slice beats a map.
type totals[Key comparable] []struct {
	key Key
	sum wide
}

func (t totals[Key]) plus(key Key, value int64) totals[Key] {
	for i := range t {
		if t[i].key == key {
			t[i].sum = t[i].sum.plus(widen(value))
			return t
		}
	}
	return append(t, totals[Key]{{key: key, sum: widen(value)}}...)
}
