// Command berth-sandbox runs Berth on a throwaway cluster.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/component-base/cli"
	upstream "k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/berth/berth/internal/app"
	"github.com/berth/berth/internal/sandbox"
	"github.com/berth/berth/internal/sandbox/child"
)

// schedulerEnv makes this program the scheduler that it names. That needs a process of its
// own, because Kubernetes' feature gates, metrics and logs are process-wide.
const schedulerEnv = "BERTH_SANDBOX_SCHEDULER"

const berth, kubeScheduler = "Berth", "kube-scheduler"

func main() {
	switch os.Getenv(schedulerEnv) {
	case berth:
		os.Exit(cli.Run(app.NewCommand()))
	case kubeScheduler:
		os.Exit(cli.Run(upstream.NewSchedulerCommand()))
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
	become := func(scheduler string) child.Command {
		return child.Command{Name: scheduler, Path: self, Env: []string{schedulerEnv + "=" + scheduler}}
	}
	return sandbox.NewCommand(become(berth), become(kubeScheduler)).ExecuteContext(ctx)
}
