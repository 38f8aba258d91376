package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Home is the quota that a pod belongs to. Homes can be compared until the next
// edit of a quota.
type Home struct{ node *node }

// HomeOf returns a pod's quota.
func (b *Books) HomeOf(pod *model.Pod) Home {
	return Home{b.current().seatOf(b.membershipOf(pod)).node}
}

// Default reports whether it is the quota of pods that name no other.
func (h Home) Default() bool { return h.node != nil && h.node.quota.Name == keys.DefaultQuota }

// competes is false for the built-in quotas, which neither borrow nor reclaim.
func (h Home) competes() bool {
	return h.node != nil && h.node.broken == nil && !h.node.quota.BuiltIn()
}

func (h Home) String() string {
	if h.node == nil {
		return "<none>"
	}
	return h.node.quota.Name
}

// OnlyBuiltIn reports whether the cluster has no quota of its own.
func (b *Books) OnlyBuiltIn() bool {
	const builtIn = 3
	return len(b.current().nodes) <= builtIn
}

// Right is how far a job may take back what others have borrowed.
type Right uint8

const (
	// NoRight belongs to a job that would be a borrower itself.
	NoRight Right = iota
	// DownToShare lets it take what a quota uses beyond its share.
	DownToShare
	// DownToMin lets it take whatever a quota uses beyond its min, even in part.
	DownToMin
)

// RightOf returns the right of a job that needs these pods, which are set as demand.
func (b *Books) RightOf(pods []*model.Pod) Right {
	if b.WithinMin(pods) {
		return DownToMin
	}
	var byAccount totals[*account]
	for _, pod := range pods {
		home := b.HomeOf(pod)
		if !home.competes() || !b.settings.RuntimeQuota {
			return NoRight
		}
		for _, amount := range b.amountsOf(pod, pod.Requests) {
			if a := home.node.account(amount.resource); a != nil {
				byAccount = byAccount.plus(a, amount.value)
			}
		}
	}
	for _, total := range byAccount {
		if total.key.used.plus(total.sum).exceeds(total.key.runtime()) {
			return NoRight
		}
	}
	return DownToShare
}

// Reclaim adds up what evictions would take from other quotas, before any of
// the victims is released.
type Reclaim struct {
	books    *Books
	claimant Home
	taken    totals[*account]
}

// Reclaim starts from nothing taken.
func (b *Books) Reclaim(claimant Home) Reclaim { return Reclaim{books: b, claimant: claimant} }

// Take adds victims that can only go together, and returns the least right that
// allows it, or NoRight if none does. Only the resources that the claimant lacks
// count, and a quota that has too much of one of them is a borrower.
func (r *Reclaim) Take(victims []*model.Pod, lacking []corev1.ResourceName) Right {
	type holding struct {
		home     Home
		resource corev1.ResourceName
	}
	var held totals[holding]
	for _, victim := range victims {
		home := r.books.HomeOf(victim)
		if !home.competes() {
			return NoRight
		}
		for _, amount := range r.books.amountsOf(victim, victim.Requests) {
			if home.node.account(amount.resource) != nil {
				held = held.plus(holding{home, amount.resource}, amount.value)
			}
		}
	}

	var needed Right
	for _, h := range held {
		if !slices.Contains(lacking, h.key.resource) {
			continue
		}
		// Each quota needs the least right of its resources, and the set the most of those.
		least := NoRight
		for _, other := range held {
			if other.key.home == h.key.home && slices.Contains(lacking, other.key.resource) {
				if right := r.rightFor(h.key.home.node.account(other.key.resource), other.sum); right != NoRight && (least == NoRight || right < least) {
					least = right
				}
			}
		}
		if least == NoRight {
			return NoRight
		}
		needed = max(needed, least)
	}

	for _, h := range held {
		for a := h.key.home.node.account(h.key.resource); a != nil; a = a.parent {
			r.taken = r.taken.plus(a, h.sum.clamped())
		}
	}
	return needed
}

// rightFor looks at each quota that holds the victim but not the claimant: what
// a child borrows from its sibling, nobody outside their parent may take.
func (r *Reclaim) rightFor(a *account, amount wide) Right {
	if r.claimant.node == nil || a.node.top != r.claimant.node.top {
		return NoRight
	}
	right := NoRight
	for own := r.claimant.node.account(a.resource); a.pool == nil && !own.within(a); a = a.parent {
		left := a.used
		for _, taken := range r.taken {
			if taken.key == a {
				left = left.minus(taken.sum)
			}
		}
		switch {
		case r.books.settings.RuntimeQuota && left.minus(amount).compare(widen(a.runtime())) >= 0:
			right = max(right, DownToShare)
		case left.exceeds(a.min):
			right = DownToMin
		default:
			return NoRight
		}
	}
	return right
}

// Lacking lists the resources that the refused pod asked its quotas for in vain.
func (r *Refusal) Lacking() []corev1.ResourceName {
	var lacking []corev1.ResourceName
	for _, row := range r.rows {
		if row.exceeded {
			lacking = append(lacking, row.resource)
		}
	}
	return lacking
}

// Eases reports whether releasing pod would bring the refused one closer to
// passing. Where loans are allowed, a share is eased by any pod of the tree.
func (b *Books) Eases(r *Refusal, pod *model.Pod, loans bool) bool {
	home := b.HomeOf(pod)
	if home.node == nil || r.verdict.bound != maxBound && !r.ByShare() {
		return false
	}
	return slices.ContainsFunc(r.rows, func(row row) bool {
		if !row.exceeded || pod.Requests[row.resource] == 0 {
			return false
		}
		if loans && r.ByShare() {
			return home.node.top == r.verdict.node.top
		}
		return home.node.account(row.resource).within(r.verdict.node.account(row.resource))
	})
}
