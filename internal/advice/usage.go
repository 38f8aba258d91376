package advice

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/quota"
	"github.com/berth/berth/internal/replica"
)

// Usage is what the quotas used between two times.
type Usage struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Quotas has each parent just before its descendants.
	Quotas []QuotaUsage `json:"quotas"`
}

// QuotaUsage includes the use of a quota's descendants.
type QuotaUsage struct {
	Object Object `json:"object"`
	// Path names the quotas from the top of the tree down to this one.
	Path []string `json:"path"`
	// RecordedSince is when it first used anything. It is absent if the quota has no record.
	RecordedSince time.Time `json:"recordedSince,omitzero"`
	// Hours is in core-hours for cpu, byte-hours for memory, and GPU-hours under the name gpu.
	Hours map[corev1.ResourceName]float64 `json:"hours"`
}

// Usage leaves out the built-in quotas that have no record.
func (a *Advisor) Usage(since, until time.Time) *Usage {
	parents := map[string]string{}
	for _, view := range a.quotas {
		parents[view.Name] = view.Parent
	}
	usage, records := &Usage{Since: since, Until: until, Quotas: []QuotaUsage{}}, a.engine.ViewUsage()
	for _, view := range a.quotas {
		q := QuotaUsage{Object: replica.KeyFor(view.Quota.Ref), Path: pathTo(view.Name, parents), Hours: map[corev1.ResourceName]float64{}}
		record := records[view.Quota.Ref]
		if record != nil {
			q.RecordedSince = record.Since
			for name := range record.Resources {
				q.Hours[name] = quota.HoursBetween(record, name, since, until)
			}
		}
		if view.Name != keys.RootQuota && (record != nil || !view.BuiltIn) {
			usage.Quotas = append(usage.Quotas, q)
		}
	}
	slices.SortFunc(usage.Quotas, func(x, y QuotaUsage) int { return slices.Compare(x.Path, y.Path) })
	return usage
}

// Recordable is false for scheduler-plugins' quotas, on which the scheduler can keep no record.
func (q QuotaUsage) Recordable() bool { return q.Object.Kind == model.KindElasticQuota }

// pathTo stops at a parent that is missing, and within a cycle.
func pathTo(name string, parents map[string]string) []string {
	const deepest = 32
	path := []string{name}
	for parent := parents[name]; parents[parent] != "" && len(path) < deepest && !slices.Contains(path, parent); parent = parents[parent] {
		path = append(path, parent)
	}
	slices.Reverse(path)
	return path
}

// notesOnFairShare is for a borrower that lacks room or share, which others may have got before it.
func (a *Advisor) notesOnFairShare(job engine.WaitingJob, o *Obstacle) []string {
	home := a.engine.Ledger().Quotas.HomeOf(job.Members[0])
	if competes := o.Kind == ByNodes || o.Quota != nil && o.Quota.Limit == quota.LimitShare; !competes || job.Rank.PastUse == 0 || !home.Real() {
		return nil
	}
	return []string{fmt.Sprintf("Of late, quota %s has used %.2f times its entitlement. By fair share, quotas that have had less borrow first, and more.", home, job.Rank.PastUse)}
}
