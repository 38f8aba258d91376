package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/policy"
	"github.com/berth/berth/internal/timeline"
)

// A booking is planned by the same allocation as a job that starts now, on a ledger from
// which all that will have left by its start has been lifted. Its room is then kept, as a
// hold's is, until it starts there.

// bookingRetry spaces the tries of a booking whose room should be getting free, and is not.
const bookingRetry = 15 * time.Second

// book decides about a booking that has not begun.
func (a *attempt) book(ctx context.Context) {
	span := a.job.span()
	if slices.ContainsFunc(a.job.Members, func(s *placement.Subject) bool { return !s.Pod.Span().From.Equal(span.From) }) {
		a.refuseAll(model.Faults{{Field: model.AnnotationField(keys.AnnotationStartTime), Problem: "must be the same for all members of a gang", Blocking: true}})
		return
	}
	a.contender = a.planner.contenderOf(a.job, a.had)
	own := inNameOrder(nodesOf(a.had))
	// A booking is not given up for what may pass, such as a cordon or a stranger on its node.
	stands := len(own) > 0 && len(own) == len(nodesOf(a.had))
	for gang, booked := range a.bookedCounts() {
		stands = stands && booked >= a.goal.need[gang]
	}
	if !span.From.After(a.now) {
		if a.startBooking(ctx, own) {
			return
		}
		a.decision.Obstacles.retryBy(a.now.Add(bookingRetry))
	} else if !a.plan(ctx, own) {
		stands = stands && !a.overQuota()
	}
	if a.next == nil && !stands {
		return
	}
	if a.keepsAsBefore = true; a.next != nil {
		own = inNameOrder(a.nodesUsed())
		for _, assigned := range a.next.assignments {
			assigned.member.preferred, assigned.member.planned = assigned.Node, assigned.Pod
		}
	}
	a.clear(ctx, own)
	if a.decision.Obstacles.Topics |= placement.Nodes; a.next != nil {
		a.decision.Keep = ledger.BookingKeep(span)
		a.overlap(a.nodesUsed().Difference(nodesOf(a.had)))
	}
}

func (a *attempt) refuseAll(reason model.Reason) {
	for _, m := range a.goal.members {
		a.refuse([]refusal{{m, reason}})
	}
}

// bookedCounts returns how many members of each gang have room, by the new plan if there is one.
func (a *attempt) bookedCounts() []int {
	booked := podsOf(a.had)
	if a.next != nil {
		clear(booked)
		for _, assigned := range a.next.assignments {
			booked.Insert(assigned.Pod.UID)
		}
	}
	return a.goal.count(slices.DeleteFunc(slices.Clone(a.goal.members), func(m *member) bool { return !booked.Has(m.Pod.UID) }))
}

// inNameOrder leaves out the nodes that no longer exist.
func inNameOrder(nodes sets.Set[*ledger.Node]) []*ledger.Node {
	existing := slices.DeleteFunc(nodes.UnsortedList(), func(node *ledger.Node) bool { return node.Facts == nil })
	slices.SortFunc(existing, func(x, y *ledger.Node) int { return cmp.Compare(x.Name, y.Name) })
	return existing
}

// absentOn returns the claims on some nodes that will not be there when the booking starts.
func (a *attempt) absentOn(nodes []*ledger.Node, how outlook) (absent []*ledger.Claim) {
	c, span := a.planner.calendar, a.job.span()
	c.outlook = how
	for _, node := range nodes {
		for claim := range node.Claims() {
			a.work.add(1)
			theirs := claim.Pod.Span()
			var gone bool
			switch {
			case claim.State() != ledger.Booked:
				gone = !c.stays(claim) && c.goneBy(claim, c.start)
			case how == planning:
				gone = !timeline.Span(theirs).Overlaps(timeline.Span(span))
			default:
				gone = !theirs.Covers(c.start) || how == starting && !theirs.From.Before(span.From)
			}
			if gone {
				absent = append(absent, claim)
			}
		}
	}
	return absent
}

func (a *attempt) liftAbsent(nodes []*ledger.Node, how outlook) {
	for _, claim := range a.absentOn(nodes, how) {
		a.tx.Remove(claim.Pod.UID)
	}
}

// pin keeps each member to its booked node. Only there has it been planned for its whole span.
func (a *attempt) pin() (unpin func()) {
	for _, m := range a.goal.members {
		if m.pinned = []*ledger.Node{}; m.preferred != nil {
			m.pinned = append(m.pinned, m.preferred)
		}
	}
	return func() {
		for _, m := range a.goal.members {
			m.pinned = nil
		}
	}
}

