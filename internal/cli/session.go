package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/internal/advice"
	"github.com/berth/berth/internal/model"
	"github.com/berth/berth/internal/snapshot"
	"github.com/berth/berth/internal/version"
)

// Basis is what an answer rests on.
type Basis struct {
	// Cluster is the server's address, or the snapshot's path.
	Cluster       string        `json:"cluster"`
	Time          time.Time     `json:"time"`
	Configuration Configuration `json:"configuration"`
	Warnings      []string      `json:"warnings,omitempty"`
}

// session is one reading of a cluster, and the engine that runs on it.
type session struct {
	*advice.Advisor
	basis    Basis
	cluster  *snapshot.Snapshot
	settings *model.Settings
}

// purpose says whose configuration to look for.
type purpose bool

const (
	forAdvice    purpose = false
	forMigration purpose = true
)

func (o *options) readCluster(ctx context.Context, p *progress) (cluster *snapshot.Snapshot, from string, err error) {
	if o.snapshot != "" {
		p.setf("Reading %s", o.snapshot)
		cluster, err = snapshot.Read(o.snapshot, o.streams.In, o.leaseNamespaces...)
		return cluster, o.snapshot, err
	}
	client, host, err := o.connect()
	if err != nil {
		return nil, "", err
	}
	p.setf("Reading the cluster")
	cluster, err = client.Fetch(ctx, func(objects int) { p.setf("Reading the cluster: %d objects", objects) })
	return cluster, host, err
}

// addEvictions returns a warning if they cannot be read. A file has its own.
func (o *options) addEvictions(ctx context.Context, cluster *snapshot.Snapshot, namespace string) (warnings []string) {
	if o.snapshot != "" {
		return nil
	}
	client, _, err := o.connect()
	if err == nil {
		err = client.AddEvictions(ctx, cluster, namespace)
	}
	if err != nil {
		return []string{err.Error()}
	}
	return nil
}

func (o *options) connect() (client *snapshot.Client, host string, err error) {
	config, err := o.kubeconfig.ClientConfig()
	if err != nil {
		return nil, "", explainKubeconfig(err)
	}
	config.UserAgent = "berth/" + version.String()
	client, err = snapshot.NewClient(config, o.leaseNamespaces...)
	return client, config.Host, err
}

func (o *options) open(ctx context.Context, why purpose, p *progress) (*session, error) {
	cluster, from, err := o.readCluster(ctx, p)
	if err != nil {
		return nil, err
	}
	s := &session{cluster: cluster, basis: Basis{Cluster: from, Time: cluster.Taken.UTC()}}
	s.basis.Warnings = append(s.basis.Warnings, cluster.Warnings...)
	cfg, err := o.configure(cluster, why, &s.basis)
	if err != nil {
		return nil, err
	}
	s.settings = &cfg.Settings
	p.setf("Loading %d objects into the engine", len(cluster.Objects))
	if s.Advisor, err = advice.New(ctx, cluster, cfg); err != nil {
		return nil, fmt.Errorf("starting the engine: %w", err)
	}
	s.basis.Warnings = append(s.basis.Warnings, s.SwitchedOff()...)
	trials := 0
	s.OnRun = func() {
		trials++
		p.setf("Running trial %d", trials)
	}
	return s, nil
}

// question is one command's part in [answer].
type question[Result any] struct {
	kind  string
	why   purpose
	ask   func(context.Context, *session) (*Result, error)
	print func(*page, *Result, time.Time)
}

// answer reads the cluster, asks, and prints.
func answer[Result any](ctx context.Context, o *options, q question[Result]) (*Result, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p := startProgress(o.streams.Err)
	s, err := o.open(ctx, q.why, p)
	var result *Result
	if err == nil {
		result, err = q.ask(ctx, s)
	}
	if p.stop(); err != nil {
		return nil, err
	}

	if err := printBasis(newPage(o.streams.Err), s.basis, o.output); err != nil {
		return nil, err
	}
	if o.output != asText {
		return result, encode(o.streams.Out, o.output, Report[Result]{Kind: q.kind, Basis: s.basis, Result: result})
	}
	out := newPage(o.streams.Out)
	q.print(out, result, s.Now())
	return result, out.flush()
}

func printBasis(p *page, basis Basis, output format) error {
	if output == asText {
		p.line(0, styled(faint, "Using "+basis.Configuration.Description+"."))
	}
	printWarnings(p, basis.Warnings)
	return p.flush()
}

func printWarnings(p *page, warnings []string) {
	for _, warning := range warnings {
		p.line(0, styled(yellow, "Warning:"), plain(" "+warning))
	}
}
