package manifest

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
)

func parseAll(documents []document.Document, unread error) ([]Object, error) {
	var all batch
	all.add(nil, unread)
	for _, d := range documents {
		object, err := parse(d)
		if err != nil {
			err = fmt.Errorf("%s: %w", d.Source, err)
		}
		all.add([]Object{{Unstructured: object, Source: d.Source}}, err)
	}
	return all.result()
}

// parse finds the mistakes that can be found without a server.
func parse(d document.Document) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(d.JSON, &object.Object); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(d.GroupVersionKind())
	if err := checkFields(d); err != nil {
		return nil, err
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return nil, fmt.Errorf("%s has no metadata.name", d.Kind)
	}
	return object, nil
}

func checkFields(d document.Document) error {
	kind := d.GroupVersionKind()
	if kind == apiextensionsv1.SchemeGroupVersion.WithKind(kindCRD) {
		return document.UnmarshalStrict(d.JSON, &apiextensionsv1.CustomResourceDefinition{})
	}
	if isCustom(kind) {
		return nil
	}
	typed, err := document.NewBuiltIn(kind)
	if err != nil {
		return err
	}
	return kinds.NameField(document.UnmarshalStrict(d.JSON, typed.DeepCopyObject()), d.JSON, func(part []byte) error {
		return strictjson.UnmarshalCaseSensitivePreserveInts(part, typed.DeepCopyObject())
	})
}

func isCustom(kind schema.GroupVersionKind) bool {
	return document.IsCustom(kind) && kind.Group != apiextensionsv1.GroupName
}
