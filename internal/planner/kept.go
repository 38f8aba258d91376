package planner

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// releaseOwnRoom makes the room that is kept for the job free for it.
func (a *attempt) releaseOwnRoom() {
	a.had = a.planner.keptFor(a.job)
	for _, claim := range a.had {
		a.tx.Remove(claim.Pod.UID)
	}
}

func (p *Planner) keptFor(job *Job) (kept []*ledger.Claim) {
	if p.ledger.KeptCount() == 0 {
		return nil
	}
	for pod := range job.pods {
		if claim := p.ledger.Claim(pod.UID); claim != nil {
			kept = append(kept, claim)
		}
	}
	return kept
}

func (a *attempt) nominated() bool { return len(a.had) > 0 && a.had[0].State() == ledger.Nominated }

func (a *attempt) booked() bool { return len(a.had) > 0 && a.had[0].State() == ledger.Booked }

// ownHold returns nil unless room was held for the job.
func (a *attempt) ownHold() *ledger.Keep {
	if len(a.had) == 0 || a.had[0].State() != ledger.Held {
		return nil
	}
	return a.had[0].Keep
}

// prefer has each member try the node of its claim first.
func (a *attempt) prefer(claims []*ledger.Claim) {
	byPod := make(map[types.UID]*ledger.Claim, len(claims))
	for _, claim := range claims {
		byPod[claim.Pod.UID] = claim
	}
	for _, m := range a.goal.members {
		m.preferred, m.planned = nil, nil
		if claim := byPod[m.Pod.UID]; claim != nil {
			m.preferred, m.planned = a.planner.ledger.Node(claim.Node.Name), claim.Pod
		}
	}
}

// hideNominees takes the labels off kept room that the job has affinity for. A pod that
// does not run yet must not satisfy another pod's required affinity.
func (a *attempt) hideNominees() {
	books := a.planner.ledger
	if books.KeptCount() == 0 || !slices.ContainsFunc(a.job.Members, (*placement.Subject).HasPodAffinity) {
		return
	}
	for claim := range books.Kept() {
		if slices.ContainsFunc(a.job.Members, func(s *placement.Subject) bool { return s.HasAffinityFor(claim.Pod) }) {
			a.altered = append(a.altered, claim)
		}
	}
	for _, claim := range a.altered {
		pod, object := *claim.Pod, *claim.Pod.Object
		pod.Object, object.Labels = &object, nil
		a.tx.Replace(&pod)
	}
}

// releaseLaterCharges takes off their quotas the holds that start after the job's own. They
// must not keep it from its max, or make a borrower of it.
func (a *attempt) releaseLaterCharges() {
	own := a.ownHold()
	if own == nil || a.planner.ledger.Quotas.OnlyBuiltIn() {
		return
	}
	for _, claim := range a.holdsWhere(func(rank *ledger.Keep) bool {
		return rank.Priority <= own.Priority && (rank.Borrows || rank.Inherited || !own.Borrows)
	}) {
		// A borrower's turn depends on its past use, so turns alone would not agree on who borrows.
		if !own.Borrows && !own.Inherited && claim.Keep.Borrows || startsBefore(own, claim.Keep) {
			a.altered = append(a.altered, claim)
			a.tx.Release(claim.Pod.UID)
		}
	}
}

func startsBefore(hold, other *ledger.Keep) bool {
	if other.Start.Promised {
		return hold.Start.Promised && hold.Start.At.Before(other.Start.At)
	}
	return hold.Start.Promised || hold.Turn.Before(other.Turn)
}

// settleKeptRoom leaves in the transaction just the claims that the decision calls for.
func (a *attempt) settleKeptRoom(ctx context.Context) {
	d := &a.decision
	if len(d.Placed) > 0 {
		// A claim that was altered twice ends as it was at first.
		for _, claim := range slices.Backward(a.altered) {
			a.tx.Replace(claim.Pod)
		}
		d.Released = a.notIn(d.Placed)
		a.displaceCrowdedOut()
		return
	}

	a.tx.Abort()
	switch {
	case a.next != nil:
		a.keepNext()
	case a.keepsAsBefore && len(a.had) > 0:
		d.Keep = a.had[0].Keep
	default:
		for _, claim := range a.had {
			a.tx.Remove(claim.Pod.UID)
		}
		d.Released = a.had
	}
	if d.Keep != nil {
		// Its kept room is charged to its quota, so the quota would look full even once it could start.
		d.Obstacles.BehindKeptRoom = a.overQuota()
	} else if d.Requeue != ToBorrow {
		d.Obstacles.KeptForOther = a.keptForOther(ctx)
		d.Obstacles.BehindKeptRoom = d.Obstacles.BehindKeptRoom || d.Obstacles.KeptForOther != nil
	}
}

