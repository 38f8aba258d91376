package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const kindCRD = "CustomResourceDefinition"

// rank orders objects so that what they refer to exists first.
type rank int

const (
	rankDefinitions rank = iota
	rankClasses
	rankOthers
	rankWorkloads
)

func rankOf(object Object) rank {
	switch object.GetKind() {
	case kindCRD, "Namespace":
		return rankDefinitions
	case "PriorityClass", "RuntimeClass", "StorageClass", "LimitRange":
		return rankClasses // Admission copies from these into other objects.
	case "Pod", "Deployment", "ReplicaSet", "StatefulSet", "Job":
		return rankWorkloads
	default:
		return rankOthers
	}
}

// inOrder returns the objects by rank, and otherwise as given. A repeated
// object is dropped if it is the same, and an error if it differs.
func inOrder(objects []Object) ([]Object, error) {
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	var all batch
	seen := map[identity]Object{}
	for _, object := range objects {
		id := identity{object.GroupVersionKind().GroupKind(), namespaceOf(object), object.GetName()}
		first, repeated := seen[id]
		switch {
		case !repeated || id.name == "":
			seen[id] = object
			all.add([]Object{object}, nil)
		case !reflect.DeepEqual(first.Object, object.Object):
			all.add(nil, fmt.Errorf("%s: %s %q is defined differently in %s", object.Source, id.kind.Kind, id.name, first.Source))
		}
	}
	slices.SortStableFunc(all.objects, func(a, b Object) int { return cmp.Compare(rankOf(a), rankOf(b)) })
	return all.result()
}

func namespaceOf(object Object) string {
	return cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
}
