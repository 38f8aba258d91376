package advice

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/replica"
)

// QuotaTree is all quotas.
type QuotaTree struct {
	// Quotas are the ones at the top, and those whose parent cannot be reached.
	Quotas []Quota `json:"quotas"`
	// Outside is what the pods in no quota use, of the resources that some quota limits.
	Outside corev1.ResourceList `json:"outside,omitempty"`
}

// Quota is a quota as the berth command prints it.
type Quota = QuotaIn[resource.Quantity]

// QuotaIn is a quota's figures, which include those of its children.
type QuotaIn[Amount any] struct {
	Object    Object                  `json:"object"`
	Resources []QuotaResource[Amount] `json:"resources"`
	// Pool is set on the root of a pool.
	Pool *Pool[Amount] `json:"pool,omitempty"`
	// Problems says what is wrong with it.
	Problems []string          `json:"problems,omitempty"`
	Children []QuotaIn[Amount] `json:"children,omitempty"`
}

// Pool is the nodes that a tree of quotas shares.
type Pool[Amount any] struct {
	Profile   Object                 `json:"profile"`
	Selector  string                 `json:"selector"`
	Nodes     int                    `json:"nodes"`
	Resources []PoolResource[Amount] `json:"resources"`
}

// PoolResource is one resource of a pool.
type PoolResource[Amount any] struct {
	Resource corev1.ResourceName `json:"resource"`
	Size     Amount              `json:"size"`
	// Used is by the pool's quotas, and Others by the pods on its nodes that are in none of them.
	Used   Amount `json:"used"`
	Others Amount `json:"others"`
}

// QuotaResource is one resource of a quota.
type QuotaResource[Amount any] struct {
	Resource corev1.ResourceName `json:"resource"`
	Min      Amount              `json:"min"`
	// Share is what it is entitled to at present. The built-in quotas have none.
	Share *Amount `json:"share,omitempty"`
	Used  Amount  `json:"used"`
	// Requested is Used and what waits.
	Requested Amount `json:"requested"`
	// Max is absent where there is no limit.
	Max *Amount `json:"max,omitempty"`
	// FairShare is absent while that is off.
	FairShare *quota.FairShare `json:"fairShare,omitempty"`
}

// Name is the one by which messages know the quota.
func (q QuotaIn[Amount]) Name() string {
	if q.Object.Kind == model.KindNamespaceQuota {
		return q.Object.Namespace + "/" + q.Object.Name
	}
	return q.Object.Name
}

// Quotas leaves out the built-in quotas that nothing asks for.
func (a *Advisor) Quotas() *QuotaTree {
	return &QuotaTree{Quotas: QuotasIn(a, model.Quantity), Outside: a.usedOutsideQuotas().List()}
}

func (a *Advisor) usedOutsideQuotas() model.Resources {
	used, limited := model.Resources{}, model.Resources{}
	for _, pod := range a.members {
		if pod.NodeName != "" && !pod.Finished && !a.engine.Ledger().Quotas.HomeOf(pod).Real() {
			used.Add(pod.Requests)
		}
	}
	for _, view := range a.quotas {
		for name := range view.Max {
			if !view.BuiltIn && used[name] > 0 {
				limited[name] = used[name]
			}
		}
	}
	return limited
}

// QuotasIn is [Advisor.Quotas] with each figure, in the units of [model.Resources], passed through amount.
func QuotasIn[Amount any](a *Advisor, amount func(corev1.ResourceName, int64) Amount) []QuotaIn[Amount] {
	views := slices.DeleteFunc(slices.Clone(a.quotas), func(view engine.QuotaView) bool {
		return view.Name == keys.RootQuota || view.BuiltIn && len(view.Request) == 0
	})
	slices.SortFunc(views, func(x, y engine.QuotaView) int { return cmp.Compare(x.Name, y.Name) })
	children := map[string][]engine.QuotaView{}
	for _, view := range views {
		children[view.Parent] = append(children[view.Parent], view)
	}

	faults, shown := a.engine.Ledger().Quotas.Faults(), map[string]bool{}
	var branches func([]engine.QuotaView) []QuotaIn[Amount]
	branches = func(views []engine.QuotaView) []QuotaIn[Amount] {
		quotas := []QuotaIn[Amount]{}
		for _, view := range views {
			if !shown[view.Name] {
				shown[view.Name] = true
				q := describeQuota(view, faults, amount)
				q.Children = branches(children[view.Name])
				quotas = append(quotas, q)
			}
		}
		return quotas
	}
	return branches(slices.Concat(children[keys.RootQuota], views))
}

func describeQuota[Amount any](view engine.QuotaView, faults map[model.Ref]model.Faults, amount func(corev1.ResourceName, int64) Amount) QuotaIn[Amount] {
	q := QuotaIn[Amount]{Object: replica.KeyFor(view.Quota.Ref), Resources: []QuotaResource[Amount]{}}
	for _, name := range view.Max.Names() {
		row := QuotaResource[Amount]{
			Resource: name, Min: amount(name, view.Min[name]),
			Used: amount(name, view.Used[name]), Requested: amount(name, view.ChildRequest[name]), FairShare: view.FairShare[name],
		}
		if !view.BuiltIn {
			row.Share = new(amount(name, view.Runtime[name]))
		}
		if view.Max[name] < model.MaxAmount {
			row.Max = new(amount(name, view.Max[name]))
		}
		q.Resources = append(q.Resources, row)
	}
	own := faults[view.Quota.Ref]
	if view.Pool != nil {
		q.Pool, own = describePool(view, amount), slices.Concat(faults[view.Pool.Profile], own)
	}
	for _, fault := range own {
		q.Problems = append(q.Problems, fault.String())
	}
	return q
}

func describePool[Amount any](root engine.QuotaView, amount func(corev1.ResourceName, int64) Amount) *Pool[Amount] {
	view := root.Pool
	pool := &Pool[Amount]{Profile: replica.KeyFor(view.Profile), Selector: view.Selector, Nodes: view.Nodes}
	for _, name := range view.Size.Names() {
		pool.Resources = append(pool.Resources, PoolResource[Amount]{
			Resource: name, Size: amount(name, view.Size[name]), Used: amount(name, root.Used[name]), Others: amount(name, view.Others[name]),
		})
	}
	return pool
}
