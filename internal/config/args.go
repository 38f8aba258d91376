package config

import (
	"math"
	"slices"
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
)

// berthEntry is the pluginConfig entry for what Koordinator has no arg for.
const berthEntry = "Berth"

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

type berthArgs struct {
	metav1.TypeMeta `json:",inline"`

	ChargeReservations     bool     `json:"chargeReservations"`
	LoadFromMetricsAPI     bool     `json:"loadFromMetricsAPI"`
	HoldRoomAfter          duration `json:"holdRoomAfter"`
	MinRunTime             duration `json:"minRunTime"`
	MaxEvictionsPerMinute  *int     `json:"maxEvictionsPerMinute"`
	IsolateTenants         bool     `json:"isolateTenants"`
	Pools                  bool     `json:"pools"`
	OtherGangAPIs          bool     `json:"otherGangAPIs"`
	DrainBeforeMaintenance duration `json:"drainBeforeMaintenance"`
	Defragment             bool     `json:"defragment"`
	BrokenGangTimeout      duration `json:"brokenGangTimeout"`
	FairShareHalfLife      duration `json:"fairShareHalfLife"`
	// SystemNamespaces is nil if it is not given. An empty list means none.
	SystemNamespaces []string `json:"systemNamespaces"`
	TopologyLevels   []string `json:"topologyLevels"`
	GatherGPUGangs   bool     `json:"gatherGPUGangs"`
}

func newBerthArgs(defaults model.Settings) *berthArgs {
	return &berthArgs{
		ChargeReservations: defaults.Quotas.ChargeReservations,
		LoadFromMetricsAPI: defaults.Load.FromMetricsAPI,
		HoldRoomAfter:      duration{metav1.Duration{Duration: defaults.Preemption.HoldAfter}},
		Defragment:         defaults.Preemption.Defragment,
		BrokenGangTimeout:  duration{metav1.Duration{Duration: defaults.Preemption.BrokenGangTimeout}},
		IsolateTenants:     defaults.Quotas.IsolateTenants,
		GatherGPUGangs:     defaults.Network.GatherGPUGangs,
		Pools:              defaults.Quotas.Pools,
		OtherGangAPIs:      defaults.Gangs.OtherAPIs,

		DrainBeforeMaintenance: duration{metav1.Duration{Duration: defaults.DrainBefore}},
	}
}

func (a *berthArgs) validate(path *field.Path) field.ErrorList {
	errs := slices.Concat(
		checkDuration(path.Child("holdRoomAfter"), a.HoldRoomAfter),
		checkDuration(path.Child("brokenGangTimeout"), a.BrokenGangTimeout),
		checkDuration(path.Child("minRunTime"), a.MinRunTime),
		checkDuration(path.Child("drainBeforeMaintenance"), a.DrainBeforeMaintenance),
		checkDuration(path.Child("fairShareHalfLife"), a.FairShareHalfLife),
		checkLevels(path.Child("topologyLevels"), a.TopologyLevels),
		checkRange(path.Child("maxEvictionsPerMinute"), int64(ptr.Deref(a.MaxEvictionsPerMinute, 0)), 0, math.MaxInt32),
	)
	for i, name := range a.SystemNamespaces {
		errs = append(errs, checkName(path.Child("systemNamespaces").Index(i), name, apivalidation.ValidateNamespaceName)...)
	}
	return errs
}

func (a *berthArgs) apply(s *model.Settings) {
	s.Quotas.ChargeReservations = a.ChargeReservations
	s.Quotas.IsolateTenants = a.IsolateTenants
	s.Quotas.Pools = a.Pools
	s.Quotas.FairShareHalfLife = a.FairShareHalfLife.value()
	if a.SystemNamespaces != nil {
		s.Quotas.SystemNamespaces = a.SystemNamespaces
	}
	s.Gangs.OtherAPIs = a.OtherGangAPIs
	s.Load.FromMetricsAPI = a.LoadFromMetricsAPI
	s.Network = model.NetworkSettings{Levels: a.TopologyLevels, GatherGPUGangs: a.GatherGPUGangs}
	s.Preemption.HoldAfter = a.HoldRoomAfter.value()
	s.DrainBefore = a.DrainBeforeMaintenance.value()
	s.Preemption.Defragment = a.Defragment
	s.Preemption.BrokenGangTimeout = a.BrokenGangTimeout.value()
	s.Preemption.MinRunTime = a.MinRunTime.value()
	s.Preemption.MaxEvictionsPerMinute = a.MaxEvictionsPerMinute
}

func (*berthArgs) unimplemented() []string { return nil }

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
