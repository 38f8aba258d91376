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
func (d *decision) addAffinityRules(rules *neighbourRules) error {
	filters, scores := d.profile.filters[names.InterPodAffinity] != nil, d.profile.weights[names.InterPodAffinity] > 0
	if !filters && !scores {
		return nil
	}
	theirs := d.termsMatching(d.Subject.object)
	if filters {
		if err := d.addAffinityFilters(rules, theirs); err != nil {
			return err
		}
	}
	if scores {
		return d.addPreferences(&rules.preferences, theirs)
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

func (d *decision) addAffinityFilters(rules *neighbourRules, theirs []*declaredTerm) error {
	if terms := d.Subject.info.RequiredAffinityTerms; len(terms) > 0 {
		filter, err := d.affinityFilter(terms)
		if err != nil {
			return err
		}
		rules.filters = append(rules.filters, filter)
	}

	var avoided, forbidden sumsByKey
	for _, term := range d.Subject.info.RequiredAntiAffinityTerms {
		if err := d.addMatches(&avoided, term, 1); err != nil {
			return err
		}
	}
	for _, declared := range theirs {
		if declared.role == forbids {
			forbidden.add(d, declared.term.TopologyKey, d.carriersOf(declared), 1)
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
func (d *decision) affinityFilter(terms []fwk.AffinityTerm) (func(int32) string, error) {
	selectors := make([]podSelector, len(terms))
	for i, term := range terms {
		var err error
		if selectors[i], err = d.selectorOf(term); err != nil {
			return nil, err
		}
	}
	matching := d.mirror.neighbours.tally(false, selectors...)
	counts := d.countsOf(matching)

	// The first of some pods that have affinity for each other may go anywhere.
	first := matching.includes(d.Subject.object)
	byTerm := make([]domainSums, len(terms))
	for i, term := range terms {
		byTerm[i] = d.newSums(term.TopologyKey)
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

func (d *decision) addPreferences(preferences *sumsByKey, theirs []*declaredTerm) error {
	near, apart := d.Subject.info.PreferredAffinityTerms, d.Subject.info.PreferredAntiAffinityTerms
	if d.profile.affinityArgs.IgnorePreferredTermsOfExistingPods && len(near)+len(apart) == 0 {
		return nil
	}
	for _, term := range near {
		if err := d.addMatches(preferences, term.AffinityTerm, int64(term.Weight)); err != nil {
			return err
		}
	}
	for _, term := range apart {
		if err := d.addMatches(preferences, term.AffinityTerm, -int64(term.Weight)); err != nil {
			return err
		}
	}
	for _, declared := range theirs {
		switch declared.role {
		case requires:
			preferences.add(d, declared.term.TopologyKey, d.carriersOf(declared), int64(d.profile.affinityArgs.HardPodAffinityWeight))
		case prefers:
			preferences.add(d, declared.term.TopologyKey, d.carriersOf(declared), declared.weight)
		case forbids:
		}
	}
	return nil
}

// addMatches adds weight for each pod that one of the incoming pod's terms matches.
func (d *decision) addMatches(sums *sumsByKey, term fwk.AffinityTerm, weight int64) error {
	selector, err := d.selectorOf(term)
	if err == nil {
		sums.add(d, term.TopologyKey, d.countsOf(d.mirror.neighbours.tally(false, selector)), weight)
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
func (d *decision) scoreAffinity(preferences sumsByKey) {
	if len(preferences.sums) == 0 {
		return
	}
	raw := d.scratch.vector(len(d.ballot.slots))
	for i, slot := range d.ballot.slots {
		raw[i] = preferences.at(slot)
	}
	lowest := slices.Min(raw)
	span := slices.Max(raw) - lowest
	if span == 0 {
		return
	}
	weight := d.profile.weights[names.InterPodAffinity]
	for i, score := range raw {
		d.ballot.totals[i] += weight * int64(float64(fwk.MaxScore)*(float64(score-lowest)/float64(span)))
	}
}
