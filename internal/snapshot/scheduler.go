package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	cliflag "k8s.io/component-base/cli/flag"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/config"
)

// Scheduler is how a running scheduler was started.
type Scheduler struct {
	// Pod is namespace/name, and so is ConfigMap if there is a file.
	Pod       string `json:"pod"`
	ConfigMap string `json:"configMap,omitempty"`
	// File is the configuration file, without extenders' keys. Names count only without one.
	File  string       `json:"file,omitempty"`
	Names []string     `json:"schedulerNames,omitempty"`
	Gates config.Gates `json:"featureGates,omitempty"`
}

const koordScheduler = "koord-scheduler"

func isBerth(c corev1.Container) bool {
	image, _, _ := strings.Cut(strings.ReplaceAll(path.Base(c.Image), "@", ":"), ":")
	return runs(c, "berth-scheduler") || image == "berth" || image == "berth-scheduler"
}

func isKoordinator(c corev1.Container) bool {
	return !isBerth(c) && (runs(c, koordScheduler) || strings.HasPrefix(path.Base(c.Image), koordScheduler))
}

func runs(c corev1.Container, program string) bool {
	return len(c.Command) > 0 && path.Base(c.Command[0]) == program
}

func labelledBerth(pod *corev1.Pod) bool { return pod.Labels["app.kubernetes.io/name"] == "berth" }

// mayBeScheduler picks the pods whose commands must be read before they are trimmed.
func mayBeScheduler(pod *corev1.Pod) bool {
	return labelledBerth(pod) || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return isBerth(c) || isKoordinator(c) })
}

type configMapGetter func(namespace, name string) (*corev1.ConfigMap, error)

// findSchedulers prefers the leader, and then the newest pod, as during a rollout they differ.
func (s *Snapshot) findSchedulers(pods []*corev1.Pod, leader string, get configMapGetter) {
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodRunning || len(pod.Spec.Containers) == 0
	})
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Name == leader }); i > 0 {
		pods[0], pods[i] = pods[i], pods[0]
	}

	tried := map[**Scheduler]bool{}
	for _, pod := range pods {
		found, container := &s.Berth, max(slices.IndexFunc(pod.Spec.Containers, isBerth), 0)
		if i := slices.IndexFunc(pod.Spec.Containers, isKoordinator); i >= 0 && !labelledBerth(pod) {
			found, container = &s.Koordinator, i
		}
		if tried[found] {
			continue
		}
		tried[found] = true
		var err error
		if *found, err = schedulerIn(pod, &pod.Spec.Containers[container], get); err != nil {
			s.warnf("the configuration of the scheduler in pod %s/%s cannot be read: %v", pod.Namespace, pod.Name, err)
		}
	}
}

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
	s.File, err = withoutKeys(configMap.Data[key])
	return s, err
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

// withoutKeys drops the TLS settings of extenders, which may hold a private key.
func withoutKeys(file string) (string, error) {
	if !strings.Contains(file, "tlsConfig") {
		return file, nil
	}
	var fields map[string]json.RawMessage
	var extenders []map[string]json.RawMessage
	if err := errors.Join(yaml.Unmarshal([]byte(file), &fields), yaml.Unmarshal(fields["extenders"], &extenders)); err != nil || extenders == nil {
		return file, err
	}
	for _, extender := range extenders {
		delete(extender, "tlsConfig")
	}
	var err error
	if fields["extenders"], err = json.Marshal(extenders); err != nil {
		return "", err
	}
	text, err := yaml.Marshal(fields)
	return string(text), err
}
