package config

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth/berth/internal/model"
)

// featureArgs is the args of a pluginConfig entry that Berth reads itself.
type featureArgs interface {
	validate(path *field.Path) field.ErrorList
	// unimplemented lists the args that are accepted and have no effect.
	unimplemented() []string
}

// sharedArgs hold for all profiles, because they are rules for the one ledger.
type sharedArgs interface {
	featureArgs
	// apply writes valid args over the defaults.
	apply(*model.Settings)
}

// profileArgs may differ from one profile to the next.
type profileArgs interface {
	featureArgs
	// enable switches the feature on with valid args. A weight of zero does not score.
	enable(profile *model.ProfileSettings, weight int64)
}

// newProfileArgs returns, by plugin, args with their defaults, to be decoded into.
func newProfileArgs(d dialect) map[string]profileArgs {
	return map[string]profileArgs{
		hintPlugin:    &hintArgs{MaxHintNodes: int32(defaultProfile().MaxHintNodes)},
		fitPlusPlugin: &fitPlusArgs{},
		scarcePlugin:  &scarceArgs{},
		devicePlugin:  &deviceArgs{defaultStrategy: d.deviceStrategy()},
		numaPlugin:    &numaArgs{},
	}
}

func defaultProfile() model.ProfileSettings {
	return model.DefaultSettings(DefaultSchedulerName).Profiles[DefaultSchedulerName]
}

// newSharedArgs returns an entry's args with their defaults, to be decoded
// into, or nil if the entry has no such args.
func newSharedArgs(name string, defaults model.Settings) sharedArgs {
	switch name {
	case gangPlugin:
		return newGangArgs(defaults)
	case reservationPlugin:
		return &reservationArgs{}
	case quotaPlugin:
		return newQuotaArgs(defaults)
	case loadPlugin:
		args := newLoadArgs(defaults.Load)
		args.EnableScheduleWhenNodeMetricsExpired = defaults.Load.ScheduleWhenExpired
		return args
	case berthEntry:
		return newBerthArgs(defaults)
	}
	return nil
}

// duration is a metav1.Duration that, like every other arg, keeps its default
// when a file gives it no value.
type duration struct{ metav1.Duration }

func (d *duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return d.Duration.UnmarshalJSON(data)
}

func (d *duration) value() time.Duration { return d.Duration.Duration }
