package placement

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/berth/berth/internal/ledger"
	"github.com/berth/berth/internal/model"
)

// resourceScorer gives the scores of NodeResourcesFit and
// NodeResourcesBalancedAllocation from the ledger's columns. It rounds at the
// same steps as they do, since one point can decide.
type resourceScorer struct {
	packing       []term
	packingWeight int64
	prefersFull   bool
	// curve is set for the strategy that maps utilisation to a score.
	curve func(percent int64) int64

	balance       []term
	balanceWeight int64
	fractions     []float64
}

func newResourceScorer(books *ledger.Ledger, s *Subject) resourceScorer {
	scorer := resourceScorer{
		packingWeight: s.profile.weights[names.NodeResourcesFit],
		balanceWeight: s.profile.weights[names.NodeResourcesBalancedAllocation],
	}
	if strategy := s.profile.fitArgs.ScoringStrategy; scorer.packingWeight > 0 {
		scorer.packing = scoredTerms(strategy.Resources, books.WeightColumn, s.weighed)
		scorer.prefersFull = strategy.Type == schedulerconfig.MostAllocated
		if strategy.Type == schedulerconfig.RequestedToCapacityRatio {
			scorer.curve = curveThrough(strategy.RequestedToCapacityRatio.Shape)
		}
	}
	if scorer.balanceWeight > 0 {
		scorer.balance = scoredTerms(s.profile.balanceArgs.Resources, books.Column, s.Pod.Requests)
		scorer.fractions = make([]float64, 2*len(scorer.balance))
	}
	return scorer
}

// scoredTerms leaves out the extended resources that the pod does not ask for.
func scoredTerms(specs []schedulerconfig.ResourceSpec, column func(corev1.ResourceName) ledger.Column, requests model.Resources) []term {
	terms := make([]term, 0, len(specs))
	for _, spec := range specs {
		name := corev1.ResourceName(spec.Name)
		amount := requests[name]
		switch name {
		case corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage:
		default:
			if amount == 0 || !schedulerutil.IsScalarResourceName(name) {
				continue
			}
		}
		terms = append(terms, term{name: name, amount: amount, weight: spec.Weight, Column: column(name)})
	}
	return terms
}

func curveThrough(points []schedulerconfig.UtilizationShapePoint) func(int64) int64 {
	shape := make(helper.FunctionShape, len(points))
	for i, point := range points {
		shape[i].Utilization = int64(point.Utilization)
		shape[i].Score = int64(point.Score) * (fwk.MaxScore / schedulerconfig.MaxCustomPriorityScore)
	}
	return helper.BuildBrokenLinearFunction(shape)
}

func (r *resourceScorer) score(slot int) int64 {
	return r.packingWeight*r.packingScore(slot) + r.balanceWeight*r.balanceScore(slot)
}

func (r *resourceScorer) packingScore(slot int) int64 {
	var sum, weights int64
	for i := range r.packing {
		t := &r.packing[i]
		capacity := t.Allocatable[slot]
		if capacity == 0 {
			continue
		}
		counted := min(t.Requested[slot]-t.credit+t.amount, capacity)
		if !r.prefersFull && r.curve == nil {
			counted = capacity - counted
		}
		score := counted * fwk.MaxScore / capacity
		if r.curve != nil {
			if score = r.curve(score); score <= 0 {
				continue
			}
		}
		sum += score * t.weight
		weights += t.weight
	}
	switch {
	case weights == 0:
		return 0
	case r.curve != nil:
		return int64(math.Round(float64(sum) / float64(weights)))
	}
	return sum / weights
}

// balanceScore is above 50 if the pod evens out the node's resources.
func (r *resourceScorer) balanceScore(slot int) int64 {
	before, after := r.fractions[:0], r.fractions[len(r.balance):len(r.balance)]
	for i := range r.balance {
		t := &r.balance[i]
		if capacity := t.Allocatable[slot]; capacity != 0 {
			requested := t.Requested[slot] - t.credit
			before = append(before, fraction(requested, capacity))
			after = append(after, fraction(requested+t.amount, capacity))
		}
	}
	const half = fwk.MaxScore / 2
	return half + (half+evenness(after)-evenness(before))/2
}

func fraction(part, whole int64) float64 { return float64(min(part, whole)) / float64(whole) }

// evenness falls from 100 with the standard deviation of the fractions.
func evenness(fractions []float64) int64 {
	deviation := 0.0
	if len(fractions) == 2 {
		deviation = math.Abs((fractions[0] - fractions[1]) / 2)
	} else if len(fractions) > 2 {
		deviation = standardDeviation(fractions)
	}
	return int64((1 - deviation) * float64(fwk.MaxScore))
}

func standardDeviation(values []float64) float64 {
	var mean, squares float64
	for _, value := range values {
		mean += value
	}
	mean /= float64(len(values))
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	return math.Sqrt(squares / float64(len(values)))
}
