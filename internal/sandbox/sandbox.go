// Package sandbox runs a scheduler on a throwaway cluster, and tells the user
// what it did with their manifests.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/sandbox/child"
	"github.com/berth/berth/internal/sandbox/controllers"
	"github.com/berth/berth/internal/sandbox/controlplane"
	"github.com/berth/berth/internal/sandbox/kubelet"
	"github.com/berth/berth/internal/sandbox/manifest"
)

// schedulerNames lets manifests written for other schedulers run unchanged.
const schedulerNames = "berth,default-scheduler,koord-scheduler"

// Options configures Run.
type Options struct {
	// Objects are created before the scheduler starts.
	Objects []manifest.Object
	// Scheduler is a command that takes Berth's flags. Run adds those, and the log file.
	Scheduler child.Command
	// SchedulerConfig is the path of a scheduler configuration, or empty.
	SchedulerConfig string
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
	cp, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cp.Stop()) }()

	stopKubelets, err := kubelet.Start(ctx, cp.Config(), kubelet.Options{JobRunTime: opts.JobRunTime})
	if err != nil {
		return err
	}
	defer stopKubelets()
	out.printf("Applying %s...\n", count(len(opts.Objects), "object"))
	if err := manifest.Apply(ctx, cp.Config(), opts.Objects); err != nil {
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
	watcher, err := watch(ctx, cp.Config())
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

	n := narrator{out: out, clock: clock.RealClock{}, once: opts.Once}
	if !opts.Once {
		n.footer = fmt.Sprintf("To use kubectl:\n  export KUBECONFIG=%s\nLogs are in %s. Press Ctrl-C to stop and remove it all.\n",
			shellQuote(cp.Kubeconfig()), cp.Dir())
		out.printf("%s\n", n.footer)
	}
	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-scheduler.Done():
			return scheduler.Err()
		case <-ticker.C:
			if done, err := n.observe(watcher.changes.Load(), watcher.snapshot); done || out.err != nil {
				return errors.Join(err, out.err)
			}
		}
	}
}

func schedulerCommand(cp *controlplane.ControlPlane, opts Options) child.Command {
	profiles := "--scheduler-names=" + schedulerNames
	if opts.SchedulerConfig != "" {
		profiles = "--config=" + opts.SchedulerConfig
	}
	command := opts.Scheduler
	command.Args = slices.Concat(command.Args, []string{profiles, "--kubeconfig=" + cp.Kubeconfig(), "--leader-elect=false", "--secure-port=0"})
	command.LogFile = filepath.Join(cp.Dir(), "scheduler.log")
	return command
}
