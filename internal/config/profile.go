package config

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
)

const percentageOfNodesToScore = "percentageOfNodesToScore"

// profileReader checks profiles as the user wrote them, so that list indexes in
// its errors match the file, and moves what is Berth's out of them.
type profileReader struct {
	inTree    map[string]fwk.Plugin
	settings  model.Settings
	firstArgs map[string]givenArgs
	noEffect  sets.Set[string]
	errs      field.ErrorList
}

// givenArgs is what one pluginConfig entry makes of the default settings.
type givenArgs struct {
	path   *field.Path
	effect model.Settings
}

func newProfileReader() *profileReader {
	return &profileReader{
		inTree:    inTreePlugins(),
		settings:  fileDefaults(),
		firstArgs: map[string]givenArgs{},
		noEffect:  sets.New[string](),
	}
}

func profilePath(i int) *field.Path { return field.NewPath("profiles").Index(i) }

// read returns a profile's features, and leaves only in-tree plugins in it.
func (r *profileReader) read(path *field.Path, profile *configv1.KubeSchedulerProfile) model.ProfileSettings {
	if profile.PercentageOfNodesToScore != nil {
		r.noEffect.Insert(percentageOfNodesToScore)
	}
	r.readPluginConfig(path.Child("pluginConfig"), profile.PluginConfig)
	if profile.Plugins == nil {
		return model.ProfileSettings{Preempts: true}
	}

	plugins, path := profile.Plugins, path.Child("plugins")
	features := enabledFeatures(plugins)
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

func enabledFeatures(plugins *configv1.Plugins) model.ProfileSettings {
	enabled := func(name string) bool {
		return slices.ContainsFunc(extensionPoints(plugins), func(point extensionPoint) bool {
			return slices.ContainsFunc(point.set.Enabled, named(name))
		})
	}
	return model.ProfileSettings{
		Gangs:             enabled(gangPlugin),
		Reservations:      enabled(reservationPlugin),
		Quotas:            enabled(quotaPlugin),
		Load:              enabled(loadPlugin),
		ReservationWeight: scoreWeight(plugins, reservationPlugin),
		LoadWeight:        scoreWeight(plugins, loadPlugin),
		Preempts:          stillOn(plugins.MultiPoint, plugins.PostFilter, names.DefaultPreemption),
	}
}

// scoreWeight follows upstream: score beats multiPoint, and no weight means 1.
func scoreWeight(plugins *configv1.Plugins, name string) int64 {
	scorers := plugins.Score.Enabled
	if !disables(plugins.Score, name) {
		scorers = slices.Concat(scorers, plugins.MultiPoint.Enabled)
	}
	i := slices.IndexFunc(scorers, named(name))
	if i < 0 {
		return 0
	}
	return int64(max(ptr.Deref(scorers[i].Weight, 0), 1))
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
		if plugin.Name != "*" && !r.isKnown(plugin.Name) && !isRemoved(plugin.Name) {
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

// stillOn reports whether a plugin that is on by default is on at one point.
func stillOn(multiPoint, point configv1.PluginSet, name string) bool {
	inMultiPoint := !disables(multiPoint, name) || slices.ContainsFunc(multiPoint.Enabled, named(name))
	return inMultiPoint && !disables(point, name) || slices.ContainsFunc(point.Enabled, named(name))
}

// readPluginConfig decodes the args in place. Berth's own entries stay in the
// list until upstream has validated it, which keeps the indexes right.
func (r *profileReader) readPluginConfig(path *field.Path, entries []configv1.PluginConfig) {
	for i := range entries {
		entry, at := &entries[i], path.Index(i)
		r.noteIfUnimplemented(entry.Name)
		raw := entry.Args.Raw
		if len(raw) == 0 {
			raw = []byte("{}")
		}
		entry.Args.Raw = nil

		if args := newFeatureArgs(entry.Name); args != nil {
			r.readFeatureArgs(at.Child("args"), entry.Name, raw, args)
		} else if r.inTree[entry.Name] != nil {
			r.readInTreeArgs(at.Child("args"), entry, raw)
		} else if !isUnimplemented(entry.Name) {
			r.fail(unknownPlugin(at, entry.Name))
		}
	}
}

func (r *profileReader) readInTreeArgs(path *field.Path, entry *configv1.PluginConfig, raw []byte) {
	args, err := scheme.Scheme.New(configv1.SchemeGroupVersion.WithKind(entry.Name + "Args"))
	if err != nil { // The plugin takes no args.
		r.decodeArgs(path, entry.Name, raw, &metav1.TypeMeta{})
		return
	}
	r.decodeArgs(path, entry.Name, raw, args)
	entry.Args.Object = args
}

func (r *profileReader) readFeatureArgs(path *field.Path, name string, raw []byte, args featureArgs) {
	if !r.decodeArgs(path, name, raw, args) {
		return
	}
	if errs := args.validate(path); len(errs) > 0 {
		r.fail(errs...)
		return
	}
	var given map[string]json.RawMessage
	r.fail(decodeStrict(path, raw, &given)...)
	for _, arg := range args.unimplemented() {
		if given[arg] != nil {
			r.noEffect.Insert(fmt.Sprintf("%sArgs.%s", name, arg))
		}
	}

	effect := fileDefaults()
	args.apply(&effect)
	if first, ok := r.firstArgs[name]; !ok {
		r.firstArgs[name] = givenArgs{path: path, effect: effect}
		args.apply(&r.settings)
	} else if !equality.Semantic.DeepEqual(first.effect, effect) {
		r.fail(field.Invalid(path, field.OmitValueType{},
			fmt.Sprintf("differs from %s: all profiles share the args of %s", first.path, name)))
	}
}

func (r *profileReader) decodeArgs(path *field.Path, plugin string, raw []byte, into any) bool {
	errs := checkType(path, raw, plugin+"Args", typeOptional)
	if len(errs) == 0 {
		errs = decodeStrict(path, raw, into)
	}
	r.fail(errs...)
	return len(errs) == 0
}

func (r *profileReader) isKnown(name string) bool {
	return r.inTree[name] != nil || isFeature(name) || isUnimplemented(name)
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
