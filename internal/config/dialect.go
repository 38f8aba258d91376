package config

import (
	"slices"
	"time"

	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
)

// dialect says what a file gets for all that it leaves out.
type dialect uint8

const (
	// berthFile starts from Berth's defaults, and changes only what it says.
	berthFile dialect = iota
	// koordinatorFile enables one of Koordinator's plugins, and means what it means to Koordinator.
	koordinatorFile
)

func dialectOf(profiles []configv1.KubeSchedulerProfile) dialect {
	isKoordinators := func(plugin configv1.Plugin) bool { return isFeature(plugin.Name) || isAlwaysDone(plugin.Name) }
	for _, profile := range profiles {
		if profile.Plugins != nil && slices.ContainsFunc(extensionPoints(profile.Plugins), func(point extensionPoint) bool {
			return slices.ContainsFunc(point.set.Enabled, isKoordinators)
		}) {
			return koordinatorFile
		}
	}
	return berthFile
}

// defaults is what a file gets for the shared args that it omits.
func (d dialect) defaults() model.Settings {
	s := model.DefaultSettings()
	if d == berthFile {
		return s
	}
	// Swapping the image must change nothing that was not asked for.
	switches, timers := berthOnlyArgs(&s)
	for _, on := range switches {
		*on = false
	}
	for _, after := range timers {
		*after = 0
	}
	s.Preemption.ReclaimAfter = 2 * time.Minute
	return s
}

// berthOnlyArgs returns, by arg, the settings that are on in Berth's defaults and off in
// Koordinator's. A timer is off at zero.
func berthOnlyArgs(s *model.Settings) (switches map[string]*bool, timers map[string]*time.Duration) {
	switches = map[string]*bool{
		"BerthArgs.chargeReservations": &s.Quotas.ChargeReservations,
		"BerthArgs.defragment":         &s.Preemption.Defragment,
		"BerthArgs.gatherGPUGangs":     &s.Network.GatherGPUGangs,
		"BerthArgs.isolateTenants":     &s.Quotas.IsolateTenants,
		"BerthArgs.loadFromMetricsAPI": &s.Load.FromMetricsAPI,
		"BerthArgs.otherGangAPIs":      &s.Gangs.OtherAPIs,
		"BerthArgs.pools":              &s.Quotas.Pools,

		"CoschedulingArgs.enablePreemption":                            &s.Preemption.Gangs,
		"ElasticQuotaArgs.enableCheckParentQuota":                      &s.Quotas.CheckParents,
		"ElasticQuotaArgs.monitorAllQuotas":                            &s.Quotas.Reclaim,
		"LoadAwareSchedulingArgs.enableScheduleWhenNodeMetricsExpired": &s.Load.ScheduleWhenExpired,
	}
	timers = map[string]*time.Duration{
		"BerthArgs.brokenGangTimeout": &s.Preemption.BrokenGangTimeout,
		"BerthArgs.holdRoomAfter":     &s.Preemption.HoldAfter,
	}
	return switches, timers
}

// ArgsOff names, in order, the args that are on in Berth's defaults and off in s.
func ArgsOff(s model.Settings) (args []string) {
	// A feature gate can also switch pools on.
	s.Quotas.Pools = s.Quotas.HasPools()
	switches, timers := berthOnlyArgs(&s)
	for arg, on := range switches {
		if !*on {
			args = append(args, arg)
		}
	}
	for arg, after := range timers {
		if *after == 0 {
			args = append(args, arg)
		}
	}
	slices.Sort(args)
	return args
}

// deviceStrategy is how cards are scored unless the file says.
func (d dialect) deviceStrategy() model.StrategyType {
	if d == koordinatorFile {
		return model.LeastAllocated
	}
	return defaultProfile().Devices.Strategy.Type
}

// features returns plugins that list each feature which is on in a profile.
func (d dialect) features(given *configv1.Plugins) *configv1.Plugins {
	if d == koordinatorFile {
		return given
	}
	features := defaultFeatures()
	for _, point := range extensionPoints(features) {
		point.set.Enabled = slices.DeleteFunc(point.set.Enabled, func(plugin configv1.Plugin) bool { return switchesOff(given, plugin.Name) })
	}
	features.Score.Disabled = given.Score.Disabled
	return features
}

// defaultFeatures lists the features that are on without a file.
func defaultFeatures() *configv1.Plugins {
	return &configv1.Plugins{
		MultiPoint: configv1.PluginSet{Enabled: []configv1.Plugin{
			{Name: gangPlugin}, {Name: quotaPlugin}, {Name: reservationPlugin, Weight: ptr.To(int32(defaultProfile().ReservationWeight))},
			{Name: loadPlugin}, {Name: devicePlugin}, {Name: hintPlugin},
		}},
		Filter: configv1.PluginSet{Enabled: []configv1.Plugin{{Name: numaPlugin}}},
	}
}

// switchesOff reports whether a profile turns off a feature that is on by default.
// Disabling its score or its preemption leaves the rest of it on.
func switchesOff(plugins *configv1.Plugins, name string) bool {
	return disables(plugins.MultiPoint, name) || slices.ContainsFunc(extensionPoints(plugins), func(point extensionPoint) bool {
		partial := point.set == &plugins.PreScore || point.set == &plugins.Score || point.set == &plugins.PostFilter
		return !partial && slices.ContainsFunc(point.set.Disabled, named(name))
	})
}
