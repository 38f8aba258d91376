package preempt

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// candidate is a tenant whose room the job could have.
type candidate struct {
	*tenant
	// free is set if the room comes without an eviction.
	free bool
	policy.Verdict
	// ends is when the room comes by itself, if that is known.
	ends time.Time
	size float64

	// What taking it would break, if those before it were taken too.
	breaksBudget, breaksShare, breaksGang bool
}

// charged returns the budgets that its going counts against. Preemption counts all, as kube-scheduler does.
func (c *candidate) charged() []*disruption.Budget {
	if c.Cause == ByReclaim {
		return disruption.Charged(c.Pod, c.budgets)
	}
	return c.budgets
}

// consider says whether, and on what terms, the seeker could have a tenant's room.
func (k *seeker) consider(t *tenant) (candidate, bool) {
	c := candidate{tenant: t}
	if !t.leavesBy.IsZero() {
		c.free, c.ends = true, t.leavesBy
		return c, t.leavesBy.Add(overstay).After(k.now)
	}
	if !t.bound && k.yields.Has(t.Pod.UID) {
		c.free, c.ends = true, k.now
		return c, true
	}
	if !k.Waits && k.Right == quota.NoRight && t.priority >= k.Priority {
		return c, false
	}
	// What an owner gives up goes back to its Reservation.
	if t.drawsOn != "" && !k.mayDrawOn(t.drawsOn) && !k.policy.FreesRoom(t.Claim, k.Pod) {
		return c, false
	}
	if k.Waits {
		pod, started := t.Pod, t.started
		if !t.bound {
			// It is being bound, unless room is only kept for it.
			started = k.now
		}
		if runTime, declared := pod.RunTime(); declared {
			c.ends = started.Add(runTime)
		}
		return c, pod.Finite() && !k.Promised(pod.UID) && !k.isOwn(t.gang)
	}
	c.Verdict = k.verdictOn(t)
	return c, c.Cause != ""
}

// verdictOn adds to the policy what keeps a pod from being evicted just now.
func (k *seeker) verdictOn(t *tenant) policy.Verdict {
	if !t.bound || k.isOwn(t.gang) {
		return policy.Verdict{}
	}
	verdict := k.policy.MayEvict(&k.Claimant, t.Pod)
	switch least := k.settings.Preemption.MinRunTime; {
	case verdict.Cause == "":
	case least > 0 && t.started.Add(least).After(k.now):
		k.retryAt(t.started.Add(least))
	case t.staysUntil.After(k.now):
		k.retryAt(t.staysUntil)
	default:
		return verdict
	}
	return policy.Verdict{}
}

// rank orders candidates by how willingly they are taken. They come least
// important first.
func (k *seeker) rank(candidates []candidate, lacking []corev1.ResourceName) {
	if k.Waits {
		slices.SortStableFunc(candidates, func(a, b candidate) int {
			return cmp.Or(first(a.free, b.free), compareEnds(a.ends, b.ends), a.started.Compare(b.started))
		})
		return
	}
	k.markBudgets(candidates)
	k.markGangs(candidates)
	for i := range candidates {
		c := &candidates[i]
		if !k.likeUpstream {
			c.size = k.sizeOf(c.tenant)
		}
		if k.crossesQuotas(c) {
			alone := k.ledger.Quotas.Reclaim(k.home, k.Priority)
			c.breaksShare = !alone.Take([]*model.Pod{c.Pod}, lacking).SparesShares()
		}
	}
	// They mostly are in order already.
	for i := 1; i < len(candidates); i++ {
		if candidates[i-1].compare(&candidates[i]) > 0 {
			slices.SortStableFunc(candidates, func(a, b candidate) int { return a.compare(&b) })
			return
		}
	}
}

func (c *candidate) compare(other *candidate) int {
	return cmp.Or(first(c.free, other.free), first(!c.Last, !other.Last), first(!c.breaksBudget, !other.breaksBudget), first(!c.breaksShare, !other.breaksShare),
		first(!c.breaksGang, !other.breaksGang), cmp.Compare(c.priority, other.priority), cmp.Compare(c.size, other.size))
}

func (k *seeker) crossesQuotas(c *candidate) bool {
	return !c.free && !k.oneQuota && k.ledger.Quotas.HomeOf(c.Pod) != k.home
}

// markBudgets spends each budget on its most important pods, as kube-scheduler
// does. Reclaim, which may not overspend, starts from the other end.
func (k *seeker) markBudgets(candidates []candidate) {
	var spent map[*disruption.Budget]int
	for i := range candidates {
		c := &candidates[i]
		if k.likeUpstream {
			c = &candidates[len(candidates)-1-i]
		}
		if c.free {
			continue
		}
		for _, b := range c.charged() {
			if spent == nil {
				spent = map[*disruption.Budget]int{}
			}
			spent[b]++
			c.breaksBudget = c.breaksBudget || spent[b] > k.leftIn(b)
		}
	}
}

func (k *seeker) markGangs(candidates []candidate) {
	var taken map[model.GangID]int
	for i := range candidates {
		if c := &candidates[i]; !c.free && c.gang != "" {
			if taken == nil {
				taken = map[model.GangID]int{}
			}
			taken[c.gang]++
			c.breaksGang = taken[c.gang] > k.crewOf(c.gang).surplus
			c.Last = c.Last || c.breaksGang && k.settings.Preemption.Gangs && k.crewOf(c.gang).protected
		}
	}
}

// sizeOf measures room in multiples of what the member needs.
func (k *seeker) sizeOf(t *tenant) (size float64) {
	for i := range k.needs {
		if need := &k.needs[i]; need.name != corev1.ResourcePods {
			size += float64(t.holds(need.name)) / float64(need.amount)
		}
	}
	return size
}

func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// compareEnds puts an unknown end last.
func compareEnds(a, b time.Time) int { return cmp.Or(first(!a.IsZero(), !b.IsZero()), a.Compare(b)) }