// plan finds the booking's room: where it has it, or else anywhere.
func (a *attempt) plan(ctx context.Context, own []*ledger.Node) bool {
	mark := a.tx.Checkpoint()
	defer a.tx.Rollback(mark)
	if len(own) > 0 {
		a.liftAbsent(own, confirming)
		unpin := a.pin()
		failed := a.start(ctx, unrecorded, own)
		if unpin(); failed == nil {
			if a.takePlaced(); len(a.next.assignments) == len(a.goal.members) {
				return true
			}
		}
		a.tx.Rollback(mark)
	}
	// Of a gang that has its minimum, more members may find room.
	confirmed, decision := a.next, a.decision
	a.next, a.refused, a.decision.Refused = nil, nil, nil
	if a.planAnew(ctx); confirmed != nil && (a.next == nil || len(a.next.assignments) <= len(confirmed.assignments)) {
		a.next, a.decision = confirmed, decision
	}
	return a.next != nil
}

// takePlaced turns what was placed as if it started now into the room to keep.
func (a *attempt) takePlaced() {
	members := make(map[types.UID]*member, len(a.goal.members))
	for _, m := range a.goal.members {
		members[m.Pod.UID] = m
	}
	a.next = &plan{}
	for _, choice := range a.decision.Placed {
		a.next.assignments = append(a.next.assignments, assignment{member: members[choice.Pod.UID], Choice: choice})
	}
	a.decision.Placed = nil
}

// planAnew prefers the room that the job's quota has booked for other times, so that as
// little as can be is closed to pods with no declared end.
func (a *attempt) planAnew(ctx context.Context) {
	defer a.prefer(a.had)
	p, began := a.planner, a.work.spent()
	others := a.bookingsOfQuota()
	a.liftAbsent(p.placer.Nodes(), planning)
	a.lendBetweenBookings()
	a.decision.Effort += (a.work.spent() - began) / workPerDecision

	reusable := slices.DeleteFunc(slices.Clone(others), func(claim *ledger.Claim) bool { return p.ledger.Claim(claim.Pod.UID) != nil })
	if len(a.had) > 0 || len(reusable) == 0 || a.start(ctx, unrecorded, inNameOrder(nodesOf(reusable))) != nil {
		if a.preferRoomOf(reusable); !a.startInFreeRoom(ctx) {
			return
		}
	}
	for _, choice := range a.decision.Placed {
		others = append(others, p.ledger.Claim(choice.Pod.UID))
	}
	if over := p.ledger.Quotas.AdmitBooked(a.job.Members[0].Pod, roomCoveredBy(others)); over != nil {
		a.decision.Placed, a.decision.Refused, a.refused = nil, nil, nil
		a.decision.Obstacles.Topics = placement.Nodes | placement.Reservations
		a.refuseAll(over)
		return
	}
	a.takePlaced()
}

// bookingsOfQuota returns the other bookings of the job's quota, in a fixed order.
func (a *attempt) bookingsOfQuota() (claims []*ledger.Claim) {
	books := a.planner.ledger
	home := books.Quotas.HomeOf(a.job.Members[0].Pod)
	for claim := range books.Booked() {
		if claim.Node.Facts != nil && books.Quotas.HomeOf(claim.Pod) == home {
			claims = append(claims, claim)
		}
	}
	slices.SortFunc(claims, func(x, y *ledger.Claim) int { return compareRefs(x.Pod, y.Pod) })
	return claims
}

// preferRoomOf deals the members that prefer no node yet to the room of some claims.
func (a *attempt) preferRoomOf(claims []*ledger.Claim) {
	members := slices.DeleteFunc(slices.Clone(a.goal.members), hasPreferredNode)
	seen := nodesOf(a.had)
	for _, claim := range claims {
		if seen.Has(claim.Node) {
			continue
		}
		seen.Insert(claim.Node)
		left := maps.Clone(claim.Held)
		for room := true; room && len(members) > 0; members = members[1:] {
			members[0].preferred = claim.Node
			for name, amount := range members[0].Pod.Requests {
				left[name] -= amount
				room = room && left[name] >= amount
			}
		}
	}
}

