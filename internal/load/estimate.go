package load

import (
	"encoding/binary"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
	slov1alpha1 "github.com/berth/berth/api/slo/v1alpha1"
	"github.com/berth/berth/internal/model"
)

// What a prod or batch pod that asks for nothing is expected to use.
const (
	defaultCPU    = 250
	defaultMemory = 200 << 20
)

// Demand is all that [Books.Judge] needs to know of a pod.
type Demand struct {
	estimates []int64
	audience  audience
	// exempt pods pass everywhere, but are still scored.
	exempt bool
	gang   model.GangID
}

// Demand describes a pod, or a Reservation's stand-in, that needs a node.
func (b *Books) Demand(pod *model.Pod) Demand {
	d := Demand{estimates: make([]int64, len(b.settings.Resources)), exempt: pod.Load.DaemonSet, gang: pod.Gang.ID}
	if pod.Load.Class == slov1alpha1.PriorityProd {
		d.audience = prodPods
	}
	for i, name := range b.settings.Resources {
		d.estimates[i] = b.estimate(pod, name)
	}
	return d
}

// AppendKey appends an encoding of d that is not a prefix of any other. Demands
// with equal keys get equal verdicts and scores, except by [Books.IdleForGang].
func (d Demand) AppendKey(key []byte) []byte {
	key = strconv.AppendBool(append(key, byte(d.audience)), d.exempt)
	for _, estimate := range d.estimates {
		key = binary.AppendVarint(key, estimate)
	}
	return key
}

// estimate is how much of a resource a pod is expected to use.
func (b *Books) estimate(pod *model.Pod, name corev1.ResourceName) int64 {
	factor, scaled := b.factor(pod, name)
	class := pod.Load.Class
	compute := name == corev1.ResourceCPU || name == corev1.ResourceMemory
	if !scaled || (!compute && class != slov1alpha1.PriorityProd) {
		return 0
	}
	for _, asked := range [...]corev1.ResourceName{nameInClass(class, name), name} {
		limit := pod.Load.Limits.Of(asked)
		size := max(pod.Requests[asked], limit)
		switch {
		case limit > 0:
			return min(scale(size, factor), limit)
		case size > 0:
			return scale(size, factor)
		}
	}
	switch {
	case !compute || class == slov1alpha1.PriorityMid || class == slov1alpha1.PriorityFree:
		return 0
	case name == corev1.ResourceCPU:
		return defaultCPU
	}
	return defaultMemory
}

func (b *Books) factor(pod *model.Pod, name corev1.ResourceName) (int64, bool) {
	if own, found := pod.Load.ScalingFactors[name]; found && b.settings.AllowPodEstimates {
		return own, true
	}
	factor, found := b.settings.ScalingFactors[name]
	return factor, found
}

// nameInClass is the name under which pods of a class ask for a resource.
func nameInClass(class slov1alpha1.PriorityClass, name corev1.ResourceName) corev1.ResourceName {
	switch {
	case class == slov1alpha1.PriorityBatch && name == corev1.ResourceCPU:
		return keys.ResourceBatchCPU
	case class == slov1alpha1.PriorityBatch && name == corev1.ResourceMemory:
		return keys.ResourceBatchMemory
	case class == slov1alpha1.PriorityMid && name == corev1.ResourceCPU:
		return keys.ResourceMidCPU
	case class == slov1alpha1.PriorityMid && name == corev1.ResourceMemory:
		return keys.ResourceMidMemory
	}
	return name
}

// scale takes a percentage of a positive size, rounding halves up and
// saturating: a pod's own factor can be any size.
func scale(size, percent int64) int64 {
	if percent > 100 && percent > 100*model.MaxAmount/size {
		return model.MaxAmount
	}
	return (size*percent + 50) / 100
}

// settled reports whether a pod had been running for long enough when a report
// was made that its measured usage can stand in place of its estimate.
func (b *Books) settled(pod *model.Pod, r *report) bool {
	facts := &pod.Load
	if r.freshness == fromFuture || facts.Placed.IsZero() || facts.Placed.Add(r.Interval).After(r.Updated) {
		return false
	}
	afterScheduled, afterInitialized := b.settings.EstimateAfterScheduled, b.settings.EstimateAfterInitialized
	if b.settings.AllowPodEstimates {
		afterScheduled = ptr.Deref(facts.AfterScheduled, afterScheduled)
		afterInitialized = ptr.Deref(facts.AfterInitialized, afterInitialized)
	}
	deadline := facts.Placed.Add(afterScheduled)
	if afterInitialized > 0 && !facts.Initialized.IsZero() {
		deadline = facts.Initialized.Add(afterInitialized)
	}
	return !deadline.After(r.Updated)
}
