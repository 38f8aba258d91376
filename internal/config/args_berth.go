package config

import (
	"math"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
)

// berthEntry is the pluginConfig entry for what Koordinator has no arg for.
const berthEntry = "Berth"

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

func checkLevels(path *field.Path, levels []string) (errs field.ErrorList) {
	if len(levels) > model.MaxLevels {
		return field.ErrorList{field.TooMany(path, len(levels), model.MaxLevels)}
	}
	for i, label := range levels {
		if errs = append(errs, metav1validation.ValidateLabelName(label, path.Index(i))...); slices.Contains(levels[:i], label) {
			errs = append(errs, field.Duplicate(path.Index(i), label))
		}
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
