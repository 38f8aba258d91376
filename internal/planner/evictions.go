package planner

import (
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

const (
	// overstay is how long past its grace period a pod is still expected to leave.
	overstay = time.Minute
	// refusalBackoff is how long a pod is left alone after its eviction was refused.
	refusalBackoff = 30 * time.Second
)

// Evictions is what the API objects do not show yet about the evictions that have been
// asked for. The engine writes it, and the planner reads it.
type Evictions struct {
	ledger *ledger.Ledger
	gangs  *gang.Registry
	clock  clock.PassiveClock
	// perMinute is nil if there is no limit.
	perMinute *int

	budgets disruption.Budgets
	// requested has when each victim's eviction was asked for, until it is seen to terminate.
	requested map[types.UID]time.Time
	// refused has the pods that could not be evicted, and when they may be asked again.
	refused map[types.UID]time.Time
	// abandoned has the gangs that have been broken for too long.
	abandoned sets.Set[model.GangID]
	// recent has the time of each eviction of the last minute, if there is a limit.
	recent []time.Time
}

// NewEvictions knows of no budgets yet.
func NewEvictions(books *ledger.Ledger, gangs *gang.Registry, settings model.Settings, clock clock.PassiveClock) *Evictions {
	return &Evictions{
		ledger: books, gangs: gangs, clock: clock, perMinute: settings.Preemption.MaxEvictionsPerMinute,
		requested: map[types.UID]time.Time{}, refused: map[types.UID]time.Time{}, abandoned: sets.New[model.GangID](),
	}
}

// SetBudget adds or updates a disruption budget.
func (e *Evictions) SetBudget(budget *model.Budget) {
	e.budgets.Set(budget, func(victim types.UID) bool { return !e.requested[victim].IsZero() })
}

// RemoveBudget forgets a disruption budget.
func (e *Evictions) RemoveBudget(budget *model.Budget) { e.budgets.Remove(budget) }

// Requested notes that a victim's eviction has been asked for.
func (e *Evictions) Requested(victim *model.Pod) {
	now := e.clock.Now()
	e.requested[victim.UID] = now
	e.budgets.Spend(victim, now)
	if e.perMinute != nil {
		e.recent = append(slices.DeleteFunc(e.recent, func(at time.Time) bool { return now.Sub(at) >= time.Minute }), now)
	}
	e.touch(victim.UID)
}

// Withdrawn notes that a victim stays after all.
func (e *Evictions) Withdrawn(victim *model.Pod) {
	delete(e.requested, victim.UID)
	e.budgets.Refund(victim)
	e.touch(victim.UID)
}

// Refused notes that the API server would not evict a victim.
func (e *Evictions) Refused(victim types.UID) {
	if e.ledger.Claim(victim) != nil {
		e.refused[victim] = e.clock.Now().Add(refusalBackoff)
		e.touch(victim)
	}
}

// touch outdates all that has been worked out about a pod.
func (e *Evictions) touch(uid types.UID) {
	e.ledger.Touch(uid)
	e.gangs.Touch(uid)
}

// Departed notes that a pod has been seen to terminate, or to be gone.
func (e *Evictions) Departed(uid types.UID) {
	delete(e.requested, uid)
	delete(e.refused, uid)
}

// Abandon lets any job evict what runs of a gang. It reports whether that is news.
func (e *Evictions) Abandon(id model.GangID) bool {
	known := e.abandoned.Has(id)
	e.abandoned.Insert(id)
	return !known
}

// Guard undoes [Evictions.Abandon].
func (e *Evictions) Guard(id model.GangID) { e.abandoned.Delete(id) }

// ForgetRate lets the next evictions ignore those before them.
func (e *Evictions) ForgetRate() { e.recent = nil }

// allows reports whether so many evictions keep within the limit now. If not, it says
// when they will, or zero for never.
func (e *Evictions) allows(victims int) (allowed bool, retryAt time.Time) {
	if e.perMinute == nil {
		return true, time.Time{}
	}
	if victims > *e.perMinute {
		return false, time.Time{}
	}
	if over := len(e.recent) + victims - *e.perMinute; over > 0 {
		retryAt = e.recent[over-1].Add(time.Minute)
	}
	return !retryAt.After(e.clock.Now()), retryAt
}

// leavesBy is when a pod that is on its way out should be gone, or zero.
func (e *Evictions) leavesBy(pod *model.Pod) time.Time {
	if pod.Terminating && pod.Reservation == nil {
		return pod.Object.DeletionTimestamp.Time
	}
	return e.requested[pod.UID]
}

// leaving returns, in no order, the claims of the pods that are still expected to leave.
func (e *Evictions) leaving() []*ledger.Claim {
	claims := slices.Collect(e.ledger.Terminating())
	for uid := range e.requested {
		if claim := e.ledger.Claim(uid); claim != nil && !claim.Pod.Terminating {
			claims = append(claims, claim)
		}
	}
	now := e.clock.Now()
	return slices.DeleteFunc(claims, func(claim *ledger.Claim) bool { return !e.leavesBy(claim.Pod).Add(overstay).After(now) })
}

// awaited returns until when it is worth waiting for those of the pods that are leaving,
// or zero if none is.
func (e *Evictions) awaited(claims iter.Seq[*ledger.Claim]) (until time.Time) {
	now := e.clock.Now()
	for claim := range claims {
		if by := e.leavesBy(claim.Pod).Add(overstay); by.After(now) && by.After(until) {
			until = by
		}
	}
	return until
}
