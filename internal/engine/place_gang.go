package engine

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// maxDomainsTried bounds the search for a domain that holds a gang which wants to stay together.
const maxDomainsTried = 16

// placeWhole tries each strategy until one places what every gang needs.
func (a *attempt) placeWhole(ctx context.Context) outcome {
	var failed outcome
	strategies := a.strategies(ctx)
	for i := 0; i < len(strategies); i++ {
		mark := a.tx.Checkpoint()
		r := round{attempt: a, strategy: strategies[i], trial: placement.NewTrial(), skip: a.avoiding(strategies[i].avoid, a.closed)}
		// Only the first goes on once it is hopeless, to count how many fit.
		if r.placeGangs(ctx, i == 0) {
			return r.outcome
		}
		a.tx.Rollback(mark)
		if i == 0 {
			failed.shortfall = r.shortfall
		}
		failed.refused = append(failed.refused, r.refused...)
		if node := r.crampedAt(); node != nil && len(r.avoid) < maxDomainsTried && (i == 0 || len(r.avoid) > 0) {
			strategies = append(strategies, strategy{order: r.order, avoid: append(slices.Clip(r.avoid), node)})
		}
	}

	// More nodes are no help to a gang that its quota would then refuse.
	if failed.shortfall.Code() == model.Unschedulable {
		if shortfall := a.quotaShortfall(); shortfall != nil && shortfall.Code() == model.WaitingForQuota {
			failed.shortfall = shortfall
			failed.refused = append(failed.refused, refused{a.pending[shortfall.Member.UID], shortfall.Cause})
		}
	}
	return failed
}

// crampedAt returns the node of the first member that drew others to its domain,
// if some then found no room there.
func (r *round) crampedAt() *ledger.Node {
	for _, p := range r.placed {
		if slices.ContainsFunc(r.refused, func(other refused) bool { return wantsCompany(other) && other.subject.WantsCompany(p.pod) }) {
			return p.Node
		}
	}
	return nil
}

// progress is how far one gang of a group has got in a round.
type progress struct{ need, placed, untried int }

// placeGangs gives each gang what it needs before any gets more.
func (r *round) placeGangs(ctx context.Context, persist bool) bool {
	j, order := r.job, r.order
	gangs := make(map[model.GangID]*progress, len(j.shares))
	for _, share := range j.shares {
		gangs[share.ID] = &progress{need: share.Need}
	}
	for _, m := range order {
		gangs[m.pod.Gang.ID].untried++
	}

	var extras []*member
	for len(order) > 0 {
		placedBefore := len(r.placed)
		for _, m := range order {
			g := gangs[m.pod.Gang.ID]
			switch {
			case g.placed >= g.need:
				extras = append(extras, m)
			case r.try(ctx, m):
				g.placed++
				g.untried--
			case !wantsCompany(r.refused[len(r.refused)-1]):
				if g.untried--; g.placed+g.untried < g.need && !persist {
					return false
				}
			}
		}
		if len(r.placed) == placedBefore {
			break
		}
		order = r.takeBackLonely()
	}

	for _, share := range j.shares {
		if g := gangs[share.ID]; g.placed < g.need {
			cause := r.refused[slices.IndexFunc(r.refused, func(r refused) bool { return r.pod.Gang.ID == share.ID })]
			r.shortfall = &gang.Shortfall{Group: j.group, Gang: share.ID, Member: cause.pod, Cause: cause.reason, Placed: g.placed, Need: g.need}
			return false
		}
	}
	for _, m := range extras {
		r.try(ctx, m)
	}
	return true
}

// wantsCompany is true of a member that may only have come before its siblings.
func wantsCompany(r refused) bool {
	refusal, byNodes := r.reason.(*placement.Refusal)
	return byNodes && refusal.Topics&placement.Neighbours != 0
}

func (r *round) takeBackLonely() []*member {
	var lonely []*member
	r.refused = slices.DeleteFunc(r.refused, func(r refused) bool {
		if wantsCompany(r) {
			lonely = append(lonely, r.member)
		}
		return wantsCompany(r)
	})
	return lonely
}

// quotaShortfall returns the limit that would stop the gang if the nodes had room, or nil.
func (a *attempt) quotaShortfall() *gang.Shortfall {
	j := a.job
	defer a.tx.Rollback(a.tx.Checkpoint())
	admitted := map[model.GangID]int{}
	for _, pod := range j.leastNeeded() {
		if len(a.ledger.Usable(pod)) > 0 {
			continue
		}
		if refusal := a.admit(pod, nil); refusal != nil && (refusal.Code() == model.WaitingForQuota || !refusal.MayBeLent()) {
			id := pod.Gang.ID
			share := j.shares[slices.IndexFunc(j.shares, func(share gang.Share) bool { return share.ID == id })]
			return &gang.Shortfall{Group: j.group, Gang: id, Member: pod, Cause: refusal, Placed: admitted[id], Need: share.Need}
		}
		a.tx.Charge(pod)
		admitted[pod.Gang.ID]++
	}
	return nil
}
