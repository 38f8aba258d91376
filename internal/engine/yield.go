package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// standing is what a job counts for against others. A gang counts as its least member.
type standing struct {
	priority int32
	// ranked is false for a Reservation that was given no priority.
	ranked, critical, withinMin bool
}

func (e *Engine) standingOf(j *job) standing {
	s := standing{priority: math.MaxInt32, ranked: true, critical: true, withinMin: e.ledger.Quotas.WithinMin(j.leastNeeded())}
	for _, m := range j.members {
		s.priority, s.ranked, s.critical = min(s.priority, m.pod.Priority), s.ranked && m.pod.Ranked(), s.critical && m.pod.Critical()
	}
	if !s.ranked {
		s.priority = min(s.priority, 0)
	}
	return s
}

func (s standing) outranks(p *promise) bool { return s.ranked && s.priority > p.priority }

func (s standing) ignoresHold(p *promise) bool {
	return s.outranks(p) || s.ranked && s.withinMin && p.hold.borrows
}

// supersedes lets a job take over a hold only if the holder could not take it back.
func (s standing) supersedes(p *promise) bool {
	return s.ignoresHold(p) && s.priority >= p.priority && (s.withinMin || p.hold.borrows)
}

// yields returns the claims of the promises that the job may ignore.
func (a *attempt) yields(backfill bool) []*ledger.Claim {
	if len(a.promised) == 0 {
		return nil
	}
	standing := a.standingOf(a.job)
	var yields []*ledger.Claim
	for uid, other := range a.promised {
		var ignores bool
		if hold := other.promise.hold; hold == nil {
			ignores = standing.outranks(other.promise) && a.mayDisplace(standing, other.pod)
		} else {
			ignores = standing.ignoresHold(other.promise) || backfill && a.endsBefore(hold.ready) || a.nominatedOn(a.ledger.Claim(uid).Node)
		}
		if claim := a.ledger.Claim(uid); ignores && claim.Node.Facts != nil {
			yields = append(yields, claim)
		}
	}
	slices.SortFunc(yields, func(x, y *ledger.Claim) int { return cmp.Compare(x.Pod.UID, y.Pod.UID) })
	return yields
}

// mayDisplace keeps what was reclaimed for one quota from going to a borrower of another.
func (a *attempt) mayDisplace(s standing, nominee *model.Pod) bool {
	quotas := a.ledger.Quotas
	claimant := policy.Claimant{Home: quotas.HomeOf(a.job.pods[0]), Critical: s.critical}
	return policy.MayDisplace(&a.settings, &claimant, s.withinMin, quotas.HomeOf(nominee))
}

func (a *attempt) nominatedOn(node *ledger.Node) bool {
	return a.nominated && slices.ContainsFunc(a.had, func(had keptRoom) bool { return had.claim.Node == node })
}

// worthTaking leaves out the promises on nodes that would be too full without them.
func (a *attempt) worthTaking(promises []*ledger.Claim, o outcome) []*ledger.Claim {
	if len(promises) == 0 || slices.ContainsFunc(o.refused, refusedByQuota) {
		return promises
	}
	freed := map[*ledger.Node]model.Resources{}
	for _, claim := range promises {
		if freed[claim.Node] == nil {
			freed[claim.Node] = model.Resources{}
		}
		freed[claim.Node].Add(claim.Held)
	}
	return slices.DeleteFunc(promises, func(claim *ledger.Claim) bool {
		return !slices.ContainsFunc(a.job.members, func(m *member) bool {
			return a.fitsWith(m.pod, claim.Node, freed[claim.Node]) || len(a.ledger.Usable(m.pod)) > 0
		})
	})
}

// fitsWith reports whether a pod's requests would fit a node that had so much more free.
func (e *Engine) fitsWith(pod *model.Pod, node *ledger.Node, freed model.Resources) bool {
	for name, amount := range pod.Requests {
		if column := e.ledger.Column(name); column.Allocatable[node.Slot] > 0 && amount > column.Free(node.Slot)+freed[name] {
			return false
		}
	}
	return true
}

func refusedByQuota(r refused) bool {
	_, byQuota := r.reason.(*quota.Refusal)
	return byQuota
}
