package app

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	cliflag "k8s.io/component-base/cli/flag"
	componentconfig "k8s.io/component-base/config/v1alpha1"
	logsapi "k8s.io/component-base/logs/api/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/server"
)

// options is the command line.
type options struct {
	configFile      string
	schedulerNames  []string
	writeConfigTo   string
	master          string
	gates           map[string]bool
	logging         *logsapi.LoggingConfiguration
	serving         *server.Options
	open            openPort
	disabledMetrics []string

	sections cliflag.NamedFlagSets
	// overrides holds one override for each flag that mirrors a field of the
	// file. It does nothing unless the flag is given.
	overrides []config.Override
}

// file is the configuration as overrides see it.
type file = configv1.KubeSchedulerConfiguration

func newOptions() *options {
	o := &options{logging: logsapi.NewLoggingConfiguration(), serving: server.NewOptions()}

	fs := o.sections.FlagSet("scheduling")
	fs.StringVar(&o.configFile, "config", "", "Path of a KubeSchedulerConfiguration file. Flags that are given override it.")
	fs.StringSliceVar(&o.schedulerNames, "scheduler-names", []string{config.DefaultSchedulerName},
		"The values of spec.schedulerName to answer to, each with the default profile. Not with --config.")
	fs.StringVar(&o.writeConfigTo, "write-config-to", "", "Write the configuration in effect to this file, in the form that --config reads, and exit.")
	fs.Var(cliflag.NewMapStringBool(&o.gates), "feature-gates", "Name=true|false pairs, for the feature gates of Kubernetes and of Koordinator.")
	fs.Bool("enable-network-topology-manager", true, "koord-scheduler's. Berth always places by network topology.")

	o.addClientFlags(o.sections.FlagSet("API server"))
	o.addElectionFlags(o.sections.FlagSet("leader election"))
	o.serving.AddFlags(&o.sections)
	o.open.addFlags(o.sections.FlagSet("open serving"))
	o.addProfilingFlags(o.sections.FlagSet("profiling"))
	o.sections.FlagSet("metrics").StringSliceVar(&o.disabledMetrics, "disabled-metrics", nil, "Full names of metrics that are not to be served.")
	logsapi.AddFlags(o.logging, o.sections.FlagSet("logs"))
	addIgnoredFlags(o.sections.FlagSet(ignoredSection))
	return o
}

func (o *options) addFlags(fs *pflag.FlagSet) {
	for _, section := range o.sections.FlagSets {
		fs.AddFlagSet(section)
	}
}

// overrideFlag defines a flag that overrides a field of the file when it is given.
func overrideFlag[T any](o *options, fs *pflag.FlagSet, define func(string, T, string) *T, name string, shown T, usage string, set func(*file, T)) {
	value := define(name, shown, usage)
	o.overrides = append(o.overrides, func(c *file) {
		if fs.Changed(name) {
			set(c, *value)
		}
	})
}

func (o *options) addClientFlags(fs *pflag.FlagSet) {
	fs.StringVar(&o.master, "master", "", "Address of the API server, in place of the kubeconfig's.")
	overrideFlag(o, fs, fs.String, "kubeconfig", "", "Path of a kubeconfig. Without one, the pod's service account is used.",
		func(c *file, v string) { c.ClientConnection.Kubeconfig = v })
	overrideFlag(o, fs, fs.Float32, "kube-api-qps", config.DefaultQPS, "Requests a second to the API server. Negative means no limit.",
		func(c *file, v float32) { c.ClientConnection.QPS = v })
	overrideFlag(o, fs, fs.Int32, "kube-api-burst", 0, "Requests that may be sent at once. (default twice the rate)",
		func(c *file, v int32) { c.ClientConnection.Burst = v })
	overrideFlag(o, fs, fs.String, "kube-api-content-type", "application/vnd.kubernetes.protobuf", "Content type of requests to the API server.",
		func(c *file, v string) { c.ClientConnection.ContentType = v })
}

func (o *options) addElectionFlags(fs *pflag.FlagSet) {
	var defaults componentconfig.LeaderElectionConfiguration
	componentconfig.RecommendedDefaultLeaderElectionConfiguration(&defaults)

	overrideFlag(o, fs, fs.Bool, "leader-elect", true, "Schedule only while holding a lease, so that replicas can stand by.",
		func(c *file, v bool) { c.LeaderElection.LeaderElect = &v })
	overrideFlag(o, fs, fs.Duration, "leader-elect-lease-duration", defaults.LeaseDuration.Duration, "How long a standby waits for a silent leader.",
		func(c *file, v time.Duration) { c.LeaderElection.LeaseDuration.Duration = v })
	overrideFlag(o, fs, fs.Duration, "leader-elect-renew-deadline", defaults.RenewDeadline.Duration, "How long the leader tries to renew the lease before it exits.",
		func(c *file, v time.Duration) { c.LeaderElection.RenewDeadline.Duration = v })
	overrideFlag(o, fs, fs.Duration, "leader-elect-retry-period", defaults.RetryPeriod.Duration, "Time between attempts to take or renew the lease.",
		func(c *file, v time.Duration) { c.LeaderElection.RetryPeriod.Duration = v })
	overrideFlag(o, fs, fs.String, "leader-elect-resource-lock", "leases", "Kind of lock. Only leases is supported.",
		func(c *file, v string) { c.LeaderElection.ResourceLock = v })
	overrideFlag(o, fs, fs.String, "leader-elect-resource-name", config.DefaultLeaseName, "Name of the lease.",
		func(c *file, v string) { c.LeaderElection.ResourceName = v })
	overrideFlag(o, fs, fs.String, "leader-elect-resource-namespace", configv1.SchedulerDefaultLockObjectNamespace, "Namespace of the lease.",
		func(c *file, v string) { c.LeaderElection.ResourceNamespace = v })
}

func (o *options) addProfilingFlags(fs *pflag.FlagSet) {
	overrideFlag(o, fs, fs.Bool, "profiling", true, "Serve /debug/pprof.",
		func(c *file, v bool) { c.EnableProfiling = &v })
	overrideFlag(o, fs, fs.Bool, "contention-profiling", false, "With profiling, record every blocking operation.",
		func(c *file, v bool) { c.EnableContentionProfiling = &v })
}

// config checks the flags and returns the configuration that they ask for.
func (o *options) config() (*config.Config, error) {
	if err := errors.Join(o.serving.Validate(), o.open.validate()); err != nil {
		return nil, err
	}
	cfg, err := o.fileOrDefault()
	if err != nil {
		return nil, err
	}
	config.Gates(o.gates).ApplyTo(cfg)
	cfg.AddNoEffect(givenFlags(o.sections.FlagSet(ignoredSection))...)
	return cfg, nil
}

func (o *options) fileOrDefault() (*config.Config, error) {
	if o.configFile != "" {
		if o.sections.FlagSet("scheduling").Changed("scheduler-names") {
			return nil, errors.New("--scheduler-names cannot be used with --config: name the file's profiles instead")
		}
		return config.Load(o.configFile, o.overrides...)
	}
	names := make([]string, len(o.schedulerNames))
	for i, name := range o.schedulerNames {
		names[i] = strings.TrimSpace(name)
	}
	cfg, err := config.Default(names, o.overrides...)
	if err != nil {
		return nil, fmt.Errorf("invalid flags: %w", err)
	}
	return cfg, nil
}
