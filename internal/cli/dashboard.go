package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/dashboard"
)

func newDashboard(o *options) *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a live page of nodes, quotas and waiting jobs",
		Long: `Dashboard serves a read-only page on this machine's loopback address, until Ctrl-C.
It shows all namespaces, and reads the cluster again for as long as the page is in view.`,
		Example:           "  berth dashboard\n  berth dashboard --snapshot cluster.yaml --port 8080",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.serveDashboard(cmd.Context(), port) },
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "The port to listen on, or 0 for any free one.")
	return cmd
}

func (o *options) serveDashboard(ctx context.Context, port uint16) error {
	if o.output != asText {
		return fmt.Errorf("the dashboard is a page, and cannot be printed as %s: try berth queue or berth quotas", o.output)
	}
	listener, url, err := dashboard.Listen(port)
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}
	defer listener.Close()

	p := startProgress(o.streams.Err)
	var basis Basis
	board := dashboard.New(ctx, dashboard.Source{Live: o.snapshot == "", Read: func(ctx context.Context) (dashboard.Reading, error) {
		s, err := o.open(ctx, forAdvice, p)
		if err != nil {
			return dashboard.Reading{}, err
		}
		basis = s.basis
		return dashboard.Reading{Advisor: s.Advisor, Cluster: basis.Cluster, Configuration: basis.Configuration.Description, Warnings: basis.Warnings}, nil
	}}, clock.RealClock{})
	err = board.Load()
	if p.stop(); err != nil {
		return err
	}

	if err := printBasis(newPage(o.streams.Err), basis, asText); err != nil {
		return err
	}
	out := newPage(o.streams.Out)
	out.line(0, plain("The dashboard is at "), styled(bold, url), plain(" until you press Ctrl-C."))
	if err := out.flush(); err != nil {
		return err
	}
	return board.Serve(listener)
}
