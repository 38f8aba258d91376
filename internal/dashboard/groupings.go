package dashboard

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// maxGroups is the most values that a label can have and still divide the map usefully.
const maxGroups = 32

// grouping is a label by which the map can be divided.
type grouping struct {
	Label  string   `json:"label"`
	Values []string `json:"values"`
	// Nodes has each node's index into Values, or -1 if it lacks the label.
	Nodes []int `json:"nodes"`
}

// groupingsOf leaves out the labels that put all nodes in one group, or each in its own.
func groupingsOf(nodes []*nodeDetail) []grouping {
	values, bearers := map[string]sets.Set[string]{}, map[string]int{}
	for _, n := range nodes {
		for label, value := range n.Labels {
			if values[label] == nil {
				values[label] = sets.New[string]()
			}
			values[label].Insert(value)
			bearers[label]++
		}
	}
	groupings := []grouping{}
	for _, label := range slices.Sorted(maps.Keys(values)) {
		distinct := len(values[label])
		if distinct > maxGroups || distinct == len(nodes) || distinct == 1 && bearers[label] == len(nodes) {
			continue
		}
		g := grouping{Label: label, Values: sets.List(values[label]), Nodes: make([]int, len(nodes))}
		for i, n := range nodes {
			g.Nodes[i] = -1
			if value, found := n.Labels[label]; found {
				g.Nodes[i] = slices.Index(g.Values, value)
			}
		}
		groupings = append(groupings, g)
	}
	return groupings
}
