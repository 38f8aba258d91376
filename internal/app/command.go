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
	clientfeatures "k8s.io/client-go/features"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // --logging-format=json
	"k8s.io/component-base/metrics"
	_ "k8s.io/component-base/metrics/prometheus/clientgo/leaderelection" // leader_election_master_status
	"k8s.io/component-base/term"

	"github.com/berth/berth/internal/config"
	"github.com/berth/berth/internal/version"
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
		Version: version.String(),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := opts.applyToProcess(); err != nil {
				return err
			}
			if opts.writeConfigTo != "" {
				return opts.writeConfig()
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			context.AfterFunc(ctx, stop) // A second signal ends the process at once.
			return run(ctx, opts, func(ctx context.Context, restConfig *rest.Config, cfg *config.Config) (workload, error) {
				return newScheduler(ctx, restConfig, cfg)
			})
		},
	}

	global := opts.sections.FlagSet("global")
	global.Bool("version", false, "Print the version and exit.")
	globalflag.AddGlobalFlags(global, commandName, logs.SkipLoggingConfigurationFlags())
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
	// Servers before 1.20 take the request for a streamed list, and never end the list.
	if err := gates.OverrideDefault(featuregate.Feature(clientfeatures.WatchListClient), false); err != nil {
		return err
	}
	if err := gates.SetFromMap(config.Gates(o.gates).Kubernetes()); err != nil {
		return fmt.Errorf("--feature-gates: %w", err)
	}
	metrics.SetDisabledMetrics(o.disabledMetrics)
	return logsapi.ValidateAndApply(o.logging, gates)
}

func (o *options) writeConfig() error {
	cfg, err := o.config()
	if err != nil {
		return err
	}
	return cfg.Save(o.writeConfigTo)
}
