package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxSeconds is the most that a time.Duration holds.
const maxSeconds = math.MaxInt64 / int64(time.Second)

func seconds(n int64) time.Duration { return time.Duration(n) * time.Second }

func checkRange(path *field.Path, value, least, most int64) field.ErrorList {
	switch {
	case value < least:
		return field.ErrorList{field.Invalid(path, value, fmt.Sprintf("must be at least %d", least))}
	case value > most:
		return field.ErrorList{field.Invalid(path, value, fmt.Sprintf("must be at most %d", most))}
	}
	return nil
}

func checkDuration(path *field.Path, d duration) field.ErrorList {
	if d.value() < 0 {
		return field.ErrorList{field.Invalid(path, d.value().String(), "must not be negative")}
	}
	return nil
}

// checkPercentages checks that each value is between least and 100.
func checkPercentages(path *field.Path, values map[corev1.ResourceName]int64, least int64) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(values)) {
		errs = append(errs, checkRange(path.Key(string(name)), values[name], least, 100)...)
	}
	return errs
}

func checkQuantities(path *field.Path, list corev1.ResourceList) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if quantity := list[name]; quantity.Sign() < 0 {
			errs = append(errs, field.Invalid(path.Key(string(name)), quantity.String(), "must not be negative"))
		}
	}
	return errs
}

// checkOneOf lets the empty value pass, since that stands for the default.
func checkOneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, string(value), allowed)}
}

func checkName(path *field.Path, name string, check apivalidation.ValidateNameFunc) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range check(name, false) {
		errs = append(errs, field.Invalid(path, name, problem))
	}
	return errs
}

func checkResourceName(path *field.Path, name corev1.ResourceName) field.ErrorList {
	if len(validation.IsQualifiedName(string(name))) > 0 {
		return field.ErrorList{field.Invalid(path, string(name), "must be a resource name, such as cpu or example.com/gpu")}
	}
	return nil
}
