package quota

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/model"
)

// Limit is a kind of limit that a pod can exceed.
type Limit string

// The limits.
const (
	LimitMax Limit = "max"
	// LimitMin binds only what cannot be evicted.
	LimitMin   Limit = "min"
	LimitShare Limit = "share"
)

// Excess is a refusal as data.
type Excess struct {
	Quota *model.ElasticQuota
	// Limit is empty, and Faults is not, if the quota admits no pod at all.
	Limit     Limit
	Faults    model.Faults
	Resources []ResourceExcess
}

// ResourceExcess is a resource of which Used and Request add up to more than Limit.
type ResourceExcess struct {
	Resource             corev1.ResourceName
	Limit, Used, Request int64
}

// Short is the amount by which they do.
func (e ResourceExcess) Short() int64 {
	return widen(e.Used).plus(widen(e.Request - e.Limit)).clamped()
}

// Excess returns what the refusal's message is made of. Unlike the refusal's other
// methods, it is only for the goroutine that owns the books.
func (r *Refusal) Excess() Excess {
	limits := map[bound]Limit{maxBound: LimitMax, minBound: LimitMin, runtimeBound: LimitShare}
	excess := Excess{Quota: r.verdict.node.quota, Limit: limits[r.verdict.bound], Faults: r.faults}
	for _, row := range r.rows {
		if row.exceeded {
			excess.Resources = append(excess.Resources, ResourceExcess{row.resource, row.bound, row.used, row.request})
		}
	}
	return excess
}

// Faults returns what is wrong with each quota that has an object.
func (b *Books) Faults() map[model.Ref]model.Faults {
	all := map[model.Ref]model.Faults{}
	for _, n := range b.current().nodes {
		if faults := n.currentFaults(); n.stored && len(faults) > 0 {
			all[n.quota.Ref] = faults
		}
	}
	return all
}
