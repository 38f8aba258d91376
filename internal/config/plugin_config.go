package config

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/berth/berth/internal/model"
)

// rawArgs is the args of one pluginConfig entry, as JSON.
type rawArgs struct {
	path   *field.Path
	plugin string
	data   []byte
}

// givenArgs is what one pluginConfig entry makes of the default settings.
type givenArgs struct {
	path   *field.Path
	effect model.Settings
}

// argsOfProfile is what one profile's pluginConfig says.
type argsOfProfile struct {
	own map[string]profileArgs
	// shared is the defaults, with this profile's shared args alone.
	shared model.Settings
}

// readPluginConfig decodes in-tree args in place, and returns the
// others. Berth's entries stay in the list until upstream has
// validated it, which keeps the indexes right.
func (r *profileReader) readPluginConfig(path *field.Path, entries []configv1.PluginConfig, features *configv1.Plugins) argsOfProfile {
	own, settings := newProfileArgs(r.dialect), r.dialect.defaults()
	for i := range entries {
		entry, name := &entries[i], entries[i].Name
		raw := rawArgs{path: path.Index(i).Child("args"), plugin: name, data: entry.Args.Raw}
		if len(raw.data) == 0 {
			raw.data = []byte("{}")
		}
		entry.Args.Raw = nil

		switch shared := newSharedArgs(name, r.dialect.defaults()); {
		case shared != nil:
			if r.readFeatureArgs(raw, shared) {
				r.share(raw, shared)
				shared.apply(&settings)
			}
		case own[name] != nil:
			if r.readFeatureArgs(raw, own[name]) && !lists(features, name) {
				r.noteUnusedArgs(name)
			}
		case name == compatiblePreemption:
			r.readFeatureArgs(raw, &preemptionArgs{})
		case name == names.DefaultPreemption:
			r.readFeatureArgs(raw, &preemptionArgs{})
			entry.Args.Object = &configv1.DefaultPreemptionArgs{} // Upstream's validation needs one.
		case r.inTree[name] != nil || isAlwaysDone(name):
			r.readInTreeArgs(raw, entry)
		case isUnimplemented(name):
			r.noteIfUnimplemented(name)
		default:
			r.fail(unknownPlugin(path.Index(i), name))
		}
	}
	return argsOfProfile{own: own, shared: settings}
}

func (r *profileReader) readInTreeArgs(raw rawArgs, entry *configv1.PluginConfig) {
	kind := configv1.SchemeGroupVersion.WithKind(entry.Name + "Args")
	args, err := scheme.Scheme.New(kind)
	if err != nil { // The plugin takes no args.
		r.decodeArgs(raw, &metav1.TypeMeta{})
		return
	}
	r.decodeArgs(raw, args)
	if fit, isFit := args.(*configv1.NodeResourcesFitArgs); isFit && fit.ScoringStrategy != nil {
		useCurrentResourceNames(fit.ScoringStrategy.Resources)
	}
	args.GetObjectKind().SetGroupVersionKind(kind)
	entry.Args.Object = args
}

// useCurrentResourceNames renames resources as they are renamed in pods and nodes.
// Under an old name they would never be scored.
func useCurrentResourceNames(resources []configv1.ResourceSpec) {
	for i, resource := range resources {
		current := string(model.CurrentResourceName(corev1.ResourceName(resource.Name)))
		if !slices.ContainsFunc(resources, func(other configv1.ResourceSpec) bool { return other.Name == current }) {
			resources[i].Name = current
		}
	}
}

// readFeatureArgs reports whether the args are valid.
func (r *profileReader) readFeatureArgs(raw rawArgs, args featureArgs) bool {
	if !r.decodeArgs(raw, args) {
		return false
	}
	if errs := args.validate(raw.path); len(errs) > 0 {
		r.fail(errs...)
		return false
	}
	var given map[string]json.RawMessage
	r.fail(decodeStrict(raw.path, raw.data, &given)...)
	for _, arg := range args.unimplemented() {
		if given[arg] != nil {
			r.noEffect.Insert(fmt.Sprintf("%sArgs.%s", raw.plugin, arg))
		}
	}
	return true
}

// share applies valid args to all profiles, or checks them against those that were given first.
func (r *profileReader) share(raw rawArgs, args sharedArgs) {
	effect := r.dialect.defaults()
	args.apply(&effect)
	if first, ok := r.firstArgs[raw.plugin]; !ok {
		r.firstArgs[raw.plugin] = givenArgs{path: raw.path, effect: effect}
		args.apply(&r.settings)
	} else if !equality.Semantic.DeepEqual(first.effect, effect) {
		r.fail(field.Invalid(raw.path, field.OmitValueType{},
			fmt.Sprintf("differs from %s: all profiles share the args of %s", first.path, raw.plugin)))
	}
}

func (r *profileReader) decodeArgs(raw rawArgs, into any) bool {
	kinds := []string{raw.plugin + "Args"}
	if raw.plugin == compatiblePreemption {
		kinds = append(kinds, names.DefaultPreemption+"Args")
	}
	errs := checkType(raw.path, raw.data, typeOptional, kinds...)
	if len(errs) == 0 {
		errs = decodeStrict(raw.path, raw.data, into)
	}
	r.fail(errs...)
	return len(errs) == 0
}

// noteUnusedSharedArgs is called once all profiles are read.
func (r *profileReader) noteUnusedSharedArgs() {
	for name := range r.firstArgs {
		if name != berthEntry && !r.enabled.Has(name) {
			r.noteUnusedArgs(name)
		}
	}
}

func (r *profileReader) noteUnusedArgs(plugin string) {
	r.noEffect.Insert(plugin + "Args (the plugin is not enabled)")
}
