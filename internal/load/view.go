package load

import (
	"k8s.io/apimachinery/pkg/types"

	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// PodView is one pod's part in the load of its node, without zero amounts. On a
// node without a report it has only an estimate.
type PodView struct {
	Pod      *model.Pod
	Estimate model.Resources
	// Unreported is what it is expected to use beyond the report.
	Unreported model.Resources
	// ProdReported and ProdUnreported add up to its part in the node's prod load.
	ProdReported, ProdUnreported model.Resources
}

// PodViews returns the pods of the node in a slot, in no order.
func (b *Books) PodViews(slot int) []PodView {
	n := b.nodes[slot]
	views := make([]PodView, 0, len(n.pods))
	for _, pod := range n.pods {
		views = append(views, b.viewOf(pod, n.report))
	}
	return views
}

func (b *Books) viewOf(pod *model.Pod, r *report) PodView {
	alone := &node{report: r, tallies: make([]tally, len(b.weights))}
	var prodUsage model.LoadAmounts
	if r != nil {
		b.tallyPod(alone, pod, +1)
		measured := r.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
		if measured.Prod && pod.Load.Class == slov1alpha1.PriorityProd {
			prodUsage = measured.Usage
		}
	}
	view := PodView{Pod: pod, Estimate: model.Resources{}, Unreported: model.Resources{}, ProdReported: model.Resources{}, ProdUnreported: model.Resources{}}
	for i, name := range b.settings.Resources {
		view.Estimate.Add(model.Resources{name: b.estimate(pod, name)})
		view.Unreported.Add(model.Resources{name: alone.tallies[i].unreported.value()})
		view.ProdReported.Add(model.Resources{name: prodUsage.Of(name)})
		view.ProdUnreported.Add(model.Resources{name: alone.tallies[i].prod.value() - prodUsage.Of(name)})
	}
	return view
}

// Report returns the report that applies to the node in a slot, or nil, and
// whether it is fresh.
func (b *Books) Report(slot int) (*model.NodeMetric, bool) {
	r := b.nodes[slot].report
	if r == nil {
		return nil, false
	}
	return r.NodeMetric, r.freshness == fresh
}

// Coverage counts the nodes by the state of their report.
type Coverage struct{ Fresh, Expired, Missing int }

// Coverage counts an empty report as missing.
func (b *Books) Coverage() Coverage {
	var coverage Coverage
	for _, n := range b.nodes {
		switch {
		case n == nil:
		case n.report == nil || n.report.empty():
			coverage.Missing++
		case n.report.freshness == fresh:
			coverage.Fresh++
		default:
			coverage.Expired++
		}
	}
	return coverage
}
