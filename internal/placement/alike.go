package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// alike divides the nodes into groups that some selectors cannot tell apart.
type alike struct {
	query  *query
	splits []split
}

// split is how one label divides the nodes. Part 0 is those without it.
type split struct {
	key string
	*domains
	// named has the part of each domain, less one. The values that no selector names share a part.
	named []int64
	parts int
}

func (a *alike) splitBy(key string) *split {
	at := slices.IndexFunc(a.splits, func(s split) bool { return s.key == key })
	if at < 0 {
		d := a.query.mirror.topology.domains(key)
		at, a.splits = len(a.splits), append(a.splits, split{key: key, domains: d, named: a.query.scratch.vector(d.count), parts: 2})
	}
	return &a.splits[at]
}

func (s *split) name(domain int32) {
	if s.named[domain] == 0 {
		s.named[domain] = int64(s.parts - 1)
		s.parts++
	}
}

// byValues sets apart the nodes that have each of some values.
func (a *alike) byValues(key string, values ...string) {
	s := a.splitBy(key)
	for _, value := range values {
		if domain, found := s.numbers[value]; found {
			s.name(domain)
		}
	}
}

// byLabel sets every value apart.
func (a *alike) byLabel(key string) {
	s := a.splitBy(key)
	for domain := range s.count {
		s.name(int32(domain))
	}
}

func (a *alike) bySelector(selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	for _, term := range selector.NodeSelectorTerms {
		for _, r := range requirementsOf(term) {
			if r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt {
				a.byLabel(r.Key)
			} else {
				a.byValues(r.Key, r.Values...)
			}
		}
	}
}

// groups returns none if there would be so many that little is saved.
func (a *alike) groups() groups {
	const few = 256
	count := 1
	for _, s := range a.splits {
		if count *= s.parts; count > max(few, len(s.of)/2) {
			return groups{}
		}
	}
	return groups{results: make([]filterResult, count), of: func(slot int32) (group int) {
		for i := range a.splits {
			s := &a.splits[i]
			if group *= s.parts; s.labelled[slot] {
				group += 1 + int(s.named[s.of[slot]])
			}
		}
		return group
	}}
}

// onceForEach makes a test of nodes remember its answer for each group.
func (q *query) onceForEach(g groups, test func(*corev1.Node) bool) func(slot int32) bool {
	if g.of == nil || !q.profile.takesShortcuts() {
		return func(slot int32) bool { return test(q.mirror.nodes[slot].info.Node()) }
	}
	answers := make([]*bool, len(g.results))
	return func(slot int32) bool {
		answer := &answers[g.of(slot)]
		if *answer == nil {
			*answer = new(test(q.mirror.nodes[slot].info.Node()))
		}
		return **answer
	}
}
