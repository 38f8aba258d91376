package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/document"
	"github.com/berth/berth/internal/replay"
	"github.com/berth/berth/internal/replay/plot"
	"github.com/berth/berth/internal/snapshot"
)

// replayOptions is the flags of berth replay.
type replayOptions struct {
	*options
	configs              []string
	nodes, perNode, jobs int
	resource, plot       string
	interruptible        bool
	checkpoint           time.Duration
}

// defaultsName stands for Berth's defaults among the configuration files.
const defaultsName = "default"

func newReplay(o *options) *cobra.Command {
	r := &replayOptions{options: o}
	cmd := &cobra.Command{
		Use:   "replay LOG",
		Short: "Run a log of jobs under one or more configurations, and compare the waits",
		Long: `Replay runs a log of jobs on the scheduler's engine with a simulated clock, and on
models of EASY backfilling and of first come, first served.

LOG is a file, or - for standard input. It is in the Standard Workload Format, or CSV
with the columns submission_time, duration and num_gpu. Times are in seconds.

The jobs run on the cluster that --nodes describes, or on --snapshot. Without those they
run on the machine that the log's header describes, or else on a copy of your cluster.`,
		Example: `  berth replay jobs.csv --nodes 16 --per-node 8
  berth replay jobs.csv --snapshot cluster.yaml --config default --config new.yaml --plot waits.svg`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args[0]) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&r.configs, "config", nil, `A configuration file to try, or "default" for Berth's defaults. Repeat it to compare several.`)
	flags.IntVar(&r.nodes, "nodes", 0, "Replay on so many like nodes.")
	flags.IntVar(&r.perNode, "per-node", 0, "The GPUs or processors of each of those nodes. The default is what the log's header says, or else 8.")
	flags.StringVar(&r.resource, "resource", "", "What the jobs' sizes count. The default is nvidia.com/gpu for CSV, and cpu for the Standard Workload Format.")
	flags.IntVar(&r.jobs, "jobs", 0, "Replay only the first so many jobs.")
	flags.BoolVar(&r.interruptible, "interruptible", false, "Label the jobs of at most one node as interruptible.")
	flags.DurationVar(&r.checkpoint, "checkpoint", 0, "How often jobs save their work. By default an evicted job loses none.")
	flags.StringVar(&r.plot, "plot", "", "Write a plot to this SVG file.")
	return cmd
}

// policyRun is one row of the comparison: a configuration of the engine, or else a baseline.
type policyRun struct {
	name      string
	scheduler *config.Config
	baseline  replay.Baseline
	outcomes  []replay.Outcome
}

func (r *replayOptions) run(ctx context.Context, path string) error {
	switch {
	case min(r.nodes, r.perNode, r.jobs) < 0 || r.checkpoint < 0:
		return errors.New("--nodes, --per-node, --jobs and --checkpoint may not be negative")
	case r.snapshot != "" && r.nodes+r.perNode > 0:
		return errors.New("give --snapshot, or --nodes and --per-node, but not both")
	case r.snapshot == "-" && path == "-":
		return errors.New("only one of the log and the snapshot can come from standard input")
	}
	log, err := r.readLog(path)
	if err != nil {
		return err
	}
	var basis Basis
	cluster, running, err := r.clusterFor(ctx, log, &basis)
	if err != nil {
		return err
	}
	if err := r.prepare(log, cluster, &basis); err != nil {
		return err
	}
	policies, err := r.policies(log, running, &basis)
	if err != nil {
		return err
	}
	if err := r.runAll(ctx, log, cluster, policies); err != nil {
		return err
	}
	if err := r.report(compare(log, cluster, policies, &basis), basis); err != nil {
		return err
	}
	return r.writePlot(log, cluster, policies)
}

