package model

import (
	"fmt"
	"maps"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/api/keys"
)

func (q *ElasticQuota) parseBounds() {
	q.Max, q.Min = quotaAmounts(q.Object.Spec.Max), quotaAmounts(q.Object.Spec.Min)
	for _, name := range q.Max.Names() {
		field := "spec.max[" + string(name) + "]"
		switch limit := q.Max[name]; {
		case limit < 0:
			q.Max[name] = 0
			q.Faults = append(q.Faults, Fault{Field: field, Problem: "must not be negative", Blocking: true})
		case limit == math.MaxInt64 && !q.HasBuiltInName():
			q.warn(field, fmt.Sprintf("is too large to count; %s is used", ptr.To(Quantity(name, limit))))
		}
	}
	for _, name := range q.Min.Names() {
		field := "spec.min[" + string(name) + "]"
		switch limit, counted := q.Max[name]; {
		case !counted:
			delete(q.Min, name)
			q.warn(field, "is ignored, because spec.max does not list this resource")
		case q.Min[name] < 0:
			q.Min[name] = 0
			q.warn(field, "must not be negative; 0 is used")
		case q.Min[name] > limit:
			q.Min[name] = limit
			q.warn(field, fmt.Sprintf("must not exceed the max; %s is used", ptr.To(Quantity(name, limit))))
		}
	}
}

// parseWeight lets max stand in for each weight that is not given, so that a
// resource added to max later can be borrowed too.
func (q *ElasticQuota) parseWeight() {
	q.Weight = maps.Clone(q.Max)
	given, err := ParseAmounts(q.Object.Annotations[keys.AnnotationQuotaSharedWeight])
	if err != nil {
		q.warn(AnnotationField(keys.AnnotationQuotaSharedWeight), err.Error()+"; spec.max is used")
	}
	if len(quotaNonZero(maps.Clone(given))) == 0 {
		return
	}
	for name := range q.Weight {
		if weight, found := given[name]; found {
			q.Weight[name] = weight
		}
	}
}

func (q *ElasticQuota) parseTreeTotal() {
	var err error
	if q.TreeTotal, err = ParseAmounts(q.Object.Annotations[keys.AnnotationQuotaTotalResource]); err != nil {
		q.warn(AnnotationField(keys.AnnotationQuotaTotalResource), err.Error())
	}
}

func (q *ElasticQuota) parsePublished() {
	q.PublishedUsed = quotaNonZero(quotaAmounts(q.Object.Status.Used))
	q.Published = map[string]Resources{}
	for _, key := range [...]string{
		keys.AnnotationQuotaRuntime, keys.AnnotationQuotaRequest, keys.AnnotationQuotaChildRequest,
		keys.AnnotationQuotaNonPreemptibleRequest, keys.AnnotationQuotaNonPreemptibleUsed,
		keys.AnnotationQuotaGuaranteed, keys.AnnotationQuotaAllocated,
	} {
		if amounts, err := ParseAmounts(q.Object.Annotations[key]); err == nil {
			q.Published[key] = quotaNonZero(amounts)
		}
	}
}

// ParseAmounts reads a JSON map of quantities that are not negative. A blank value gives nil.
func ParseAmounts(value string) (Resources, error) {
	if strings.TrimSpace(value) == "" {
		return nil, nil
	}
	var list corev1.ResourceList
	if err := decodeAnnotation(value, &list); err != nil {
		return nil, fmt.Errorf("must be a JSON map of quantities: %w", err)
	}
	amounts := quotaAmounts(list)
	for _, name := range amounts.Names() {
		if amounts[name] < 0 {
			return nil, fmt.Errorf("%.63q must not be negative", name)
		}
	}
	return amounts, nil
}

// quotaAmounts converts a list that the API server has not bounded. It sizes
// each quantity up as a float first: exact comparison expands any exponent.
func quotaAmounts(list corev1.ResourceList) Resources {
	if hasLegacyNames(list) {
		list = maps.Clone(list)
		renameLegacy(list)
	}
	amounts := make(Resources, len(list))
	for name, quantity := range list {
		switch {
		case quantity.IsZero():
			amounts[name] = 0
		case math.Abs(quantity.AsApproximateFloat64()) > math.MaxUint64:
			amounts[name] = int64(quantity.Sign()) * math.MaxInt64
		default:
			amounts[name] = AmountOf(name, quantity)
		}
	}
	return amounts
}

func quotaNonZero(amounts Resources) Resources {
	maps.DeleteFunc(amounts, func(_ corev1.ResourceName, amount int64) bool { return amount == 0 })
	return amounts
}