// lendBetweenBookings frees the room that is counted twice, because a booking which begins
// within the job's span takes it over from what has left by then.
func (a *attempt) lendBetweenBookings() {
	p, asked := a.planner, model.Resources{}
	for pod := range a.job.pods {
		asked.Add(pod.Requests)
	}
	r, lenders := p.rulerFor(asked.Names()), map[*ledger.Node]*ledger.Claim{}
	for claim := range p.ledger.Booked() {
		if claim.Node.Facts != nil {
			lenders[claim.Node] = claim
		}
	}
	for node, lender := range lenders {
		counted, lent := r.free(node, nil), model.Resources{}
		for i, least := range p.calendar.lineOf(node, &r).Least(timeline.Span(a.job.span())) {
			if least > counted[i] {
				lent[r.axes[i]] = least - counted[i]
			}
		}
		if len(lent) > 0 {
			a.tx.Lend(lender.Pod.UID, lent)
		}
	}
}

// roomCoveredBy adds up, node by node, the most that some bookings take at any one time.
func roomCoveredBy(claims []*ledger.Claim) model.Resources {
	byNode, covered := map[*ledger.Node][]*ledger.Claim{}, model.Resources{}
	for _, claim := range claims {
		byNode[claim.Node] = append(byNode[claim.Node], claim)
	}
	for _, together := range byNode {
		most := model.Resources{}
		for _, first := range together {
			sum := model.Resources{}
			for _, claim := range together {
				if claim.Pod.Span().Covers(first.Pod.Span().From) {
					sum.Add(claim.Pod.Requests)
				}
			}
			for name, amount := range sum {
				most[name] = max(most[name], amount)
			}
		}
		covered.Add(most)
	}
	return covered
}

// startBooking takes the booked room or, if that is not free, any that is.
func (a *attempt) startBooking(ctx context.Context, own []*ledger.Node) bool {
	absent, unpin := a.absentOn(own, starting), a.pin()
	started := len(own) > 0 && a.startOver(ctx, unrecorded, absent, nil, own)
	unpin()
	return started || a.startInFreeRoom(ctx) || a.startOverKeptRoom(ctx)
}

// clear evicts the pods that must make way now if the booking is to start on time, and
// says when more may have to.
func (a *attempt) clear(ctx context.Context, own []*ledger.Node) {
	p, obstacles, start := a.planner, &a.decision.Obstacles, a.job.span().From
	home, ownNodes := p.ledger.Quotas.HomeOf(a.job.Members[0].Pod), sets.New(own...)
	rules, due := victimPolicy{yielding: yielding{}, claimant: policy.Claimant{Home: home}}, false
	for claim := range p.ledger.Yielding() {
		from, cause := p.MakesWay(claim.Pod, start)
		// A gang goes whole, so one member that is due brings in the others.
		if reached(from, a.now) || cause == policy.ByInterruption && claim.Pod.Gang.ID != "" {
			rules.yielding[claim.Pod.UID] = policy.Verdict{Cause: cause}
		}
		switch {
		case !ownNodes.Has(claim.Node) && (!home.Real() || !p.ledger.Quotas.HomeOf(claim.Pod).Real()):
		case reached(from, a.now):
			due = true
		default:
			obstacles.retryBy(from)
		}
	}
	if !due {
		return
	}
	// A pod that is spared now may be in the way of the booking once another has started.
	obstacles.retryBy(a.now.Add(bookingRetry))

	best := a.searchToClear(ctx, own, rules, clearing)
	if best == nil {
		best = a.searchToClear(ctx, own, rules, clearingLate)
	}
	if best == nil || !best.evicts() || !a.withinEvictionLimit(len(best.victims())) {
		return
	}
	a.next, obstacles.Budget = best, nil
	for _, victim := range best.victims() {
		a.decision.Victims = append(a.decision.Victims, Victim{Pod: victim.Pod, Cause: victim.Cause})
	}
}

func (a *attempt) searchToClear(ctx context.Context, own []*ledger.Node, rules victimPolicy, how outlook) *plan {
	defer a.tx.Rollback(a.tx.Checkpoint())
	defer a.pin()()
	a.liftAbsent(own, how)
	// On any node, the owner of a booking that will have ended gives its quota back for good.
	books := a.planner.ledger
	for uid := range rules.yielding {
		if claim := books.Claim(uid); claim != nil {
			if drawn := books.Claim(claim.Reservation); drawn != nil && reached(drawn.Pod.Span().Until, a.planner.calendar.start) {
				a.tx.Remove(drawn.Pod.UID)
			}
		}
	}
	// Members beyond a gang's minimum have booked their room too.
	all := *a.goal
	all.need = a.bookedCounts()
	best, _ := a.search(ctx, unrecorded, &all, rules, own)
	return best
}
