package planner

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/timeline"
)

// The filters judge a job as if it started now. A holder starts later, when a node may have
// closed for maintenance, or a booking be too near.

// maxHoldRounds bounds how often a hold is planned again for a later start.
const maxHoldRounds = 4

// planHoldInTime returns no plan whose start a maintenance window or a booking would rule out.
func (a *attempt) planHoldInTime(ctx context.Context) *holdPlan {
	nodes := a.planner.placer.Nodes()
	a.presumeStart(a.now)
	for range maxHoldRounds {
		best := a.planHold(ctx, nodes)
		if best == nil || !best.start.After(a.now) {
			return best
		}
		closed := slices.ContainsFunc(best.assignments, func(assigned assignment) bool {
			return within(a.planner.placer.Closed(assigned.member.Subject, assigned.Node), best.start)
		})
		left := a.contender.leavesIfLater
		if a.presumeStart(best.start); !closed && !a.meetsBooking(best, left) {
			return best
		}
		nodes = slices.DeleteFunc(slices.Clone(nodes), func(node *ledger.Node) bool {
			return node.Facts.Maintenance.Exists() && slices.ContainsFunc(a.goal.members, func(m *member) bool {
				return m.Subject == m.kind.subject && within(a.planner.placer.Closed(m.Subject, node), best.start)
			})
		})
	}
	return nil
}

// couldKeep reports whether the job would find a plan again once it had the hold. Pods make way
// only for a holder. That can date a start which was unknown, and the date may be ruled out.
func (a *attempt) couldKeep(ctx context.Context, p *holdPlan, keep *ledger.Keep) bool {
	nodes := sets.New[*ledger.Node]()
	for _, assigned := range p.assignments {
		nodes.Insert(assigned.Node)
	}
	before, asHolder := a.yielding, a.findYielding(a.contender.holding(keep, nodes))
	if !slices.ContainsFunc(p.inTheWay(), func(pod *model.Pod) bool {
		return asHolder[pod.UID].Cause == policy.ByInterruption && before[pod.UID].Cause != policy.ByInterruption
	}) {
		return true
	}
	a.yielding = asHolder
	defer func() { a.yielding = before }()
	return a.planHoldInTime(ctx) != nil
}

func within(span timeline.Span, at time.Time) bool { return model.Window(span).Covers(at) }

// presumeStart has the job respect the bookings that it would meet if it started then.
func (a *attempt) presumeStart(start time.Time) {
	if !a.planner.ledger.HasBookings() {
		return
	}
	if a.contender.leavesIfLater = a.planner.jobClears(a.job, start); a.planner.calendar != nil {
		a.planner.calendar.start = start
	}
}

// meetsBooking reports whether the job would run into a booking of its nodes or its quota,
// which it was planned to have left before.
func (a *attempt) meetsBooking(p *holdPlan, left time.Time) bool {
	books := a.planner.ledger
	if left.IsZero() {
		return false
	}
	home := books.Quotas.HomeOf(a.job.Members[0].Pod)
	used := make(map[*ledger.Node]bool, len(p.assignments))
	for _, assigned := range p.assignments {
		used[assigned.Node] = true
	}
	for claim := range books.Booked() {
		if start := claim.Keep.Start.At; reached(left, start) && !reached(a.contender.leavesIfLater, start) &&
			(used[claim.Node] || home.Real() && books.Quotas.HomeOf(claim.Pod) == home) {
			return true
		}
	}
	return false
}
