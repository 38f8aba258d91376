package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// AnnotationStage numbers the step in which an object is applied. The default is 1.
const AnnotationStage = "sandbox.berth.dev/stage"

// Stage is the objects of one step.
type Stage struct {
	Number  int
	Objects []Object
}

// InStages groups the objects by [AnnotationStage], in order. There is always a
// first stage, though it may be empty.
func InStages(objects []Object) ([]Stage, error) {
	var errs []error
	byNumber := map[int][]Object{1: nil}
	for _, object := range objects {
		number, err := stageOf(object)
		errs, byNumber[number] = append(errs, err), append(byNumber[number], object)
	}
	var stages []Stage
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		ordered, err := inOrder(byNumber[number])
		errs, stages = append(errs, err), append(stages, Stage{number, ordered})
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return stages, nil
}

func stageOf(object Object) (int, error) {
	// Read untyped, since nothing has checked that a custom resource's annotations are strings.
	field, found, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations", AnnotationStage)
	if !found {
		return 1, nil
	}
	value, quoted := field.(string)
	number, err := strconv.Atoi(strings.TrimSpace(value))
	if !quoted || err != nil || number < 1 {
		return 0, fmt.Errorf(`%s: annotation %s: must be a whole number from 1, in quotes, such as "2"`, object.Source, AnnotationStage)
	}
	return number, nil
}
