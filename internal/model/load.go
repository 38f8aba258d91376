package model

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// LoadAmounts is a compact [Resources], sorted by name. A cluster holds one or
// two for every pod, where a map would take five times the memory.
type LoadAmounts []LoadAmount

// LoadAmount is between zero and [MaxAmount].
type LoadAmount struct {
	Name   corev1.ResourceName
	Amount int64
}

// LoadAmountsOf converts quantities, and brings them within bounds.
func LoadAmountsOf(list corev1.ResourceList) LoadAmounts {
	if len(list) == 0 {
		return nil
	}
	amounts := make(LoadAmounts, 0, len(list))
	for name, quantity := range list {
		amounts = append(amounts, LoadAmount{name, bounded(AmountOf(name, quantity))})
	}
	slices.SortFunc(amounts, func(a, b LoadAmount) int { return cmp.Compare(a.Name, b.Name) })
	return amounts
}

// Of returns the amount of one resource, or zero.
func (amounts LoadAmounts) Of(name corev1.ResourceName) int64 {
	for _, entry := range amounts {
		if entry.Name == name {
			return entry.Amount
		}
	}
	return 0
}

func loadAggregation(value string) (Aggregation, bool) {
	return findWord(value, AggregationAvg, AggregationP50, AggregationP90, AggregationP95, AggregationP99)
}

// loadSeconds converts a count that is not negative, saturating.
func loadSeconds(seconds int64) time.Duration {
	return time.Duration(min(seconds, math.MaxInt64/int64(time.Second))) * time.Second
}
