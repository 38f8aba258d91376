package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = 32 << 20

// Parse reads one file of YAML documents or JSON, in UTF-8 or UTF-16, and
// flattens its Lists. Built-in kinds are checked for unknown fields here;
// custom resources are checked by the server, in Apply.
func Parse(name string, r io.Reader) ([]Object, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxFileBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB a file", name, MaxFileBytes>>20)
	}
	var all batch
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for number := 1; ; number++ {
		source := Source{File: name, Document: number}
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			if !errors.Is(err, io.EOF) {
				all.add(nil, fmt.Errorf("%s: %w", source, err))
			}
			return all.result()
		}
		all.add(parseDocument(source, document.Content[0]))
	}
}

func parseDocument(source Source, root *yaml.Node) ([]Object, error) {
	if root.ShortTag() == "!!null" {
		return nil, nil
	}
	source.Line = root.Line
	data, err := toJSON(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return parseObject(source, data, metav1.TypeMeta{})
}

func toJSON(root *yaml.Node) ([]byte, error) {
	keepAsText(root)
	var value any
	if err := root.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// keepAsText retags what YAML has types for and JSON does not: dates, and keys such as 8080.
func keepAsText(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0
		if child.Kind == yaml.ScalarNode && (child.Tag == "!!timestamp" || isKey && child.Tag != "!!merge") {
			child.Tag = "!!str"
		}
		keepAsText(child)
	}
}

// parseObject parses an object or a List. The items of a typed list, such as
// a PodList, may leave out their type: implied supplies it.
func parseObject(source Source, data []byte, implied metav1.TypeMeta) ([]Object, error) {
	object := &unstructured.Unstructured{}
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(data, &object.Object); err != nil {
		return nil, fmt.Errorf("%s: not a Kubernetes object: want a mapping with apiVersion and kind", source)
	}
	object.SetAPIVersion(cmp.Or(object.GetAPIVersion(), implied.APIVersion))
	object.SetKind(cmp.Or(object.GetKind(), implied.Kind))
	if kind := object.GetKind(); kind == "List" || strings.HasSuffix(kind, "List") && object.IsList() {
		return parseList(source, data)
	}
	if err := check(object, data); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return []Object{{Unstructured: object, Source: source}}, nil
}

func parseList(source Source, data []byte) ([]Object, error) {
	var list struct {
		metav1.TypeMeta
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := unmarshalStrict(data, &list); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	implied := metav1.TypeMeta{APIVersion: list.APIVersion, Kind: strings.TrimSuffix(list.Kind, "List")}
	var all batch
	for i, item := range list.Items {
		source.Item = i + 1
		all.add(parseObject(source, item, implied))
	}
	return all.result()
}

// check finds the mistakes that can be found without a server.
func check(object *unstructured.Unstructured, data []byte) error {
	kind := object.GroupVersionKind()
	if kind.Version == "" || kind.Kind == "" {
		return errors.New("apiVersion or kind is missing or malformed")
	}
	if err := checkFields(kind, data); err != nil {
		return err
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return fmt.Errorf("%s has no metadata.name", kind.Kind)
	}
	return nil
}

func checkFields(kind schema.GroupVersionKind, data []byte) error {
	if isCustom(kind) {
		return nil
	}
	if kind == apiextensionsv1.SchemeGroupVersion.WithKind(kindCRD) {
		return unmarshalStrict(data, &apiextensionsv1.CustomResourceDefinition{})
	}
	typed, err := scheme.Scheme.New(kind)
	if err != nil {
		return unknownKind(kind)
	}
	return unmarshalStrict(data, typed)
}

// isCustom reports whether only a server can know the kind. The group of a CRD always has a dot.
func isCustom(kind schema.GroupVersionKind) bool {
	return strings.Contains(kind.Group, ".") && kind.Group != apiextensionsv1.GroupName && !scheme.Scheme.IsGroupRegistered(kind.Group)
}

func unknownKind(kind schema.GroupVersionKind) error {
	return fmt.Errorf("unknown kind %q in %q", kind.Kind, kind.GroupVersion())
}

func unmarshalStrict(data []byte, into any) error {
	problems, err := strictjson.UnmarshalStrict(data, into)
	if err != nil {
		return err
	}
	return utilerrors.NewAggregate(problems)
}
