package advice

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/domain"
	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/otherapis/hypernodes"
	"github.com/berth/berth/internal/placement"
	"github.com/berth/berth/internal/replica"
)

// DomainFigures says why no domain of the network holds the members that must share one.
type DomainFigures struct {
	Level   string `json:"level"`
	Members int    `json:"members"`
	// Fixed says that they must join their siblings, in the one domain that is listed.
	Fixed bool `json:"fixed,omitempty"`
	// Total counts the level's domains. Nearest has the few with the most room, best first.
	Total   int          `json:"total"`
	Nearest []DomainRoom `json:"nearest,omitempty"`
}

// DomainRoom is what one domain has free.
type DomainRoom struct {
	Name string `json:"name"`
	// Fit is how many of the members its nodes have room for, and Short what they lack between them.
	Fit   int                 `json:"fit"`
	Short corev1.ResourceList `json:"short,omitempty"`
	// Node is one of its nodes, to add more like.
	Node string `json:"node"`
}

func domainFigures(given *placement.DomainFigures) *DomainFigures {
	figures := &DomainFigures{Level: given.Level.String(), Members: given.Members, Fixed: given.Fixed, Total: given.Domains}
	for _, d := range given.Nearest {
		figures.Nearest = append(figures.Nearest, DomainRoom{Name: d.Name, Fit: d.Fit, Short: d.Short.List(), Node: d.Node})
	}
	return figures
}

// modelNodes returns a node of each of the nearest domains.
func (f *DomainFigures) modelNodes() (nodes []string) {
	for _, d := range f.Nearest[:min(len(f.Nearest), maxKindsOfNode)] {
		nodes = append(nodes, d.Node)
	}
	return nodes
}

// around names the domain of one of the model nodes. The receiver may be nil.
func (f *DomainFigures) around(node string) string {
	if f != nil {
		if at := slices.IndexFunc(f.Nearest, func(d DomainRoom) bool { return d.Node == node }); at >= 0 {
			return f.Nearest[at].Name
		}
	}
	return ""
}

// labelsOfDomain adds to the labels of a domain that exists those of the domains around
// it. Without them, it would be a namesake somewhere else.
func (a *Advisor) labelsOfDomain(given map[string]string) map[string]string {
	if len(given) == 0 {
		return nil
	}
	nodes, levels := a.engine.Placer().Nodes(), a.engine.Placer().Network().Levels
	selector := labels.SelectorFromValidatedSet(given)
	at := slices.IndexFunc(nodes, func(node *ledger.Node) bool { return selector.Matches(labels.Set(node.Facts.Object.Labels)) })
	if at < 0 {
		return given
	}
	names := func(level *domain.Level) bool {
		return slices.ContainsFunc(level.Labels, func(key string) bool { return given[key] != "" })
	}
	all := maps.Clone(given)
	for i, level := range levels {
		if slices.ContainsFunc(levels[i:], names) {
			for _, key := range level.Labels {
				// An empty value is none.
				all[key] = nodes[at].Facts.Object.Labels[key]
			}
		}
	}
	return all
}

// notesOnDomain names the labels that no node has, which may have been mistyped.
func (a *Advisor) notesOnDomain(given map[string]string) (notes []string) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(a.engine.Placer().Nodes(), func(node *ledger.Node) bool { return node.Facts.Object.Labels[key] != "" }) {
			notes = append(notes, fmt.Sprintf("No node has the label %s, so --domain only adds it to the new ones.", key))
		}
	}
	return notes
}

// joinHyperNodes makes the copies of a node members of the HyperNodes that select it by name.
func (a *Advisor) joinHyperNodes(like string, first, last int) {
	for _, object := range replica.All[*hypernodes.HyperNode](a.replica) {
		if !slices.ContainsFunc(model.ParseHyperNode(object).Nodes, func(s model.MemberSelector) bool { return s.Labels == nil && s.Matches(like, nil) }) {
			continue
		}
		edit(a, replica.KeyOf(object), func(h *hypernodes.HyperNode) {
			for n := first; n <= last; n++ {
				selector := hypernodes.Selector{ExactMatch: &hypernodes.ExactMatch{Name: addedNode(like, n)}}
				h.Spec.Members = append(h.Spec.Members, hypernodes.Member{Type: hypernodes.NodeMember, Selector: selector})
			}
		})
	}
}

// checkNetworkRequests looks at one member for each gang, and for each controller outside one.
func (a *Advisor) checkNetworkRequests(found problems) {
	type requester struct {
		gang       model.GangID
		controller model.PodSet
	}
	faults := map[requester]model.Faults{}
	for _, pod := range a.members {
		if pod.Finished || pod.Terminating || pod.Gang.ID == "" && !pod.Network.Asks() {
			continue
		}
		key := requester{gang: pod.Gang.ID}
		if key.gang == "" {
			key.controller = pod.Network.Controller
		}
		if _, known := faults[key]; !known || key == (requester{}) {
			faults[key] = a.engine.NetworkFaults(pod)
		}
		found.add(pod.Ref, faults[key])
	}
}
