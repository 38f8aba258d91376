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
	s.Quotas.CheckParents = false
	s.Quotas.Reclaim = false
	s.Quotas.ChargeReservations = false
	s.Quotas.IsolateTenants = false
	s.Quotas.Pools = false
	s.Gangs.OtherAPIs = false
	s.Load.ScheduleWhenExpired = false
	s.Load.FromMetricsAPI = false
	s.Network.GatherGPUGangs = false
	s.Preemption.Gangs = false
	s.Preemption.ReclaimAfter = 2 * time.Minute
	s.Preemption.HoldAfter = 0
	s.Preemption.Defragment = false
	s.Preemption.BrokenGangTimeout = 0
	return s
}

// ArgsOff names, in order, the switches that are on in Berth's defaults and off in s.
func ArgsOff(s model.Settings) (args []string) {
	for arg, on := range map[string]bool{
		"BerthArgs.brokenGangTimeout":                                  s.Preemption.BrokenGangTimeout > 0,
		"BerthArgs.defragment":                                         s.Preemption.Defragment,
		"BerthArgs.chargeReservations":                                 s.Quotas.ChargeReservations,
		"BerthArgs.gatherGPUGangs":                                     s.Network.GatherGPUGangs,
		"BerthArgs.holdRoomAfter":                                      s.Preemption.HoldAfter > 0,
		"BerthArgs.isolateTenants":                                     s.Quotas.IsolateTenants,
		"BerthArgs.loadFromMetricsAPI":                                 s.Load.FromMetricsAPI,
		"BerthArgs.pools":                                              s.Quotas.HasPools(),
		"BerthArgs.otherGangAPIs":                                      s.Gangs.OtherAPIs,
		"CoschedulingArgs.enablePreemption":                            s.Preemption.Gangs,
		"ElasticQuotaArgs.enableCheckParentQuota":                      s.Quotas.CheckParents,
		"ElasticQuotaArgs.monitorAllQuotas":                            s.Quotas.Reclaim,
		"LoadAwareSchedulingArgs.enableScheduleWhenNodeMetricsExpired": s.Load.ScheduleWhenExpired,
	} {
		if !on {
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
