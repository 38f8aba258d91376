package preempt

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/disruption"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/quota"
)

// Work is counted in looks at one tenant, so that a search is bounded the same
// way on every machine. The limit is about half a second.
const (
	workPerTrial    = 100
	workPerDecision = 500
	workLimit       = 10_000_000
)

// search is the state of one call to Search.
type search struct {
	*Planner
	Goal
	tx     *ledger.Tx
	now    time.Time
	policy *policy.Evictions
	// start is the ledger before any victim was removed or member placed.
	start  ledger.Checkpoint
	yields sets.Set[types.UID]
	// oneQuota says that all pods can be taken to be in the job's quota.
	oneQuota bool
	// likeUpstream says to weigh victims exactly as kube-scheduler does.
	likeUpstream bool

	seats []Seat
	units []unit
	// allowed is what each budget had left at the start.
	allowed map[*disruption.Budget]int
	// spent and crews follow the units that have been taken. Crews are one seeker's.
	spent map[*disruption.Budget]int
	crews map[model.GangID]*crew

	// last is the previous member's seeker, whose findings a like member can use.
	last    *seeker
	work    int
	setback Setback
	// extenderFailed keeps the search from waiting for a broken extender on every node.
	extenderFailed bool
}

func (p *Planner) newSearch(tx *ledger.Tx, goal Goal) *search {
	s := &search{
		Planner: p, Goal: goal, tx: tx, now: p.clock.Now(), policy: policy.NewEvictions(&p.settings, p.ledger, p.gangs),
		yields: sets.New[types.UID](), allowed: map[*disruption.Budget]int{}, spent: map[*disruption.Budget]int{}, crews: map[model.GangID]*crew{},
		oneQuota:     p.ledger.Quotas.OnlyBuiltIn(),
		likeUpstream: len(goal.Members) == 1 && goal.Members[0].Gang == "" && goal.Right == quota.NoRight,
	}
	for _, claim := range slices.Concat(goal.Yields, goal.Holds) {
		s.yields.Insert(claim.Pod.UID)
	}
	if !s.oneQuota {
		s.releaseFreeQuota()
	}
	s.start = tx.Checkpoint()
	return s
}

// releaseFreeQuota makes every quota figure net of the pods that are leaving.
func (s *search) releaseFreeQuota() {
	for _, claim := range slices.Concat(s.Yields, s.Holds) {
		s.tx.Release(claim.Pod.UID)
		s.tx.KeepDemand(claim.Pod)
	}
	for node := range s.ledger.Nodes() {
		tenants := s.tenantsOf(node)
		s.work += len(tenants) / 4
		for i := range tenants {
			if t := &tenants[i]; !t.leavesBy.IsZero() && t.leavesBy.Add(overstay).After(s.now) {
				s.tx.Release(t.Pod.UID)
				s.tx.KeepDemand(t.Pod)
			}
		}
	}
}

func (s *search) isOwn(gang model.GangID) bool {
	if gang == "" {
		return false
	}
	_, own := s.Need[gang]
	return own
}

func (s *search) leftIn(b *disruption.Budget) int {
	left, seen := s.allowed[b]
	if !seen {
		var grows time.Time
		if left, grows = b.Left(s.now); !grows.IsZero() {
			s.retryAt(grows)
		}
		s.allowed[b] = left
	}
	return left - s.spent[b]
}

func (s *search) retryAt(at time.Time) {
	if s.setback.RetryAt.IsZero() || at.Before(s.setback.RetryAt) {
		s.setback.RetryAt = at
	}
}

func (s *search) exhausted() bool {
	s.setback.GaveUp = s.work > workLimit
	return s.setback.GaveUp
}

// seatAll seats as many members as each gang needs, and no more: nothing is
// evicted for a member that the job could start without.
func (s *search) seatAll(members []Member, seat func(Member) bool) bool {
	missing, untried := map[model.GangID]int{}, map[model.GangID]int{}
	for _, m := range members {
		missing[m.Gang] = s.Need[m.Gang]
		untried[m.Gang]++
	}
	for _, m := range members {
		untried[m.Gang]--
		if missing[m.Gang] > 0 && seat(m) {
			missing[m.Gang]--
		}
		if missing[m.Gang] > untried[m.Gang] || s.exhausted() {
			return false
		}
	}
	return true
}

// seat makes room for one member on a node, and then in its quota.
func (s *search) seat(ctx context.Context, m Member) bool {
	mark, units := s.tx.Checkpoint(), len(s.units)
	k := s.seekerFor(ctx, m)
	choice, found := k.findNode(ctx)
	if !found || !k.clearQuota(choice) {
		s.tx.Rollback(mark)
		s.units = s.units[:units]
		if i := slices.IndexFunc(s.seats, func(seat Seat) bool { return m.WantsCompany(seat.Pod) }); !found && i >= 0 {
			s.setback.Cramped = s.seats[i].Node
		}
		s.recount()
		return false
	}
	s.seats = append(s.seats, s.place(m, choice))
	return true
}

