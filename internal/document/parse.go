package document

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	jsoniter "github.com/json-iterator/go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
)

// Parse reads one file of YAML documents or JSON objects, in UTF-8 or UTF-16, and
// flattens its Lists.
func (r Reader) Parse(name string, file io.Reader) ([]Document, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), r.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if int64(len(data)) > r.MaxBytes {
		return nil, r.tooLarge(name)
	}
	// JSON is YAML too, but a cluster's worth of it is far quicker to read as JSON.
	objects, isJSON := openAll(data)
	if !isJSON {
		return parseYAML(name, data)
	}
	var all batch
	for i, o := range objects {
		all.add(o.flatten(Source{File: name, Document: i + 1}, metav1.TypeMeta{}))
	}
	return all.result()
}

func (r Reader) tooLarge(name string) error {
	if r.MaxBytes >= 1<<30 {
		return fmt.Errorf("%s: larger than the limit of %d GiB a file", name, r.MaxBytes>>30)
	}
	return fmt.Errorf("%s: larger than the limit of %d MiB a file", name, r.MaxBytes>>20)
}

// outline is an object that has been read only as far as its type and its items.
type outline struct {
	metav1.TypeMeta
	json     []byte
	items    [][]byte
	hasItems bool
	// other is the first field that a List does not have.
	other string
}

// openAll reads a stream of JSON objects, if that is what data is.
func openAll(data []byte) (objects []outline, isJSON bool) {
	stream := jsoniter.ParseBytes(jsoniter.ConfigDefault, data)
	for stream.WhatIsNext() == jsoniter.ObjectValue {
		if objects = append(objects, open(stream.SkipAndReturnBytes())); stream.Error != nil {
			return nil, false
		}
	}
	return objects, errors.Is(stream.Error, io.EOF) && bytes.HasSuffix(bytes.TrimSpace(data), []byte("}"))
}

func open(data []byte) outline {
	o := outline{json: data}
	jsoniter.ParseBytes(jsoniter.ConfigDefault, data).ReadObjectCB(func(value *jsoniter.Iterator, field string) bool {
		switch next := value.WhatIsNext(); {
		case field == "apiVersion" && next == jsoniter.StringValue:
			o.APIVersion = value.ReadString()
		case field == "kind" && next == jsoniter.StringValue:
			o.Kind = value.ReadString()
		case field == "items" && (next == jsoniter.ArrayValue || next == jsoniter.NilValue):
			for o.hasItems = true; value.ReadArray(); {
				o.items = append(o.items, bytes.TrimSpace(value.SkipAndReturnBytes()))
			}
		case field == "metadata":
			value.Skip()
		default:
			o.other = cmp.Or(o.other, field)
			value.Skip()
		}
		return o.APIVersion == "" || o.Kind == "" || strings.HasSuffix(o.Kind, "List")
	})
	return o
}

// flatten returns an object, or the items of a List. Those of a typed list, such
// as a PodList, may leave out their type: implied supplies it.
func (o outline) flatten(source Source, implied metav1.TypeMeta) ([]Document, error) {
	o.APIVersion, o.Kind = cmp.Or(o.APIVersion, implied.APIVersion), cmp.Or(o.Kind, implied.Kind)
	switch isList := o.Kind == "List" || strings.HasSuffix(o.Kind, "List") && o.hasItems; {
	case !bytes.HasPrefix(bytes.TrimSpace(o.json), []byte("{")):
		return nil, fmt.Errorf("%s: not a Kubernetes object: want a mapping with apiVersion and kind", source)
	case isList && o.other == "items":
		return nil, fmt.Errorf("%s: items must be a list", source)
	case isList && o.other != "":
		return nil, fmt.Errorf("%s: unknown field %q", source, o.other)
	case isList:
		implied = metav1.TypeMeta{APIVersion: o.APIVersion, Kind: strings.TrimSuffix(o.Kind, "List")}
		return inParallel(len(o.items), func(i int) ([]Document, error) {
			item := source
			item.Item = i + 1
			return open(o.items[i]).flatten(item, implied)
		})
	case o.GroupVersionKind().Version == "" || o.Kind == "":
		return nil, fmt.Errorf("%s: apiVersion or kind is missing or malformed", source)
	}
	return []Document{{TypeMeta: o.TypeMeta, JSON: o.json, Source: source}}, nil
}

func inParallel(parts int, read func(int) ([]Document, error)) ([]Document, error) {
	documents, errs := make([][]Document, parts), make([]error, parts)
	ForEach(parts, func(i int) { documents[i], errs[i] = read(i) })
	return slices.Concat(documents...), errors.Join(errs...)
}

// ForEach calls do with 0 to count-1, on all processors.
func ForEach(count int, do func(int)) {
	const chunk = 64
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), count, do, workqueue.WithChunkSize(chunk))
}
