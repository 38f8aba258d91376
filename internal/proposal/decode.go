package proposal

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	strictjson "sigs.k8s.io/json"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

// decode returns nil for an object that has no bearing on scheduling.
func (b *builder) decode(d document.Document) (replica.Object, error) {
	given := d.GroupVersionKind()
	kind := cmp.Or(workloadKind(given), kinds.For(given))
	if b.isTemplates(d) {
		kind = kinds.Named(model.KindConfigMap)
	}
	if kind == nil {
		return nil, b.skip(d)
	}
	object, unknown, err := kind.Decode(d.JSON, given.Version)
	if err = cmp.Or(err, errors.Join(unknown...)); err != nil {
		return nil, err
	}
	return object, b.identify(object, kind.Name, d, kind.Has(kinds.Namespaced))
}

func (b *builder) isTemplates(d document.Document) bool {
	var object metav1.PartialObjectMetadata
	return d.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind(string(model.KindConfigMap)) && json.Unmarshal(d.JSON, &object) == nil &&
		object.Name == b.templates.Name && cmp.Or(object.Namespace, b.namespace.Name) == b.templates.Namespace
}

func (b *builder) skip(d document.Document) error {
	if document.IsCustom(d.GroupVersionKind()) {
		return fmt.Errorf("%w: give the pods that its controller would create", document.UnknownKind(d.GroupVersionKind()))
	}
	if _, err := document.NewBuiltIn(d.GroupVersionKind()); err != nil {
		return err
	}
	if makesPods(d.Kind) {
		return fmt.Errorf("%s in %q cannot be tried: give its pods instead", d.Kind, d.APIVersion)
	}
	b.skipped.Insert(d.Kind)
	return nil
}

// identify gives the object its name and namespace, and drops what a server had added.
func (b *builder) identify(object metav1.Object, kind model.Kind, d document.Document, namespaced bool) error {
	switch given := object.GetNamespace(); {
	case !namespaced:
		object.SetNamespace("")
	case given != "" && given != b.namespace.Name && b.namespace.Required:
		return fmt.Errorf("its namespace %q is not %q, which was asked for", given, b.namespace.Name)
	default:
		object.SetNamespace(cmp.Or(given, b.namespace.Name))
	}
	object.SetName(cmp.Or(object.GetName(), fmt.Sprintf("%s%d", object.GetGenerateName(), len(b.sources))))
	object.SetUID("")
	object.SetDeletionTimestamp(nil)
	object.SetCreationTimestamp(metav1.Time{})

	key := keyOf(kind, object)
	if first, repeated := b.sources[key]; repeated {
		return fmt.Errorf("%s is also in %s", key, first)
	}
	b.sources[key] = d.Source
	return nil
}

// decodeOperatorJob is strict within Kubernetes' own types. Elsewhere an unknown field may
// belong to a later release of the operator, so it only gets a note.
func (b *builder) decodeOperatorJob(d document.Document, kind *operatorKind) (operatorJob, error) {
	job, strict, err := kind.decode(d.JSON)
	if err != nil {
		return nil, kinds.NameField(err, d.JSON, func(part []byte) error {
			_, _, err := kind.decode(part)
			return err
		})
	}
	var errs []error
	unknown := sets.New[string]()
	for _, err := range strict {
		var field strictjson.FieldError
		if !errors.As(err, &field) || !strings.HasPrefix(err.Error(), "unknown field") || !isOperatorField(field.FieldPath()) {
			errs = append(errs, err)
		} else if path := field.FieldPath(); path != "status" && !slices.Contains(kind.unread, path[strings.LastIndex(path, ".")+1:]) {
			unknown.Insert(path)
		}
	}
	if job.GetName() == "" && job.GetGenerateName() == "" {
		errs = append(errs, fmt.Errorf("%s has no metadata.name", kind.Kind))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	if len(unknown) > 0 {
		b.note(fmt.Sprintf("Berth does not know these fields of a %s, and ignores them: %s.", kind.Kind, strings.Join(sets.List(unknown), ", ")))
	}
	return job, b.identify(job, model.Kind(kind.Kind), d, true)
}

// isOperatorField reports whether a field is the operator's to define: it is not within a template or metadata.
func isOperatorField(path string) bool {
	path = strings.ToLower(path)
	inSpec := strings.HasPrefix(path, "spec.")
	// Despite its name, this is LeaderWorkerSet's own type.
	path = strings.TrimPrefix(path, "spec.leaderworkertemplate.")
	return path == "status" || inSpec && !strings.Contains(path, "template.") && !strings.Contains(path, "templates[")
}
