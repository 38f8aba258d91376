// Package app is the berth-scheduler process: flags, start-up, leader election
// and shutdown.
package app

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register"                         // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo/leaderelection" // leader_election_master_status
	"k8s.io/component-base/term"

	"github.com/berth/berth/internal/config"
)

const commandName = "berth-scheduler"

// NewCommand returns the berth-scheduler command. Running it sets the process's
// logging and Kubernetes feature gates, and handles SIGINT and SIGTERM.
func NewCommand() *cobra.Command {
	opts := newOptions()
	cmd := &cobra.Command{
		Use: commandName,
		Long: `berth-scheduler watches a Kubernetes cluster and binds the pods whose
spec.schedulerName is one of its own.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := opts.applyToProcess(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // A second signal ends the process at once.
			return run(ctx, opts, func(ctx context.Context, restConfig *rest.Config, cfg *config.Config) (workload, error) {
				return newScheduler(ctx, restConfig, cfg)
			})
		},
	}

	globalflag.AddGlobalFlags(opts.sections.FlagSet("global"), commandName, logs.SkipLoggingConfigurationFlags())
	opts.addFlags(cmd.Flags())
	width, _, _ := term.TerminalSize(cmd.OutOrStdout()) // 0, for no wrapping, if it is no terminal.
	cliflag.SetUsageAndHelpFunc(cmd, opts.sections, width)
	return cmd
}

// applyToProcess sets what the Kubernetes libraries keep in global state.
func (o *options) applyToProcess() error {
	gates := utilfeature.DefaultMutableFeatureGate
	if err := logsapi.AddFeatureGates(gates); err != nil {
		return err
	}
	if err := gates.SetFromMap(config.Gates(o.gates).Kubernetes()); err != nil {
		return fmt.Errorf("--feature-gates: %w", err)
	}
	return logsapi.ValidateAndApply(o.logging, gates)
}
