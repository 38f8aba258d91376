package document

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

// IsCustom reports whether only a server can know the kind. The group of a CRD always has a dot.
func IsCustom(kind schema.GroupVersionKind) bool {
	return strings.Contains(kind.Group, ".") && !scheme.Scheme.IsGroupRegistered(kind.Group)
}

// NewBuiltIn returns an empty object, if Kubernetes has the kind.
func NewBuiltIn(kind schema.GroupVersionKind) (runtime.Object, error) {
	object, err := scheme.Scheme.New(kind)
	if err != nil {
		return nil, UnknownKind(kind)
	}
	return object, nil
}

// UnknownKind is the error for a kind that does not exist.
func UnknownKind(kind schema.GroupVersionKind) error {
	return fmt.Errorf("unknown kind %q in %q", kind.Kind, kind.GroupVersion())
}

// UnmarshalStrict fails on a field that is unknown or repeated.
func UnmarshalStrict(data []byte, into any) error {
	problems, err := strictjson.UnmarshalStrict(data, into)
	if err != nil {
		return err
	}
	return utilerrors.NewAggregate(problems)
}
