package planner

import (
	"context"
	"slices"
	"strings"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/quota"
)

// assign places one member on one of the nodes, or says why not and changes nothing.
func (a *allocator) assign(ctx context.Context, m *member, nodes []*ledger.Node, how strategy) model.Reason {
	if m.pinned != nil {
		nodes = m.pinned
	}
	if len(m.bonds) > 0 {
		var reason model.Reason
		if nodes, reason = a.allowedNodes(m, nodes); reason != nil {
			return reason
		}
	}
	request := a.planner.requestFor(m)
	request.Among, request.Pack = nodes, how == packed
	find := a.findFreeRoom
	if adopts(m) {
		find = a.adoptOrFindRoom
	} else if a.victims != nil {
		find = a.makeRoom
	}

	mark := a.tx.Checkpoint()
	choice, reason := find(ctx, m, request)
	if reason == nil {
		a.record(m, choice)
		return nil
	}
	a.tx.Rollback(mark)
	switch refusal := reason.(type) {
	case *placement.Refusal:
		a.topics |= refusal.Topics
	case *quota.Refusal:
		// The members before it are what stands in its way, and they will be rolled back too.
		a.planner.ledger.Quotas.Suppose(refusal, a.placedPods)
	}
	return reason
}

func (a *allocator) placedPods(yield func(*model.Pod) bool) {
	for _, placed := range a.assignments {
		if !yield(placed.Pod) {
			return
		}
	}
}

// placeExtras adds as many members beyond the minimum as fit, and returns the others.
func (a *allocator) placeExtras(ctx context.Context, nodes []*ledger.Node) []refusal {
	if len(a.assignments) == len(a.goal.members) {
		return nil
	}
	cluster := &domain.Domain{Nodes: nodes}
	if !a.gathered {
		a.gather(ctx, cluster, a.unplaced())
	}
	return a.assignEach(ctx, confine(a.goal.members, cluster), byScore, a.unplaced())
}

// unplaced selects the members that have no node at present.
func (a *allocator) unplaced() func(*member) bool {
	placed := make(map[*member]bool, len(a.assignments))
	for _, assigned := range a.assignments {
		placed[assigned.member] = true
	}
	return func(m *member) bool { return !placed[m] }
}

func (a *allocator) findFreeRoom(ctx context.Context, m *member, request placement.Request) (placement.Choice, model.Reason) {
	refusal := a.planner.admit(m.Pod, nil, a.borrows)
	if refusal == nil {
		return a.choosePreferred(ctx, m, request)
	}

	// A full quota may have paid for a Reservation already.
	reserved := request
	reserved.Reservations, reserved.ReservedOnly = a.planner.paidFor(m, request.Reservations, a.borrows), true
	if len(reserved.Reservations) == 0 {
		return placement.Choice{}, refusal
	}
	choice, reason := a.choosePreferred(ctx, m, reserved)
	if reason == nil || request.ReservedOnly {
		return choice, reason
	}
	if a.planner.ledger.PayerElsewhere(m.Pod, reserved.Reservations, true) == nil {
		a.topics |= placement.Room | placement.Nodes
		return choice, refusal
	}
	reserved.ReservedOnly = false
	return a.choosePreferred(ctx, m, reserved)
}

func (a *allocator) choosePreferred(ctx context.Context, m *member, request placement.Request) (placement.Choice, model.Reason) {
	if mayPrefer(m, request) {
		preferred := request
		preferred.Only, preferred.Among, preferred.Planned, preferred.IgnoreLoad = m.preferred, nil, m.planned, a.trustsLoad
		if choice, reason := a.choose(ctx, m, preferred); reason == nil {
			return choice, nil
		}
	}
	return a.choose(ctx, m, request)
}

func mayPrefer(m *member, request placement.Request) bool {
	if m.preferred == nil || request.Pack {
		return false
	}
	_, among := indexOf(request.Among, m.preferred)
	return among
}

// indexOf looks for a node in a list that is sorted by name.
func indexOf(nodes []*ledger.Node, node *ledger.Node) (int, bool) {
	return slices.BinarySearchFunc(nodes, node, func(a, b *ledger.Node) int { return strings.Compare(a.Name, b.Name) })
}

// noVictims is the reason of a member for which no node can be cleared. Users never see
// it: a job's reason is why it does not fit in free room.
type noVictims struct{}

func (noVictims) Code() model.ReasonCode { return model.Unschedulable }
func (noVictims) String() string         { return "no victims would make room" }

// makeRoom takes the victims that the member needs off a node, and then out of its quota.
func (a *allocator) makeRoom(ctx context.Context, m *member, request placement.Request) (placement.Choice, model.Reason) {
	choice, reason := a.clearNode(ctx, m, request)
	if reason != nil {
		return choice, reason
	}
	if refusal := a.victims.clearQuota(ctx, m, a.planner.payerOf(choice)); refusal != nil {
		return choice, refusal
	}
	return choice, nil
}

func (a *allocator) clearNode(ctx context.Context, m *member, request placement.Request) (placement.Choice, model.Reason) {
	on := func(node *ledger.Node) placement.Request {
		pinned := a.planner.requestOn(m, node)
		pinned.Pack = request.Pack
		return pinned
	}
	if mayPrefer(m, request) && a.victims.clearPreferred(ctx, m) {
		return a.choose(ctx, m, on(m.preferred))
	}

	nodes := request.Among
	a.work.add(len(nodes) / nodesPerWork)
	if request.Among = a.planner.demandOf(ctx, m).withRoom(nodes); len(request.Among) > 0 {
		if choice, reason := a.choose(ctx, m, request); reason == nil {
			return choice, nil
		}
	}
	a.victims.remaining = 0
	for _, missing := range a.missing {
		a.victims.remaining += max(missing, 0)
	}
	if node := a.victims.clearCheapest(ctx, m, nodes); node != nil {
		return a.choose(ctx, m, on(node))
	}
	return placement.Choice{}, noVictims{}
}

// choose sets the member's volumes and devices aside, until the transaction is rolled back.
func (a *allocator) choose(ctx context.Context, m *member, request placement.Request) (placement.Choice, model.Reason) {
	request.Shared, request.DryRun = a.shared, false
	choice, reason := a.planner.placer.Choose(ctx, request)
	if setup := choice.Setup; setup != nil {
		a.tx.OnRollback(func() { setup.Cancel(ctx) })
	}
	if reason != nil {
		return choice, reason
	}
	if choice.Pod.Reservation != nil && a.planner.settings.Reservations.ReserveGrantedGPUs {
		choice.Pod = choice.Pod.ReservingGrantedGPUs(choice.Node.Facts)
	}
	return a.planner.withPayer(m, choice, a.borrows), nil
}

func (a *allocator) record(m *member, choice placement.Choice) {
	a.tx.Place(choice.Pod, choice.Node, choice.DrawsOn(), nil)
	a.assignments = append(a.assignments, assignment{member: m, Choice: choice, scope: a.chooseDomains(m, choice.Node)})
	a.missing[m.gang]--
	a.victims.noteChanged(choice.Node)
	a.tx.OnRollback(func() {
		a.assignments = a.assignments[:len(a.assignments)-1]
		a.missing[m.gang]++
	})
}
