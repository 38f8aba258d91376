package placement

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/model"
)

// hint is the nodes that whoever made the pod has picked for it.
type hint struct {
	// nodes, unless nil, are the only ones that will do.
	nodes sets.Set[string]
	// preferred are tried in order, and the first that will do wins.
	preferred []string
}

func newHint(given model.Hint, maxPreferred int) (h hint) {
	if maxPreferred > 0 && len(given.Nodes) > 0 {
		h.nodes = sets.New(given.Nodes...)
	}
	h.preferred = given.Preferred[:min(len(given.Preferred), maxPreferred)]
	return h
}

func (h hint) allows(node string) bool { return h.nodes == nil || h.nodes.Has(node) }
