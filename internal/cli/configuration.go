package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	utilfeature "k8s.io/apiserver/pkg/util/feature"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/snapshot"
)

// Source is where a configuration comes from.
type Source string

// The sources, in order of preference.
const (
	FromScheduler Source = "scheduler"
	FromFile      Source = "file"
	FromDefaults  Source = "defaults"
)

// Configuration says which configuration was used.
type Configuration struct {
	Source      Source `json:"source"`
	Description string `json:"description"`
}

// configure picks the configuration, and says in basis which it is.
func (o *options) configure(cluster *snapshot.Snapshot, why purpose, basis *Basis) (*config.Config, error) {
	running := cluster.Berth
	if why == forMigration && cluster.Koordinator != nil {
		running = cluster.Koordinator
	}
	var cfg *config.Config
	var err error
	switch {
	case running != nil && o.findConfig:
		if o.config != "" {
			basis.Warnings = append(basis.Warnings, "--config is not used, because a running scheduler was found; add --find-config=false to use it")
		}
		cfg, basis.Configuration, err = fromScheduler(running)
	case o.config != "":
		cfg, basis.Configuration, err = fromFile(o.config)
	default:
		// Nothing says which pods are Berth's, so it answers for all that it could replace, as the sandbox does.
		names := config.ReplaceableNames()
		basis.Configuration = Configuration{FromDefaults, "Berth's default configuration, for the scheduler names " + strings.Join(names, ", ")}
		cfg, err = config.Default(names)
	}
	if err == nil && len(cfg.Upstream.Extenders) > 0 {
		basis.Warnings = append(basis.Warnings, "the configuration's extenders are not called, so answers leave out what they would say")
	}
	return cfg, err
}

func fromFile(path string) (*config.Config, Configuration, error) {
	cfg, err := config.Load(path)
	return cfg, Configuration{FromFile, "the configuration in " + path}, err
}

func fromScheduler(running *snapshot.Scheduler) (*config.Config, Configuration, error) {
	from := Configuration{FromScheduler, "the configuration of the scheduler in pod " + running.Pod}
	cfg, err := configOf(running)
	if err != nil {
		err = fmt.Errorf("%s: %w\nadd --find-config=false to go on without it", from.Description, err)
	}
	return cfg, from, err
}

// configOf also sets the process's Kubernetes feature gates to the scheduler's.
func configOf(running *snapshot.Scheduler) (cfg *config.Config, err error) {
	if running.Problem != "" {
		return nil, fmt.Errorf("ConfigMap %s: %s", running.ConfigMap, running.Problem)
	}
	var unknown []string
	gates := running.Gates.Kubernetes()
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		// A setting that is refused stays behind in the gate, so it is tried on a copy.
		one := map[string]bool{name: gates[name]}
		if utilfeature.DefaultMutableFeatureGate.DeepCopy().SetFromMap(one) != nil {
			unknown = append(unknown, "feature gate "+name)
		} else if err := utilfeature.DefaultMutableFeatureGate.SetFromMap(one); err != nil {
			return nil, err
		}
	}
	if running.File == "" {
		cfg, err = config.Default(running.Names)
	} else if cfg, err = config.Parse([]byte(running.File)); err != nil {
		err = fmt.Errorf("ConfigMap %s: %w", running.ConfigMap, err)
	}
	if err != nil {
		return nil, err
	}
	cfg.AddNoEffect(unknown...)
	running.Gates.ApplyTo(cfg)
	return cfg, nil
}
