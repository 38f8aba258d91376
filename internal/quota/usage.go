package quota

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/api/keys"
	"github.com/berth/berth/internal/model"
)

// renewAfter is how old the stored record of a quota that is in use may grow. It tells
// the next scheduler that this one was still counting.
const renewAfter = time.Hour

// alwaysRecorded resources are recorded whether or not a quota's max lists them.
var alwaysRecorded = [...]corev1.ResourceName{model.GPUs, corev1.ResourceCPU, corev1.ResourceMemory}

// meter keeps one quota's record. It takes over the stored one when it is first read, and
// from then on the object follows it. So no time is counted twice, whichever writes land.
type meter struct {
	// record is nil until the quota has used something.
	record *model.UsageRecord
	// annotation is what the object should say.
	annotation string
}

// sample sets what each quota and its descendants are using.
func (b *Books) sample() *tree {
	t := b.current()
	for _, n := range t.nodes {
		clear(n.using)
	}
	for _, g := range b.groups {
		for n := g.position.node; n != nil && n != n.top; n = n.parent {
			n.use(model.GPUs, g.usedCards)
			for _, tally := range g.tallies {
				if n.records(tally.resource) {
					n.use(tally.resource, tally.used)
				}
			}
		}
	}
	// Whole numbers were added, so that the order of the groups leaves no trace.
	for _, n := range t.nodes {
		for name := range n.using {
			n.using[name] /= perUnit(name)
		}
	}
	return t
}

// perUnit is what a core, a card or one of anything else comes to in a charge.
func perUnit(name corev1.ResourceName) float64 {
	switch name {
	case corev1.ResourceCPU:
		return 1000
	case model.GPUs:
		return model.WholeCard
	}
	return 1
}

func (n *node) records(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory ||
		name != corev1.ResourcePods && name != model.GPUs && n.account(name) != nil && !isGPU(name)
}

func (n *node) use(name corev1.ResourceName, amount wide) {
	if amount == (wide{}) {
		return
	}
	if n.using == nil {
		n.using = rates{}
	}
	n.using[name] += float64(amount.clamped())
}

// RecordUsage enters what the quotas are using from now on. Room that is only kept must be
// off the books. It returns when it must be called again even if nothing changes.
func (b *Books) RecordUsage(now time.Time) (again time.Time, due bool) {
	now = now.UTC().Truncate(time.Millisecond)
	for _, n := range b.sample().nodes {
		if n == n.top || n.isStrays() {
			continue
		}
		m := b.meters[n.quota.Ref]
		if m == nil {
			m = takeOver(n, now)
			b.meters[n.quota.Ref] = m
		}
		if m.outdated(n, now) {
			m.update(n, now)
		}
		if m.inUse() && n.storesUsage() && (!due || m.record.At.Add(renewAfter).Before(again)) {
			again, due = m.record.At.Add(renewAfter), true
		}
	}
	return again, due
}

// storesUsage is false for scheduler-plugins' quotas, of which only the status may be written.
func (n *node) storesUsage() bool { return n.stored && n.quota.Kind == model.KindElasticQuota }

func takeOver(n *node, now time.Time) *meter {
	stored := n.quota.Usage
	if stored == nil {
		return &meter{}
	}
	m := &meter{record: stored, annotation: n.quota.Object.Annotations[keys.AnnotationQuotaUsage]}
	if age := now.Sub(stored.At); age < -renewAfter || age > renewAfter && m.inUse() {
		m.record = resumed(stored, now, n.using)
		m.update(n, now)
	}
	return m
}

func (m *meter) inUse() bool {
	if m.record != nil {
		for _, usage := range m.record.Resources {
			if usage.Using > 0 {
				return true
			}
		}
	}
	return false
}

func (m *meter) outdated(n *node, now time.Time) bool {
	if m.record == nil {
		return len(n.using) > 0
	}
	for name, usage := range m.record.Resources {
		if usage.Using != n.using[name] {
			return true
		}
	}
	for name := range n.using {
		if _, recorded := m.record.Resources[name]; !recorded && hasRoomFor(m.record, name) {
			return true
		}
	}
	return !maps.Equal(m.record.WeightDivisors, n.divisors) || now.Sub(m.record.At) >= renewAfter && m.inUse()
}

func hasRoomFor(r *model.UsageRecord, name corev1.ResourceName) bool {
	taken := len(r.Resources)
	for _, usual := range alwaysRecorded {
		if _, recorded := r.Resources[usual]; !recorded && !slices.Contains(alwaysRecorded[:], name) {
			taken++
		}
	}
	return taken < model.MaxRecordedResources
}

func (m *meter) update(n *node, now time.Time) {
	if m.record == nil {
		m.record = &model.UsageRecord{Quota: n.quota.Name, Since: now, At: now}
	}
	r := advanced(m.record, now)
	for _, name := range slices.Sorted(maps.Keys(n.using)) {
		if _, recorded := r.Resources[name]; !recorded && hasRoomFor(r, name) {
			r.Resources[name] = model.ResourceUsage{}
		}
	}
	for name, usage := range r.Resources {
		usage.Using = n.using[name]
		r.Resources[name] = usage
	}
	m.record, r.WeightDivisors = r, n.divisors
	if n.storesUsage() {
		m.annotation, n.compared = r.Annotation(), false
	}
}

// unstoredUsage returns the annotation that a quota's object should have, unless it does.
func (b *Books) unstoredUsage(n *node) (annotation string, differs bool) {
	m := b.meters[n.quota.Ref]
	if m == nil || m.annotation == "" {
		return "", false
	}
	return m.annotation, m.annotation != n.quota.Object.Annotations[keys.AnnotationQuotaUsage]
}

// recordOf returns a quota's record up to now, or nil if it has none.
func (b *Books) recordOf(n *node, now time.Time) *model.UsageRecord {
	switch m := b.meters[n.quota.Ref]; {
	case m != nil && m.record != nil:
		return advanced(m.record, now)
	case m == nil && n.quota.Usage != nil:
		return resumed(n.quota.Usage, now, n.using)
	}
	return nil
}

// Usage returns the record of each quota that has one, up to now. Room that is only kept
// must be off the books.
func (b *Books) Usage(now time.Time) map[model.Ref]*model.UsageRecord {
	records := map[model.Ref]*model.UsageRecord{}
	for _, n := range b.sample().nodes {
		if record := b.recordOf(n, now); record != nil {
			records[n.quota.Ref] = record
		}
	}
	return records
}

// dropMeters forgets those of the quotas that have gone, or have been replaced by namesakes.
func (b *Books) dropMeters() {
	maps.DeleteFunc(b.meters, func(ref model.Ref, _ *meter) bool {
		n := b.tree.byKey[keyOf(ref)]
		return n == nil || n.quota.Ref != ref
	})
}

// cardsIn returns the hundredths of cards that a charge's requests come to.
func (sizes cardSizes) cardsIn(amounts []amount, requests model.Resources) int64 {
	if !slices.ContainsFunc(amounts, func(a amount) bool { return isGPU(a.resource) }) {
		return 0
	}
	return max(percentOf(requests), sizes.percentByMemory(requests))
}
