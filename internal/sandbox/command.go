package sandbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/berth/berth/examples"
	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/sandbox/child"
	"github.com/berth/berth/internal/sandbox/kubelet"
	"github.com/berth/berth/internal/sandbox/manifest"
	"github.com/berth/berth/internal/version"
)

// NewCommand returns the berth-sandbox command, which runs one of the given schedulers.
// Cancelling its context stops the sandbox. The caller prints its error.
func NewCommand(berth, kubeScheduler child.Command) *cobra.Command {
	opts := Options{Scheduler: berth}
	var snapshotPath string
	cmd := &cobra.Command{
		Use:   "berth-sandbox [FILE|DIR]...",
		Short: "Run Berth on a throwaway cluster",
		Long: `Starts a private Kubernetes control plane with stand-in kubelets, applies the
manifests (a bundled example if there are none), and shows where Berth put the
pods and why the rest wait. No containers run, and nothing is left behind.

Given a file that berth snapshot has written, it starts as a copy of that cluster,
and applies the manifests once the copy has settled.`,
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if opts.Out = cmd.OutOrStdout(); opts.KubeScheduler {
				opts.Scheduler = kubeScheduler
			}
			manifests, err := takeSnapshot(&snapshotPath, paths)
			if err == nil && snapshotPath != "" {
				err = opts.loadSnapshot(snapshotPath, cmd.Flags().Changed("config") || cmd.Flags().Changed("scheduler-names"))
			}
			if err != nil {
				return err
			}
			return execute(cmd.Context(), opts, manifests)
		},
	}
	flags := cmd.Flags()
	// Kubernetes has put a flag of this name among the process's own, which cobra would take.
	flags.Bool("version", false, "print the version")
	flags.BoolVar(&opts.Once, "once", false, "exit when the cluster has settled")
	flags.StringVar(&snapshotPath, "snapshot", "", "start as a copy of the cluster in this `file`, which may also be the output of kubectl get")
	flags.StringVar(&opts.ConfigFile, "config", "", "scheduler configuration `file`")
	flags.StringSliceVar(&opts.SchedulerNames, "scheduler-names", config.ReplaceableNames(), "scheduler `names` to answer to")
	flags.BoolVar(&opts.KubeScheduler, "kube-scheduler", false, "run kube-scheduler in place of Berth, to compare the two or to try berth shadow")
	cmd.MarkFlagsMutuallyExclusive("config", "scheduler-names", "kube-scheduler")
	flags.DurationVar(&opts.JobRunTime, "job-run-time", kubelet.DefaultJobRunTime, "how long a Job's pod runs before it succeeds")
	return cmd
}

func execute(ctx context.Context, opts Options, paths []string) (err error) {
	if opts.JobRunTime <= 0 {
		return errors.New("--job-run-time must be positive")
	}
	if opts.Config, err = loadConfig(opts); err != nil {
		return err
	}
	if opts.Stages, err = loadStages(ctx, paths, opts.Snapshot != nil); err == nil {
		err = Run(ctx, opts)
	}
	switch {
	case ctx.Err() == nil || !errors.Is(err, context.Canceled):
		return err
	case opts.Once:
		return errors.New("interrupted before the cluster settled")
	default:
		return nil
	}
}

func loadConfig(opts Options) (cfg *config.Config, err error) {
	if opts.Config != nil {
		return opts.Config, nil
	}
	flag := "--config"
	if opts.ConfigFile == "" {
		flag = "--scheduler-names"
		cfg, err = config.Default(opts.SchedulerNames)
	} else {
		cfg, err = config.Load(opts.ConfigFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return cfg, nil
}

func loadStages(ctx context.Context, paths []string, afterSnapshot bool) ([]manifest.Stage, error) {
	var first []manifest.Stage
	if afterSnapshot {
		// An empty stage lets the copy settle before anything is changed.
		if first = []manifest.Stage{{}}; len(paths) == 0 {
			return first, nil
		}
	}
	objects, err := load(ctx, paths)
	if err != nil {
		return nil, err
	}
	stages, err := manifest.InStages(objects)
	errs := []error{err}
	for _, object := range objects {
		if err := kubelet.CheckUsage(object.Unstructured); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", object.Source, err))
		}
	}
	return append(first, stages...), errors.Join(errs...)
}

// load gives up when ctx ends, since a path may be a pipe that never closes.
func load(ctx context.Context, paths []string) ([]manifest.Object, error) {
	if len(paths) == 0 {
		return manifest.LoadFS(examples.Basic(), "examples")
	}
	var objects []manifest.Object
	loaded := make(chan error, 1)
	go func() {
		var err error
		objects, err = manifest.Load(paths...)
		loaded <- err
	}()
	select {
	case err := <-loaded:
		return objects, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
