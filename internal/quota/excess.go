package quota

import (
	"time"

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

func (b bound) limit() Limit {
	return [...]Limit{
		maxBound: LimitMax, paidBound: LimitMax, awaitedBound: LimitMax, inactiveBound: LimitMax,
		minBound: LimitMin, reserveBound: LimitMin, shareBound: LimitShare,
	}[b]
}

func (b bound) countsAwaiting() bool { return b == awaitedBound || b == inactiveBound }

// Excess is a refusal as data.
type Excess struct {
	// Quota is nil, and Faults says why, if the pod may not use the one that it names.
	Quota *model.ElasticQuota
	// Limit is empty, and Faults is not, if the quota admits no pod at all.
	Limit     Limit
	Faults    model.Faults
	Resources []ResourceExcess
	// Awaiting says that the use includes the pods that wait for nodes before this one.
	Awaiting bool
	// At is zero unless the figures are for the time of a booking.
	At time.Time
}

// ResourceExcess is a resource of which Used and Request add up to more than Limit.
// Parts of GPUs are rounded so that they still do.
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
	excess := Excess{Limit: r.verdict.bound.limit(), Faults: r.faults, Awaiting: r.verdict.bound.countsAwaiting(), At: r.when}
	if r.verdict.node != nil {
		excess.Quota = r.verdict.node.quota
	}
	for _, row := range r.rows {
		if row.exceeded {
			excess.Resources = append(excess.Resources, ResourceExcess{
				row.resource, row.bound / row.unit, roundedUp(row.used, row.unit), roundedUp(row.request, row.unit),
			})
		}
	}
	return excess
}

// Faults returns what is wrong with each quota that has an object, and with each profile.
func (b *Books) Faults() map[model.Ref]model.Faults {
	all := map[model.Ref]model.Faults{}
	for _, n := range b.current().nodes {
		if faults := n.currentFaults(); n.stored && len(faults) > 0 {
			all[n.quota.Ref] = faults
		}
	}
	for _, p := range b.profiles {
		if faults := b.profileFaults(p); len(faults) > 0 {
			all[p.Ref] = faults
		}
	}
	return all
}
