package config

import (
	"slices"

	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultbinder"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/imagelocality"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodedeclaredfeatures"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodename"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/schedulinggates"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumerestrictions"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"
)

// The plugin names that switch Berth's features on.
const (
	gangPlugin        = "Coscheduling"
	reservationPlugin = "Reservation"
	quotaPlugin       = "ElasticQuota"
	loadPlugin        = "LoadAwareScheduling"
	devicePlugin      = "DeviceShare"
	numaPlugin        = "NodeNUMAResource"
	hintPlugin        = "SchedulingHint"
	fitPlusPlugin     = "NodeResourcesFitPlus"
	scarcePlugin      = "ScarceResourceAvoidance"
	preBindPlugin     = "DefaultPreBind"
	// compatiblePreemption is Koordinator's DefaultPreemption for old servers.
	compatiblePreemption = "CompatibleDefaultPreemption"
)

func isFeature(name string) bool {
	return slices.Contains([]string{
		gangPlugin, reservationPlugin, quotaPlugin, loadPlugin, devicePlugin, numaPlugin,
		hintPlugin, fitPlusPlugin, scarcePlugin, compatiblePreemption,
	}, name)
}

// isAlwaysDone reports whether Berth does a plugin's work, listed or not.
func isAlwaysDone(name string) bool { return name == "BatchResourceFit" || name == preBindPlugin }

// isUnimplemented reports whether a plugin is accepted, with any args, and then
// dropped.
func isUnimplemented(name string) bool {
	return slices.Contains([]string{
		// Upstream's that need its own scheduling loop.
		names.DeferredPodScheduling, names.GangScheduling, names.PodGroupPodsCount, names.TopologyPlacementGenerator,
		// Those that upstream once had.
		"AzureDiskLimits", "CinderLimits", "EBSLimits", "GCEPDLimits", "SelectorSpread",
	}, name)
}

// inTreePlugins holds a nil pointer of each plugin's type. That is enough to
// tell its extension points, whereas building one takes a client.
func inTreePlugins() map[string]fwk.Plugin {
	return map[string]fwk.Plugin{
		names.DefaultBinder:                   (*defaultbinder.DefaultBinder)(nil),
		names.DefaultPreemption:               (*defaultpreemption.DefaultPreemption)(nil),
		names.DynamicResources:                (*dynamicresources.DynamicResources)(nil),
		names.ImageLocality:                   (*imagelocality.ImageLocality)(nil),
		names.InterPodAffinity:                (*interpodaffinity.InterPodAffinity)(nil),
		names.NodeAffinity:                    (*nodeaffinity.NodeAffinity)(nil),
		names.NodeDeclaredFeatures:            (*nodedeclaredfeatures.NodeDeclaredFeatures)(nil),
		names.NodeName:                        (*nodename.NodeName)(nil),
		names.NodePorts:                       (*nodeports.NodePorts)(nil),
		names.NodeResourcesBalancedAllocation: (*noderesources.BalancedAllocation)(nil),
		names.NodeResourcesFit:                (*noderesources.Fit)(nil),
		names.NodeUnschedulable:               (*nodeunschedulable.NodeUnschedulable)(nil),
		names.NodeVolumeLimits:                (*nodevolumelimits.CSILimits)(nil),
		names.PodTopologySpread:               (*podtopologyspread.PodTopologySpread)(nil),
		names.PrioritySort:                    (*queuesort.PrioritySort)(nil),
		names.SchedulingGates:                 (*schedulinggates.SchedulingGates)(nil),
		names.TaintToleration:                 (*tainttoleration.TaintToleration)(nil),
		names.VolumeBinding:                   (*volumebinding.VolumeBinding)(nil),
		names.VolumeRestrictions:              (*volumerestrictions.VolumeRestrictions)(nil),
		names.VolumeZone:                      (*volumezone.VolumeZone)(nil),
	}
}

type extensionPoint struct {
	name    string
	set     *configv1.PluginSet
	accepts func(fwk.Plugin) bool
}

func extensionPoints(p *configv1.Plugins) []extensionPoint {
	return []extensionPoint{
		{"multiPoint", &p.MultiPoint, implements[fwk.Plugin]},
		{"preEnqueue", &p.PreEnqueue, implements[fwk.PreEnqueuePlugin]},
		{"queueSort", &p.QueueSort, implements[fwk.QueueSortPlugin]},
		{"preFilter", &p.PreFilter, implements[fwk.PreFilterPlugin]},
		{"filter", &p.Filter, implements[fwk.FilterPlugin]},
		{"postFilter", &p.PostFilter, implements[fwk.PostFilterPlugin]},
		{"preScore", &p.PreScore, implements[fwk.PreScorePlugin]},
		{"score", &p.Score, implements[fwk.ScorePlugin]},
		{"reserve", &p.Reserve, implements[fwk.ReservePlugin]},
		{"permit", &p.Permit, implements[fwk.PermitPlugin]},
		{"preBind", &p.PreBind, implements[fwk.PreBindPlugin]},
		{"bind", &p.Bind, implements[fwk.BindPlugin]},
		{"postBind", &p.PostBind, implements[fwk.PostBindPlugin]},
		{"placementGenerate", &p.PlacementGenerate, implements[fwk.PlacementGeneratePlugin]},
		{"placementScore", &p.PlacementScore, implements[fwk.PlacementScorePlugin]},
		{"podGroupPostFilter", &p.PodGroupPostFilter, implements[fwk.PodGroupPostFilterPlugin]},
	}
}

func implements[T fwk.Plugin](plugin fwk.Plugin) bool {
	_, ok := plugin.(T)
	return ok
}

func named(name string) func(configv1.Plugin) bool {
	return func(plugin configv1.Plugin) bool { return plugin.Name == name }
}

// disables reports whether a set keeps out a plugin that would be on by default
// or through multiPoint.
func disables(set configv1.PluginSet, name string) bool {
	return slices.ContainsFunc(set.Disabled, named(name)) || slices.ContainsFunc(set.Disabled, named("*"))
}

// lists reports whether a plugin is enabled at any extension point.
func lists(plugins *configv1.Plugins, name string) bool {
	return slices.ContainsFunc(extensionPoints(plugins), func(point extensionPoint) bool {
		return slices.ContainsFunc(point.set.Enabled, named(name))
	})
}

// stillOn reports whether a plugin that is on by default is on at one point.
func stillOn(multiPoint, point configv1.PluginSet, name string) bool {
	inMultiPoint := !disables(multiPoint, name) || slices.ContainsFunc(multiPoint.Enabled, named(name))
	return inMultiPoint && !disables(point, name) || slices.ContainsFunc(point.Enabled, named(name))
}

// enabledAt returns a plugin as it is listed at one point, or else under multiPoint.
func enabledAt(multiPoint, point configv1.PluginSet, name string) (configv1.Plugin, bool) {
	listed := point.Enabled
	if !disables(point, name) {
		listed = slices.Concat(listed, multiPoint.Enabled)
	}
	if i := slices.IndexFunc(listed, named(name)); i >= 0 {
		return listed[i], true
	}
	return configv1.Plugin{}, false
}
