package engine

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/gang"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/placement"
)

// strategy is one way to go through a gang's members.
type strategy struct {
	order []*member
	pack  bool
	// avoid holds a node of each domain that has proved too small.
	avoid []*ledger.Node
}

// strategies begins with the members that have had room kept for them.
func (a *attempt) strategies(ctx context.Context) []strategy {
	strategies := a.strategiesFor(ctx, a.job)
	if len(a.kept) > 0 {
		strategies = slices.Insert(strategies, 0, strategy{order: a.keptFirst(strategies[0].order)})
	}
	return strategies
}

func (a *attempt) keptFirst(order []*member) []*member {
	return preferring(order, func(m *member) bool { return a.kept[m] != nil })
}

func (e *Engine) leadersFirst(order []*member) []*member {
	return preferring(order, func(m *member) bool { return !e.subjectOf(m).Follows() })
}

func preferring(order []*member, preferred func(*member) bool) []*member {
	var first, others []*member
	for _, m := range order {
		if preferred(m) {
			first = append(first, m)
		} else {
			others = append(others, m)
		}
	}
	return append(first, others...)
}

// avoiding adds to closed, which may be nil, every node that some member's affinity
// puts in one domain with a tried one.
func (a *attempt) avoiding(tried []*ledger.Node, closed func(*ledger.Node) bool) func(*ledger.Node) bool {
	if len(tried) == 0 {
		return closed
	}
	keys := sets.New[string]()
	for _, m := range a.job.members {
		keys.Insert(a.subjectOf(m).CompanyKeys()...)
	}
	return func(node *ledger.Node) bool {
		for key := range keys {
			domain := node.Facts.Object.Labels[key]
			if slices.ContainsFunc(tried, func(other *ledger.Node) bool { return other.Facts.Object.Labels[key] == domain }) {
				return true
			}
		}
		return closed != nil && closed(node)
	}
}

func sameOptions(a, b *placement.Subject) bool {
	return a.Alike(b) && a.Pod.Reservations.Required == b.Pod.Reservations.Required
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
	// A few kinds of member are usual, and worth a search.
	const maxKinds = 64
	var kinds []*member
	for _, m := range j.members {
		if i := slices.IndexFunc(kinds, func(kind *member) bool { return sameOptions(kind.subject, e.subjectOf(m)) }); i >= 0 {
			options[m] = options[kinds[i]]
		} else if options[m] = e.placer.Options(ctx, e.subjectOf(m)); len(kinds) < maxKinds {
			kinds = append(kinds, m)
		}
	}
	hardest := slices.Clone(j.members)
	slices.SortStableFunc(hardest, func(a, b *member) int {
		return cmp.Or(cmp.Compare(options[a], options[b]), cmp.Compare(size[b.pod.UID], size[a.pod.UID]))
	})
	strategies := []strategy{{order: hardest}, {order: hardest, pack: true}}

	if slices.ContainsFunc(j.shares, func(share gang.Share) bool { return len(share.Pending) > share.Need }) {
		easiest := slices.Clone(hardest)
		slices.Reverse(easiest)
		strategies = append(strategies, strategy{order: easiest, pack: true})
	}
	return strategies
}
