// Package preempt finds the pods that must leave before a job can start.
//
// One search serves priority preemption, quota reclaim and holds. It plans the
// whole job and all its victims in a transaction that it then rolls back, so no
// pod is named unless the job fits without it, and none that could be spared.
package preempt

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
)

// Planner belongs to the goroutine that owns its ledger.
type Planner struct {
	ledger   *ledger.Ledger
	placer   *placement.Placer
	gangs    *gang.Registry
	settings model.Settings
	clock    clock.PassiveClock

	budgets disruption.Budgets
	rolls   []roll
	// spareQuotes is memory that each seeker takes over from the one before.
	spareQuotes []quote
	// ordered holds the victims whose eviction has been asked for and not seen yet.
	ordered map[types.UID]time.Time
	// refused holds the pods that could not be evicted, and when they may be asked again.
	refused map[types.UID]time.Time
}

// NewPlanner returns a planner that knows no budgets yet.
func NewPlanner(books *ledger.Ledger, placer *placement.Placer, gangs *gang.Registry, settings model.Settings, clock clock.PassiveClock) *Planner {
	return &Planner{
		ledger: books, placer: placer, gangs: gangs, settings: settings, clock: clock,
		ordered: map[types.UID]time.Time{}, refused: map[types.UID]time.Time{},
	}
}

// Goal is a job, and what it may do to get room.
type Goal struct {
	// Members are tried in order. None of them has a claim.
	Members []Member
	// Need says how many members of each gang must find room. Members of no gang
	// are under the empty id.
	Need map[model.GangID]int

	// Claimant says whom it may evict. Its Home is set for each member in turn.
	policy.Claimant
	// KeepsBudgets makes budgets bind for preemption too.
	KeepsBudgets bool
	// Waits evicts nothing, and counts on finite work to end by itself instead.
	Waits bool

	// Yields are the claims of other waiting jobs that this one may ignore.
	Yields []*ledger.Claim
	// Holds are the claims of all other holds. Evictions may override them, and they
	// make no quota a borrower.
	Holds []*ledger.Claim
	// Promised tells a claim that only keeps room from one whose pod is being bound.
	Promised func(types.UID) bool
	// Closed, if set, rules out nodes.
	Closed func(*ledger.Node) bool
}

// Member is one pod of a job.
type Member struct {
	*placement.Subject
	Gang model.GangID
	// Kept is the node on which room was kept for it before, if any.
	Kept *ledger.Node
}

// Plan is where a job's members will go, once some pods have left.
type Plan struct {
	Seats []Seat
	// Victims must be evicted or, if the goal waits, end.
	Victims []Victim
	// Leaving are the pods in the way that are on their way out already.
	Leaving []*model.Pod
	// OverridesHold says that it takes room from one of the goal's Holds.
	OverridesHold bool
	// Ready is when the last pod in the way will have gone. It is zero if one of
	// them does not say.
	Ready time.Time
}

// InTheWay returns the pods that must be gone before the job can start.
func (p *Plan) InTheWay() []*model.Pod {
	pods := slices.Clone(p.Leaving)
	for _, victim := range p.Victims {
		pods = append(pods, victim.Pod)
	}
	return pods
}

// Seat is a member's place.
type Seat struct {
	Member
	// Claimant is the member's pod, with the cards and CPUs that it will get.
	Claimant *model.Pod
	Node     *ledger.Node
	// Reservation is the one that it will draw on, if any.
	Reservation types.UID
}

// Cause is why a victim may be evicted.
type Cause = policy.Cause

// The causes.
const (
	ByPriority = policy.ByPriority
	ByReclaim  = policy.ByReclaim
)

// Victim is a pod that must leave.
type Victim struct {
	Pod   *model.Pod
	Cause Cause
	// Doubtful says that its eviction has been refused before.
	Doubtful bool
}

// Setback is what a search met on its way that may be why it failed.
type Setback struct {
	// Budget is a disruption budget that kept a pod from being reclaimed.
	Budget *model.Budget
	// RetryAt is when a pod that could not be a victim yet can be one.
	RetryAt time.Time
	// Cramped is the node of a member beside which a sibling found no room.
	Cramped *ledger.Node
	// GaveUp says that the work ran out before the nodes did.
	GaveUp bool
}

// Search returns a plan, or nil. It leaves the ledger as it was, and also
// returns its effort, in about the time that one decision takes.
func (p *Planner) Search(ctx context.Context, tx *ledger.Tx, goal Goal) (plan *Plan, setback Setback, effort int) {
	defer tx.Rollback(tx.Checkpoint())
	s := p.newSearch(tx, goal)
	if s.seatAll(s.Members, func(m Member) bool { return s.seat(ctx, m) }) {
		s.spare(ctx)
		plan = s.confirm(ctx)
	}
	return plan, s.setback, s.work / workPerDecision
}
