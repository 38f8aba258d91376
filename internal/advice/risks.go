package advice

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/proposal"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/replica"
)

// Risk is a limit that a scenario lowers below what its quota uses.
type Risk struct {
	Quota    Object              `json:"quota"`
	Resource corev1.ResourceName `json:"resource"`
	// Limit is the min, beyond which other quotas may take room back, or the max, beyond
	// which no pod starts or is replaced. To is its new value, and Over the use beyond that.
	Limit quota.Limit       `json:"limit"`
	To    resource.Quantity `json:"to"`
	Used  resource.Quantity `json:"used"`
	Over  resource.Quantity `json:"over"`
	// Workloads are all that use the resource, beginning with those that would be evicted first.
	Workloads []Exposed `json:"workloads"`
}

// Exposed is the running pods of one workload that a [Risk] concerns.
type Exposed struct {
	Object   Object            `json:"object"`
	Pods     int               `json:"pods"`
	Priority int32             `json:"priority"`
	Used     resource.Quantity `json:"used"`
}

func changesQuotas(p *proposal.Proposal) bool {
	return slices.ContainsFunc(p.Objects, func(object replica.Object) bool {
		kind := replica.KeyOf(object).Kind
		return kind == model.KindElasticQuota || kind == model.KindNamespaceQuota || kind == model.KindQuotaProfile
	})
}

// risksSince compares all quotas, since one that is raised may scale down the mins of its siblings.
func (a *Advisor) risksSince(before []engine.QuotaView) (risks []Risk) {
	was := map[string]engine.QuotaView{}
	for _, view := range before {
		was[view.Name] = view
	}
	after, children := a.engine.ViewQuotas(true), map[string][]engine.QuotaView{}
	slices.SortFunc(after, func(x, y engine.QuotaView) int { return cmp.Compare(x.Name, y.Name) })
	for _, view := range after {
		children[view.Parent] = append(children[view.Parent], view)
	}
	for _, view := range after {
		add := func(name corev1.ResourceName, limit quota.Limit, to int64) {
			if used := view.Used[name]; used > to && !view.BuiltIn {
				risks = append(risks, Risk{
					Quota: replica.KeyFor(view.Quota.Ref), Resource: name, Limit: limit, Workloads: a.exposed(view, children, name),
					To: model.Quantity(name, to), Used: model.Quantity(name, used), Over: model.Quantity(name, used-to),
				})
			}
		}
		for _, name := range view.Max.Names() {
			if a.config.Settings.Quotas.Reclaim && view.ScaledMin[name] < was[view.Name].ScaledMin[name] {
				add(name, quota.LimitMin, view.ScaledMin[name])
			}
			if most, limited := was[view.Name].Max[name]; !limited || view.Max[name] < most {
				add(name, quota.LimitMax, view.Max[name])
			}
		}
	}
	return risks
}

// exposed sums up the pods of a quota and its descendants that use a resource.
func (a *Advisor) exposed(top engine.QuotaView, children map[string][]engine.QuotaView, name corev1.ResourceName) []Exposed {
	type use struct {
		pods     int
		amount   int64
		priority int32
		started  time.Time
	}
	uses, seen := map[Object]use{}, sets.New[string]()
	for views := []engine.QuotaView{top}; len(views) > 0; views = views[1:] {
		view := views[0]
		if seen.Has(view.Name) {
			continue
		}
		seen.Insert(view.Name)
		views = append(views, children[view.Name]...)
		for ref, charged := range view.Pods {
			pod := a.replica.Member(replica.KeyFor(ref))
			if !runs(pod) || pod.Reservation != nil || charged.Amounts[name] == 0 {
				continue
			}
			u, known := uses[WorkloadOf(pod)]
			if !known || pod.Priority < u.priority {
				u.priority = pod.Priority
			}
			if pod.Started().After(u.started) {
				u.started = pod.Started()
			}
			u.pods, u.amount = u.pods+1, u.amount+charged.Amounts[name]
			uses[WorkloadOf(pod)] = u
		}
	}
	exposed := []Exposed{}
	for object, u := range uses {
		exposed = append(exposed, Exposed{Object: object, Pods: u.pods, Priority: u.priority, Used: model.Quantity(name, u.amount)})
	}
	slices.SortFunc(exposed, func(x, y Exposed) int {
		return cmp.Or(cmp.Compare(x.Priority, y.Priority), uses[y.Object].started.Compare(uses[x.Object].started), x.Object.Compare(y.Object))
	})
	return exposed
}
