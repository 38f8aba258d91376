package config

import (
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"
)

// Save writes c.File. Only its owner can read it, since it may hold an extender's key.
func (c *Config) Save(path string) error {
	text, err := yaml.Marshal(c.File)
	if err != nil {
		return fmt.Errorf("encoding the configuration: %w", err)
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return fmt.Errorf("writing the configuration: %w", err)
	}
	return nil
}

// withProfiles returns a completed configuration with its profiles as they were
// given: completing them takes Berth's plugins out.
func withProfiles(completed *configv1.KubeSchedulerConfiguration, given []configv1.KubeSchedulerProfile) *configv1.KubeSchedulerConfiguration {
	file := *completed
	file.APIVersion, file.Kind = v1, fileKind
	file.Profiles, file.PercentageOfNodesToScore = given, nil
	return &file
}

// defaultProfiles spells out what Berth does without a file. They list their plugins, so that
// adding one of Koordinator's to them switches nothing off.
func defaultProfiles(names []string) []configv1.KubeSchedulerProfile {
	entry := func(name, args string) configv1.PluginConfig {
		return configv1.PluginConfig{Name: name, Args: runtime.RawExtension{Raw: []byte(args)}}
	}
	profiles := make([]configv1.KubeSchedulerProfile, len(names))
	for i, name := range names {
		profiles[i] = configv1.KubeSchedulerProfile{
			SchedulerName: &name,
			Plugins:       defaultFeatures(),
			PluginConfig: []configv1.PluginConfig{
				entry(gangPlugin, `{"enablePreemption": true}`),
				entry(quotaPlugin, `{"enableCheckParentQuota": true, "monitorAllQuotas": true, "delayEvictTime": "10s"}`),
				entry(loadPlugin, `{"enableScheduleWhenNodeMetricsExpired": true}`),
				entry(devicePlugin, `{"scoringStrategy": {"type": "LeastStranded"}}`),
				entry(berthEntry, `{"holdRoomAfter": "5m", "defragment": true, "brokenGangTimeout": "15m",
					"chargeReservations": true, "loadFromMetricsAPI": true,
					"otherGangAPIs": true, "isolateTenants": true, "pools": true, "gatherGPUGangs": true, "systemNamespaces": ["kube-system", "koordinator-system"]}`),
			},
		}
	}
	return profiles
}
