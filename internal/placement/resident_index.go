package placement

import (
	"iter"
	"math"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// maxIndexedKeys bounds the index's memory, since pods choose the keys.
const maxIndexedKeys = 32

// residentIndex files the residents by label, for the keys that selectors have asked for.
// Each new job brings a new selector, which would otherwise be held against all pods.
type residentIndex map[string]map[string]sets.Set[*resident]

func (x residentIndex) add(r *resident) {
	for key := range x {
		x.addUnder(key, r)
	}
}

func (x residentIndex) addUnder(key string, r *resident) {
	if value, labelled := r.info.GetPod().Labels[key]; labelled {
		if x[key][value] == nil {
			x[key][value] = sets.New[*resident]()
		}
		x[key][value].Insert(r)
	}
}

func (x residentIndex) remove(r *resident) {
	for key, byValue := range x {
		if value, labelled := r.info.GetPod().Labels[key]; labelled && byValue[value].Delete(r).Len() == 0 {
			delete(byValue, value)
		}
	}
}

// mayMatch yields the residents that a selector could match.
func (n *neighbours) mayMatch(selector podSelector) iter.Seq[*resident] {
	required := requiredLabel(selector.labels)
	if required.key != "" && n.byLabel[required.key] == nil && len(n.byLabel) < maxIndexedKeys {
		n.byLabel[required.key] = map[string]sets.Set[*resident]{}
		for r := range n.mayMatch(podSelector{labels: labels.Everything()}) {
			n.byLabel.addUnder(required.key, r)
		}
	}
	return func(yield func(*resident) bool) {
		each := func(residents sets.Set[*resident]) bool {
			for r := range residents {
				if !yield(r) {
					return false
				}
			}
			return true
		}
		if byValue, indexed := n.byLabel[required.key]; indexed && len(byValue[required.value]) <= n.countIn(selector.namespaces) {
			each(byValue[required.value])
			return
		}
		for namespace, residents := range n.byNamespace {
			if (selector.namespaces == nil || selector.namespaces.Has(namespace)) && !each(residents) {
				return
			}
		}
	}
}

// countIn takes nil for all namespaces, which hold more than any label.
func (n *neighbours) countIn(namespaces sets.Set[string]) (count int) {
	if namespaces == nil {
		return math.MaxInt
	}
	for namespace := range namespaces {
		count += len(n.byNamespace[namespace])
	}
	return count
}
