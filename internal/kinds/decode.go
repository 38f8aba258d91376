package kinds

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/berth/berth/internal/model"
)

// DecodeParts decodes an object, leaving out each field that does not fit its
// type. A fault names each of those.
func DecodeParts[T any, P Pointer[T]](document []byte) (P, model.Faults) {
	object := P(new(T))
	var faults model.Faults
	if model.DecodeJSON(document, object, kubejson.Unmarshal) != nil {
		try := func(part []byte) error { return model.DecodeJSON(part, new(T), kubejson.Unmarshal) }
		object = new(T)
		// What prune returns has been decoded, field by field, without error.
		_ = kubejson.Unmarshal(prune(document, "", try, &faults), object)
	}
	object.SetManagedFields(nil)
	return object, faults
}

// NameField puts the fields at fault in place of an error of decode that names none.
func NameField(err error, document []byte, decode func([]byte) error) error {
	if err == nil {
		return nil
	}
	var faults model.Faults
	if prune(document, "", decode, &faults); len(faults) == 0 || faults[0].Field == "" {
		return err
	}
	return errors.New(faults.String())
}

// prune returns value without the parts on which try fails, or nil if it fails
// on value as a whole. try decodes its argument in value's place.
func prune(value json.RawMessage, path string, try func([]byte) error, faults *model.Faults) json.RawMessage {
	err := try(value)
	if err == nil {
		return value
	}
	var fields jsonObject
	if json.Unmarshal(value, &fields) == nil && try([]byte("{}")) == nil {
		return pruneFields(fields, path, try, faults)
	}
	var items jsonList
	if json.Unmarshal(value, &items) == nil && try([]byte("[]")) == nil {
		return pruneItems(items, path, try, faults)
	}
	if errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrSuffix) {
		err = fmt.Errorf("%.64s is not a quantity such as 2, 500m or 4Gi", value)
	}
	*faults = append(*faults, model.Fault{
		Field: strings.TrimPrefix(path, "."), Problem: "cannot be read: " + err.Error(), Blocking: strings.HasPrefix(path, ".spec"),
	})
	return nil
}

type (
	jsonObject map[string]json.RawMessage
	jsonList   []json.RawMessage
)

func pruneFields(fields jsonObject, path string, try func([]byte) error, faults *model.Faults) json.RawMessage {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		tryField := func(part []byte) error { return try(encode(jsonObject{name: part})) }
		if fields[name] = prune(fields[name], path+"."+name, tryField, faults); fields[name] == nil {
			delete(fields, name)
		}
	}
	return encode(fields)
}

func pruneItems(items jsonList, path string, try func([]byte) error, faults *model.Faults) json.RawMessage {
	tryItem := func(part []byte) error { return try(encode(jsonList{part})) }
	var kept jsonList
	for i, item := range items {
		if item = prune(item, fmt.Sprintf("%s[%d]", path, i), tryItem, faults); item != nil {
			kept = append(kept, item)
		}
	}
	return encode(kept)
}

// encode cannot fail, as the parts have come from valid JSON.
func encode[Parts jsonObject | jsonList](parts Parts) []byte {
	encoded, _ := json.Marshal(parts)
	return encoded
}
