package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// addAffinityRules adds the pod's own affinity terms, and those of running pods
// that match it.
func (q *query) addAffinityRules(rules *neighbourRules) error {
	filters, scores := q.profile.filters[names.InterPodAffinity] != nil, q.profile.weights[names.InterPodAffinity] > 0
	if !filters && !scores {
		return nil
	}
	theirs := q.placer.termsMatching(q.Subject.object)
	if filters {
		if err := q.addAffinityFilters(rules, theirs); err != nil {
			return err
		}
	}
	if scores {
		return q.addPreferences(&rules.preferences, theirs)
	}
	return nil
}

func (p *Placer) termsMatching(pod *corev1.Pod) []*declaredTerm {
	if len(p.mirror.neighbours.declared) == 0 {
		return nil
	}
	var namespaceLabels labels.Set
	if namespace, err := p.informers.Core().V1().Namespaces().Lister().Get(pod.Namespace); err == nil {
		namespaceLabels = namespace.Labels
	}
	var matching []*declaredTerm
	for declared := range p.mirror.neighbours.declaredByLabel.candidates(pod.Labels) {
		if declared.term.Matches(pod, namespaceLabels) {
			matching = append(matching, declared)
		}
	}
	return matching
}

func (q *query) addAffinityFilters(rules *neighbourRules, theirs []*declaredTerm) error {
	if terms := q.Subject.info.RequiredAffinityTerms; len(terms) > 0 {
		filter, err := q.affinityFilter(terms)
		if err != nil {
			return err
		}
		rules.filters = append(rules.filters, filter)
	}

	var avoided, forbidden sumsByKey
	for _, term := range q.Subject.info.RequiredAntiAffinityTerms {
		if err := q.addMatches(&avoided, term, 1); err != nil {
			return err
		}
	}
	for _, declared := range theirs {
		if declared.role == forbids {
			forbidden.add(q, declared.term.TopologyKey, q.carriersOf(declared), 1)
		}
	}
	rules.refuseWhereCounted(avoided, interpodaffinity.ErrReasonAntiAffinityRulesNotMatch)
	rules.refuseWhereCounted(forbidden, interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch)
	return nil
}

func (r *neighbourRules) refuseWhereCounted(counted sumsByKey, objection string) {
	for _, sums := range counted.sums {
		r.filters = append(r.filters, func(slot int32) string {
			if sums.at(slot) > 0 {
				return objection
			}
			return ""
		})
	}
}

// affinityFilter demands, in each term's domain, a pod that matches all terms.
func (q *query) affinityFilter(terms []fwk.AffinityTerm) (func(int32) string, error) {
	selectors := make([]podSelector, len(terms))
	for i, term := range terms {
		var err error
		if selectors[i], err = q.placer.selectorOf(term); err != nil {
			return nil, err
		}
	}
	matching := q.mirror.neighbours.tally(withTerminating, selectors...)
	counts := q.countsOf(matching)

	// The first of some pods that have affinity for each other may go anywhere.
	first := matching.includes(q.Subject.object)
	byTerm := make([]domainSums, len(terms))
	for i, term := range terms {
		byTerm[i] = q.newSums(term.TopologyKey)
		if byTerm[i].add(counts, 1) {
			first = false
		}
	}
	return func(slot int32) string {
		for _, sums := range byTerm {
			if !sums.labelled[slot] || !first && sums.at(slot) == 0 {
				return interpodaffinity.ErrReasonAffinityRulesNotMatch
			}
		}
		return ""
	}, nil
}

func (q *query) addPreferences(preferences *sumsByKey, theirs []*declaredTerm) error {
	near, apart := q.Subject.info.PreferredAffinityTerms, q.Subject.info.PreferredAntiAffinityTerms
	if q.profile.affinityArgs.IgnorePreferredTermsOfExistingPods && len(near)+len(apart) == 0 {
		return nil
	}
	for _, term := range near {
		if err := q.addMatches(preferences, term.AffinityTerm, int64(term.Weight)); err != nil {
			return err
		}
	}
	for _, term := range apart {
		if err := q.addMatches(preferences, term.AffinityTerm, -int64(term.Weight)); err != nil {
			return err
		}
	}
	for _, declared := range theirs {
		switch declared.role {
		case requires:
			preferences.add(q, declared.term.TopologyKey, q.carriersOf(declared), int64(q.profile.affinityArgs.HardPodAffinityWeight))
		case prefers:
			preferences.add(q, declared.term.TopologyKey, q.carriersOf(declared), declared.weight)
		case forbids:
		}
	}
	return nil
}

// addMatches adds weight for each pod that one of the incoming pod's terms matches.
func (q *query) addMatches(sums *sumsByKey, term fwk.AffinityTerm, weight int64) error {
	selector, err := q.placer.selectorOf(term)
	if err == nil {
		sums.add(q, term.TopologyKey, q.countsOf(q.mirror.neighbours.tally(withTerminating, selector)), weight)
	}
	return err
}

// selectorOf spells out the namespaces that a term selects at present.
func (p *Placer) selectorOf(term fwk.AffinityTerm) (podSelector, error) {
	if term.NamespaceSelector.Empty() {
		return podSelector{labels: term.Selector}, nil
	}
	selector := podSelector{namespaces: term.Namespaces.Clone(), labels: term.Selector}
	if _, selects := term.NamespaceSelector.Requirements(); !selects {
		return selector, nil
	}
	selected, err := p.informers.Core().V1().Namespaces().Lister().List(term.NamespaceSelector)
	for _, namespace := range selected {
		selector.namespaces.Insert(namespace.Name)
	}
	return selector, err
}

// scoreAffinity scales the preferences so that they span 0 to 100.
func (q *query) scoreAffinity(preferences sumsByKey) {
	if len(preferences.sums) == 0 {
		return
	}
	raw := q.scratch.vector(len(q.feasible.slots))
	for i, slot := range q.feasible.slots {
		raw[i] = preferences.at(slot)
	}
	lowest := slices.Min(raw)
	span := slices.Max(raw) - lowest
	if span == 0 {
		return
	}
	weight := q.profile.weights[names.InterPodAffinity]
	for i, score := range raw {
		q.feasible.totals[i] += weight * int64(float64(fwk.MaxScore)*(float64(score-lowest)/float64(span)))
	}
}
