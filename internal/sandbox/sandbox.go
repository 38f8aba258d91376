// Package sandbox runs a scheduler on a throwaway cluster, and tells the user
// what it did with their manifests.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/sandbox/child"
	"github.com/berth/berth/internal/sandbox/controllers"
	"github.com/berth/berth/internal/sandbox/controlplane"
	"github.com/berth/berth/internal/sandbox/kubelet"
	"github.com/berth/berth/internal/sandbox/manifest"
	"github.com/berth/berth/internal/snapshot"
)

// Options configures Run.
type Options struct {
	// Snapshot, if set, is what the cluster has to begin with.
	Snapshot *snapshot.Snapshot
	// Stages has the objects to create: the first before the scheduler starts,
	// and each of the others once the cluster has settled.
	Stages []manifest.Stage
	// Scheduler is a command that takes Berth's flags, or with KubeScheduler those of
	// kube-scheduler. Run adds them, and the log file.
	Scheduler     child.Command
	KubeScheduler bool
	// ConfigFile is the path of a scheduler configuration, or empty.
	ConfigFile string
	// ConfigText takes the place of the file, and Gates are the feature gates. Both come from a snapshot.
	ConfigText []byte
	Gates      config.Gates
	// SchedulerNames is what the scheduler answers to if there is no file.
	SchedulerNames []string
	// Config is what the scheduler will make of those.
	Config *config.Config
	// JobRunTime is how long a Job's pod runs. Zero means the kubelets' default.
	JobRunTime time.Duration
	// Once ends Run when the cluster has settled.
	Once bool
	// Out receives progress and reports.
	Out io.Writer
}

// Run runs the sandbox until ctx ends, which it returns as an error, or with
// Options.Once until the cluster has settled. It leaves nothing behind.
func Run(ctx context.Context, opts Options) (err error) {
	out := &terminal{w: opts.Out}
	out.printf("Starting etcd and kube-apiserver...\n")
	var server controlplane.Options
	if opts.usesKubernetesPodGroups() {
		if server.APIServerFlags, err = controlplane.EnablePodGroups(); err != nil {
			return err
		}
	}
	cp, err := controlplane.Start(ctx, server)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cp.Stop()) }()

	if err := install(ctx, cp.Config(), opts.Config.Settings.Quotas.Namespace); err != nil {
		return err
	}
	kubelets := kubelet.Options{JobRunTime: opts.JobRunTime}
	if opts.Snapshot != nil {
		kubelets.Restored = time.Now()
		if err := restoreSnapshot(ctx, cp, opts, kubelets.Restored, out); err != nil {
			return err
		}
	}
	if opts.ConfigText != nil {
		opts.ConfigFile = filepath.Join(cp.Dir(), "scheduler.yaml")
		if err := os.WriteFile(opts.ConfigFile, opts.ConfigText, 0o600); err != nil {
			return err
		}
	}
	stopKubelets, err := kubelet.Start(ctx, cp.Config(), kubelets)
	if err != nil {
		return err
	}
	defer stopKubelets()
	if err := apply(ctx, cp, opts.Stages[0], out); err != nil {
		return err
	}
	stopControllers, err := controllers.Start(ctx, cp.Config())
	if err != nil {
		return err
	}
	defer stopControllers()
	return schedule(ctx, cp, opts, out)
}

// schedule runs the scheduler on a cluster that has its objects, and follows what it does.
func schedule(ctx context.Context, cp *controlplane.ControlPlane, opts Options, out *terminal) error {
	watcher, err := watch(ctx, cp.Config(), opts)
	if err != nil {
		return err
	}
	defer watcher.stop()
	// Otherwise the first pods would all go to whichever node was first.
	if err := watcher.awaitNodes(ctx); err != nil {
		return err
	}

	out.printf("Starting %s...\n", opts.Scheduler.Name)
	scheduler, err := child.Start(schedulerCommand(cp, opts))
	if err != nil {
		return err
	}
	defer scheduler.Kill() // The cluster ends with it, so it has nothing to finish.

	var footer string
	var page servedPage
	if !opts.Once {
		serving, stop := context.WithCancel(ctx)
		defer stop()
		if page, err = serveDashboard(serving, cp.Config(), opts); err != nil {
			return err
		}
		footer = fmt.Sprintf("The dashboard is at %s\nTo use kubectl:\n  export KUBECONFIG=%s\nLogs are in %s. Press Ctrl-C to stop and remove it all.\n",
			page.url, shellQuote(cp.Kubeconfig()), cp.Dir())
		out.printf("%s\n", footer)
	}
	n, later := narrator{out: out, clock: clock.RealClock{}}, opts.Stages[1:]
	if opts.Config.Settings.Quotas.Reclaim {
		n.reclaimDelay = opts.Config.Settings.Preemption.ReclaimAfter
	}
	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	for out.err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-scheduler.Done():
			return scheduler.Err()
		case err := <-page.failed:
			return fmt.Errorf("serving the dashboard: %w", err)
		case <-ticker.C:
		}
		switch state, printed := n.observe(watcher.changes.Load(), watcher.snapshot); {
		case state == settled && len(later) > 0:
			if err := apply(ctx, cp, later[0], out); err != nil {
				return err
			}
			later = later[1:]
			n.expectChanges()
		case state == settled && opts.Once:
			return out.err
		case state == stalled && opts.Once:
			return fmt.Errorf("the cluster has not settled, and nothing has changed for %s", stallPeriod)
		case printed:
			out.printf("%s", footer)
		}
	}
	return out.err
}

func apply(ctx context.Context, cp *controlplane.ControlPlane, stage manifest.Stage, out *terminal) error {
	if len(stage.Objects) == 0 {
		return nil
	}
	objects := model.Count(len(stage.Objects), "object")
	if stage.Number > 1 {
		objects += fmt.Sprintf(" of stage %d", stage.Number)
	}
	out.printf("Applying %s...\n", objects)
	return manifest.Apply(ctx, cp.Config(), stage.Objects)
}

func schedulerCommand(cp *controlplane.ControlPlane, opts Options) child.Command {
	command := opts.Scheduler
	command.Args = slices.Concat(command.Args, []string{"--kubeconfig=" + cp.Kubeconfig(), "--leader-elect=false", "--secure-port=0"})
	command.LogFile = filepath.Join(cp.Dir(), "scheduler.log")
	if opts.KubeScheduler {
		return command
	}
	profiles := "--scheduler-names=" + strings.Join(opts.SchedulerNames, ",")
	if opts.ConfigFile != "" {
		profiles = "--config=" + opts.ConfigFile
	}
	command.Args = append(command.Args, profiles, "--port=0")
	for _, name := range slices.Sorted(maps.Keys(opts.Gates)) {
		command.Args = append(command.Args, fmt.Sprintf("--feature-gates=%s=%t", name, opts.Gates[name]))
	}
	return command
}
