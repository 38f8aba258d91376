package placement

import (
	"cmp"
	"context"
	"math"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/cel"
)

// frugalFirst returns a claim's spec with each request's alternatives in the order of
// how much they take, since the allocator takes the first that it can.
func (d *devices) frugalFirst(ctx context.Context, spec *resourcev1.ResourceClaimSpec) resourcev1.ResourceClaimSpec {
	spec = spec.DeepCopy()
	for _, request := range spec.Devices.Requests {
		takes := map[string]float64{}
		for i := range request.FirstAvailable {
			takes[request.FirstAvailable[i].Name] = d.leastTaken(ctx, &request.FirstAvailable[i])
		}
		slices.SortStableFunc(request.FirstAvailable, func(a, b resourcev1.DeviceSubRequest) int { return cmp.Compare(takes[a.Name], takes[b.Name]) })
	}
	return *spec
}

// leastTaken is how many whole devices an alternative takes at the least. A partition
// counts for its share of its counter set, and a request for capacity for its share of that.
func (d *devices) leastTaken(ctx context.Context, request *resourcev1.DeviceSubRequest) float64 {
	least := math.Inf(1)
	class, err := d.manager.DeviceClasses().Get(request.DeviceClassName)
	published, unlisted := d.manager.ResourceSlices().ListWithDeviceTaintRules()
	if err != nil || unlisted != nil || request.AllocationMode == resourcev1.DeviceAllocationModeAll {
		return least
	}
	type counterSet struct{ driver, pool, name string }
	totals := map[counterSet]map[string]resourcev1.Counter{}
	for _, slice := range published {
		for _, set := range slice.Spec.SharedCounters {
			totals[counterSet{slice.Spec.Driver, slice.Spec.Pool.Name, set.Name}] = set.Counters
		}
	}
	for _, slice := range published {
		for _, device := range slice.Spec.Devices {
			var share float64
			for _, consumed := range device.ConsumesCounters {
				for name, counter := range consumed.Counters {
					total := totals[counterSet{slice.Spec.Driver, slice.Spec.Pool.Name, consumed.CounterSet}][name]
					share = max(share, counter.Value.AsApproximateFloat64()/total.Value.AsApproximateFloat64())
				}
			}
			if request.Capacity != nil {
				for name, amount := range request.Capacity.Requests {
					total := device.Capacity[name]
					share = max(share, amount.AsApproximateFloat64()/total.Value.AsApproximateFloat64())
				}
			}
			if share = cmp.Or(share, 1); share < least && d.selects(ctx, slices.Concat(class.Spec.Selectors, request.Selectors), cel.Device{
				Driver: slice.Spec.Driver, AllowMultipleAllocations: device.AllowMultipleAllocations, Attributes: device.Attributes, Capacity: device.Capacity,
			}) {
				least = share
			}
		}
	}
	return least * float64(max(request.Count, 1))
}

func (d *devices) selects(ctx context.Context, selectors []resourcev1.DeviceSelector, device cel.Device) bool {
	return !slices.ContainsFunc(selectors, func(selector resourcev1.DeviceSelector) bool {
		if selector.CEL == nil {
			return false
		}
		compiled := d.expressions.GetOrCompile(selector.CEL.Expression)
		if compiled.Error != nil {
			return true
		}
		matches, _, err := compiled.DeviceMatches(ctx, device)
		return err != nil || !matches
	})
}
