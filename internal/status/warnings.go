package status

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/model"
)

// warningKey keeps an object's own faults apart from those of its gang, since they are
// found at different times.
type warningKey struct {
	uid    types.UID
	ofGang bool
}

// Warn sets an object's faults. It gets one event each time that they change.
func (k *Keeper) Warn(about model.Ref, faults model.Faults) {
	k.warn(warningKey{uid: about.UID}, about, faults)
}

// ForgetWarnings is for an object that has been deleted.
func (k *Keeper) ForgetWarnings(uid types.UID) {
	k.warn(warningKey{uid: uid}, model.Ref{}, nil)
	k.warn(warningKey{uid: uid, ofGang: true}, model.Ref{}, nil)
}

func (k *Keeper) warn(key warningKey, about model.Ref, faults model.Faults) {
	if len(faults) == 0 || key.uid == "" {
		delete(k.warnings, key)
		delete(k.unsent, key)
	} else if text := faults.String(); text != k.warnings[key] {
		k.warnings[key], k.unsent[key] = text, about
	}
}

// SendWarnings records the events of the faults that are new.
func (k *Keeper) SendWarnings() {
	for key, about := range k.unsent {
		k.Writer.Record(about, model.Event{Warning: true, Reason: string(model.Invalid), Message: k.warnings[key]})
		delete(k.unsent, key)
	}
}
