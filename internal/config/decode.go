package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"
)

type typePresence bool

const (
	typeRequired typePresence = true
	typeOptional typePresence = false
)

// checkType checks an object's apiVersion and kind. It runs before strict
// decoding, which would blame the wrong kind of object field by field.
func checkType(path *field.Path, data []byte, presence typePresence, kinds ...string) field.ErrorList {
	var meta metav1.TypeMeta
	if presence == typeOptional {
		meta = metav1.TypeMeta{APIVersion: v1, Kind: kinds[0]}
	}
	if err := decodeLoosely(path, data, &meta); err != nil {
		return field.ErrorList{err}
	}
	var errs field.ErrorList
	if versions := []string{v1beta2, v1beta3, v1}; !slices.Contains(versions, meta.APIVersion) {
		errs = append(errs, field.NotSupported(path.Child("apiVersion"), meta.APIVersion, versions))
	}
	if !slices.Contains(kinds, meta.Kind) {
		errs = append(errs, field.NotSupported(path.Child("kind"), meta.Kind, kinds))
	}
	return errs
}

// decodeStrict decodes JSON into a pointer, and refuses unknown fields.
func decodeStrict(path *field.Path, data []byte, into any) field.ErrorList {
	unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
	if err != nil {
		return field.ErrorList{blame(path, data, err, decoderFor(into))}
	}
	var errs field.ErrorList
	for _, err := range unknown {
		at := path
		if fieldErr, ok := errors.AsType[kjson.FieldError](err); ok {
			at = path.Child(fieldErr.FieldPath())
		}
		errs = append(errs, field.Forbidden(at, "unknown field"))
	}
	return errs
}

func decodeLoosely(path *field.Path, data []byte, into any) *field.Error {
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, into); err != nil {
		return blame(path, data, err, decoderFor(into))
	}
	return nil
}

// decoderFor returns a function that checks a document against the type that into points to.
func decoderFor(into any) func(json.RawMessage) error {
	return func(data json.RawMessage) error {
		return kjson.UnmarshalCaseSensitivePreserveInts(data, reflect.New(reflect.TypeOf(into).Elem()).Interface())
	}
}

// blame finds the innermost value that does not decode, by trying each child
// alone. The decoder itself gives no path for a bad duration or quantity, and
// no list indexes for a wrong type.
func blame(path *field.Path, value json.RawMessage, err error, try func(json.RawMessage) error) *field.Error {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil && try([]byte("{}")) == nil {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			tryField := func(child json.RawMessage) error {
				alone, err := json.Marshal(map[string]json.RawMessage{key: child})
				if err != nil {
					return err
				}
				return try(alone)
			}
			if err := tryField(object[key]); err != nil {
				return blame(path.Child(key), object[key], err, tryField)
			}
		}
	}
	var list []json.RawMessage
	if json.Unmarshal(value, &list) == nil && try([]byte("[]")) == nil {
		tryItem := func(child json.RawMessage) error { return try(fmt.Appendf(nil, "[%s]", child)) }
		for i, item := range list {
			if err := tryItem(item); err != nil {
				return blame(path.Index(i), item, err, tryItem)
			}
		}
	}
	if path == nil {
		path = field.NewPath("the document")
	}
	return field.Invalid(path, field.OmitValueType{}, explain(err))
}

// explain words a decoding error without Go's type names.
func explain(err error) string {
	typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err.Error()
	}
	want := typeErr.Type.Kind().String()
	switch typeErr.Type.Kind() {
	case reflect.Struct, reflect.Map:
		want = "object"
	case reflect.Slice:
		want = "array"
	}
	return fmt.Sprintf("expected %s, found %s", want, typeErr.Value)
}

// join returns one error with a line for each, or nil.
func join(errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return errors.Join(errs.ToAggregate().Errors()...)
}
