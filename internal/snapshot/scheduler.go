package snapshot

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	cliflag "k8s.io/component-base/cli/flag"

	"github.com/berth/berth/internal/config"
)

// Scheduler is how a running scheduler was started.
type Scheduler struct {
	// Pod is namespace/name, and so is ConfigMap if there is a file.
	Pod       string `json:"pod"`
	ConfigMap string `json:"configMap,omitempty"`
	// File is the configuration file, as [config.Redact] leaves it. Names count only without one.
	File  string       `json:"file,omitempty"`
	Names []string     `json:"schedulerNames,omitempty"`
	Gates config.Gates `json:"featureGates,omitempty"`
	// Problem is why the file is refused. File is then empty.
	Problem string `json:"problem,omitempty"`
}

type configMapGetter func(namespace, name string) (*corev1.ConfigMap, error)

func schedulerIn(pod *corev1.Pod, container *corev1.Container, get configMapGetter) (*Scheduler, error) {
	s := &Scheduler{Pod: pod.Namespace + "/" + pod.Name}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	file := flags.String("config", "", "")
	flags.StringSliceVar(&s.Names, "scheduler-names", []string{config.DefaultSchedulerName}, "")
	flags.Var(cliflag.NewMapStringBool((*map[string]bool)(&s.Gates)), "feature-gates", "")
	if err := flags.Parse(slices.Concat(container.Command, container.Args)); err != nil {
		return nil, err
	}
	if *file == "" {
		return s, nil
	}

	name, key := configMapAt(pod, container, path.Clean(*file))
	if name == "" {
		return nil, fmt.Errorf("%s does not come from a ConfigMap", *file)
	}
	s.ConfigMap, s.Names = pod.Namespace+"/"+name, nil
	configMap, err := get(pod.Namespace, name)
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s: %w", s.ConfigMap, err)
	}
	if configMap.Data[key] == "" {
		return nil, fmt.Errorf("ConfigMap %s has no key %q", s.ConfigMap, key)
	}
	s.setFile([]byte(configMap.Data[key]))
	return s, nil
}

// configMapAt finds the ConfigMap and key that are mounted as file.
func configMapAt(pod *corev1.Pod, container *corev1.Container, file string) (name, key string) {
	for _, mount := range container.VolumeMounts {
		below, mounted := strings.CutPrefix(file+"/", path.Clean(mount.MountPath)+"/")
		i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
		if !mounted || i < 0 {
			continue
		}
		source := pod.Spec.Volumes[i].ConfigMap
		name, key = source.Name, path.Join(mount.SubPath, below)
		if i := slices.IndexFunc(source.Items, func(item corev1.KeyToPath) bool { return item.Path == key }); i >= 0 {
			key = source.Items[i].Key
		}
	}
	return name, key
}

// setFile keeps of a configuration file only what scheduling reads.
func (s *Scheduler) setFile(file []byte) {
	redacted, err := config.Redact(file)
	if s.File = string(redacted); err != nil {
		s.Problem = err.Error()
	}
}

// upgrade gives what was saved in the first format the meaning that it had then: every
// file had Koordinator's defaults, and no configuration isolated tenants.
func (s *Scheduler) upgrade() {
	file, err := config.DefaultsWithoutIsolation(s.Names)
	if s.File != "" {
		file, err = config.AsKoordinatorFile([]byte(s.File))
	}
	if err != nil {
		s.File, s.Problem = "", err.Error()
		return
	}
	s.Names = nil
	s.setFile(file)
}
