package quota

import (
	"math"
	"math/bits"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// Fair share measures a quota's past use against its entitlement: what it would have if all its
// siblings wanted everything. Borrowers go in order of that ratio, and borrow by their weight
// divided by one more than it. Mins and maxes are left alone.

const (
	// weighingsPerHalfLife and leastWeighingPause space the weighings.
	weighingsPerHalfLife = 100
	leastWeighingPause   = 10 * time.Second
	// divisorTolerance is how far a divisor may be off before it is changed. Without it, a
	// device that two quotas cannot split would be reclaimed back and forth at each weighing.
	divisorTolerance = 1.1
	// leastBorrowable is how much of what siblings share counts as borrowable, even if their
	// mins cover it all. A quota without a min thus has an entitlement too.
	leastBorrowable = 0.1
	// weightBits is the size to which siblings' weights are scaled, so that small ones can be divided.
	weightBits = 52
)

// NextWeighing returns when [Books.Weigh] next has work, unless a quota is edited before.
func (b *Books) NextWeighing() time.Time {
	return b.current().weighedAt.Add(max(b.settings.FairShareHalfLife/weighingsPerHalfLife, leastWeighingPause))
}

// Weigh brings the quotas' past use and weights up to date if that is due, and reports
// whether it was. Fair share must be on.
func (b *Books) Weigh(now time.Time) bool {
	if now.Before(b.NextWeighing()) {
		return false
	}
	t := b.current()
	t.weighedAt = now
	records := make([]*model.UsageRecord, len(t.nodes))
	for i, n := range t.nodes {
		records[i], n.divisors = b.recordOf(n, now), nil
	}
	for _, a := range t.parents {
		if a.supply != nil {
			b.weighChildren(a, float64(a.supply.total.clamped()), records)
		}
	}
	return true
}

// weighChildren takes the parent's own entitlement, and the record of each of the tree's nodes.
func (b *Books) weighChildren(parent *account, whole float64, records []*model.UsageRecord) {
	var weights float64
	var heaviest int64
	for _, a := range parent.children {
		weights, heaviest = weights+float64(a.listedWeight), max(heaviest, a.listedWeight)
	}
	mins := float64(parent.mins.clamped())
	borrowable := max(whole-mins, whole*leastBorrowable)
	for _, a := range parent.children {
		entitled := float64(a.min)*min(whole/max(mins, 1), 1) + borrowable*float64(a.listedWeight)/max(weights, 1)
		divisor := 1.0
		a.pastUse = 0
		if record := records[a.node.index]; record != nil && entitled > 0 && !a.node.isPoolRoot() {
			a.pastUse = b.recentUse(a, record) / entitled
			divisor = nextDivisor(max(record.WeightDivisors[a.resource], 1), 1+a.pastUse)
		}
		if a.node.noteDivisor(a.resource, divisor); a.listedWeight > 0 {
			scaled := math.Ldexp(float64(a.listedWeight)/divisor, weightBits-bits.Len64(uint64(heaviest)))
			b.setWeight(a, max(int64(scaled), 1))
		}
		b.weighChildren(a, entitled, records)
	}
}

// recentUse is in the units of the account.
func (b *Books) recentUse(a *account, record *model.UsageRecord) float64 {
	name, unit := a.resource, perUnit(a.resource)
	switch {
	case isVendorName(name):
		name, unit = model.GPUs, float64(a.unit)
	case name == keys.ResourceGPUMemory:
		name, unit = model.GPUs, float64(b.cards.smallestFor(1))
	case isGPU(name):
		name, unit = model.GPUs, model.WholeCard
	}
	return unit * curveOf(record, name).decayedMean(b.settings.FairShareHalfLife)
}

func nextDivisor(inForce, exact float64) float64 {
	const most = 1e6
	rounded := math.Round(min(exact, most)*100) / 100
	if rounded == 1 || rounded > inForce*divisorTolerance || rounded < inForce/divisorTolerance {
		return rounded
	}
	return inForce
}

func (n *node) noteDivisor(name corev1.ResourceName, divisor float64) {
	if divisor == 1 {
		return
	}
	if n.divisors == nil {
		n.divisors = map[corev1.ResourceName]float64{}
	}
	n.divisors[name] = divisor
}

func (b *Books) setWeight(a *account, weight int64) {
	if a.weight == weight {
		return
	}
	a.weight, a.parent.divided = weight, false
	a.restake()
	a.tree.revision++
	b.version++
}

// PastUse ranks a job among borrowers: it is the highest ratio of past use to entitlement among the
// resources that it asks its quotas for. Pods outside any quota count as having had just their entitlement.
func (b *Books) PastUse(pods []*model.Pod) (highest float64) {
	if b.settings.FairShareHalfLife == 0 {
		return 0
	}
	byAccount, competes := b.sharedAmounts(make(totals[*account], 0, usualTotals), pods)
	if !competes && b.HomeOf(pods[0]).Outside() {
		return 1
	}
	for _, total := range byAccount {
		highest = max(highest, total.key.pastUse)
	}
	return highest
}

// FairShare is how past use bears on one resource of a quota.
type FairShare struct {
	// PastUse is its decayed mean use, as a multiple of its entitlement.
	PastUse float64 `json:"pastUse"`
	// WeightDivisor follows one more than that, in steps.
	WeightDivisor float64 `json:"weightDivisor"`
}

// fairShare returns nil if fair share is off, or leaves the account alone.
func (a *account) fairShare() *FairShare {
	if a.tree.settings.FairShareHalfLife == 0 || a.builtIn || a.resource == corev1.ResourcePods || a.node.isPoolRoot() {
		return nil
	}
	return &FairShare{PastUse: a.pastUse, WeightDivisor: max(a.node.divisors[a.resource], 1)}
}
