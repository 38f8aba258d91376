package model

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// MaxAmount bounds what one pod can request and one node can offer. It is nine
// petabytes: far above any machine, exact as a float64, and small enough to
// be summed and taken as a percentage without overflow.
const MaxAmount = 1 << 53

// Resources holds whole amounts: millicores for cpu, units for all else.
type Resources map[corev1.ResourceName]int64

// ResourcesOf converts quantities, rounding up and saturating.
func ResourcesOf(list corev1.ResourceList) Resources {
	resources := make(Resources, len(list))
	for name, quantity := range list {
		resources[name] = AmountOf(name, quantity)
	}
	return resources
}

// AmountOf converts one quantity, rounding up and saturating.
func AmountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale, limit := resource.Scale(0), int64(math.MaxInt64)
	if name == corev1.ResourceCPU {
		scale, limit = resource.Milli, math.MaxInt64/1000
	}
	// An exact comparison would spell out an exponent such as 1e999999999.
	switch rough := quantity.AsApproximateFloat64(); {
	case quantity.IsZero():
		return 0
	case rough > 2*float64(limit) || rough > 0 && quantity.CmpInt64(limit) >= 0:
		return math.MaxInt64
	case rough < -2*float64(limit) || rough < 0 && quantity.CmpInt64(-limit) <= 0:
		return -math.MaxInt64
	}
	return quantity.ScaledValue(scale)
}

// Quantity is the inverse of [AmountOf], in the notation people use for name.
func Quantity(name corev1.ResourceName, amount int64) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	if CountsBytes(name) && amount%(1<<20) == 0 {
		return *resource.NewQuantity(amount, resource.BinarySI)
	}
	return *resource.NewQuantity(amount, resource.DecimalSI)
}

// CountsBytes reports whether a resource is memory or storage.
func CountsBytes(name corev1.ResourceName) bool {
	return strings.HasSuffix(string(name), "memory") || strings.HasSuffix(string(name), "storage") ||
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// List converts the amounts back to quantities.
func (r Resources) List() corev1.ResourceList {
	list := make(corev1.ResourceList, len(r))
	for name, amount := range r {
		list[name] = Quantity(name, amount)
	}
	return list
}

// Names returns the resource names in order.
func (r Resources) Names() []corev1.ResourceName {
	names := slices.Grow([]corev1.ResourceName(nil), len(r))
	for name := range r {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// Add adds other to r. Amounts that reach zero are dropped, so that equal sums
// compare equal whatever their history.
func (r Resources) Add(other Resources) { r.addTimes(other, 1) }

// Sub undoes [Resources.Add].
func (r Resources) Sub(other Resources) { r.addTimes(other, -1) }

func (r Resources) addTimes(other Resources, sign int64) {
	for name, amount := range other {
		if sum := r[name] + sign*amount; sum != 0 {
			r[name] = sum
		} else {
			delete(r, name)
		}
	}
}

// String prints the amounts as "cpu:2,memory:4Gi", or "<empty>".
func (r Resources) String() string {
	if len(r) == 0 {
		return "<empty>"
	}
	parts := make([]string, 0, len(r))
	for _, name := range r.Names() {
		quantity := Quantity(name, r[name])
		parts = append(parts, string(name)+":"+quantity.String())
	}
	return strings.Join(parts, ",")
}
