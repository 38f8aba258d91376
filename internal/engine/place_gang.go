package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/placement"
)

// strategy is one way to go through a gang's members.
type strategy struct {
	order []*member
	pack  bool
}

// placeWhole tries each strategy until one places what every gang needs.
func (e *Engine) placeWhole(ctx context.Context, tx *ledger.Tx, j *job) outcome {
	var failed outcome
	for i, strategy := range e.strategiesFor(ctx, j) {
		mark := tx.Checkpoint()
		round := round{Engine: e, tx: tx, trial: placement.NewTrial(), pack: strategy.pack}
		// Only the first goes on once it is hopeless, to count how many fit.
		if round.placeGangs(ctx, j, strategy.order, i == 0) {
			return round.outcome
		}
		tx.Rollback(mark)
		if i == 0 {
			failed.shortfall = round.shortfall
		}
		failed.refused = append(failed.refused, round.refused...)
	}

	// More nodes are no help to a gang that its quota would then refuse.
	if failed.shortfall.Code() == model.Unschedulable {
		if shortfall := e.quotaShortfall(tx, j); shortfall != nil {
			failed.shortfall = shortfall
			failed.refused = append(failed.refused, refused{e.pending[shortfall.Member.UID], shortfall.Cause})
		}
	}
	return failed
}

// strategiesFor puts the hardest members first. If they differ, the best node
// for each can leave none for the last, so it then packs them tightly; and if
// some may be left out, it last leaves out the hardest.
func (e *Engine) strategiesFor(ctx context.Context, j *job) []strategy {
	first := e.subjectOf(j.members[0])
	if !slices.ContainsFunc(j.members, func(m *member) bool { return !first.Alike(e.subjectOf(m)) }) {
		return []strategy{{order: j.members}}
	}

	size := sizesAmong(j.pods)
	options := make(map[*member]int, len(j.members))
	for _, m := range j.members {
		options[m] = e.placer.Options(ctx, e.subjectOf(m))
	}
	hardest := slices.Clone(j.members)
	slices.SortStableFunc(hardest, func(a, b *member) int {
		return cmp.Or(cmp.Compare(options[a], options[b]), cmp.Compare(size[b.pod], size[a.pod]))
	})
	strategies := []strategy{{order: hardest}, {order: hardest, pack: true}}

	if slices.ContainsFunc(j.shares, func(share gang.Share) bool { return len(share.Pending) > share.Need }) {
		easiest := slices.Clone(hardest)
		slices.Reverse(easiest)
		strategies = append(strategies, strategy{order: easiest, pack: true})
	}
	return strategies
}

// progress is how far one gang of a group has got in a round.
type progress struct{ need, placed, untried int }

// placeGangs gives each gang what it needs before any gets more.
func (r *round) placeGangs(ctx context.Context, j *job, order []*member, persist bool) bool {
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

// quotaShortfall returns the limit that would stop the job however many nodes
// there were, or nil.
func (e *Engine) quotaShortfall(tx *ledger.Tx, j *job) *gang.Shortfall {
	defer tx.Rollback(tx.Checkpoint())
	admitted := map[model.GangID]int{}
	for _, pod := range j.leastNeeded() {
		if !e.settings.Profiles[pod.Profile].Quotas || len(e.ledger.Reservations.Matching(pod)) > 0 {
			continue
		}
		if refusal := e.ledger.Quotas.Admit(pod, nil); refusal != nil && refusal.Code() == model.WaitingForQuota {
			id := pod.Gang.ID
			share := j.shares[slices.IndexFunc(j.shares, func(share gang.Share) bool { return share.ID == id })]
			return &gang.Shortfall{Group: j.group, Gang: id, Member: pod, Cause: refusal, Placed: admitted[id], Need: share.Need}
		}
		tx.Charge(pod)
		admitted[pod.Gang.ID]++
	}
	return nil
}