func (s *search) place(m Member, choice placement.Choice) Seat {
	seat := Seat{Member: m, Claimant: choice.Pod, Node: choice.Node, Reservation: choice.DrawsOn()}
	s.tx.Place(seat.Claimant, seat.Node, seat.Reservation)
	return seat
}

// take removes the units' pods from the ledger.
func (s *search) take(units []unit) {
	for _, u := range units {
		u.victims = slices.Clone(u.victims)
		s.remove(u)
		s.units = append(s.units, u)
	}
	s.recount()
}

func (s *search) remove(u unit) {
	for _, victim := range u.victims {
		s.work += workPerTrial
		s.tx.Remove(s.ledger.Claim(victim.Pod.UID))
		// An evicted pod is likely to be made again, and finished work is not.
		if !victim.free && !s.Waits {
			s.tx.KeepDemand(victim.Pod)
		}
	}
}

func (s *search) recount() {
	clear(s.spent)
	clear(s.crews)
	for _, u := range s.units {
		for _, victim := range u.victims {
			for _, b := range victim.charged() {
				if !victim.free {
					s.spent[b]++
				}
			}
		}
	}
}

// request asks for one node, or for any if that is nil. On a node where room is
// being made, load and extenders are checked apart.
func (s *search) request(m Member, node *ledger.Node) placement.Request {
	request := placement.Request{Subject: m.Subject, Only: node, IgnoreLoad: node != nil, SkipExtenders: node != nil, DryRun: true, Skip: s.Closed}
	if s.settings.Profiles[m.Pod.Profile].Reservations {
		request.Bookings = s.ledger.Usable(m.Pod)
		request.ReservedOnly = m.Pod.Reservations.Required
	}
	return request
}

func (s *search) fit(ctx context.Context, m Member, node *ledger.Node) (placement.Choice, bool) {
	return s.choose(ctx, s.request(m, node))
}

func (s *search) choose(ctx context.Context, request placement.Request) (placement.Choice, bool) {
	s.work += workPerTrial
	if request.Only == nil {
		s.work += workPerDecision
	}
	choice, refusal := s.placer.Choose(ctx, request)
	return choice, refusal == nil
}

// refusal is nil if the member's quota would have it, if need be on loan.
func (s *search) refusal(pod *model.Pod, drawsOn types.UID) *quota.Refusal {
	if !s.settings.Profiles[pod.Profile].Quotas {
		return nil
	}
	var draw *quota.Draw
	if booking := s.ledger.Reservations.Booking(drawsOn); booking != nil {
		draw = &quota.Draw{StandIn: booking.StandIn, Amount: booking.Usable()}
	}
	refusal := s.ledger.Quotas.Admit(pod, draw)
	if refusal != nil && s.ledger.Quotas.Lendable(refusal) {
		return nil
	}
	return refusal
}

// confirm plays the plan once more from the start, now with volumes and devices,
// which two members could otherwise have counted on at once.
func (s *search) confirm(ctx context.Context) *Plan {
	s.tx.Rollback(s.start)
	plan := &Plan{Ready: s.now}
	for _, u := range s.units {
		s.remove(u)
		for _, victim := range u.victims {
			plan.add(victim)
			plan.OverridesHold = plan.OverridesHold ||
				slices.ContainsFunc(s.Holds, func(hold *ledger.Claim) bool { return hold.Pod == victim.Pod })
		}
	}

	trial := placement.NewTrial()
	for _, seat := range s.seats {
		request := s.request(seat.Member, seat.Node)
		request.DryRun, request.Trial, request.Planned = false, trial, seat.Claimant
		choice, refusal := s.placer.Choose(ctx, request)
		if refusal != nil {
			return nil
		}
		if choice.Setup != nil {
			s.tx.OnRollback(func() { choice.Setup.Cancel(ctx) })
		}
		if s.refusal(seat.Pod, choice.DrawsOn()) != nil {
			return nil
		}
		plan.Seats = append(plan.Seats, s.place(seat.Member, choice))
	}
	return plan
}

func (p *Plan) add(victim candidate) {
	if !victim.free {
		p.Victims = append(p.Victims, Victim{Pod: victim.Pod, Cause: victim.Cause, Doubtful: !victim.staysUntil.IsZero()})
	} else if !victim.leavesBy.IsZero() {
		p.Leaving = append(p.Leaving, victim.Pod)
	}
	if !p.Ready.IsZero() && (victim.ends.IsZero() || victim.ends.After(p.Ready)) {
		p.Ready = victim.ends
	}
}
