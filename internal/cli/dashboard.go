package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/utils/clock"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/dashboard"
	"github.com/berth/berth/internal/snapshot"
)

// dashboardFlags say where the page is served, and to whom.
type dashboardFlags struct {
	port              uint16
	authenticate      bool
	address           netip.Addr
	certFile, keyFile string
}

func newDashboard(o *options) *cobra.Command {
	var f dashboardFlags
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve a live page of nodes, quotas and jobs",
		Long: `Dashboard serves a read-only page until Ctrl-C, and follows the cluster by watch.
By default it listens on this machine's loopback address, and shows all namespaces.
With --authenticate it serves HTTPS, and each reader sees what their own token allows.`,
		Example:           "  berth dashboard\n  berth dashboard --snapshot cluster.yaml --port 8080",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.serveDashboard(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.Uint16Var(&f.port, "port", 0, "The port to listen on, or 0 for any free one.")
	flags.BoolVar(&f.authenticate, "authenticate", false, "Have the cluster check each reader's token and rights.")
	flags.TextVar(&f.address, "address", netip.MustParseAddr(loopback), "The `IP` address to listen on. Any other needs --authenticate.")
	flags.StringVar(&f.certFile, "tls-cert-file", "", "The certificate for --authenticate. Without one, it signs its own.")
	flags.StringVar(&f.keyFile, "tls-private-key-file", "", "The key of that certificate.")
	cmd.MarkFlagsRequiredTogether("tls-cert-file", "tls-private-key-file")
	return cmd
}

const loopback = "127.0.0.1"

func (f dashboardFlags) listen() (_ net.Listener, url string, _ error) {
	switch {
	case f.authenticate && !f.address.IsValid():
		return nil, "", errors.New("--address must be an IP address")
	case f.authenticate:
		return dashboard.ListenTLS(netip.AddrPortFrom(f.address, f.port), f.certFile, f.keyFile)
	case f.address.String() != loopback || f.certFile != "":
		return nil, "", errors.New("--address and --tls-cert-file need --authenticate, or whoever reaches the page would see the whole cluster")
	}
	listener, url, err := dashboard.Listen(f.port)
	if err != nil {
		err = fmt.Errorf("--port: %w", err)
	}
	return listener, url, err
}

func (o *options) serveDashboard(ctx context.Context, f dashboardFlags) error {
	if o.output != asText {
		return fmt.Errorf("the dashboard is a page, and cannot be printed as %s: try berth queue or berth quotas", o.output)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	team, err := o.teamFor(f)
	if err != nil {
		return err
	}
	listener, url, err := f.listen()
	if err != nil {
		return err
	}
	defer listener.Close()

	p := startProgress(o.streams.Err)
	var basis Basis
	source, err := o.dashboardSource(ctx, p, &basis)
	board := dashboard.New(ctx, source, team, clock.RealClock{})
	if err == nil {
		err = board.Load()
	}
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

// teamFor returns nil unless readers are to sign in.
func (o *options) teamFor(f dashboardFlags) (*dashboard.Team, error) {
	if !f.authenticate {
		return nil, nil
	}
	if o.snapshot != "" {
		return nil, errors.New("--authenticate needs a cluster to ask, and cannot be used with --snapshot")
	}
	config, err := o.kubeconfig.ClientConfig()
	if err != nil {
		return nil, explainKubeconfig(err)
	}
	return dashboard.NewTeam(config, clock.RealClock{})
}

// dashboardSource keeps in basis what the latest reading rests on.
func (o *options) dashboardSource(ctx context.Context, p *progress, basis *Basis) (dashboard.Source, error) {
	if o.snapshot != "" {
		cluster, from, err := o.readCluster(ctx, p)
		return dashboard.Source{Read: func(context.Context) (dashboard.Reading, error) { return o.readingOf(cluster, from, basis) }}, err
	}
	client, host, err := o.connect()
	if err != nil {
		return dashboard.Source{}, err
	}
	p.setf("Reading the cluster")
	mirror := client.Follow(ctx)
	return dashboard.Source{Freshness: mirror.Freshness, Read: func(ctx context.Context) (dashboard.Reading, error) {
		cluster, freshness, err := mirror.Snapshot(ctx)
		if err != nil {
			return dashboard.Reading{}, err
		}
		reading, err := o.readingOf(cluster, host, basis)
		reading.Freshness = freshness
		return reading, err
	}}, nil
}

func (o *options) readingOf(cluster *snapshot.Snapshot, from string, basis *Basis) (dashboard.Reading, error) {
	*basis = Basis{Cluster: from, Warnings: slices.Clone(cluster.Warnings)}
	cfg, err := o.configure(cluster, forAdvice, basis)
	return dashboard.Reading{
		NewAdvisor: func(ctx context.Context) (*advice.Advisor, error) { return advice.New(ctx, cluster, cfg) },
		Cluster:    from, Configuration: basis.Configuration.Description, Warnings: basis.Warnings,
	}, err
}
