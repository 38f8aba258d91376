// Package kinds declares each kind of object that scheduling reads, once. The watches,
// replicas, snapshots and events all work from its table.
package kinds

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/model"
)

// Object is an API object.
type Object = model.Object

// Kind is a kind of object.
type Kind struct {
	schema.GroupVersionKind
	// Name identifies the kind in references and keys. See [Qualified].
	Name     model.Kind
	Resource string
	Traits

	// New returns an empty object.
	New func() Object
	// Parse is nil unless the engine reads the kind.
	Parse func(Env, Decoded) Changes
	// NeededBy, if set, says which profiles need the kind. It is not watched if none does.
	NeededBy func(model.ProfileSettings) bool

	// older lists the other versions that can be read, best first, and upgrade
	// rewrites a document of one of them. Both may be nil.
	older   []string
	upgrade func(document []byte) []byte

	decode      func(document []byte, unmarshal func([]byte, any) error) (Object, error)
	decodeParts func(document []byte) (Object, model.Faults)
}

// Traits is a set of things that can be said of a kind.
type Traits uint16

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
	// ForPlugins objects reach upstream's plugins through an informer.
	ForPlugins
	// Optional marks the kinds for plugins that a server may lack, or may not let Berth read.
	Optional
	// Qualified kinds have their API group in their name, as in PodGroup.scheduling.k8s.io.
	// Of the kinds that are called the same, all but one must be.
	Qualified
	// OtherAPI kinds are read only under [model.GangSettings.OtherAPIs].
	OtherAPI
	// NamesClass objects name a PriorityClass, and are parsed again when that changes.
	NamesClass
	// StatusSubresource marks those of the kinds that the scheduler reports on which have one.
	StatusSubresource
	// Sole marks ConfigMaps. Only the one that [model.Settings.TemplatesConfigMap] names is read.
	Sole
)

// Beta is the older version of a kind that [WasBeta].
const Beta = "v1beta1"

// Has reports whether all of the traits are in the set.
func (t Traits) Has(traits Traits) bool { return t&traits == traits }

// Decoded is an object as it was read.
type Decoded struct {
	Object
	// Unread names the fields that were left out, because they did not fit the type.
	Unread model.Faults
}

// Env is what parsing needs besides the object.
type Env struct {
	Settings *model.Settings
	// ClassNamed returns a PriorityClass, or nil. Only the kinds with [NamesClass] need it.
	ClassNamed func(name string) *schedulingv1.PriorityClass
}

func (env Env) priorityOf(className string) (int32, bool) {
	if class := env.ClassNamed(className); class != nil {
		return class.Value, true
	}
	return 0, false
}

// Changes is what the engine is told when an object is stored, and when it is deleted.
type Changes struct{ Seen, Gone engine.Change }

// Pointer is an Object that is made by new(T).
type Pointer[T any] interface {
	*T
	Object
}

// Declare describes the kind whose Go type is T. It does not add it to the table.
func Declare[T any, P Pointer[T]](version schema.GroupVersion, resource string, traits Traits) *Kind {
	name := reflect.TypeFor[T]().Name()
	kind := &Kind{
		GroupVersionKind: version.WithKind(name), Name: model.Kind(name), Resource: resource, Traits: traits,
		New: func() Object { return P(new(T)) },
		decode: func(document []byte, unmarshal func([]byte, any) error) (Object, error) {
			into := new(T)
			return P(into), model.DecodeJSON(document, into, unmarshal)
		},
		decodeParts: func(document []byte) (Object, model.Faults) { return DecodeParts[T, P](document) },
	}
	if traits.Has(Qualified) {
		kind.Name = model.Kind(kind.GroupKind().String())
	}
	return kind
}

// parsed declares a kind that the engine reads. parse also returns where the result
// keeps its faults, if it can have any, so that the unread fields are added to them.
func parsed[T any, P Pointer[T]](version schema.GroupVersion, resource string, traits Traits, parse func(Env, P) (Changes, *model.Faults)) *Kind {
	kind := Declare[T, P](version, resource, traits)
	kind.Parse = func(env Env, d Decoded) Changes {
		changes, faults := parse(env, d.Object.(P))
		if faults != nil && len(d.Unread) > 0 {
			*faults = slices.Concat(d.Unread, *faults)
		}
		return changes
	}
	return kind
}

func (k *Kind) onlyIf(needed func(model.ProfileSettings) bool) *Kind {
	k.NeededBy = needed
	return k
}

// Versions lists the versions in which the kind can be read, best first.
func (k *Kind) Versions() []string {
	if k.Has(WasBeta) {
		return []string{k.Version, Beta}
	}
	return append([]string{k.Version}, k.older...)
}

// SwitchedOff reports whether objects of the kind have no effect under some settings.
func (k *Kind) SwitchedOff(settings *model.Settings) bool {
	return k.Has(OtherAPI) && !settings.Gangs.OtherAPIs
}

// ResourceIn returns the kind's resource in one of its versions.
func (k *Kind) ResourceIn(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: version, Resource: k.Resource}
}

// DecodeParts reads a document of the given version, leaving out the fields that do not fit.
func (k *Kind) DecodeParts(document []byte, version string) Decoded {
	object, unread := k.decodeParts(k.upgraded(document, version))
	return Decoded{k.convert(object, version), unread}
}

// Decode fails on a field that does not fit. It returns apart those that the kind does not have.
func (k *Kind) Decode(document []byte, version string) (object Object, unknown []error, err error) {
	document = k.upgraded(document, version)
	// Kubernetes' own decoder takes twice as long, so it is asked only what is wrong.
	if object, err = k.decode(document, unmarshalFlawless); err != nil {
		object, err = k.decode(document, func(data []byte, into any) (err error) {
			unknown, err = strictjson.UnmarshalStrict(data, into)
			return err
		})
	}
	if err != nil {
		return object, nil, NameField(err, document, func(part []byte) error {
			_, err := k.decode(part, strictjson.UnmarshalCaseSensitivePreserveInts)
			return err
		})
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		err = errors.Join(append(unknown, fmt.Errorf("%s has no metadata.name", k.Kind))...)
	}
	return k.convert(object, version), unknown, err
}

// unmarshalFlawless fails on a field that is unknown or repeated, and on text that is not UTF-8.
func unmarshalFlawless(data []byte, into any) error {
	return jsonv2.Unmarshal(data, into, jsonv2.RejectUnknownMembers(true))
}

func (k *Kind) upgraded(document []byte, version string) []byte {
	if k.upgrade == nil || version == k.Version {
		return document
	}
	return k.upgrade(document)
}

// convert allows for the one difference in meaning between versions: an empty selector
// of a beta budget matched no pod, where it now matches all.
func (k *Kind) convert(object Object, from string) Object {
	if slices.Contains(k.older, from) {
		// The items of a list do not say, and a status must be written in the same version.
		object.GetObjectKind().SetGroupVersionKind(k.GroupKind().WithVersion(from))
	}
	if budget, isBudget := object.(*policyv1.PodDisruptionBudget); isBudget && from == Beta && budget.Spec.Selector.Size() == 0 {
		budget.Spec.Selector = nil
	}
	return object
}
