package config

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/utils/ptr"
)

// The versions that are read. The args of every plugin are the same in each.
const (
	v1beta2 = configv1.GroupName + "/v1beta2"
	v1beta3 = configv1.GroupName + "/v1beta3"
	v1      = configv1.GroupName + "/v1"
)

// anyVersion has the fields of all versions.
type anyVersion struct {
	configv1.KubeSchedulerConfiguration `json:",inline"`

	HealthzBindAddress *string `json:"healthzBindAddress,omitempty"`
	MetricsBindAddress *string `json:"metricsBindAddress,omitempty"`
}

// upgrade makes a v1 file with the same meaning, and names the fields that it drops.
func (f *anyVersion) upgrade() (dropped []string, errs field.ErrorList) {
	version := f.APIVersion
	f.APIVersion = v1
	drop := func(name string, value *string) {
		if value != nil && version != v1beta2 {
			errs = append(errs, field.Forbidden(field.NewPath(name), "unknown field; only "+v1beta2+" has it"))
		} else if ptr.Deref(value, "") != "" {
			dropped = append(dropped, name)
		}
	}
	drop("healthzBindAddress", f.HealthzBindAddress)
	drop("metricsBindAddress", f.MetricsBindAddress)

	if len(f.Profiles) == 0 {
		f.Profiles = []configv1.KubeSchedulerProfile{{}}
	}
	if version == v1beta2 {
		for i := range f.Profiles {
			keepOldWeights(&f.Profiles[i])
		}
	}
	return dropped, errs
}

// keepOldWeights spells out the default weights that v1beta3 raised.
func keepOldWeights(profile *configv1.KubeSchedulerProfile) {
	if profile.Plugins == nil {
		profile.Plugins = &configv1.Plugins{}
	}
	all := &profile.Plugins.MultiPoint
	for _, name := range []string{names.TaintToleration, names.NodeAffinity, names.InterPodAffinity} {
		if !disables(*all, name) && !slices.ContainsFunc(all.Enabled, named(name)) {
			all.Enabled = append(all.Enabled, configv1.Plugin{Name: name, Weight: ptr.To[int32](1)})
		}
	}
}
