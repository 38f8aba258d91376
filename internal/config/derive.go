package config

import (
	"maps"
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
