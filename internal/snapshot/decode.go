package snapshot

import (
	"errors"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
)

const beta = "v1beta1"

// KindOf returns nil for a document that scheduling does not read.
func KindOf(d document.Document) *replica.Kind {
	given := d.GroupVersionKind()
	for _, kind := range replica.Kinds() {
		if kind.Kind == given.Kind && kind.Group == given.Group && (kind.Version == given.Version || given.Version == beta && kind.Has(replica.WasBeta)) {
			return kind
		}
	}
	return nil
}

// Decode returns apart the fields that the kind does not have.
func Decode(d document.Document, kind *replica.Kind) (object replica.Object, unknown []error, err error) {
	object, err = kind.Decode(d.JSON, func(data []byte, into any) (err error) {
		unknown, err = strictjson.UnmarshalStrict(data, into)
		return err
	})
	if err != nil {
		return object, nil, kube.NameField(err, d.JSON, func(part []byte) error {
			_, err := kind.Decode(part, strictjson.UnmarshalCaseSensitivePreserveInts)
			return err
		})
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return object, unknown, errors.Join(append(unknown, fmt.Errorf("%s has no metadata.name", d.Kind))...)
	}
	// Before v1, an empty selector matched no pod.
	if budget, isBudget := object.(*policyv1.PodDisruptionBudget); isBudget && d.GroupVersionKind().Version == beta && budget.Spec.Selector.Size() == 0 {
		budget.Spec.Selector = nil
	}
	return object, unknown, nil
}

// decoded is a document as the scheduler would read it.
type decoded struct {
	object  replica.Object
	unread  model.Faults
	unknown []error
	err     error
}

// decodeStored forgives a custom resource the fields that do not fit, as the scheduler does.
func decodeStored(d document.Document, kind *replica.Kind) decoded {
	var result decoded
	result.object, result.unknown, result.err = Decode(d, kind)
	if result.err != nil && kind.Has(replica.Custom) {
		if object, unread := kind.DecodeParts(d.JSON); len(unread) > 0 && object.GetName() != "" {
			return decoded{object: object, unread: unread}
		}
	}
	return result
}

func (s *Snapshot) add(d decoded) {
	s.Objects = append(s.Objects, d.object)
	if len(d.unread) > 0 {
		s.noteUnread(replica.KeyOf(d.object), d.unread)
	}
}

func (s *Snapshot) noteUnread(key replica.Key, faults model.Faults) {
	if s.Unread == nil {
		s.Unread = map[replica.Key]model.Faults{}
	}
	s.Unread[key] = faults
}
