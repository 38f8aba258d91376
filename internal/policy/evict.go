// Package policy says who may take room from whom. Its functions read the ledger
// and change nothing.
package policy

import (
	"slices"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
)

// Cause is why a victim may be evicted.
type Cause string

// The causes.
const (
	ByPriority Cause = "priority"
	ByReclaim  Cause = "reclaim"
	// ByInterruption takes back held room from an interruptible pod, and ByOverrun from one
	// that has outrun its run time.
	ByInterruption Cause = "interruption"
	ByOverrun      Cause = "overrun"
	// ByMove evicts an interruptible pod whose replacement has a place elsewhere.
	ByMove Cause = "move"
	// ByBrokenGang evicts what is left of a gang that has long been short of its minimum.
	ByBrokenGang Cause = "broken-gang"
)

// Causes lists them all.
func Causes() []Cause {
	return []Cause{ByPriority, ByReclaim, ByInterruption, ByOverrun, ByMove, ByBrokenGang}
}

// Purpose completes a sentence that says that a pod was evicted for a job.
func (c Cause) Purpose(job string) string {
	switch c {
	case ByReclaim:
		return "to return borrowed quota to " + job
	case ByInterruption:
		return "to return the room that it used, as an interruptible pod, to " + job
	case ByOverrun:
		return "because it has outrun its run time, and delays " + job
	case ByMove:
		return "to move it out of the way of " + job + "; a place is kept for its replacement"
	case ByBrokenGang:
		return "because its gang has long been short of members, and its room is needed by " + job
	}
	return "to make room for " + job
}

// KeepsBudgets reports whether the eviction goes through the Eviction API. Only preemption does not.
func (c Cause) KeepsBudgets() bool { return c != ByPriority }

// OutranksHolds reports whether a job that evicts for this cause may also take held room.
func (c Cause) OutranksHolds() bool { return c == ByPriority || c == ByReclaim }

// Claimant is a waiting job, as far as that decides whom it may evict.
type Claimant struct {
	// Home is the quota of the member that needs room.
	Home quota.Home
	// Priority is that of the job's least member. Critical says that all are system-critical.
	Priority int32
	Critical bool
	// Preempts allows preemption by priority. OwnQuotaOnly confines that to Home
	// whatever else allows more, as for a job that is past its quota's limit.
	Preempts, OwnQuotaOnly bool
	// Right allows reclaim.
	Right quota.Right
}

// Verdict says on what terms a pod may be evicted. The zero Verdict forbids it.
type Verdict struct {
	Cause Cause
	// IfBorrowed says that it may go only as far as its quota has borrowed. That
	// depends on the other victims: see [Claimant.MayTake].
	IfBorrowed bool
	// Last says that its protecting label does not hold, but puts it after all pods without one.
	Last bool
}

// Evictions judges victims for the length of one search.
type Evictions struct {
	settings *model.Settings
	ledger   *ledger.Ledger
	gangs    *gang.Registry
	// oneQuota says that the cluster has only the built-in quotas.
	oneQuota bool
	// guaranteed is nil until a protecting label has to be judged.
	guaranteed guaranteed
}

// NewEvictions costs nothing that grows with the cluster.
func NewEvictions(settings *model.Settings, books *ledger.Ledger, gangs *gang.Registry) *Evictions {
	return &Evictions{settings: settings, ledger: books, gangs: gangs, oneQuota: books.Quotas.OnlyBuiltIn()}
}

// MayEvict says whether a claimant may evict a bound pod, why, and how late. It
// leaves out what only delays an eviction: disruption budgets and the least run time.
// A gang that goes whole needs a verdict for each member.
func (e *Evictions) MayEvict(c *Claimant, victim *model.Pod) Verdict {
	if victim.Reservation != nil {
		return Verdict{}
	}
	home := c.Home
	if !e.oneQuota {
		home = e.ledger.Quotas.HomeOf(victim)
	}
	verdict := e.byPriority(c, victim, home)
	if verdict.Cause == "" && e.mayReclaim(c, victim, home) {
		verdict = Verdict{Cause: ByReclaim, IfBorrowed: true}
	}
	switch {
	case verdict.Cause == "" || victim.Tenure.Static && !e.isTenants(victim, home):
		return Verdict{}
	case !hasProtection(victim):
		return verdict
	case e.protectionHolds(c, victim, verdict.Cause):
		return Verdict{}
	}
	verdict.Last = true
	return verdict
}

