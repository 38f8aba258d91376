package quota

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Draw is what an owner takes over from the unused part of a Reservation.
type Draw struct {
	StandIn *model.Pod
	Amount  model.Resources
}

// Admit returns nil if the pod may be charged now. It counts the pod as demand
// whether or not it is set as such. from is nil unless the pod would draw on a
// Reservation: it then needs no more of a quota that already pays for the draw.
func (b *Books) Admit(pod *model.Pod, from *Draw) *Refusal { return b.admit(pod, from, nil) }

func (b *Books) admit(pod *model.Pod, from *Draw, then *Moment) *Refusal {
	t, e := b.current(), b.entries[pod.UID]
	var asked *charge
	if e != nil && e.pod == pod {
		asked = e.waiting
	} else {
		asked = b.chargeOf(b.poolOf(pod), pod, pod.Requests, e)
	}
	position := t.positionOf(asked.member)
	if position.objection != noObjection {
		return &Refusal{tree: t, verdict: verdict{bound: soundness}, faults: model.Faults{t.faultOf(asked.member, position.objection)}}
	}
	if position.node != nil && position.node.broken != nil {
		return brokenRefusal(t, position.node)
	}

	drawn := b.chargeDrawn(pod, from)
	supposed := supposition(nil).with(t, drawn, -1, -1)
	if e == nil {
		supposed = supposed.with(t, asked, 1, 0)
	} else if counted, uses := e.counted(); counted != asked || uses > 0 {
		supposed = supposed.with(t, asked, 1, 0).with(t, counted, -1, -uses)
	} else {
		e.drawn = drawn
	}
	b.checks = t.appendChecks(b.checks[:0], position, asked, drawn)
	if then != nil {
		supposed, b.checks = b.supposeMoment(supposed, then), slices.DeleteFunc(b.checks, isShare)
	}

	supposed.apply()
	defer supposed.undo()
	v := judge(b.checks)
	if v.node == nil {
		return nil
	}
	r := &Refusal{tree: t, verdict: v, checks: slices.Clone(b.checks), supposed: supposed}
	if r.describe(position, asked); then != nil {
		r.when = then.At
	}
	return r
}

// Relieved reports whether asking again could end differently: the request
// passes the limit that refused it, the code differs, or a quota was edited.
func (b *Books) Relieved(r *Refusal) bool {
	if r.tree != b.tree {
		return true
	}
	if r.verdict.bound == soundness {
		return false
	}
	r.earlier.apply()
	defer r.earlier.undo()
	r.supposed.apply()
	defer r.supposed.undo()
	return judge(r.checks) != r.verdict
}

// chargeDrawn returns the part of a Reservation's charge that a draw takes over.
func (b *Books) chargeDrawn(pod *model.Pod, from *Draw) *charge {
	if from == nil {
		return nil
	}
	e := b.entries[from.StandIn.UID]
	// A placeholder pod stays charged in full.
	if e == nil || e.placed == nil || !e.placed.member.standIn {
		return nil
	}
	// A Reservation shrinks only under the names that the pod asks by.
	usable := maps.Clone(from.Amount)
	maps.DeleteFunc(usable, func(name corev1.ResourceName, _ int64) bool { return pod.Requests[name] == 0 })
	drawn := &charge{member: e.placed.member}
	for _, offered := range b.amountsOf(from.StandIn, usable) {
		if value := min(offered.value, e.placed.of(offered.resource)); value > 0 {
			drawn.amounts = append(drawn.amounts, amount{resource: offered.resource, value: value})
		}
	}
	return drawn
}

// bound is a kind of limit. Those that no new node can lift come first.
type bound uint8

const (
	soundness bound = iota
	maxBound
	// paidBound is the max for a pod that a Reservation has paid for. Pods alone must
	// fit it, or an owner that disowns the Reservation would have it pay again.
	paidBound
	// awaitedBound and inactiveBound are the max, with the jobs that await nodes counted.
	awaitedBound
	inactiveBound
	minBound
	// reserveBound is the min of a Reservation, which may pass it into room that no min covers.
	reserveBound
	shareBound
)

// check is one limit that an amount has to pass.
type check struct {
	account *account
	bound   bound
	amount  int64
}

