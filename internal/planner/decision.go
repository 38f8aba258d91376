package planner

import (
	"cmp"
	"time"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// Decision is what becomes of a job. The claims that it calls for are in the transaction.
type Decision struct {
	// Placed is the members that start now. Their setups must be run or cancelled.
	Placed []placement.Choice
	// Refused is those that do not, with their reasons in free room. If a gang could
	// not start, Shortfall is the reason of all members, and Refused may have only some.
	Refused   []Refusal
	Shortfall *gang.Shortfall

	// Keep is set if room is kept for the job.
	Keep *ledger.Keep
	// Victims must be evicted for it, and for the Peers that have been nominated with it.
	Victims []Victim
	Peers   []*model.Pod
	// Awaited is the pods, running or holding, whose end a hold waits for, if it has been planned anew.
	Awaited []*model.Pod

	// Released is room that was kept for the job, and no longer is.
	Released []*ledger.Claim
	// Displaced is other jobs' kept room that must be given up. Overlapped is kept room
	// that the job has gone ahead of, whose owners should plan again.
	Displaced  []*ledger.Keep
	Overlapped []*ledger.Claim

	Requeue   Requeue
	Obstacles Obstacles
	// Search is nil unless victims were looked for.
	Search *Search
	// Effort is what the searches cost, in the time that it takes to place a pod.
	Effort int
}

// Refusal is why one member does not start.
type Refusal struct {
	Pod    *model.Pod
	Reason model.Reason
}

// Victim is a pod that must be evicted.
type Victim struct {
	Pod   *model.Pod
	Cause policy.Cause
	// Replacement is set for a move. It stands for the pod's successor, whose place is kept.
	Replacement *model.Pod
}

// Search is how a search for victims ended.
type Search struct {
	Found bool
	Took  time.Duration
}

// Requeue says when a job that does not start should be decided again.
type Requeue uint8

const (
	// WhenWoken waits for one of its obstacles to move.
	WhenWoken Requeue = iota
	// ToBorrow asks for a turn after all jobs that stay within their share. The job's
	// reasons are not final until then.
	ToBorrow
	// ToSearch asks for a turn after the jobs that have not had one.
	ToSearch
	// WhenAnswered says that nothing was decided, and that the job's consultation has questions.
	WhenAnswered
	// AfterBackoff follows a plugin's failure.
	AfterBackoff
)

// Obstacles is what stands in a job's way.
type Obstacles struct {
	// Topics are the changes on nodes that could help, and Quotas the limits that refused it.
	Topics placement.Topics
	Quotas []*quota.Refusal
	// RetryAt is when time alone could help, or zero.
	RetryAt time.Time

	// BehindKeptRoom says that kept room could hide the change that it waits for.
	BehindKeptRoom bool
	// KeptForOther is a claim that makes a node look freer than it is.
	KeptForOther *ledger.Claim
	// Budget is a disruption budget that kept a pod from being evicted.
	Budget *model.Budget
	// OverLimit is the size of a plan that maxEvictionsPerMinute does not allow now.
	OverLimit int
	// CutShort says that the search has reached its work limit, and will go on.
	CutShort bool
	// Pool is set for a job that has several. The decision is of that one, and OtherPools has the rest.
	Pool       model.PoolName
	OtherPools []PoolRefusal
}

func (o *Obstacles) retryBy(at time.Time) { o.RetryAt = model.Earlier(o.RetryAt, at) }

// include adds what kept pods from being victims.
func (o *Obstacles) include(other *Obstacles) {
	o.Budget = cmp.Or(o.Budget, other.Budget)
	o.retryBy(other.RetryAt)
}
