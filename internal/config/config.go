// Package config turns a KubeSchedulerConfiguration, or the lack of one, into
// validated settings. It never contacts a server.
package config

import (
	"errors"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	configv1 "k8s.io/kube-scheduler/config/v1"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/internal/model"
)

const (
	// DefaultSchedulerName is what Berth answers to unless told otherwise.
	DefaultSchedulerName = "berth"
	// DefaultLeaseName names Berth's own lease in kube-system.
	DefaultLeaseName = "berth"
	// DefaultQPS is high enough that the API server sets the pace.
	DefaultQPS = 5000
)

const (
	// KoordSchedulerName is Koordinator's scheduler name, and also that of its program and its lease.
	KoordSchedulerName = "koord-scheduler"
	// SchedulerPluginsName is the scheduler name that KubeRay gives its pods when it uses scheduler-plugins' gangs.
	SchedulerPluginsName = "scheduler-plugins-scheduler"
)

// ReplaceableNames lists Berth's own scheduler name, and those of the schedulers that it can replace.
func ReplaceableNames() []string {
	return []string{DefaultSchedulerName, corev1.DefaultSchedulerName, KoordSchedulerName, "volcano", SchedulerPluginsName}
}

// Config is a complete and valid configuration.
type Config struct {
	// Upstream holds in-tree plugins only, so that upstream's framework can be
	// built from its profiles as they are.
	Upstream *schedulerconfig.KubeSchedulerConfiguration
	Settings model.Settings
	// File is a configuration file with the same meaning, feature gates aside.
	File *configv1.KubeSchedulerConfiguration
	// NoEffect names, sorted, what was configured but is not implemented.
	NoEffect []string
}

// Override changes a configuration before defaults are filled in and it is
// validated. Command-line flags are overrides.
type Override func(*configv1.KubeSchedulerConfiguration)

// Default returns the configuration without a file: upstream's default plugins
// and all of Berth's features, under each of the given scheduler names.
func Default(names []string, overrides ...Override) (*Config, error) {
	if len(names) == 0 {
		return nil, errors.New("at least one scheduler name is needed")
	}
	versioned := &configv1.KubeSchedulerConfiguration{}
	versioned.LeaderElection.ResourceName = DefaultLeaseName
	for _, name := range names {
		versioned.Profiles = append(versioned.Profiles, configv1.KubeSchedulerProfile{SchedulerName: &name})
	}
	upstream, err := complete(versioned, overrides)
	if err != nil {
		return nil, err
	}
	file := withProfiles(versioned, defaultProfiles(names))
	return &Config{Upstream: upstream, Settings: model.DefaultSettings(names...), File: file}, nil
}

// Load reads a configuration file. Its errors name the file and the field.
func Load(path string, overrides ...Override) (*Config, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	cfg, err := Parse(data, overrides...)
	if err != nil {
		return nil, fmt.Errorf("configuration file %s: %w", path, err)
	}
	return cfg, nil
}

// Parse is Load for the contents of a file.
func Parse(data []byte, overrides ...Override) (*Config, error) {
	versioned, dropped, err := decodeFile(data)
	if err != nil {
		return nil, err
	}
	given := versioned.DeepCopy().Profiles

	reader := newProfileReader(dialectOf(given))
	reader.noEffect.Insert(dropped...)
	features := make([]model.ProfileSettings, len(versioned.Profiles))
	for i := range versioned.Profiles {
		features[i] = reader.read(profilePath(i), &versioned.Profiles[i])
	}
	if len(reader.errs) > 0 {
		return nil, join(reader.errs)
	}
	if versioned.PercentageOfNodesToScore != nil {
		reader.noEffect.Insert(percentageOfNodesToScore)
	}
	reader.noteUnusedSharedArgs()

	upstream, err := complete(versioned, overrides)
	if err != nil {
		return nil, err
	}
	for i, profile := range upstream.Profiles {
		reader.settings.Profiles[profile.SchedulerName] = features[i]
	}
	return &Config{Upstream: upstream, Settings: reader.settings, File: withProfiles(versioned, given), NoEffect: sets.List(reader.noEffect)}, nil
}