func (t *tree) appendChecks(checks []check, position position, asked, drawn *charge) []check {
	for _, amount := range asked.amounts {
		own := position.account(amount.resource)
		if own == nil {
			continue
		}
		var payer *account
		var payerProtected bool
		if drawn != nil && drawn.of(amount.resource) >= amount.value {
			holder := t.positionOf(drawn.member)
			payer, payerProtected = holder.account(amount.resource), holder.protected
		}
		if position.protected && own.minBinds() && (!payerProtected || !payer.within(own)) {
			bound := minBound
			if position.standIn && t.settings.ChargeReservations {
				bound = reserveBound
			}
			checks = append(checks, check{own, bound, amount.value})
		}
		for a := own; a.supply == nil && (a == own || t.settings.CheckParents); a = a.parent {
			if payer.within(a) {
				if t.settings.IsolateTenants && a.maxBinds() {
					checks = append(checks, check{a, paidBound, amount.value})
				}
				continue
			}
			if a.maxBinds() {
				checks = append(checks, check{a, maxBound, amount.value})
			}
			if t.settings.RuntimeQuota && !a.builtIn && !a.capOnly {
				checks = append(checks, check{a, shareBound, amount.value})
			}
		}
	}
	return checks
}

func (a *account) maxBinds() bool {
	return !a.builtIn || a.tree.settings.Reclaim || !a.tree.settings.RuntimeQuota
}

// minBinds reports whether what cannot be evicted must fit the min. Among isolated
// tenants, a resource that only the max lists has a min of 0.
func (a *account) minBinds() bool {
	return !a.capOnly && (a.hasMin || a.tree.settings.IsolateTenants && !a.builtIn)
}

// committed is what a quota can always get: its min, or what cannot be evicted
// from it and the mins below it. more is added to the protected use of target.
func (a *account) committed(target *account, more int64) wide {
	sum := a.protectedUsed
	if a == target {
		sum = sum.plus(widen(more))
	}
	for _, child := range a.children {
		sum = sum.minus(child.protectedUsed).plus(child.committed(target, more))
	}
	if sum.exceeds(a.min) {
		return sum
	}
	return widen(a.min)
}

// leavesAllMins reports whether every min could still be met, under each max above
// and in the supply, if so much more of the quota could not be evicted.
func (a *account) leavesAllMins(more int64) bool {
	for above := a.parent; above != nil; above = above.parent {
		limit := above.max
		if above.supply != nil {
			limit = above.supply.total.clamped()
		}
		after := above.committed(a, more)
		if after == above.committed(a, 0) {
			return true
		}
		if after.exceeds(limit) {
			return false
		}
	}
	return true
}

func (c check) fails() bool {
	a := c.account
	switch c.bound {
	case maxBound:
		return a.used.plus(widen(c.amount)).exceeds(a.max)
	case paidBound:
		return a.used.minus(a.columns[reserved]).plus(widen(c.amount)).exceeds(a.max)
	case awaitedBound, inactiveBound:
		return a.usedOrAwaited(c.bound).plus(widen(c.amount)).exceeds(a.max)
	case minBound:
		return a.protectedUsed.plus(widen(c.amount)).exceeds(a.min)
	case reserveBound:
		return a.protectedUsed.plus(widen(c.amount)).exceeds(a.min) && !a.leavesAllMins(c.amount)
	default:
		needed := a.used.plus(widen(c.amount))
		return needed.exceeds(a.assuredShare()) && needed.exceeds(a.share())
	}
}

// verdict names the limit that stands in the way. The zero verdict admits.
type verdict struct {
	node  *node
	bound bound
	// nodesHelp says that more capacity would raise every limit that is exceeded.
	nodesHelp bool
}

// judge picks, of the first kind of limit that fails, the one nearest the pod.
func judge(checks []check) verdict {
	for kind := maxBound; kind <= shareBound; kind++ {
		v := verdict{bound: kind, nodesHelp: kind == shareBound}
		for _, c := range checks {
			if c.bound != kind || !c.fails() {
				continue
			}
			if v.node == nil || c.account.node.depth > v.node.depth {
				v.node = c.account.node
			}
			v.nodesHelp = v.nodesHelp && c.account.growsWithSupply()
		}
		if v.node != nil {
			return v
		}
	}
	return verdict{}
}