// keepNext touches only the claims that change, so that a job which plans the same
// again wakes nobody.
func (a *attempt) keepNext() {
	d := &a.decision
	choices := make([]placement.Choice, len(a.next.assignments))
	for i, assigned := range a.next.assignments {
		choices[i] = assigned.Choice
	}
	d.Released = a.notIn(choices)
	for _, claim := range d.Released {
		a.tx.Remove(claim.Pod.UID)
	}
	if len(a.had) > 0 && a.had[0].State() != d.Keep.State {
		d.Released = a.had
	}

	template := *d.Keep
	for _, choice := range choices {
		uid, keep := choice.Pod.UID, d.Keep
		if len(a.job.Gangs) == 0 && uid != a.job.Members[0].Pod.UID {
			// A peer is a job by itself, and its nomination stands or falls alone.
			keep, d.Peers = new(template), append(d.Peers, choice.Pod)
		}
		if keep.Members = append(keep.Members, uid); a.planner.ledger.Claim(uid) != nil {
			a.tx.Renew(uid, keep)
		} else {
			a.tx.Place(choice.Pod, choice.Node, choice.DrawsOn(), keep)
		}
	}
	if d.Keep.State == ledger.Nominated {
		a.keepPlacesOfMoved()
		a.displaceCrowdedOut()
	}
}

// notIn returns the room that the job had, and that the choices do not have.
func (a *attempt) notIn(choices []placement.Choice) []*ledger.Claim {
	if len(a.had) == 0 {
		return nil
	}
	byPod := make(map[types.UID]placement.Choice, len(choices))
	for _, choice := range choices {
		byPod[choice.Pod.UID] = choice
	}
	return slices.DeleteFunc(slices.Clone(a.had), func(had *ledger.Claim) bool {
		now, found := byPod[had.Pod.UID]
		return found && now.Node == had.Node && now.DrawsOn() == had.Reservation && now.Pod.SameGrants(had.Pod)
	})
}

// nodesUsed is where the job starts, or has room kept from now on.
func (a *attempt) nodesUsed() sets.Set[*ledger.Node] {
	used := sets.New[*ledger.Node]()
	for _, choice := range a.decision.Placed {
		used.Insert(choice.Node)
	}
	if a.next != nil {
		for _, assigned := range a.next.assignments {
			used.Insert(assigned.Node)
		}
	}
	return used
}

func nodesOf(claims []*ledger.Claim) sets.Set[*ledger.Node] {
	nodes := sets.New[*ledger.Node]()
	for _, claim := range claims {
		nodes.Insert(claim.Node)
	}
	return nodes
}

// without returns the nodes that have none of the claims.
func without(nodes []*ledger.Node, claims []*ledger.Claim) []*ledger.Node {
	if len(claims) == 0 {
		return nodes
	}
	return slices.DeleteFunc(slices.Clone(nodes), nodesOf(claims).Has)
}

// keptForOther explains a node that looks free enough for the job, and is not.
func (a *attempt) keptForOther(ctx context.Context) *ledger.Claim {
	// Past this many kept claims, only those on the nearest fit are looked at.
	const maxScanned = 256
	books, first := a.planner.ledger, a.refused[0]
	refusal, byNodes := first.reason.(*placement.Refusal)
	if books.KeptCount() == 0 || !byNodes || books.Node(refusal.Nearest()) == nil {
		return nil
	}
	var kept []*ledger.Claim
	if books.KeptCount() <= maxScanned {
		needs, selects := a.planner.placer.Needs(first.member.Subject), a.planner.placer.Selects(ctx, first.member.Subject)
		kept = slices.DeleteFunc(slices.Collect(books.Kept()), func(claim *ledger.Claim) bool {
			return claim.Node.Facts == nil || !a.planner.fitsWith(needs, claim.Node, claim.Held) || !selects(claim.Node)
		})
	}
	if len(kept) == 0 {
		kept = slices.DeleteFunc(slices.Collect(books.Node(refusal.Nearest()).Claims()), func(claim *ledger.Claim) bool { return claim.Keep == nil })
	}
	if len(kept) == 0 {
		return nil
	}
	return slices.MinFunc(kept, func(x, y *ledger.Claim) int { return compareRefs(x.Pod, y.Pod) })
}

func compareRefs(x, y *model.Pod) int {
	return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name), cmp.Compare(x.UID, y.UID))
}