// Ordinary reports whether nothing but its priority and its quota bears on a pod's eviction.
func Ordinary(pod *model.Pod) bool { return pod.Reservation == nil && !hasProtection(pod) }

// MayEvictOrdinary is MayEvict for an [Ordinary] pod, in a cluster without quotas. It saves
// a search that looks at every pod from reading each.
func (c *Claimant) MayEvictOrdinary(priority int32) Verdict {
	if c.Preempts && priority < c.Priority {
		return Verdict{Cause: ByPriority}
	}
	return Verdict{}
}

// ShieldsGang reports whether a member that may not be evicted keeps its gang from going
// whole. Anyone can name a DaemonSet as their pod's owner, and real ones are in no gang.
func ShieldsGang(member *model.Pod) bool { return !member.Tenure.DaemonSet }

// FreesRoom reports whether evicting the owner of a Reservation gives a stranger any of
// what it requests. All goes back to the Reservation but what its owners take beyond it.
func (e *Evictions) FreesRoom(owner *ledger.Claim, stranger *model.Pod) bool {
	info := e.ledger.Reservations.Get(owner.Reservation)
	if info == nil {
		return true
	}
	for name := range stranger.Requests {
		if owner.Pod.Requests[name] > 0 && info.Overdrawn(name) {
			return true
		}
	}
	return false
}

// MayTake reports whether victims that may go only IfBorrowed are within the claimant's
// reach, given the right that [quota.Reclaim.Take] has found them to need.
func (c *Claimant) MayTake(cause Cause, needed quota.Right) bool {
	return needed != quota.NoRight && (cause != ByReclaim || needed <= c.Right)
}

func (e *Evictions) byPriority(c *Claimant, victim *model.Pod, home quota.Home) Verdict {
	quotas := &e.settings.Quotas
	switch {
	case !c.Preempts || victim.Priority >= c.Priority:
		return Verdict{}
	case home == c.Home:
		return Verdict{Cause: ByPriority}
	case c.OwnQuotaOnly:
		return Verdict{}
	case c.Critical || !quotas.Reclaim && (!quotas.IsolateTenants || !home.Real()):
		return Verdict{Cause: ByPriority}
	case quotas.IsolateTenants && home.Real() && (!c.Home.Real() || !quotas.Reclaim):
		// With no reclaim to do it, priority takes what has been borrowed.
		return Verdict{Cause: ByPriority, IfBorrowed: true}
	}
	return Verdict{}
}

func (e *Evictions) mayReclaim(c *Claimant, victim *model.Pod, home quota.Home) bool {
	quotas := &e.settings.Quotas
	switch {
	case c.Right == quota.NoRight || home == c.Home || victim.Critical() || victim.Tenure.DaemonSet:
		return false
	case !quotas.IsolateTenants:
		return home.Real() && e.isOurs(victim)
	case c.Right == quota.OverLesser && victim.Priority >= c.Priority:
		return false
	case home.Real():
		// A guarantee outranks priority, and priority outranks a share.
		return c.Right == quota.DownToMin || victim.Priority <= c.Priority
	}
	return home.Outside() && victim.Priority <= c.Priority && !quotas.IsSystem(victim) && e.isOurs(victim)
}

// isOurs also heeds the spec, since the label that overrides it can be added after binding.
func (e *Evictions) isOurs(pod *model.Pod) bool {
	_, byLabel := e.settings.Profiles[pod.Profile]
	_, bySpec := e.settings.Profiles[pod.Object.Spec.SchedulerName]
	return byLabel || bySpec && e.settings.Quotas.IsolateTenants
}

// isTenants reports whether a pod is the work of an isolated tenant, who could
// have given it the mark of a static pod.
func (e *Evictions) isTenants(pod *model.Pod, home quota.Home) bool {
	return e.settings.Quotas.IsolateTenants && home.Real() && !e.settings.Quotas.IsSystem(pod)
}

// MayDisplace reports whether a job may take the room that is being cleared for a
// nominee of lower priority. What was reclaimed for one quota never goes to a
// borrower of another, nor to a quota above it, from which it could be reclaimed again.
func MayDisplace(settings *model.Settings, c *Claimant, withinMin bool, nominee quota.Home) bool {
	if !settings.Quotas.Reclaim || c.Critical || nominee == c.Home {
		return true
	}
	return withinMin && !slices.Contains(slices.Collect(nominee.Lineage()), c.Home)
}
