package advice

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// QuotaTree is all quotas.
type QuotaTree struct {
	// Quotas are the ones at the top, and those whose parent cannot be reached.
	Quotas []Quota `json:"quotas"`
}

// Quota is a quota's figures, which include those of its children.
type Quota struct {
	Object    Object          `json:"object"`
	Resources []QuotaResource `json:"resources"`
	// Problems says what is wrong with it.
	Problems []string `json:"problems,omitempty"`
	Children []Quota  `json:"children,omitempty"`
}

// QuotaResource is one resource of a quota.
type QuotaResource struct {
	Resource corev1.ResourceName `json:"resource"`
	Min      resource.Quantity   `json:"min"`
	// Share is what it is entitled to at present. The built-in quotas have none.
	Share *resource.Quantity `json:"share,omitempty"`
	Used  resource.Quantity  `json:"used"`
	// Requested is Used and what waits.
	Requested resource.Quantity `json:"requested"`
	// Max is absent where there is no limit.
	Max *resource.Quantity `json:"max,omitempty"`
}

// Quotas leaves out the built-in quotas that nothing asks for.
func (a *Advisor) Quotas() *QuotaTree {
	views := slices.DeleteFunc(slices.Clone(a.quotas), func(view engine.QuotaView) bool {
		return view.Name == keys.RootQuota || view.BuiltIn && len(view.Request) == 0
	})
	slices.SortFunc(views, func(x, y engine.QuotaView) int { return cmp.Compare(x.Name, y.Name) })
	children := map[string][]engine.QuotaView{}
	for _, view := range views {
		children[view.Parent] = append(children[view.Parent], view)
	}

	faults, shown := a.engine.Ledger().Quotas.Faults(), map[string]bool{}
	var branches func([]engine.QuotaView) []Quota
	branches = func(views []engine.QuotaView) []Quota {
		quotas := []Quota{}
		for _, view := range views {
			if !shown[view.Name] {
				shown[view.Name] = true
				q := describeQuota(view, faults[view.Quota.Ref])
				q.Children = branches(children[view.Name])
				quotas = append(quotas, q)
			}
		}
		return quotas
	}
	return &QuotaTree{Quotas: branches(slices.Concat(children[keys.RootQuota], views))}
}

func describeQuota(view engine.QuotaView, faults model.Faults) Quota {
	q := Quota{Object: replica.KeyFor(view.Quota.Ref), Resources: []QuotaResource{}}
	for _, name := range view.Max.Names() {
		row := QuotaResource{
			Resource: name, Min: model.Quantity(name, view.Min[name]),
			Used: model.Quantity(name, view.Used[name]), Requested: model.Quantity(name, view.ChildRequest[name]),
		}
		if !view.BuiltIn {
			row.Share = new(model.Quantity(name, view.Runtime[name]))
		}
		if view.Max[name] < model.MaxAmount {
			row.Max = new(model.Quantity(name, view.Max[name]))
		}
		q.Resources = append(q.Resources, row)
	}
	for _, fault := range faults {
		q.Problems = append(q.Problems, fault.String())
	}
	return q
}
