package config

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
)

const percentageOfNodesToScore = "percentageOfNodesToScore"

// profileReader checks profiles as the user wrote them, so that list indexes in
// its errors match the file, and moves what is Berth's out of them.
type profileReader struct {
	dialect   dialect
	inTree    map[string]fwk.Plugin
	settings  model.Settings
	firstArgs map[string]givenArgs
	// enabled holds the features that are on in any profile.
	enabled  sets.Set[string]
	noEffect sets.Set[string]
	errs     field.ErrorList
}

func newProfileReader(d dialect) *profileReader {
	return &profileReader{
		dialect:   d,
		inTree:    inTreePlugins(),
		settings:  d.defaults(),
		firstArgs: map[string]givenArgs{},
		enabled:   sets.New[string](),
		noEffect:  sets.New[string](),
	}
}

func profilePath(i int) *field.Path { return field.NewPath("profiles").Index(i) }

// read returns a profile's features, and leaves only in-tree plugins in it.
func (r *profileReader) read(path *field.Path, profile *configv1.KubeSchedulerProfile) model.ProfileSettings {
	if profile.PercentageOfNodesToScore != nil {
		r.noEffect.Insert(percentageOfNodesToScore)
	}
	plugins := cmp.Or(profile.Plugins, &configv1.Plugins{})
	listed := r.dialect.features(plugins)
	args := r.readPluginConfig(path.Child("pluginConfig"), profile.PluginConfig, listed)
	features := enabledFeatures(listed, args.own)
	features.Preempts = preempts(plugins, args.shared.Preemption)
	features.PreemptsInQuota = !features.Preempts && atPostFilter(plugins, quotaPlugin)
	for _, point := range extensionPoints(listed) {
		for _, plugin := range point.set.Enabled {
			r.enabled.Insert(plugin.Name)
		}
	}

	path = path.Child("plugins")
	sortedByFeature := slices.ContainsFunc(plugins.QueueSort.Enabled, func(p configv1.Plugin) bool { return isFeature(p.Name) })
	for _, point := range extensionPoints(plugins) {
		r.checkPluginSet(path.Child(point.name), point)
		point.set.Enabled = slices.DeleteFunc(point.set.Enabled, func(p configv1.Plugin) bool { return r.inTree[p.Name] == nil })
	}
	// Older Koordinator files sort the queue with Coscheduling.
	if sortedByFeature {
		plugins.QueueSort.Enabled = []configv1.Plugin{{Name: names.PrioritySort}}
	}
	r.require(path.Child("queueSort"), plugins.MultiPoint, plugins.QueueSort, names.PrioritySort)
	r.require(path.Child("bind"), plugins.MultiPoint, plugins.Bind, names.DefaultBinder)
	return features
}

func enabledFeatures(plugins *configv1.Plugins, args map[string]profileArgs) model.ProfileSettings {
	features := model.ProfileSettings{
		Gangs:             lists(plugins, gangPlugin),
		Reservations:      lists(plugins, reservationPlugin),
		Quotas:            lists(plugins, quotaPlugin),
		Load:              lists(plugins, loadPlugin),
		ReservationWeight: scoreWeight(plugins, reservationPlugin),
		LoadWeight:        scoreWeight(plugins, loadPlugin),
	}
	for name, own := range args {
		if lists(plugins, name) {
			own.enable(&features, scoreWeight(plugins, name))
		}
	}
	return features
}

// preempts reports whether any plugin of a profile evicts pods by priority alone. With
// enablePreemption, Koordinator's do so for plain pods too.
func preempts(plugins *configv1.Plugins, args model.PreemptionSettings) bool {
	return stillOn(plugins.MultiPoint, plugins.PostFilter, names.DefaultPreemption) ||
		atPostFilter(plugins, compatiblePreemption) ||
		args.Gangs && atPostFilter(plugins, gangPlugin) ||
		args.Reservations && atPostFilter(plugins, reservationPlugin)
}

func atPostFilter(plugins *configv1.Plugins, name string) bool {
	_, enabled := enabledAt(plugins.MultiPoint, plugins.PostFilter, name)
	return enabled
}

// scoreWeight follows upstream: score beats multiPoint, and no weight means 1.
func scoreWeight(plugins *configv1.Plugins, name string) int64 {
	plugin, scores := enabledAt(plugins.MultiPoint, plugins.Score, name)
	if !scores {
		return 0
	}
	return int64(max(ptr.Deref(plugin.Weight, 0), 1))
}

func (r *profileReader) checkPluginSet(path *field.Path, point extensionPoint) {
	seen := sets.New[string]()
	for i, plugin := range point.set.Enabled {
		at, name := path.Child("enabled").Index(i), plugin.Name
		switch {
		case !r.isKnown(name):
			r.fail(unknownPlugin(at, name))
		case seen.Has(name):
			r.fail(field.Duplicate(at.Child("name"), name))
		case r.inTree[name] != nil && !point.accepts(r.inTree[name]):
			r.fail(field.Invalid(at.Child("name"), name, "this plugin does not extend "+point.name))
		case ptr.Deref(plugin.Weight, 0) < 0:
			r.fail(field.Invalid(at.Child("weight"), *plugin.Weight, "must not be negative"))
		}
		seen.Insert(name)
		r.noteIfUnimplemented(name)
	}
	for i, plugin := range point.set.Disabled {
		if plugin.Name != "*" && !r.isKnown(plugin.Name) {
			r.fail(unknownPlugin(path.Child("disabled").Index(i), plugin.Name))
		}
	}
}

// require checks that a default plugin, the only one of its kind, is still on.
func (r *profileReader) require(path *field.Path, multiPoint, point configv1.PluginSet, name string) {
	if !stillOn(multiPoint, point, name) {
		r.fail(field.Required(path, name+" must be enabled"))
	}
}

func (r *profileReader) isKnown(name string) bool {
	return r.inTree[name] != nil || isFeature(name) || isAlwaysDone(name) || isUnimplemented(name)
}

func (r *profileReader) noteIfUnimplemented(name string) {
	if isUnimplemented(name) {
		r.noEffect.Insert("plugin " + name)
	}
}

func (r *profileReader) fail(errs ...*field.Error) { r.errs = append(r.errs, errs...) }

func unknownPlugin(entry *field.Path, name string) *field.Error {
	return field.Invalid(entry.Child("name"), name, "unknown plugin")
}
