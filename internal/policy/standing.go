package policy

import (
	"iter"
	"math"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

// Standing is what a job counts for against others. A gang counts as its least member.
type Standing struct {
	Priority int32
	// Ranked is false for a Reservation that was given no priority.
	Ranked, Critical, WithinMin bool
}

// StandingOf returns the standing of a job's members.
func StandingOf(members iter.Seq[*model.Pod], withinMin bool) Standing {
	s := Standing{Priority: math.MaxInt32, Ranked: true, Critical: true, WithinMin: withinMin}
	for pod := range members {
		s.Priority, s.Ranked, s.Critical = min(s.Priority, pod.Priority), s.Ranked && pod.Ranked(), s.Critical && pod.Critical()
	}
	if !s.Ranked {
		s.Priority = min(s.Priority, 0)
	}
	return s
}

// Outranks reports whether the job has a higher priority than the one for which room is kept.
func (s Standing) Outranks(keep *ledger.Keep) bool { return s.Ranked && s.Priority > keep.Priority }

// IgnoresHold reports whether the job may use held room.
func (s Standing) IgnoresHold(hold *ledger.Keep) bool {
	return s.Outranks(hold) || s.Ranked && s.WithinMin && hold.Borrows
}

// Equals reports whether the job counts for as much as a holder that it does not outrank.
func (s Standing) Equals(hold *ledger.Keep) bool {
	return s.Priority == hold.Priority && (s.WithinMin || hold.Borrows || hold.Inherited)
}

// BorrowerKeepsBudgets reports whether the job, once it is past its quota's share, may
// break no disruption budget. Otherwise the replacement of a reclaimed pod could evict
// the pods that reclaim had to spare.
func (s Standing) BorrowerKeepsBudgets() bool { return !s.WithinMin && !s.Critical }

// ClaimantOf says whom a job could evict, were it to wait long enough. least is the
// smallest pods with which it could start.
func ClaimantOf(settings *model.Settings, books *ledger.Ledger, members iter.Seq[*model.Pod], least []*model.Pod, s Standing) Claimant {
	c := Claimant{Priority: s.Priority, Critical: s.Critical}
	var first *model.Pod
	for pod := range members {
		if !pod.MayEvict() || pod.Reservation != nil && !settings.Preemption.Reservations && !settings.Preemption.Gangs {
			return c
		}
		if first == nil {
			first = pod
		}
	}
	profile := settings.Profiles[first.Profile]
	c.Home, c.OwnQuotaOnly = books.Quotas.HomeOf(first), profile.PreemptsInQuota
	c.Preempts = (profile.Preempts || profile.PreemptsInQuota) && books.RunsBelow(s.Priority)
	if profile.Quotas {
		if c.Right = books.Quotas.RightOf(least); c.Right == quota.OverLesser && !c.Preempts {
			c.Right = quota.NoRight
		}
	}
	return c
}

// SparesOwnQuota reports whether a quota's limits are no reason to evict its pods.
func SparesOwnQuota(settings *model.Settings, home quota.Home) bool {
	return home.Default() && settings.Preemption.SpareDefaultQuota
}
