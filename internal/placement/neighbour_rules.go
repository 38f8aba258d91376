package placement

import (
	"context"
)

// neighbourRules is what the pods that are in the cluster now mean for one more.
type neighbourRules struct {
	// filters return a node's objection, or "". They are in upstream's order.
	filters     []func(slot int32) string
	softSpread  softSpread
	preferences sumsByKey
}

func (r neighbourRules) objection(slot int32) string {
	for _, filter := range r.filters {
		if objection := filter(slot); objection != "" {
			return objection
		}
	}
	return ""
}

// neighbourRules fails on a selector that does not parse.
func (q *query) neighbourRules(ctx context.Context, class *class) (neighbourRules, error) {
	var rules neighbourRules
	hard, soft, err := q.spreadConstraints()
	if err != nil {
		return rules, err
	}
	for _, constraint := range hard {
		rules.filters = append(rules.filters, q.spreadFilter(ctx, class, constraint, hard))
	}
	rules.softSpread = soft
	return rules, q.addAffinityRules(&rules)
}

// countsOf returns where the tally's pods are. To a pod that may use a
// Reservation, that Reservation is not there.
func (q *query) countsOf(t *tally) perNode {
	return q.withoutOwn(t.counts, func(r *resident) int64 {
		if t.includes(r.info.GetPod()) {
			return 1
		}
		return 0
	})
}

// carriersOf is countsOf for the pods that carry a term.
func (q *query) carriersOf(declared *declaredTerm) perNode {
	return q.withoutOwn(declared.counts, func(r *resident) (times int64) {
		for _, term := range r.declares {
			if term == declared {
				times++
			}
		}
		return times
	})
}
