package quota

import (
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Report is what to write back to one quota.
type Report struct {
	Quota *model.ElasticQuota
	// Used has a zero for each resource that the stored status lists and the
	// quota no longer uses, so that it can be sent as a merge patch.
	Used        corev1.ResourceList
	Annotations map[string]string
}

// Summary is the figures of one quota, without zero amounts. Parts of GPUs are rounded up.
type Summary struct {
	Used, Request, ChildRequest               model.Resources
	NonPreemptibleUsed, NonPreemptibleRequest model.Resources
	// Submitted is ChildRequest with every pod that has not finished, and no Reservation.
	Submitted model.Resources
	// Runtime is the share. It is empty for the built-in quotas.
	Runtime model.Resources
	// Guaranteed and Allocated are empty unless usage is guaranteed.
	Guaranteed, Allocated model.Resources
}

// figures is one resource of a Summary.
type figures struct {
	used, request, childRequest    int64
	protectedUsed, protectedDemand int64
	share, guaranteed, allocated   int64
	submitted                      int64
}

// TakeReports returns the quotas whose stored object does not show their
// figures. A quota is reported again once its figures or its object change.
func (b *Books) TakeReports() []Report {
	var reports []Report
	for _, n := range b.current().nodes {
		for _, a := range n.accounts {
			if now := a.figures(); now != a.published {
				a.published, n.compared = now, false
			}
		}
		if n.compared || !n.stored {
			continue
		}
		n.compared = true
		summary := n.summary()
		usage, unstored := b.unstoredUsage(n)
		if annotations := b.annotationsOf(n, summary); unstored || !shows(n.quota, summary.Used, annotations) {
			report := newReport(n.quota, summary.Used, annotations)
			if unstored {
				report.Annotations[keys.AnnotationQuotaUsage] = usage
			}
			reports = append(reports, report)
		}
	}
	return reports
}

// Snapshot returns every quota's figures by name. A quota whose name is taken
// is listed as namespace/name.
func (b *Books) Snapshot() map[string]Summary {
	t := b.current()
	summaries := make(map[string]Summary, len(t.nodes))
	for _, n := range t.nodes {
		name := n.quota.Name
		if n.isStrays() {
			name += string(n.poolName())
		} else if t.byName[name] != n {
			name = n.quota.String()
		}
		summaries[name] = n.summary()
	}
	return summaries
}

func (a *account) figures() figures {
	f := figures{
		used: a.used.clamped(), request: a.request(), childRequest: a.childRequest(), submitted: a.submitted(),
		protectedUsed: a.protectedUsed.clamped(), protectedDemand: a.protectedDemand.clamped(),
	}
	if !a.builtIn && a.supply == nil {
		f.share = a.limit()
	}
	if a.tree.settings.GuaranteeUsage {
		f.guaranteed, f.allocated = a.stake.guaranteed, a.allocated()
	}
	return f
}

func (n *node) summary() Summary {
	var s Summary
	for _, a := range n.accounts {
		set := func(amounts *model.Resources, value int64) {
			if value == 0 {
				return
			}
			if *amounts == nil {
				*amounts = model.Resources{}
			}
			(*amounts)[a.resource] = roundedUp(value, a.unit)
		}
		f := a.figures()
		set(&s.Used, f.used)
		set(&s.Request, f.request)
		set(&s.ChildRequest, f.childRequest)
		set(&s.Submitted, f.submitted)
		set(&s.NonPreemptibleUsed, f.protectedUsed)
		set(&s.NonPreemptibleRequest, f.protectedDemand)
		set(&s.Runtime, f.share)
		set(&s.Guaranteed, f.guaranteed)
		set(&s.Allocated, f.allocated)
	}
	return s
}

func (b *Books) annotationsOf(n *node, s Summary) map[string]model.Resources {
	if n.quota.Kind != model.KindElasticQuota {
		return nil
	}
	annotations := map[string]model.Resources{
		keys.AnnotationQuotaRequest:               s.Request,
		keys.AnnotationQuotaChildRequest:          s.Submitted,
		keys.AnnotationQuotaNonPreemptibleRequest: s.NonPreemptibleRequest,
		keys.AnnotationQuotaNonPreemptibleUsed:    s.NonPreemptibleUsed,
	}
	if !n.builtIn {
		annotations[keys.AnnotationQuotaRuntime] = s.Runtime
	}
	if b.settings.GuaranteeUsage {
		annotations[keys.AnnotationQuotaGuaranteed] = s.Guaranteed
		annotations[keys.AnnotationQuotaAllocated] = s.Allocated
	}
	return annotations
}

func shows(q *model.ElasticQuota, used model.Resources, annotations map[string]model.Resources) bool {
	for key, amounts := range annotations {
		if published, readable := q.Published[key]; !readable || !maps.Equal(published, amounts) {
			return false
		}
	}
	return maps.Equal(q.PublishedUsed, used)
}

func newReport(q *model.ElasticQuota, used model.Resources, annotations map[string]model.Resources) Report {
	report := Report{Quota: q, Used: used.List(), Annotations: make(map[string]string, len(annotations))}
	for resource := range q.Object.Status.Used {
		report.Used[resource] = model.Quantity(resource, used[resource])
	}
	for key, amounts := range annotations {
		encoded, err := json.Marshal(amounts.List())
		utilruntime.Must(err) // quantities always encode
		report.Annotations[key] = string(encoded)
	}
	return report
}
