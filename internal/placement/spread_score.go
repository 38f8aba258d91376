package placement

import (
	"context"
	"math"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// scoreSpread favours the nodes whose domains hold the fewest matching pods.
func (q *query) scoreSpread(ctx context.Context, class *class, soft softSpread) {
	if len(soft.constraints) == 0 {
		return
	}
	takesPart := func(slot int32) bool { return soft.anyNode || hasAllLabels(soft.constraints, slot) }
	slots := q.feasible.slots
	if !soft.anyNode {
		slots = slices.DeleteFunc(slices.Clone(slots), func(slot int32) bool { return !takesPart(slot) })
	}
	if len(slots) == 0 {
		return
	}

	crowding := q.scratch.fractions(len(slots))
	for _, c := range soft.constraints {
		if c.byHost {
			q.addHostCrowding(crowding, slots, c)
		} else {
			q.addDomainCrowding(crowding, slots, c, func(slot int32) bool {
				return takesPart(slot) && c.admits(class.on(ctx, q.mirror, slot))
			})
		}
	}
	q.addLeastCrowded(crowding, slots, q.profile.weights[names.PodTopologySpread])
}

// crowdingWeight makes a pod count for more where there are more domains to choose from.
func crowdingWeight(domains int) float64 { return math.Log(float64(domains + 2)) }

func (q *query) addHostCrowding(crowding []float64, slots []int32, c spreadConstraint) {
	counts := q.scratch.vector(len(c.of))
	for slot, count := range c.counts {
		counts[slot] = count
	}
	weight, floor := crowdingWeight(len(slots)), float64(c.maxSkew-1)
	for i, slot := range slots {
		if c.labelled[slot] {
			crowding[i] += float64(counts[slot])*weight + floor
		}
	}
}

func (q *query) addDomainCrowding(crowding []float64, slots []int32, c spreadConstraint, counted func(int32) bool) {
	sums, seen, domains := q.scratch.vector(c.count), q.scratch.vector(c.count), 0
	for slot, count := range c.counts {
		if counted(slot) {
			sums[c.of[slot]] += count
		}
	}
	for _, slot := range slots {
		if domain := c.of[slot]; seen[domain] == 0 {
			seen[domain] = 1
			domains++
		}
	}
	weight, floor := crowdingWeight(domains), float64(c.maxSkew-1)
	for i, slot := range slots {
		if c.labelled[slot] {
			crowding[i] += float64(sums[c.of[slot]])*weight + floor
		}
	}
}

// addLeastCrowded scores slots, which are some of the feasible nodes, in their order.
func (q *query) addLeastCrowded(crowding []float64, slots []int32, weight int64) {
	raw := q.scratch.vector(len(slots))
	lowest, highest := int64(math.MaxInt64), int64(0)
	for i, value := range crowding {
		raw[i] = int64(math.Round(value))
		lowest, highest = min(lowest, raw[i]), max(highest, raw[i])
	}
	next, sparesGPUs := 0, q.spreadSparesGPUs()
	for i, slot := range q.feasible.slots {
		if next == len(slots) || slot != slots[next] {
			continue
		}
		score := fwk.MaxScore
		if raw[next] != lowest {
			score = fwk.MaxScore * (highest + lowest - raw[next]) / highest
		}
		if !sparesGPUs || !q.fit.packed.has(slot) {
			q.feasible.totals[i] += weight * score
		}
		next++
	}
}
