package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/shadow"
)

type shadowFlags struct {
	schedulers            []string
	duration, minDuration time.Duration
	metricsAddress        string
}

func newShadow(o *options) *cobra.Command {
	var f shadowFlags
	cmd := &cobra.Command{
		Use:   "shadow",
		Short: "Watch another scheduler, and report where Berth would have done otherwise",
		Long: `Shadow follows the cluster, and decides for another scheduler's pods without writing anything.
It reports jobs that waited and that Berth would have started, pods that it would have refused,
and evictions that it would not have made, in all namespaces.
It prints each difference as it finds it, and the whole report after --for or at Ctrl-C.`,
		Example:           "  berth shadow --for 1h\n  berth shadow --config berth.yaml --find-config=false --metrics-address 127.0.0.1:10251",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.shadow(cmd.Context(), f) },
	}
	others := slices.DeleteFunc(config.ReplaceableNames(), func(name string) bool { return name == config.DefaultSchedulerName })
	flags := cmd.Flags()
	flags.StringSliceVar(&f.schedulers, "scheduler-names", others, "The schedulers whose pods are judged.")
	flags.DurationVar(&f.duration, "for", 0, "How long to watch. Without it, until Ctrl-C.")
	flags.DurationVar(&f.minDuration, "min-duration", 30*time.Second, "How long a difference about a pod must last to count.")
	flags.StringVar(&f.metricsAddress, "metrics-address", "", "Serve /metrics over plain HTTP at this `host:port`.")
	return cmd
}

func (f shadowFlags) validate() error {
	switch {
	case len(f.schedulers) == 0 || slices.Contains(f.schedulers, ""):
		return errors.New("--scheduler-names needs names, with commas between them")
	case f.minDuration <= 0:
		return errors.New("--min-duration must be positive")
	case f.duration != 0 && f.duration < 2*f.minDuration:
		return fmt.Errorf("--for must be at least twice --min-duration, which is %s, or no difference could last long enough to count", f.minDuration)
	}
	return nil
}

func (o *options) shadow(ctx context.Context, f shadowFlags) error {
	if o.snapshot != "" {
		return errors.New("a shadow watches a live cluster, and cannot use --snapshot: try berth queue or berth check")
	}
	if o.overrides.Context.Namespace != "" {
		return errors.New("a shadow reports on all namespaces, and cannot use --namespace")
	}
	if err := f.validate(); err != nil {
		return err
	}
	client, host, err := o.connect()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p := startProgress(o.streams.Err)
	p.setf("Reading the cluster")
	cluster, journal, err := client.Follow(ctx).Record(ctx)
	if p.stop(); err != nil {
		return err
	}
	basis := Basis{Cluster: host, Time: cluster.Taken.UTC(), Warnings: cluster.Warnings}
	cfg, err := o.configure(cluster, forMigration, &basis)
	if err != nil {
		return err
	}
	s, err := shadow.New(ctx, cluster, shadow.Config{Berth: cfg, Schedulers: f.schedulers, MinDuration: f.minDuration, Preempted: journal.Preempted})
	if err != nil {
		return fmt.Errorf("starting the engine: %w", err)
	}
	if err := printBasis(newPage(o.streams.Err), basis, o.output); err != nil {
		return err
	}

	log := shadowLog{o.streams.Err}
	if f.metricsAddress != "" {
		address, err := serveMetrics(ctx, f.metricsAddress, s.ServeMetrics)
		if err != nil {
			return fmt.Errorf("--metrics-address: %w", err)
		}
		log.printf("Metrics are at http://%s/metrics", address)
	}
	var end time.Time
	until := "you press Ctrl-C"
	if f.duration > 0 {
		end, until = cluster.Taken.Add(f.duration), fmt.Sprintf("%s have passed", f.duration)
	}
	log.printf("Watching the pods of %s until %s.", strings.Join(f.schedulers, ", "), until)

	// What was found before a failure is still worth having.
	err = s.Follow(ctx, journal, end, shadow.Observer{Found: log.found, Stalled: log.stalled})
	if o.output != asText {
		return errors.Join(err, encode(o.streams.Out, o.output, Report[shadow.Report]{Kind: "ShadowReport", Basis: basis, Result: s.Report()}))
	}
	out := newPage(o.streams.Out)
	printShadowReport(out, s.Report())
	return errors.Join(err, out.flush())
}

// serveMetrics serves until ctx ends, and returns the address that it has been given.
func serveMetrics(ctx context.Context, address string, metrics http.HandlerFunc) (net.Addr, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", metrics)
	server := &http.Server{Handler: routes, ReadTimeout: time.Minute, WriteTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }() // If it ends early, scrapes and probes fail.
	return listener.Addr(), nil
}
