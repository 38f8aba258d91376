package replica

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kube"
	"github.com/berth/berth/internal/model"
)

// Kind is a kind of object that scheduling reads.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	Traits

	// New returns an empty object, and Decode one that unmarshal has filled.
	New    func() Object
	Decode func(document []byte, unmarshal func([]byte, any) error) (Object, error)
	// DecodeParts leaves out the fields that do not fit, as the scheduler does.
	DecodeParts func(document []byte) (Object, model.Faults)

	object reflect.Type
	// cached kinds reach upstream's plugins through an informer.
	cached bool
	// parse is set for the kinds that reach the engine.
	parse func(*Replica, Object, model.Faults) news
}

// Traits is a set of things that can be said of a kind.
type Traits uint8

const (
	// Namespaced objects have a namespace.
	Namespaced Traits = 1 << iota
	// Custom objects are served as JSON only, and may not fit their type.
	Custom
	// Essential objects are those without which nothing can be said of a cluster.
	Essential
	// OfNode objects describe the hardware of the node whose name they bear.
	OfNode
	// WasBeta objects are served by old servers as v1beta1, with the same fields.
	WasBeta
	// Sampled objects come from the metrics API.
	Sampled
)

// Has reports whether all of the traits are in the set.
func (t Traits) Has(traits Traits) bool { return t&traits == traits }

// news is what the engine is told of an object, when it is stored and deleted.
type news struct{ seen, gone engine.Change }

// pointerTo is an Object that is made by new(T).
type pointerTo[T any] interface {
	*T
	Object
}

func stored[T any, P pointerTo[T]](version schema.GroupVersion, resource string, traits Traits) *Kind {
	object := reflect.TypeFor[T]()
	return &Kind{
		GroupVersionKind: version.WithKind(object.Name()), Resource: resource, Traits: traits, object: object,
		New: func() Object { return P(new(T)) },
		Decode: func(document []byte, unmarshal func([]byte, any) error) (Object, error) {
			into := new(T)
			return P(into), model.DecodeJSON(document, into, unmarshal)
		},
		DecodeParts: func(document []byte) (Object, model.Faults) { return kube.DecodeParts[T, P](document) },
	}
}

func cached[T any, P pointerTo[T]](version schema.GroupVersion, resource string, traits Traits) *Kind {
	kind := stored[T, P](version, resource, traits)
	kind.cached = true
	return kind
}

func parsed[T any, P pointerTo[T]](version schema.GroupVersion, resource string, traits Traits, parse func(*Replica, P, model.Faults) news) *Kind {
	kind := stored[T, P](version, resource, traits)
	kind.parse = func(r *Replica, object Object, unread model.Faults) news { return parse(r, object.(P), unread) }
	return kind
}

// KindOf returns nil for an object that scheduling does not read.
func KindOf(object Object) *Kind {
	of := reflect.TypeOf(object).Elem()
	for _, kind := range slices.Backward(kinds) {
		if kind.object == of {
			return kind
		}
	}
	return nil
}
