package preempt

import (
	"slices"

	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
)

// clearQuota takes victims, on any node, until the member's quotas admit it.
func (k *seeker) clearQuota(choice placement.Choice) bool {
	refusal := k.refusal(k.Pod, choice.DrawsOn())
	if refusal == nil {
		return true
	}
	if !k.Waits && k.home.Default() && k.settings.Preemption.SpareDefaultQuota {
		return false
	}
	for refusal != nil {
		before := len(k.units)
		refusal = k.ease(refusal, choice)
		if len(k.units) == before || k.exhausted() {
			return false
		}
	}
	return true
}

// ease goes once through the pods that count against a refusal. It returns what
// refuses the member then, which may be another limit.
func (k *seeker) ease(refusal *quota.Refusal, choice placement.Choice) *quota.Refusal {
	var candidates []candidate
	for node := range k.ledger.Nodes() {
		tenants := k.tenantsOf(node)
		k.work += len(tenants)
		for i := range tenants {
			if c, could := k.consider(&tenants[i]); could && k.ledger.Quotas.Eases(refusal, c.Pod) {
				candidates = append(candidates, c)
			}
		}
	}
	// Where there are quotas, those that are leaving have been released already.
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.free && !k.oneQuota })
	slices.SortFunc(candidates, func(a, b candidate) int { return lessImportant(a.tenant, b.tenant) })
	k.rank(candidates, refusal.Lacking())

	for i, c := range candidates {
		if k.ledger.Claim(c.Pod.UID) == nil || !k.ledger.Quotas.Eases(refusal, c.Pod) {
			continue
		}
		if t, allowed := k.price(candidates[i:i+1], refusal.Lacking()); allowed {
			k.take(t.units)
			if refusal = k.refusal(k.Pod, choice.DrawsOn()); refusal == nil || k.exhausted() {
				break
			}
		}
	}
	return refusal
}
