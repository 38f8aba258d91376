package preempt

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// shortfalls returns how much of each need is missing on a node, and the names
// of those that are. It returns nil if the node is too small even when empty.
func (k *seeker) shortfalls(node *ledger.Node) (short []int64, lacking []corev1.ResourceName) {
	for i := range k.needs {
		if k.needs[i].amount > k.needs[i].Allocatable[node.Slot] {
			return nil, nil
		}
	}
	short, lacking = k.short[:0], k.lacking[:0]
	for i := range k.needs {
		missing := k.needs[i].amount - k.needs[i].Free(node.Slot)
		if short = append(short, missing); missing > 0 {
			lacking = append(lacking, k.needs[i].name)
		}
	}
	k.short, k.lacking = short, lacking
	return short, lacking
}

func (k *seeker) candidatesOn(node *ledger.Node, lacking []corev1.ResourceName) []candidate {
	tenants := k.tenantsOf(node)
	k.work += len(tenants)
	k.buffer = k.buffer[:0]
	for i := range tenants {
		if c, could := k.consider(&tenants[i]); could {
			k.buffer = append(k.buffer, c)
		}
	}
	k.rank(k.buffer, lacking)
	return k.buffer
}

// estimate picks victims until the requests fit, and then gives back, most
// important first, each that they fit without.
func (k *seeker) estimate(node *ledger.Node) (cost, bool) {
	short, lacking := k.shortfalls(node)
	if short == nil {
		return cost{}, false
	}
	if len(lacking) == 0 && k.onlyRoom && len(k.placer.LacksInHardware(k.Subject, node)) == 0 {
		// It is the load, for which nothing is evicted.
		return cost{}, k.bearsLoad(node, nil)
	}
	candidates := k.candidatesOn(node, lacking)
	if len(lacking) == 0 {
		// Something else is in the way, such as a port. Only a trial can tell.
		return cost{}, len(candidates) > 0 || k.HasExtenders() && len(k.victimsOn(node, nil)) > 0
	}

	missing := func() bool { return slices.ContainsFunc(short, func(amount int64) bool { return amount > 0 }) }
	free := func(c *candidate, sign int64) (helps bool) {
		for i := range k.needs {
			freed := c.holds(k.needs[i].name)
			helps = helps || freed > 0 && short[i] > 0
			short[i] -= sign * freed
		}
		return helps
	}

	picks := candidates[:0]
	for _, c := range candidates {
		if !missing() {
			break
		}
		if free(&c, +1) && k.allows(picks, c, lacking) {
			picks = append(picks, c)
		} else {
			free(&c, -1)
		}
	}
	if missing() {
		return cost{}, false
	}
	for i := len(picks) - 2; i >= 0; i-- {
		if free(&picks[i], -1); missing() {
			free(&picks[i], +1)
		} else {
			picks = slices.Delete(picks, i, i+1)
		}
	}
	return k.quote(picks, lacking)
}

// allows reports whether the rules let one more be picked.
func (k *seeker) allows(picks []candidate, next candidate, lacking []corev1.ResourceName) bool {
	if next.free || k.Waits || next.Cause == ByPriority && !next.IfBorrowed && next.gang == "" && !k.KeepsBudgets {
		return true
	}
	if k.isSafeAsGroup(next, lacking) {
		return false
	}
	k.work += 4 * len(picks)
	_, allowed := k.quote(append(slices.Clip(picks), next), lacking)
	return allowed
}

// isSafeAsGroup reports whether c can go only with its whole group, which the rules
// protect. The answer is the same on each of the group's nodes, so it is kept.
func (k *seeker) isSafeAsGroup(c candidate, lacking []corev1.ResourceName) bool {
	if c.gang == "" || !k.settings.Preemption.Gangs {
		return false
	}
	crew := k.crewOf(c.gang)
	if crew.surplus > 0 {
		return false
	}
	i := slices.IndexFunc(crew.rulings, func(r ruling) bool { return slices.Equal(r.lacking, lacking) })
	if i < 0 {
		_, allowed := k.quote([]candidate{c}, lacking)
		i, crew.rulings = len(crew.rulings), append(crew.rulings, ruling{slices.Clone(lacking), allowed})
	}
	return !crew.rulings[i].allowed
}

// prove is estimate with every rule applied. It leaves the ledger as it was.
func (k *seeker) prove(ctx context.Context, node *ledger.Node) (tab, bool) {
	short, lacking := k.shortfalls(node)
	if short == nil {
		return tab{}, false
	}
	// Where the sums are enough, it may be a card, a CPU or a Reservation that is full.
	if lacking = slices.Concat(lacking, k.placer.LacksInHardware(k.Subject, node)); k.hasBookingOn(node) {
		lacking = k.Pod.Requests.Names()
	}
	candidates := slices.Clone(k.candidatesOn(node, lacking))
	mark := k.tx.Checkpoint()
	defer k.tx.Rollback(mark)
	fits := func() bool {
		_, fits := k.fit(ctx, k.Member, node)
		return fits
	}

	var picks []candidate
	for _, c := range candidates {
		if k.allows(picks, c, lacking) {
			picks = append(picks, c)
		}
	}
	removed := 0
	for ; !fits(); removed++ {
		if removed == len(picks) {
			return tab{}, false
		}
		k.tx.Remove(k.ledger.Claim(picks[removed].Pod.UID))
	}
	picks = picks[:removed]
	for i := len(picks) - 2; i >= 0; i-- {
		without := k.tx.Checkpoint()
		if k.tx.Place(picks[i].Pod, node, picks[i].Reservation); fits() {
			picks = slices.Delete(picks, i, i+1)
		} else {
			k.tx.Rollback(without)
		}
	}
	if k.HasExtenders() {
		k.tx.Rollback(mark)
		var agreed bool
		picks, agreed = k.reviewed(ctx, node, picks, candidates)
		if k.remove(unit{victims: picks}); !agreed || !fits() {
			return tab{}, false
		}
	}

	bearable := k.bearsLoad(node, picks)
	k.tx.Rollback(mark)
	t, allowed := k.price(picks, lacking)
	return t, allowed && bearable
}

// bearsLoad checks the node's thresholds as they will be once the victims have gone.
func (k *seeker) bearsLoad(node *ledger.Node, picks []candidate) bool {
	if !k.settings.Profiles[k.Pod.Profile].Load || !k.ledger.Load.Active() || node == k.Kept {
		return true
	}
	demand := k.ledger.Load.Demand(k.Pod)
	return k.ledger.Load.PassesWithout(node.Slot, &demand, k.victimsOn(node, picks))
}

// victimsOn returns the pods that have been taken off a node so far, and picks.
func (k *seeker) victimsOn(node *ledger.Node, picks []candidate) (removed []*model.Pod) {
	for _, u := range append(slices.Clip(k.units), unit{victims: picks}) {
		for _, victim := range u.victims {
			if victim.Node == node {
				removed = append(removed, victim.Pod)
			}
		}
	}
	return removed
}
