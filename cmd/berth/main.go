// Command berth says why jobs wait and what would let them run. Under the name
// kubectl-berth it is a kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl does
	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/cli"
)

func main() {
	// Kubernetes logs as it fills in the defaults of an old configuration file.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(cli.Run(ctx, os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
