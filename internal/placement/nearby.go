package placement

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// nodeLabel is a node label with its value. The zero value stands for all nodes.
type nodeLabel struct{ key, value string }

// reach is the nodes that a volume, a capacity or a slice of devices may serve.
type reach struct {
	// nodeLabels has one that is true of each such node, and perhaps of others too.
	nodeLabels []nodeLabel
	// keys are all the labels that decide it.
	keys []string
}

func reachAll() reach { return reach{nodeLabels: []nodeLabel{{}}} }

func reachOfNode(name string) reach {
	return reach{nodeLabels: []nodeLabel{{nodeNameKey, name}}, keys: []string{nodeNameKey}}
}

func reachOfSelector(selector *corev1.NodeSelector) (r reach) {
	if selector == nil {
		return reachAll()
	}
	for _, term := range selector.NodeSelectorTerms {
		r.addTerm(requirementsOf(term))
	}
	return r
}

func reachOfLabels(selector *metav1.LabelSelector) (r reach) {
	if selector == nil {
		return r
	}
	var term []corev1.NodeSelectorRequirement
	for key, value := range selector.MatchLabels {
		term = append(term, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	for _, e := range selector.MatchExpressions {
		term = append(term, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOperator(e.Operator), Values: e.Values})
	}
	r.addTerm(term)
	return r
}

// requirementsOf treats the one field that a term can match as one more label.
func requirementsOf(term corev1.NodeSelectorTerm) []corev1.NodeSelectorRequirement {
	requirements := slices.Clip(term.MatchExpressions)
	for _, field := range term.MatchFields {
		field.Key = nodeNameKey
		requirements = append(requirements, field)
	}
	return requirements
}

// addTerm picks a label that must have certain values, and if it can, one that
// fewer nodes share than a zone.
func (r *reach) addTerm(term []corev1.NodeSelectorRequirement) {
	var narrowest *corev1.NodeSelectorRequirement
	for i, requirement := range term {
		r.keys = append(r.keys, requirement.Key)
		// Volumes are matched with a node's labels alone, so its name may not narrow them.
		if requirement.Operator == corev1.NodeSelectorOpIn && requirement.Key != nodeNameKey && (narrowest == nil || slices.Contains(zoneLabels, narrowest.Key)) {
			narrowest = &term[i]
		}
	}
	if narrowest == nil {
		r.nodeLabels = append(r.nodeLabels, nodeLabel{})
		return
	}
	for _, value := range narrowest.Values {
		r.nodeLabels = append(r.nodeLabels, nodeLabel{narrowest.Key, value})
	}
}

// nearby finds the objects that may reach a node, without looking at the others.
type nearby struct {
	reaches map[string]reach
	byLabel map[nodeLabel]sets.Set[string]
	// keys counts the objects that each label decides for.
	keys map[string]int
}

func newNearby() *nearby {
	return &nearby{reaches: map[string]reach{}, byLabel: map[nodeLabel]sets.Set[string]{}, keys: map[string]int{}}
}

// add is for a name that is not there.
func (n *nearby) add(name string, r reach) {
	n.reaches[name] = r
	for _, a := range r.nodeLabels {
		insertAt(n.byLabel, a, name)
	}
	for _, key := range r.keys {
		n.keys[key]++
	}
}

// remove returns the labels that the object had.
func (n *nearby) remove(name string) []nodeLabel {
	r := n.reaches[name]
	delete(n.reaches, name)
	for _, a := range r.nodeLabels {
		deleteAt(n.byLabel, a, name)
	}
	for _, key := range r.keys {
		if n.keys[key]--; n.keys[key] == 0 {
			delete(n.keys, key)
		}
	}
	return r.nodeLabels
}

// near returns names in order. A nil node has none.
func (n *nearby) near(node *corev1.Node) []string {
	if node == nil {
		return nil
	}
	names := slices.Collect(maps.Keys(n.byLabel[nodeLabel{}]))
	for key := range n.keys {
		if value, labelled := labelOf(node, key); labelled {
			names = slices.AppendSeq(names, maps.Keys(n.byLabel[nodeLabel{key, value}]))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func insertAt[K, V comparable](index map[K]sets.Set[V], key K, value V) {
	if index[key] == nil {
		index[key] = sets.New[V]()
	}
	index[key].Insert(value)
}

func deleteAt[K, V comparable](index map[K]sets.Set[V], key K, value V) {
	if index[key].Delete(value).Len() == 0 {
		delete(index, key)
	}
}
