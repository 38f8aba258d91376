// Command berth-sandbox runs Berth on a throwaway cluster.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/component-base/cli"

	"github.com/berth/berth/internal/app"
	"github.com/berth/berth/internal/sandbox"
	"github.com/berth/berth/internal/sandbox/child"
)

// schedulerEnv makes this program the scheduler. That needs a process of its
// own, because Kubernetes' feature gates, metrics and logs are process-wide.
const schedulerEnv = "BERTH_SANDBOX_SCHEDULER"

func main() {
	if os.Getenv(schedulerEnv) != "" {
		os.Exit(cli.Run(app.NewCommand()))
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "berth-sandbox:", sandbox.Escape(err.Error()))
		os.Exit(1)
	}
}

func run() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := muteEtcdClient(); err != nil {
		return err
	}
	// However the terminal or a pipe goes away, clean up before leaving.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return sandbox.NewCommand(child.Command{Name: "Berth", Path: self, Env: []string{schedulerEnv + "=1"}}).ExecuteContext(ctx)
}
