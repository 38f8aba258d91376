package config

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"
)

// Offline returns a copy that calls no extender and needs no time to pass, for an
// engine that runs on a copy of a cluster.
func (c *Config) Offline() *Config {
	copied := *c
	copied.Settings.Preemption.ReclaimAfter = 0
	copied.Upstream = c.Upstream.DeepCopy()
	for i := range copied.Upstream.Extenders {
		e := &copied.Upstream.Extenders[i]
		e.FilterVerb, e.PrioritizeVerb, e.PreemptVerb, e.BindVerb, e.TLSConfig, e.EnableHTTPS = "", "", "", "", nil, false
	}
	return &copied
}

// AnsweringTo returns a copy with a profile for each of the names. One that is missing
// is made like the first. The copy's File is not changed.
func (c *Config) AnsweringTo(names []string) *Config {
	copied := *c
	copied.Upstream, copied.Settings.Profiles = c.Upstream.DeepCopy(), maps.Clone(c.Settings.Profiles)
	first := &c.Upstream.Profiles[0]
	for _, name := range names {
		if _, found := copied.Settings.Profiles[name]; !found {
			profile := first.DeepCopy()
			profile.SchedulerName = name
			copied.Upstream.Profiles = append(copied.Upstream.Profiles, *profile)
			copied.Settings.Profiles[name] = c.Settings.Profiles[first.SchedulerName]
		}
	}
	return &copied
}

// AsKoordinatorFile returns a file that has only the features that data lists, and
// Koordinator's defaults, whether or not data enables one of Koordinator's plugins.
func AsKoordinatorFile(data []byte) ([]byte, error) {
	given, err := decodeAsGiven(data)
	if err != nil || dialectOf(given.Profiles) == koordinatorFile {
		return data, err
	}
	if len(given.Profiles) == 0 {
		given.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	first := &given.Profiles[0]
	if first.Plugins == nil {
		first.Plugins = &configv1.Plugins{}
	}
	// It is Koordinator's, and switches nothing on.
	first.Plugins.PreBind.Enabled = append(first.Plugins.PreBind.Enabled, configv1.Plugin{Name: preBindPlugin})
	return yaml.Marshal(given)
}

// DefaultsWithoutIsolation returns a file that has Berth's defaults under each of the
// scheduler names, but for isolateTenants.
func DefaultsWithoutIsolation(names []string) ([]byte, error) {
	file := configv1.KubeSchedulerConfiguration{}
	file.APIVersion, file.Kind = v1, fileKind
	for _, name := range names {
		file.Profiles = append(file.Profiles, configv1.KubeSchedulerProfile{
			SchedulerName: &name,
			PluginConfig:  []configv1.PluginConfig{{Name: berthEntry, Args: runtime.RawExtension{Raw: []byte(`{"isolateTenants": false}`)}}},
		})
	}
	return yaml.Marshal(file)
}
