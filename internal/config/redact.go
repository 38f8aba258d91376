package config

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// redacted stands for a value of which only the presence matters.
const redacted = "redacted"

// Redact returns a file that leads to the same decisions and the same warnings, and
// holds nothing else: no address, path, key or comment. It is for passing around.
func Redact(data []byte) ([]byte, error) {
	given, err := decodeAsGiven(data)
	if err != nil {
		return nil, err
	}
	// Args can be told from secrets only if they are known.
	reader := newProfileReader(dialectOf(given.Profiles))
	for i := range given.Profiles {
		reader.read(profilePath(i), given.Profiles[i].DeepCopy())
	}
	if len(reader.errs) > 0 {
		return nil, join(reader.errs)
	}

	kept := anyVersion{KubeSchedulerConfiguration: configv1.KubeSchedulerConfiguration{
		TypeMeta: given.TypeMeta, Parallelism: given.Parallelism, PercentageOfNodesToScore: given.PercentageOfNodesToScore,
		PodInitialBackoffSeconds: given.PodInitialBackoffSeconds, PodMaxBackoffSeconds: given.PodMaxBackoffSeconds,
		Profiles: given.Profiles,
	}}
	if address := ptr.Deref(given.HealthzBindAddress, ""); address != "" {
		kept.HealthzBindAddress = new(redacted)
	}
	if address := ptr.Deref(given.MetricsBindAddress, ""); address != "" {
		kept.MetricsBindAddress = new(redacted)
	}
	for _, extender := range given.Extenders {
		kept.Extenders = append(kept.Extenders, redactExtender(extender))
	}
	for _, profile := range kept.Profiles {
		for i := range profile.PluginConfig {
			if err := redactArgs(&profile.PluginConfig[i]); err != nil {
				return nil, err
			}
		}
	}
	return yaml.Marshal(kept)
}

func redactExtender(e configv1.Extender) configv1.Extender {
	verb := func(given string) string {
		if given == "" {
			return ""
		}
		return redacted
	}
	return configv1.Extender{
		URLPrefix:  "http://" + redacted + ".invalid",
		FilterVerb: verb(e.FilterVerb), PreemptVerb: verb(e.PreemptVerb), PrioritizeVerb: verb(e.PrioritizeVerb), BindVerb: verb(e.BindVerb),
		Weight: e.Weight, NodeCacheCapable: e.NodeCacheCapable, ManagedResources: e.ManagedResources, Ignorable: e.Ignorable,
	}
}

// redactArgs empties the args that have no effect, and keeps their names.
func redactArgs(entry *configv1.PluginConfig) error {
	if isUnimplemented(entry.Name) {
		entry.Args = runtime.RawExtension{}
	}
	var args featureArgs = newProfileArgs(koordinatorFile)[entry.Name]
	if shared := newSharedArgs(entry.Name, koordinatorFile.defaults()); shared != nil {
		args = shared
	}
	if args == nil || entry.Args.Raw == nil {
		return nil
	}
	var given map[string]json.RawMessage
	if errs := slices.Concat(decodeStrict(nil, entry.Args.Raw, args), decodeStrict(nil, entry.Args.Raw, &given)); len(errs) > 0 {
		return join(errs)
	}
	for _, name := range args.unimplemented() {
		switch {
		case given[name] == nil:
		case name == "estimator": // Null would be the default, which is implemented.
			given[name] = []byte(`"` + redacted + `"`)
		default:
			given[name] = []byte("null")
		}
	}
	var err error
	entry.Args.Raw, err = json.Marshal(given)
	return err
}
