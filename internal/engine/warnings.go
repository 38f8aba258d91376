package engine

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// faultSource tells apart the faults that are found in one object at different times.
type faultSource uint8

const (
	ownFaults faultSource = iota
	gangFaults
	faultSources
)

// warnings gives an object one event for each thing that goes wrong with it.
type warnings struct {
	current map[warningKey]string
	unsent  map[warningKey]model.Ref
}

type warningKey struct {
	uid    types.UID
	source faultSource
}

func newWarnings() warnings {
	return warnings{current: map[warningKey]string{}, unsent: map[warningKey]model.Ref{}}
}

func (w warnings) note(about model.Ref, source faultSource, faults model.Faults) {
	key := warningKey{about.UID, source}
	if len(faults) == 0 || about.UID == "" {
		delete(w.current, key)
		delete(w.unsent, key)
	} else if text := faults.String(); text != w.current[key] {
		w.current[key], w.unsent[key] = text, about
	}
}

func (w warnings) forget(uid types.UID) {
	for source := range faultSources {
		w.note(model.Ref{UID: uid}, source, nil)
	}
}

func (w warnings) flush(writer Writer) {
	for key, about := range w.unsent {
		writer.Record(about, Event{Warning: true, Reason: string(model.Invalid), Message: w.current[key]})
		delete(w.unsent, key)
	}
}