func (r *replayOptions) readLog(path string) (*replay.Log, error) {
	in := r.streams.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	log, err := replay.Read(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return log, nil
}

// clusterFor also returns the scheduler that runs in the cluster, if any.
func (r *replayOptions) clusterFor(ctx context.Context, log *replay.Log, basis *Basis) (*replay.Cluster, *snapshot.Scheduler, error) {
	name := cmp.Or(corev1.ResourceName(r.resource), log.Resource)
	if nodes := cmp.Or(r.nodes, log.Nodes); nodes > 0 && r.snapshot == "" {
		const usualGPUs = 8
		cluster, err := replay.Describe(nodes, cmp.Or(r.perNode, log.PerNode, usualGPUs), name)
		if err != nil {
			return nil, nil, err
		}
		basis.Cluster, basis.Time = fmt.Sprintf("%d nodes of %d", nodes, cluster.PodSize), cluster.Start()
		return cluster, nil, nil
	}
	if r.perNode > 0 {
		return nil, nil, errors.New("--per-node needs --nodes")
	}
	p := startProgress(r.streams.Err)
	copied, from, err := r.readCluster(ctx, p)
	if p.stop(); err != nil {
		if r.snapshot == "" {
			err = fmt.Errorf("%w\nto describe a cluster instead, give --nodes and --per-node", err)
		}
		return nil, nil, err
	}
	basis.Cluster, basis.Time, basis.Warnings = from, copied.Taken.UTC(), copied.Warnings
	cluster, err := replay.ClusterOf(copied, name)
	return cluster, copied.Berth, err
}

// prepare leaves in the log the jobs that all policies are given.
func (r *replayOptions) prepare(log *replay.Log, cluster *replay.Cluster, basis *Basis) error {
	if r.jobs > 0 {
		log.KeepFirst(r.jobs)
	}
	if r.interruptible {
		log.MarkInterruptible(cluster.PodSize)
	}
	if log.Incomplete > 0 {
		basis.Warnings = append(basis.Warnings, fmt.Sprintf("%d job(s) are left out, because the log lacks their times or size", log.Incomplete))
	}
	if dropped := log.KeepFitting(cluster); len(log.Jobs) == 0 {
		return fmt.Errorf("every job is larger than the cluster, which has %d %s", cluster.Capacity(), cluster.Resource)
	} else if dropped > 0 {
		basis.Warnings = append(basis.Warnings, fmt.Sprintf("%d job(s) are left out, because the cluster could never hold them", dropped))
	}
	return nil
}

// policies says in basis which configuration comes first.
func (r *replayOptions) policies(log *replay.Log, running *snapshot.Scheduler, basis *Basis) (all []*policyRun, err error) {
	add := func(name string, cfg *config.Config, from Configuration) {
		all, basis.Configuration = append(all, &policyRun{name: "Berth, " + name, scheduler: cfg}), cmp.Or(basis.Configuration, from)
		if len(cfg.Upstream.Extenders) > 0 {
			basis.Warnings = append(basis.Warnings, "the extenders of "+from.Description+" are left out")
		}
	}
	files := r.configs
	if running != nil && r.findConfig {
		cfg, from, err := fromScheduler(running)
		if err != nil {
			return nil, err
		}
		add("as it runs", cfg, from)
	} else if len(files) == 0 {
		files = []string{defaultsName}
	}
	for _, file := range files {
		var cfg *config.Config
		var from Configuration
		if file == defaultsName {
			from = Configuration{FromDefaults, "Berth's default configuration"}
			cfg, err = config.Default(config.ReplaceableNames())
		} else {
			cfg, from, err = fromFile(file)
		}
		if err != nil {
			return nil, err
		}
		add(file, cfg, from)
	}
	for _, baseline := range log.Baselines() {
		all = append(all, &policyRun{name: string(baseline), baseline: baseline})
	}
	return all, nil
}

// runAll gives each policy its outcomes. They run side by side.
func (r *replayOptions) runAll(ctx context.Context, log *replay.Log, cluster *replay.Cluster, policies []*policyRun) error {
	bar := progressbar.NewOptions(len(log.Jobs)*(len(policies)-len(log.Baselines())),
		progressbar.OptionSetWriter(r.streams.Err), progressbar.OptionSetVisibility(isTerminal(r.streams.Err)),
		progressbar.OptionSetDescription("Replaying jobs"), progressbar.OptionShowCount(), progressbar.OptionSetWidth(25),
		progressbar.OptionThrottle(progressInterval), progressbar.OptionClearOnFinish())
	// A bar that cannot be drawn is no reason to fail.
	defer func() { _ = bar.Clear() }()
	advance := func() { _ = bar.Add(1) }

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range policies {
		group.Go(func() (err error) {
			if c.scheduler == nil {
				c.outcomes, err = c.baseline.Run(ctx, log, cluster)
			} else {
				c.outcomes, err = replay.Run(ctx, log, cluster, replay.Options{Scheduler: c.scheduler, Checkpoint: r.checkpoint, Finished: advance})
			}
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *replayOptions) writePlot(log *replay.Log, cluster *replay.Cluster, policies []*policyRun) error {
	if r.plot == "" {
		return nil
	}
	var plotted []plot.Policy
	for _, c := range policies {
		plotted = append(plotted, plot.Policy{Name: document.Escape(c.name), Outcomes: c.outcomes})
	}
	var image bytes.Buffer
	if err := plot.SVG(&image, log, cluster, plotted); err != nil {
		return err
	}
	return os.WriteFile(r.plot, image.Bytes(), 0o666)
}