// AddNoEffect names more that was configured but is not implemented.
func (c *Config) AddNoEffect(names ...string) {
	c.NoEffect = append(c.NoEffect, names...)
	slices.Sort(c.NoEffect)
}

// complete applies the overrides, Berth's defaults and upstream's, in that
// order, and validates the result.
func complete(versioned *configv1.KubeSchedulerConfiguration, overrides []Override) (*schedulerconfig.KubeSchedulerConfiguration, error) {
	for _, override := range overrides {
		override(versioned)
	}
	setDefaults(versioned)
	scheme.Scheme.Default(versioned)

	upstream := &schedulerconfig.KubeSchedulerConfiguration{}
	if err := scheme.Scheme.Convert(versioned, upstream, nil); err != nil {
		return nil, err
	}
	upstream.APIVersion = configv1.SchemeGroupVersion.String()
	if err := validate(upstream); err != nil {
		return nil, err
	}
	for i := range upstream.Profiles {
		dropForeignEntries(&upstream.Profiles[i])
	}
	return upstream, nil
}

// dropForeignEntries leaves only the args of in-tree plugins, which are the
// only ones that were decoded in place.
func dropForeignEntries(profile *schedulerconfig.KubeSchedulerProfile) {
	profile.PluginConfig = slices.DeleteFunc(profile.PluginConfig, func(entry schedulerconfig.PluginConfig) bool {
		return entry.Args == nil
	})
}

// setDefaults fills in the fields whose default is not upstream's.
func setDefaults(c *configv1.KubeSchedulerConfiguration) {
	client := &c.ClientConnection
	if client.QPS == 0 {
		client.QPS = DefaultQPS
	}
	// The burst follows the rate, so that a low rate given alone still limits.
	if client.Burst == 0 {
		client.Burst = int32(min(max(2*float64(client.QPS), 1), math.MaxInt32))
	}
	// Upstream's default records every blocking operation, at a cost per pod.
	if c.EnableContentionProfiling == nil {
		c.EnableContentionProfiling = ptr.To(false)
	}
	// Whoever schedules kube-scheduler's pods must take turns with it. Nobody
	// else should.
	if c.LeaderElection.ResourceName == "" && !slices.ContainsFunc(c.Profiles, isDefaultScheduler) {
		c.LeaderElection.ResourceName = DefaultLeaseName
	}
}

func isDefaultScheduler(profile configv1.KubeSchedulerProfile) bool {
	return ptr.Deref(profile.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName
}

// SharesKubeSchedulerLease reports whether Berth would compete for the lease of
// the cluster's own scheduler.
func (c *Config) SharesKubeSchedulerLease() bool {
	election := c.Upstream.LeaderElection
	return election.LeaderElect &&
		election.ResourceNamespace == configv1.SchedulerDefaultLockObjectNamespace &&
		election.ResourceName == configv1.SchedulerDefaultLockObjectName
}

// Report is a configuration as it is shown to operators.
type Report struct {
	Upstream *configv1.KubeSchedulerConfiguration `json:"componentconfig"`
	Settings model.Settings                       `json:"berth"`
}

// Report returns the configuration in effect, without extenders' private keys.
func (c *Config) Report() (Report, error) {
	versioned := &configv1.KubeSchedulerConfiguration{}
	if err := scheme.Scheme.Convert(c.Upstream.DeepCopy(), versioned, nil); err != nil {
		return Report{}, fmt.Errorf("converting the configuration: %w", err)
	}
	versioned.SetGroupVersionKind(configv1.SchemeGroupVersion.WithKind(fileKind))
	for _, extender := range versioned.Extenders {
		if extender.TLSConfig != nil {
			extender.TLSConfig.KeyData = nil
		}
	}
	return Report{Upstream: versioned, Settings: c.Settings}, nil
}
