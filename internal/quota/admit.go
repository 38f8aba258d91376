package quota

import (
	"slices"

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
func (b *Books) Admit(pod *model.Pod, from *Draw) *Refusal {
	t, e := b.current(), b.entries[pod.UID]
	var asked *claim
	if e != nil && e.pod == pod {
		asked = e.waiting
	} else {
		asked = b.claimOf(pod, pod.Requests, e)
	}
	seat := t.seatOf(asked.member)
	if seat.node != nil && seat.node.broken != nil {
		return brokenRefusal(t, seat.node)
	}

	drawn := b.claimDrawn(from)
	supposed := supposition(nil).with(t, drawn, -1, -1)
	if e == nil {
		supposed = supposed.with(t, asked, 1, 0)
	} else if counted, uses := e.counted(); counted != asked || uses > 0 {
		supposed = supposed.with(t, asked, 1, 0).with(t, counted, -1, -uses)
	} else {
		e.drawn = drawn
	}
	b.checks = t.appendChecks(b.checks[:0], seat, asked, drawn)

	supposed.apply()
	defer supposed.undo()
	v := judge(b.checks)
	if v.node == nil {
		return nil
	}
	r := &Refusal{tree: t, verdict: v, checks: slices.Clone(b.checks), supposed: supposed}
	r.trial, r.outcome = b.trial.record(t)
	r.describe(seat, asked)
	return r
}

// Relieved reports whether asking again could end differently: the request
// passes the limit that refused it, the code differs, or a quota was edited.
// If the refusal came in a trial that was then undone, the request includes
// the members that had been charged by then.
func (b *Books) Relieved(r *Refusal) bool {
	if r.tree != b.tree {
		return true
	}
	if r.verdict.bound == soundness {
		return false
	}
	if r.outcome.undone() {
		r.trial.apply()
		defer r.trial.undo()
	}
	r.supposed.apply()
	defer r.supposed.undo()
	return judge(r.checks) != r.verdict
}

// claimDrawn returns the part of a Reservation's charge that a draw takes over.
func (b *Books) claimDrawn(from *Draw) *claim {
	if from == nil {
		return nil
	}
	e := b.entries[from.StandIn.UID]
	if e == nil || e.placed == nil {
		return nil
	}
	drawn := &claim{member: e.placed.member}
	for _, held := range e.placed.amounts {
		if value := min(held.value, from.Amount[held.resource]); value > 0 {
			drawn.amounts = append(drawn.amounts, amount{resource: held.resource, value: value})
		}
	}
	return drawn
}

// bound is a kind of limit. Those that no new node can lift come first.
type bound uint8

const (
	soundness bound = iota
	maxBound
	minBound
	runtimeBound
)

// check is one limit that an amount has to pass.
type check struct {
	account *account
	bound   bound
	amount  int64
}

func (t *tree) appendChecks(checks []check, seat seat, asked, drawn *claim) []check {
	for _, amount := range asked.amounts {
		own := seat.account(amount.resource)
		if own == nil {
			continue
		}
		var payer *account
		var payerProtected bool
		if drawn != nil && drawn.of(amount.resource) >= amount.value {
			holder := t.seatOf(drawn.member)
			payer, payerProtected = holder.account(amount.resource), holder.protected
		}
		if seat.protected && own.hasMin && (!payerProtected || !payer.within(own)) {
			checks = append(checks, check{own, minBound, amount.value})
		}
		for a := own; a.pool == nil && !payer.within(a) && (a == own || t.settings.CheckParents); a = a.parent {
			if a.maxBinds() {
				checks = append(checks, check{a, maxBound, amount.value})
			}
			if t.settings.RuntimeQuota && !a.builtIn {
				checks = append(checks, check{a, runtimeBound, amount.value})
			}
		}
	}
	return checks
}

func (a *account) maxBinds() bool {
	return !a.builtIn || a.tree.settings.Reclaim || !a.tree.settings.RuntimeQuota
}

func (c check) fails() bool {
	a := c.account
	switch c.bound {
	case maxBound:
		return a.used.plus(widen(c.amount)).exceeds(a.max)
	case minBound:
		return a.protectedUsed.plus(widen(c.amount)).exceeds(a.min)
	default:
		needed := a.used.plus(widen(c.amount))
		return needed.exceeds(a.assuredRuntime()) && needed.exceeds(a.runtime())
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
	for kind := maxBound; kind <= runtimeBound; kind++ {
		v := verdict{bound: kind, nodesHelp: kind == runtimeBound}
		for _, c := range checks {
			if c.bound != kind || !c.fails() {
				continue
			}
			if v.node == nil || c.account.node.depth > v.node.depth {
				v.node = c.account.node
			}
			v.nodesHelp = v.nodesHelp && c.account.growsWithPool()
		}
		if v.node != nil {
			return v
		}
	}
	return verdict{}
}
