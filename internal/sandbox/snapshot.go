package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/replica"
	"github.com/berth/berth/internal/sandbox/controlplane"
	"github.com/berth/berth/internal/sandbox/manifest"
	"github.com/berth/berth/internal/sandbox/restore"
	"github.com/berth/berth/internal/snapshot"
)

// takeSnapshot moves the first path that berth snapshot has written to named, unless that is set.
func takeSnapshot(named *string, paths []string) (manifests []string, err error) {
	for _, path := range paths {
		switch {
		case !snapshot.IsFile(path):
			manifests = append(manifests, path)
		case *named != "":
			return nil, fmt.Errorf("%s and %s are both snapshots: give one", *named, path)
		default:
			*named = path
		}
	}
	return manifests, nil
}

func (o *Options) loadSnapshot(path string, configured bool) (err error) {
	if o.Snapshot, err = snapshot.Read(path, os.Stdin); err != nil {
		return err
	}
	running := cmp.Or(o.Snapshot.Berth, o.Snapshot.Koordinator)
	if running == nil || configured {
		return nil
	}
	if err := o.useScheduler(running); err != nil {
		return fmt.Errorf("%s: the configuration of the scheduler in pod %s: %w; give --config to go on without it", path, running.Pod, err)
	}
	return nil
}

// useScheduler takes the configuration of the scheduler that ran when the snapshot was taken.
func (o *Options) useScheduler(running *snapshot.Scheduler) (err error) {
	if running.Problem != "" {
		return errors.New(running.Problem)
	}
	if o.SchedulerNames, o.Gates = running.Names, running.Gates; running.File == "" {
		o.Config, err = config.Default(running.Names)
	} else if o.ConfigText, err = withoutCalls([]byte(running.File)); err == nil {
		o.Config, err = config.Parse(o.ConfigText)
	}
	if err == nil {
		running.Gates.ApplyTo(o.Config)
	}
	return err
}

// withoutCalls keeps a configuration's extenders from being called. They are not in the sandbox.
func withoutCalls(file []byte) ([]byte, error) {
	type object map[string]json.RawMessage
	var whole object
	var extenders []object
	if err := yaml.Unmarshal(file, &whole); err != nil || whole["extenders"] == nil {
		return file, err
	}
	if err := json.Unmarshal(whole["extenders"], &extenders); err != nil {
		return nil, err
	}
	for _, extender := range extenders {
		maps.DeleteFunc(extender, func(field string, _ json.RawMessage) bool { return strings.HasSuffix(field, "Verb") })
	}
	var err error
	if whole["extenders"], err = json.Marshal(extenders); err != nil {
		return nil, err
	}
	return yaml.Marshal(whole)
}

func (o *Options) usesKubernetesPodGroups() bool {
	return slices.ContainsFunc(o.Stages, manifest.Stage.UsesKubernetesPodGroups) ||
		o.Snapshot != nil && slices.ContainsFunc(o.Snapshot.Objects, func(object replica.Object) bool {
			kind := replica.KeyOf(object).Kind
			return kind == model.KindKubernetesPodGroup || kind == model.KindCompositePodGroup
		})
}

// ownerCRD is enough for the scheduler to read the size of a gang from its owner. No operator runs.
const ownerCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s}, spec: {
  group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s},
  versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func restoreSnapshot(ctx context.Context, cp *controlplane.ControlPlane, opts Options, now time.Time, out *terminal) error {
	for _, warning := range opts.Snapshot.Warnings {
		out.printf("Warning: %s\n", document.Escape(warning))
	}
	out.printf("Restoring %s of the snapshot...\n", model.Count(len(opts.Snapshot.Objects), "object"))
	for _, name := range []model.Kind{model.KindJobSet, model.KindLeaderWorkerSet} {
		kind := kinds.Named(name)
		crd, err := manifest.Parse("the CRD of "+kind.Kind, strings.NewReader(fmt.Sprintf(ownerCRD, kind.Resource, kind.Group, kind.Kind, kind.Version)))
		if err == nil {
			err = manifest.Apply(ctx, cp.Config(), crd)
		}
		if err != nil {
			return err
		}
	}
	return restore.Into(ctx, cp, opts.Snapshot, now, func(name string) bool {
		_, ours := opts.Config.Settings.Profiles[name]
		return ours
	})
}
