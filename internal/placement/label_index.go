package placement

import (
	"iter"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

// labelIndex files each item under one label that its selector insists on, so
// that a pod is tested only against selectors that could match it.
type labelIndex[Item comparable] map[label]sets.Set[Item]

// label is zero for the selectors that insist on none.
type label struct{ key, value string }

// requiredLabel takes the last such label: of "app" and "pod-template-hash", the rarer.
func requiredLabel(selector labels.Selector) (required label) {
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		values := r.ValuesUnsorted()
		if op := r.Operator(); len(values) == 1 && (op == selection.Equals || op == selection.In) {
			required = label{r.Key(), values[0]}
		}
	}
	return required
}

func (x labelIndex[Item]) add(selector labels.Selector, item Item) {
	required := requiredLabel(selector)
	if x[required] == nil {
		x[required] = sets.New[Item]()
	}
	x[required].Insert(item)
}

func (x labelIndex[Item]) remove(selector labels.Selector, item Item) {
	if required := requiredLabel(selector); x[required].Delete(item).Len() == 0 {
		delete(x, required)
	}
}

func (x labelIndex[Item]) candidates(podLabels map[string]string) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		if len(x) == 0 {
			return
		}
		each := func(required label) bool {
			for item := range x[required] {
				if !yield(item) {
					return false
				}
			}
			return true
		}
		for key, value := range podLabels {
			if key != "" && !each(label{key, value}) {
				return
			}
		}
		each(label{})
	}
}
